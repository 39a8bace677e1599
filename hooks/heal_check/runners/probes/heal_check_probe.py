"""The pytest plugin that reports each test to heal, and holds back those that heal refuses."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, Generator

import heal_check_failure as failure
import heal_check_hooks as hooks
import pytest
from heal_check_channel import Channel, leave_children_alone, python_hello
from heal_check_recorder import Recorder
from heal_check_watch import Touched

_WORKER = os.environ.get("PYTEST_XDIST_WORKER", "")
_IDLE_OPTIONS = ("collectonly", "setuponly", "showfixtures", "help")
_FAILURES = ("failed", "error")
_NO_TESTS_COLLECTED = 5
_MAX_TRACES = 100
"""heal keeps no more of the tracebacks that the runner does not print."""
_SITE_MODULES = ("sitecustomize.py", "sitecustomize")


def _connect() -> Channel | None:
    session = None
    if _WORKER:
        session = os.environ.get("HEAL_PROBE_SESSION")
    try:
        return Channel(os.environ["HEAL_PROBE"], session, _WORKER)
    except (KeyError, OSError, ValueError):
        return None


# At import, since a worker needs its database before any conftest or Django setting is read.
_channel = _connect()
_stop = _channel.take_database(_WORKER) if _channel and _WORKER else None
_recorder = _channel and Recorder(_channel)
_busy: list[Any] = []
"""The session being reported. One that a test starts inside it is that test's business."""


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    has_order = _channel is not None and len(_channel.plan["tests"]) > 1
    if has_order and not _busy and hasattr(config.option, "numprocesses"):
        config.option.numprocesses = 0  # An order needs one process.
    yield


def pytest_configure(config: Any) -> None:
    is_idle = any(getattr(config.option, name, None) for name in _IDLE_OPTIONS)
    if _channel and _recorder and not _busy and not is_idle:
        _busy.append(config)
        config.pluginmanager.register(_Probe(config, _channel, _recorder), "heal-check")


def pytest_unconfigure(config: Any) -> None:
    if config in _busy:
        _busy.clear()


def _head_start() -> dict[str, Any] | None:
    """How heal may start this process early the next time. See `execution/head_start.py`."""
    ours = os.path.join(os.path.dirname(__file__), "sitecustomize.py")
    loaded = getattr(sys.modules.get("sitecustomize"), "__file__", "")
    # Debian's Python has a sitecustomize of its own. Any other may be the project's code.
    is_pythons_own = os.path.dirname(loaded) == os.path.dirname(os.__file__)
    if sys.flags.ignore_environment or not (loaded == ours or is_pythons_own):
        return None
    main = vars(sys.modules["__main__"])
    if getattr(main.get("__spec__"), "name", "") == "pytest.__main__":
        offer = {"program": sys.executable, "words": ["-m", "pytest"]}
    elif any(name.endswith("console_main") for name in main):
        offer = {"program": sys.argv[0], "words": []}
    else:
        return None
    # If one of these were made, it would hide ours.
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    rivals = [os.path.join(folder, name) for folder in folders for name in _SITE_MODULES]
    return {**offer, "fixed": ["PYTHON"], "files": [ours, *rivals]}


class _Ids:
    """A node id will not do: its path depends on the arguments, and xdist may give it a suffix."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._collectors: dict[Any, str] = {}
        self._relative = functools.lru_cache(maxsize=None)(channel.relative)

    def of(self, node: Any) -> str:
        parent = node.parent
        if parent is None or isinstance(node, pytest.File):
            return self.file(node)
        if parent not in self._collectors:
            if parent.getparent(pytest.File) is None:  # A plugin's item, which has no file node.
                return f"{self.file(node)}::{node.name}"
            self._collectors[parent] = self.of(parent)
        if node.name == "()":  # The instance of a class, before pytest 7.
            return self._collectors[parent]
        return f"{self._collectors[parent]}::{node.name}"

    def file(self, node: Any) -> str:
        return self._relative(str(getattr(node, "path", None) or node.fspath))


class _Probe:
    def __init__(self, config: Any, channel: Channel, recorder: Recorder) -> None:
        self._config = config
        self._channel = channel
        self._recorder = recorder
        self._watcher = recorder.watcher
        self._ids = _Ids(channel)
        self._held: dict[Any, str] = {}
        self._traced_fixtures: set[str] = set()
        self._fixtures: dict[str, list[Touched]] = {}
        self._after_each = hooks.AfterEach(channel)
        self._has_begun = False
        self._traces = 0
        # Of the test that is running:
        self._item: Any = None
        self._result: dict[str, Any] = {}
        self._raised: Any = None
        self._witnessed: dict[str, Any] = {}
        if not _WORKER:
            import shlex

            given = getattr(getattr(config, "invocation_params", None), "args", sys.argv[1:])
            args = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, given)]
            python_hello(channel, "pytest", args, head_start=_head_start())
            os.environ["HEAL_PROBE_SESSION"] = channel.session

    def pytest_pycollect_makeitem(self) -> None:
        """The first hook after a test file's import."""
        self._watcher.end_import()

    def pytest_collectstart(self) -> None:
        self._watcher.end_import()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        self._watcher.end_import()
        if not isinstance(collector, (pytest.File, pytest.Class)) or outcome.excinfo is not None:
            return
        report = outcome.get_result()
        test = self._ids.of(collector)
        self._watcher.loaded_by_name.discard(test)
        if report.failed:
            printed = str(report.longrepr)
            errors = [line[1:].strip() for line in printed.splitlines() if line.startswith("E ")]
            reach = self._recorder.reach([Touched()], self._roots(collector), whole=False)
            fields = {"error": "collection", "message": (errors or [printed[-500:]])[-1]}
            self._channel.send(
                "result", test=test, result="error", broken=True, reach=reach, **fields
            )
        elif report.skipped:
            for watched in self._channel.watch:
                if watched.startswith(test + "::"):
                    self._channel.send("result", test=watched, result="skipped")
        elif test in self._channel.watch:
            self._channel.send("loaded", test=test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield  # After every other plugin has had its say.
        if self._channel.plan["tests"]:
            kept = [items[index] for index in self._channel.planned([*map(self._ids.of, items)])]
            self._config.hook.pytest_deselected(items=list(set(items) - set(kept)))
            items[:] = kept
        if self._channel.watch:
            self._hold_back(items)

    def _hold_back(self, items: list[Any]) -> None:
        tests = [self._ids.of(item) for item in items]
        watched = {
            item: test
            for item, test in zip(items, tests)
            if test in self._channel.watch and not hooks.is_marked_to_skip(item)
        }
        functions = {(item.parent, getattr(item, "originalname", item.name)) for item in items}
        errors = self._channel.held(tests, list(watched.values()), alone=len(functions) == 1)
        for item, test in watched.items():
            if test in errors:
                self._held[item] = errors[test]
            else:
                self._traced_fixtures.update(getattr(item, "fixturenames", ()))

    def pytest_collection_finish(self) -> None:
        self._watcher.end_import()
        register = self._config.pluginmanager.register
        if self._held:
            register(hooks.Holder(self._held))
        if self._channel.plan["after_each"]:
            register(self._after_each)
        if hooks.can_rewrite(self._config, self._watcher.relative):
            register(hooks.Witness(self._witness))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        name = fixturedef.argname
        with self._recorder.shared_set_up(traced=name in self._traced_fixtures) as touched:
            self._fixtures.setdefault(name, []).append(touched)
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        if not self._has_begun:
            self._before_first_test()
        if item in self._held:
            yield
            return
        test = self._ids.of(item)
        self._item = item
        self._result = {"result": "passed", "seconds": 0.0}
        self._witnessed = {}
        self._after_each.test = test
        self._channel.start(test)
        self._recorder.begin(traced=test in self._channel.watch)
        outcome = yield
        if self._witnessed and self._result["result"] not in _FAILURES:
            self._note_rewritten(test)
        self._recorder.end()
        self._item = None
        # Leaving the debugger ends the session by an exception, after the test has failed.
        if outcome.excinfo is None or self._result["result"] in _FAILURES:
            self._report(test, is_last=nextitem is None)

    def _before_first_test(self) -> None:
        self._has_begun = True
        leave_children_alone()
        stop = _stop or self._channel.confirm_database(_WORKER)
        if stop:
            pytest.exit("heal: " + stop, 69)

    def _report(self, test: str, is_last: bool) -> None:
        result = self._result
        if result.pop("retried", False) and result["result"] == "passed":
            result["result"] = "flaky"
        if result["result"] != "passed" or "rewritten" in result or _WORKER or is_last:
            self._channel.send("result", test=test, **result)
        else:  # The next test starts at once.
            self._channel.passed(test)
        if self._channel.plan["after_each"]:
            self._after_each.end_test()

    def pytest_runtest_makereport(self, call: Any) -> None:
        self._raised = call.excinfo
        if call.excinfo is not None:
            self._recorder.pause()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._item is None:  # A held test, or xdist's controller, whose workers report.
            return
        result = self._result
        result["seconds"] += getattr(report, "duration", 0)
        if report.outcome == "rerun":
            result["retried"] = True
            self._witnessed = {}
        elif report.failed and result["result"] not in _FAILURES:
            self._note_failure(report)
        elif report.skipped and result["result"] == "passed":
            if "subtest" not in type(report).__name__.lower():
                result["result"] = "skipped"
        if self._watcher.paused and result["result"] not in _FAILURES:
            self._recorder.resume()

    def _note_failure(self, report: Any) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        message = getattr(crash, "message", None) or str(report.longrepr)
        self._result["result"] = "failed" if report.when == "call" else "error"
        self._result.update(self._describe(self._item, self._raised, message))

    def _witness(self, item: Any, raised: Any) -> None:
        if self._item is item and not self._witnessed and not item.get_closest_marker("xfail"):
            self._witnessed = {"raised": raised}

    def _note_rewritten(self, test: str) -> None:
        """A project may expect errors by hooks of its own, but a red test must really pass."""
        self._result["rewritten"] = True
        if test in self._channel.watch and self._result["result"] == "passed":
            self._result["result"] = "failed"
            self._result.update(self._describe(self._item, self._witnessed["raised"], ""))

    def _describe(self, item: Any, raised: Any, message: str) -> dict[str, Any]:
        self._recorder.pause()
        parts = [self._watcher.current or Touched()]
        for name in getattr(item, "fixturenames", ()):
            parts += self._fixtures.get(name, ())
        fields = {
            "message": message[:1000],
            "reach": self._recorder.reach(parts, self._roots(item)),
        }
        if raised is None:
            return fields
        if not message.startswith(raised.typename):
            message = raised.exconly()
        fields["message"] = message[:1000].partition("\n +  where ")[0]
        fields["error"] = raised.typename
        frames = failure.project_frames(raised.tb, self._watcher)
        fields.update(failure.place(frames, getattr(item, "originalname", None) or item.name))
        if frames:
            fields["statement"] = _statement(raised, frames[-1])
        # Running again with other display options is refused, so the saved output must have it.
        option = self._config.option
        is_brief = getattr(option, "tbstyle", "") in ("no", "line")
        if (is_brief or getattr(option, "no_summary", False)) and self._traces < _MAX_TRACES:
            self._traces += 1
            fields["trace"] = failure.formatted(frames, raised.exconly())
        return fields

    def _roots(self, node: Any) -> list[str]:
        """A test's file, the files above it that pytest loads or would load, and the config."""
        file = self._ids.file(node.getparent(pytest.File) or node)
        roots = [file, self._watcher.relative(getattr(self._config, "inipath", None))]
        folder = file
        while folder and not folder.startswith(".."):
            folder = os.path.dirname(folder)
            roots += [os.path.join(folder, "conftest.py"), os.path.join(folder, "__init__.py")]
        # The conftest of another folder was loaded by name too, but is none of this test's.
        by_name = self._watcher.loaded_by_name
        by_name -= {path for path in by_name if os.path.basename(path) == "conftest.py"}
        return [root for root in roots if root]

    def pytest_sessionfinish(self, session: Any) -> None:
        self._recorder.report_written()
        self._channel.flush()
        if self._channel.plan["tests"] and session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0  # The test may belong to the next runner in the same script.


def _statement(raised: Any, frame: failure.Frame) -> str:
    """The whole statement, which may take several lines."""
    simple = failure.simple_statement(frame)
    if simple is not None:
        return simple[:1000]
    for entry in reversed(raised.traceback):
        if entry.lineno + 1 == frame.line and entry.name == frame.function:
            try:
                return str(entry.statement)[:1000]
            except Exception:  # The source changed or vanished. A signature is not worth a crash.
                break
    return ""
