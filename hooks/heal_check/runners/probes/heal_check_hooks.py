"""Parts of the pytest probe that only some runs need. Each hook costs every test a little time."""

from __future__ import annotations

from typing import Any, Callable, Generator

import pytest
from heal_check_channel import Channel

_DECIDING_HOOKS = (
    "pytest_pyfunc_call",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
)


def can_rewrite(config: Any, is_the_projects: Callable[[str], object]) -> bool:
    """Whether the project has hooks of its own that could turn a failure into something else."""
    for name in _DECIDING_HOOKS:
        for implementation in getattr(config.hook, name).get_hookimpls():
            code = getattr(implementation.function, "__code__", None)
            if code is not None and is_the_projects(code.co_filename):
                return True
    return False


class Witness:
    """Sees what a test raised before any hook of the project's can."""

    def __init__(self, on_error: Callable[[Any, Any], None]) -> None:
        self._on_error = on_error

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Generator[None, Any, None]:
        outcome = yield
        self._note(pyfuncitem, outcome.excinfo)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        outcome = yield
        self._note(item, outcome.excinfo)
        for error in getattr(item, "_excinfo", None) or ():  # Where unittest's failures wait.
            self._note(item, (error.type, error.value, error.tb))

    def _note(self, item: Any, raised: Any) -> None:
        from unittest import SkipTest

        from _pytest._code import ExceptionInfo

        on_purpose = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)
        if raised is not None and not isinstance(raised[1], on_purpose):
            self._on_error(item, ExceptionInfo(raised))


class AfterEach:
    """Lets heal look at the databases after each test, and after each wider set-up or teardown."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.test = ""
        """The test that heal has yet to hear the end of."""

    def end_test(self) -> None:
        if self.test:
            self._channel.ask("after", test=self.test, worker=self._channel.worker)
        self.test = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        yield
        if fixturedef.scope != "function":
            fixturedef.addfinalizer(self.end_test)  # The last to be added runs first.
            self._channel.ask("after", test="", worker=self._channel.worker)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and not self.test:
            self._channel.ask("after", test="", worker=self._channel.worker)


def is_marked_to_skip(item: Any) -> bool:
    try:
        from _pytest.skipping import evaluate_skip_marks

        return evaluate_skip_marks(item) is not None
    except (Exception, pytest.fail.Exception):  # pytest will report a bad condition itself.
        return False


def fail_in_place(item: Any, nextitem: Any, error: str) -> None:
    """Report a test as failed, with none of its fixtures, marks or report hooks having a say."""
    from _pytest.reports import TestReport
    from _pytest.runner import CallInfo

    def tear_down() -> None:
        # The test before this one left standing what the two have in common.
        state = item.session._setupstate
        if int(pytest.__version__.partition(".")[0]) < 7:
            state.teardown_exact(item, nextitem)
        else:
            state.teardown_exact(nextitem)

    phases: dict[Any, Callable[[], None]] = {
        "setup": lambda: None,
        "call": lambda: pytest.fail(error, pytrace=False),
        "teardown": tear_down,
    }
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for when, action in phases.items():
        report = TestReport.from_item_and_call(item, CallInfo.from_call(action, when))
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


class Holder:
    def __init__(self, errors: dict[Any, str]) -> None:
        self._errors = errors

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool | None:
        if item not in self._errors:
            return None
        fail_in_place(item, nextitem, self._errors[item])
        return True
