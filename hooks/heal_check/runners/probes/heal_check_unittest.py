"""The probe for unittest and for Django's runner. sitecustomize.py starts it."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from time import perf_counter
from typing import Any, Callable
from unittest import case, suite

import heal_check_failure as failure
import heal_check_unittest_reading as reading
from heal_check_channel import Channel, python_hello
from heal_check_recorder import Recorder
from heal_check_watch import Touched

_FOR_WORKERS = "HEAL_PROBE_UNITTEST"
_UNREACHABLE = 69
_FAILURES = ("failed", "error")
_probes: list[_Probe] = []


def connect(is_a_worker: bool = False) -> _Probe | None:
    """The earlier this is called, the more is seen of what the project's modules do at import."""
    if _probes:
        return _probes[0]
    try:
        if is_a_worker:  # One that was spawned. A forked one has its parent's probe.
            folder, session = json.loads(os.environ[_FOR_WORKERS])
            _probes.append(_Probe(Channel(folder, session)))
            _probes[0].attach()
        else:
            _probes.append(_Probe(Channel(os.environ["HEAL_PROBE"])))
    except (KeyError, OSError, ValueError):
        return None
    return _probes[0]


def run_suite(run: Callable[[Any, Any], Any], runner: Any, tests: Any) -> Any:
    """Stands in for `TextTestRunner.run`."""
    probe = connect()
    if probe is None:
        return run(runner, tests)
    # Programs that the tests start, runners among them, are not part of this run.
    folder = os.environ.pop("HEAL_PROBE")
    try:
        return run(runner, probe.begin(tests))
    finally:
        os.environ["HEAL_PROBE"] = folder
        probe.recorder.report_written()


class _Probe:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.recorder = Recorder(channel)
        self._watcher = self.recorder.watcher
        self._ids = reading.Ids(self._watcher)
        self._held: dict[str, str] | None = None
        self._held_file = f"{channel.folder}/held-{channel.session}"
        self._is_attached = False
        self._shared: dict[str, Touched] = {}
        """What the set-up of each module and class touched."""
        self._test: Any = None
        self._result: dict[str, Any] = {}
        self._started = 0.0

    def begin(self, tests: Any) -> Any:
        """Say hello, and choose. Returns the suite to run."""
        channel = self._channel
        self._watcher.end_import()
        python_hello(channel, *reading.command(), filtered="-k" in sys.argv)
        stop = channel.confirm_database("")
        if stop:
            print(f"heal: {stop}", file=sys.stderr)
            sys.exit(_UNREACHABLE)
        cases = list(reading.flat(tests))
        self._watcher.loaded_by_name -= {self._ids.file(type(test).__module__) for test in cases}
        if channel.plan["tests"]:
            cases = self._planned(cases)
            tests = suite.TestSuite(cases)
        ids = [self._ids.of(test) for test in cases]
        wanted = [
            name
            for name, test in zip(ids, cases)
            if name in channel.watch and "::" in name and not reading.is_marked_to_skip(test)
        ]
        for file in channel.watch & {name.partition("::")[0] for name in ids if "::" in name}:
            channel.send("loaded", test=file)
        with open(self._held_file, "w", encoding="utf-8") as held:
            json.dump(channel.held(ids, wanted, alone=len(ids) == 1), held)
        self._held = None
        os.environ[_FOR_WORKERS] = json.dumps([channel.folder, channel.session])
        self.attach()
        return tests

    def _planned(self, cases: list[Any]) -> list[Any]:
        """Those that the plan asks for, and the failures to import their files."""
        ids = [self._ids.of(test) for test in cases]
        files = {test.partition("::")[0] for test in self._channel.plan["tests"]}
        unloaded = [index for index, name in enumerate(ids) if name in files]
        return [cases[index] for index in dict.fromkeys(unloaded + self._channel.planned(ids))]

    def attach(self) -> None:
        """These are patched in the classes, so that they hold in Django's parallel workers too."""
        if self._is_attached:
            return
        self._is_attached = True
        _wrap(case.TestCase, "run", self._run_test)
        _wrap(suite.TestSuite, "run", self._run_suite)
        _wrap(suite.TestSuite, "_handleModuleFixture", self._set_up_module)
        _wrap(suite.TestSuite, "_handleClassSetUp", self._set_up_class)

    def _run_suite(self, run: Any, tests: Any, result: Any, *rest: Any, **options: Any) -> Any:
        # A suite that a test runs is that test's business.
        if self._test is None and "_heal_check" not in vars(result):
            result._heal_check = True
            self._listen(result)
        return run(tests, result, *rest, **options)

    def _run_test(self, run: Any, test: Any, result: Any = None) -> Any:
        if self._held is None:
            with open(self._held_file, encoding="utf-8") as file:
                self._held = json.load(file)
        error = self._held and self._held.get(self._ids.of(test))
        if not error or result is None:
            return run(test, result)
        result.startTest(test)
        result.addFailure(test, (AssertionError, AssertionError(error), None))
        result.stopTest(test)
        return result

    def _set_up_module(self, set_up: Any, tests: Any, test: Any, result: Any) -> None:
        previous = getattr(result, "_previousTestClass", None)
        if getattr(previous, "__module__", None) != type(test).__module__:
            owner = self._ids.of(test).partition("::")[0]
            self._record_shared(owner, lambda: set_up(tests, test, result))

    def _set_up_class(self, set_up: Any, tests: Any, test: Any, result: Any) -> None:
        if getattr(result, "_previousTestClass", None) is type(test):
            return
        owner = self._ids.of(test).rpartition("::")[0]
        self._record_shared(owner, lambda: set_up(tests, test, result))
        has_failed = getattr(test, "_classSetupFailed", False) or result._moduleSetUpFailed
        if owner in self._channel.watch and "::" in owner and not has_failed:
            self._channel.send("loaded", test=owner)

    def _record_shared(self, owner: str, set_up: Callable[[], None]) -> None:
        is_watched = any(test.startswith(owner + "::") for test in self._channel.watch)
        with self.recorder.shared_set_up(traced=is_watched) as touched:
            self._shared[owner] = touched
            set_up()
        if self._channel.plan["after_each"]:
            self._channel.ask("after", test="", worker="")

    def _listen(self, result: Any) -> None:
        listeners: dict[str, Callable[..., None]] = {
            "startTest": self._on_start,
            "stopTest": self._on_stop,
            "addFailure": self._on_error,
            "addError": self._on_error,
            "addSubTest": lambda test, _, error: self._on_error(test, error),
            "addSkip": self._on_skip,
            "addExpectedFailure": self._on_skip,
            "addUnexpectedSuccess": self._on_unexpected_success,
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, _calling(listener, getattr(result, name)))

    def _on_start(self, test: Any) -> None:
        name = self._ids.of(test)
        self._test = test
        self._result = {"result": "passed"}
        self._started = perf_counter()
        self._channel.worker = str(os.getpid())
        if "::" in name:
            self._channel.start(name)
        self.recorder.begin(traced=name in self._channel.watch)

    def _on_skip(self, test: Any, _: object) -> None:
        if test is self._test and self._result["result"] == "passed":
            self._result["result"] = "skipped"
        elif self._test is None and self._ids.of(test) in self._channel.watch:
            # Python 3.12 does not start a test that is marked to skip.
            self._channel.send("result", test=self._ids.of(test), result="skipped")

    def _on_unexpected_success(self, test: Any) -> None:
        self._result.update(result="failed", error="UnexpectedSuccess", message="it passed")

    def _on_error(self, test: Any, error: Any) -> None:
        if error is None or (self._test is not None and self._result["result"] in _FAILURES):
            return
        name = self._ids.of(test)
        if self._held and name in self._held:
            return
        fields = self._describe(name, error, getattr(test, "_testMethodName", None))
        if not name:
            self._channel.send("fault", message=fields["message"])
        elif self._test is not None and "::" in name:
            self._result.update(fields, result="failed")
        else:
            is_set_up = not hasattr(test, "_testMethodName") or "::" not in name
            self._channel.send("result", test=name, result="error", broken=is_set_up, **fields)

    def _describe(self, name: str, error: Any, function: str | None) -> dict[str, Any]:
        self.recorder.pause()
        kind, value, trace = error
        file = name.partition("::")[0]
        parts = [
            touched for owner, touched in self._shared.items() if name.startswith(owner + "::")
        ]
        parts.append(self._watcher.current or Touched())
        self._watcher.loaded_by_name.discard(file)
        message = "".join(traceback.format_exception_only(kind, value)).strip()
        if "::" not in name:  # A failed import's error holds the text of a whole traceback.
            message = re.split(r"\n(?=\w[\w.]*(?:Error|Exception)\b)", message)[-1]
        return {
            "error": kind.__name__,
            "message": message[:1000],
            "reach": self.recorder.reach(parts, reading.packages_of(file), whole="::" in name),
            **failure.place(failure.project_frames(trace, self._watcher), function),
        }

    def _on_stop(self, test: Any) -> None:
        self.recorder.end()
        name = self._ids.of(test)
        if test is not self._test:
            return
        self._test = None
        if "::" not in name:
            return
        seconds = perf_counter() - self._started
        self._channel.send("result", test=name, seconds=seconds, **self._result)
        if self._channel.plan["after_each"]:
            self._channel.ask("after", test=name, worker="")


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    def method(*args: Any, **options: Any) -> Any:
        return wrapper(original, *args, **options)

    setattr(owner, name, method)


def _calling(listener: Callable[..., None], method: Callable[..., Any]) -> Callable[..., Any]:
    def both(*args: Any) -> Any:
        listener(*args)
        return method(*args)

    return both
