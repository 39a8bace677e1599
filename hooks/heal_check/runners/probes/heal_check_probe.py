"""The pytest plugin that reports each test to heal, and holds back those that heal refuses."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator

import pytest
from heal_check_channel import Channel

_WORKER = os.environ.get("PYTEST_XDIST_WORKER")
_FRAMES = 20
_HERE = os.path.dirname(__file__)


def _connect() -> Channel | None:
    """At import, since a worker needs its database before any conftest or Django setting is read."""
    try:
        return Channel(
            os.environ["HEAL_PROBE"], os.environ.get("HEAL_PROBE_SESSION") if _WORKER else None
        )
    except (KeyError, OSError, ValueError):
        return None


_channel = _connect()
_stop = _channel.take_database(_WORKER) if _channel and _WORKER else None
_busy: list[Any] = []
"""The session being reported. One that a test starts inside it is that test's business."""


def pytest_configure(config: Any) -> None:
    idle = any(
        getattr(config.option, name, None)
        for name in ("collectonly", "setuponly", "showfixtures", "help")
    )
    if _channel and not _busy and not idle:
        _busy.append(config)
        config.pluginmanager.register(_Probe(config, _channel), "heal-check")


def pytest_unconfigure(config: Any) -> None:
    if config in _busy:
        _busy.clear()


def _trace(frames: list[Any], error: Any) -> str:
    """What the display options leave out. Running again with others is refused, so the saved output must have it."""
    import traceback

    places = [(str(entry.path), entry.lineno + 1, entry.name, None) for entry in frames]
    return "".join(traceback.format_list(places)) + str(error.exconly())[:5000]


class _Probe:
    def __init__(self, config: Any, channel: Channel) -> None:
        self._config, self._channel = config, channel
        self._files: dict[str, str] = {}
        self._modules: dict[Any, str] = {}
        self._current: dict[str, Any] = {}
        self._checked = False
        if not _WORKER:
            self._hello()
        if channel.plan["audit"]:
            sys.addaudithook(self._audit)

    def _hello(self) -> None:
        import shlex

        given = getattr(getattr(self._config, "invocation_params", None), "args", sys.argv[1:])
        args = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, given)]
        sites = [path for path in sys.path if path.endswith("-packages")]
        flags = (
            ["-O"] * sys.flags.optimize
            + [f"-W{name}" for name in sys.warnoptions]
            + [f"-X{x}" for x in sys._xoptions]
        )
        interpreter = " ".join([os.path.realpath(sys.prefix), sys.version.split()[0], *flags])
        self._channel.hello("pytest", interpreter, args, sites=sites)
        os.environ["HEAL_PROBE_SESSION"] = self._channel.session

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect" and isinstance(args[0], (str, bytes, os.PathLike)):
            name = os.fsdecode(args[0])
            self._channel.send(
                "opened",
                path=os.path.realpath(name[5:].split("?")[0] if name[:5] == "file:" else name),
            )

    def _file(self, node: Any) -> str:
        return self._relative(str(getattr(node, "path", None) or node.fspath))

    def _relative(self, path: str) -> str:
        if path not in self._files:
            self._files[path] = self._channel.relative(path)
        return self._files[path]

    def _id(self, node: Any) -> str:
        """Not the node id, whose path depends on the arguments and which xdist may give a suffix."""
        if node.parent in self._modules:
            return f"{self._modules[node.parent]}::{node.name}"
        if isinstance(node.parent, pytest.File):
            self._modules[node.parent] = self._file(node.parent)
        names = []
        while node is not None and not isinstance(node, pytest.File) and node.parent is not None:
            names.append(node.name)
            last, node = node, node.parent
        file = self._file(node if isinstance(node, pytest.File) or not names else last)
        return "::".join([file, *(name for name in reversed(names) if name != "()")])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        if isinstance(collector, (pytest.File, pytest.Class)) and outcome.excinfo is None:
            report, test = outcome.get_result(), self._id(collector)
            if report.failed:
                lines = [
                    line[1:].strip()
                    for line in str(report.longrepr).splitlines()
                    if line.startswith("E ")
                ]
                message = lines[-1] if lines else str(report.longrepr)[-500:]
                self._channel.send(
                    "result",
                    test=test,
                    result="error",
                    error="collection",
                    message=message,
                    broken=True,
                )
            elif test in self._channel.watch and report.passed:
                self._channel.send("loaded", test=test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield  # After every other plugin has had its say.
        only, watch = self._channel.plan["only"], self._channel.watch
        if not only and not watch:
            return
        ids = [self._id(item) for item in items]
        dropped = {
            test for test in ids if only and test != only and not test.startswith(only + "[")
        }
        wanted = [test for test in ids if test in watch and test not in dropped]
        if wanted:
            dropped.update(
                self._channel.ask("select", tests=wanted, alone=len(ids) == 1).get("hold", ())
            )
        if dropped:
            self._config.hook.pytest_deselected(
                items=[item for item, test in zip(items, ids) if test in dropped]
            )
            items[:] = [item for item, test in zip(items, ids) if test not in dropped]

    def _before_first_test(self) -> None:
        self._checked = True
        # Programs that the tests start, pytest among them, are not part of this run.
        for name in ("HEAL_PROBE", "HEAL_PROBE_SESSION"):
            os.environ.pop(name, None)
        for name, separator, ours in (
            ("PYTHONPATH", os.pathsep, _HERE),
            ("PYTEST_PLUGINS", ",", __name__),
        ):
            rest = [part for part in os.environ.pop(name, ours).split(separator) if part != ours]
            os.environ.update({name: separator.join(rest)} if rest else {})
        stop = _stop or self._channel.confirm_database(worker=_WORKER or "")
        if stop:
            pytest.exit("heal: " + stop, 69)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        if not self._checked:
            self._before_first_test()
        test = self._id(item)
        self._current = current = {"result": "passed", "seconds": 0.0}
        self._channel.start(test)
        outcome = yield
        if outcome.excinfo is None:
            if current.pop("retried", False) and current["result"] == "passed":
                current["result"] = "flaky"
            if current["result"] != "passed" or _WORKER or nextitem is None:
                self._channel.send("result", test=test, **current)
            else:  # The next test starts at once.
                self._channel.passed(test)
            if self._channel.plan["after_each"]:
                self._channel.ask("after", test=test, worker=_WORKER or "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        current = self._current
        if not current:  # The controller of xdist, whose workers report for themselves.
            return
        current["seconds"] += getattr(report, "duration", 0)
        if report.outcome == "rerun":
            current["retried"] = True
        elif report.failed and current["result"] not in ("failed", "error"):
            current["result"] = "failed" if report.when == "call" else "error"
            crash = getattr(report.longrepr, "reprcrash", None)
            current.setdefault("message", (crash.message if crash else str(report.longrepr))[:1000])
        elif (
            report.skipped
            and current["result"] == "passed"
            and "ubtest" not in type(report).__name__
        ):
            current["result"] = "skipped"

    def pytest_exception_interact(self, call: Any) -> None:
        current = self._current
        if not current or "error" in current or call.excinfo is None:
            return
        current["error"] = call.excinfo.typename
        if not current.get("message", "").startswith(call.excinfo.typename):
            current["message"] = call.excinfo.exconly()[:1000]
        current["message"] = current["message"].partition("\n +  where ")[0]
        frames = [
            entry for entry in call.excinfo.traceback if self._is_the_projects(str(entry.path))
        ]
        for entry in frames[-1:]:
            try:
                current["statement"] = str(entry.statement)[:1000]
            except Exception:  # The source changed or vanished. A signature is not worth a crash.
                current["where"] = [os.path.realpath(str(entry.path)), entry.lineno + 1]
        if getattr(self._config.option, "tbstyle", "") in ("no", "line") or self._config.getoption(
            "no_summary", False
        ):
            current["trace"] = _trace(frames[-_FRAMES:], call.excinfo)

    def _is_the_projects(self, path: str) -> bool:
        relative = self._relative(path)
        return not relative.startswith("../") and "-packages/" not in relative and path[:1] != "<"

    def pytest_sessionfinish(self, session: Any) -> None:
        self._channel.flush()
        if self._channel.plan["only"] and session.exitstatus == 5:
            session.exitstatus = 0  # The test may belong to the next runner in the same script.
