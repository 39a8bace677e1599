"""What a run of chosen tests showed. Only an explicit result for a test is evidence about it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from heal_check import text
from heal_check.errors import Unreachable
from heal_check.model import ids
from heal_check.model.entries import FAILURES
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.runners import signature, summaries
from heal_check.runners.channel import Event
from heal_check.runners.process import Finished

Reason = Literal["broken", "fault", "skipped", "absent", "stores", "foreign"]
"""Why a test has no result: it never started, the runner reported an error outside it, it was
skipped, it was not reported, it may have missed its copy of a store, or the code that it ran did
not come from the scratch folder."""


class NoResult(Unreachable):
    """The test gave no result that could be evidence."""

    def __init__(self, message: str, reason: Reason = "absent", output: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        self.output = output


class Doubt(NamedTuple):
    """Why none of a command's results counts."""

    reason: Reason
    message: str


class CommandResult(NamedTuple):
    """One command's part of a run."""

    tests: Sequence[TestId]
    """The tests that it was asked to run."""
    outcomes: Sequence[Outcome] = ()
    order: Sequence[TestId] = ()
    output: str = ""
    code: int = 0
    seconds: float = 0.0
    faults: Sequence[str] = ()
    hellos: Mapping[str, Event] = {}
    environ: Mapping[str, str] = {}


class Results(NamedTuple):
    commands: Sequence[CommandResult]
    doubt: Doubt | None = None
    left: Mapping[TestId, Sequence[str]] = {}
    """If it was asked for: the rows that each test left in the stores."""
    uncopied: Sequence[str] = ()
    """The stores of which no copy could be made, so that the tests used the shared ones."""

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for command in self.commands for outcome in command.outcomes]

    @property
    def order(self) -> list[TestId]:
        """The tests in the order in which they really started."""
        return [test for command in self.commands for test in command.order]

    @property
    def output(self) -> str:
        return "".join(command.output for command in self.commands)

    @property
    def seconds(self) -> float:
        return sum(command.seconds for command in self.commands)

    @property
    def is_reported(self) -> bool:
        """Whether a runner got far enough to say which tests there are."""
        return any(command.hellos or command.outcomes for command in self.commands)

    def outcome(self, test: TestId) -> Outcome:
        """The test's result, or the worst among its cases. Raises NoResult."""
        if self.doubt:
            raise NoResult(f"no evidence: {self.doubt.message}", self.doubt.reason, self.output)
        command = self._command_of(test)
        own = _own_outcomes(test, command.outcomes)
        broken = [
            outcome
            for outcome in command.outcomes
            if outcome.broken and (outcome in own or ids.covers(outcome.test, test))
        ]
        if not broken:
            for wanted in (FAILURES, ("flaky",), ("passed",)):
                found = [outcome for outcome in own if outcome.result in wanted]
                if found:
                    return found[0]._replace(test=test)
        reason, why = _why_none(command, own, broken)
        raise NoResult(f"no result for {text.name(test)}: {why}.", reason, command.output)

    def hello(self, test: TestId) -> tuple[Event, Mapping[str, str]] | None:
        """What the runner that ran a test said of itself, and the environment that it was given."""
        command = self._command_of(test)
        for outcome in _own_outcomes(test, command.outcomes):
            if outcome.session in command.hellos:
                return command.hellos[outcome.session], command.environ
        return None

    def _command_of(self, test: TestId) -> CommandResult:
        asked = (command for command in self.commands if test in command.tests)
        return next(asked, self.commands[-1])


def _own_outcomes(test: TestId, outcomes: Sequence[Outcome]) -> list[Outcome]:
    exact = [each for each in outcomes if each.test == test and each.result != "skipped"]
    return exact or [each for each in outcomes if ids.covers(test, each.test)]


def _why_none(
    command: CommandResult, own: list[Outcome], broken: list[Outcome]
) -> tuple[Reason, str]:
    if broken:
        return "broken", f"it never started ({text.line(broken[0].message)}). Fix that first"
    if command.faults:
        fault = text.line(command.faults[0])
        return "fault", f"the runner reported an error outside it ({fault}). Fix that first"
    if own:
        return "skipped", (
            "it is still skipped, by a condition or by a marker that heal cannot lift. "
            "Remove that by hand"
        )
    said, _ = signature.from_output(command.output, command.code)
    if signature.failed_in_set_up(command.output):
        return "absent", f"the runner's shared set-up failed ({said}). Fix that first"
    return "absent", f"the runner did not report it ({said}). Check its id"


def from_report(test: TestId, reported: Sequence[Outcome]) -> list[Outcome]:
    """A report names tests in its own way, so a case that ends like the test is taken for it."""
    covered = [outcome for outcome in reported if ids.covers(test, outcome.test)]
    alike = [outcome for outcome in reported if outcome.test.endswith(ids.title(test))]
    return covered or [outcome._replace(test=test) for outcome in alike]


def from_exit_code(command: TestId, finished: Finished) -> list[Outcome]:
    """For a command that is tracked as a whole."""
    if finished.timed_out:
        return [Outcome(command, "timeout", "timed out", "timed out", finished.seconds)]
    if not finished.code:
        return [Outcome(command, "passed")]
    message, summary = signature.from_output(finished.output, finished.code)
    return [Outcome(command, "failed", message, summary, finished.seconds)]


def from_text(test: TestId, finished: Finished) -> list[Outcome]:
    """For a runner that no probe reaches, as behind Docker.

    An exit code alone proves nothing, so the runner's summary must agree with it.
    """
    output = finished.output
    if not finished.code:
        return [Outcome(test, "passed")] if summaries.shows_a_pass(output) else []
    if ids.title(ids.function(test)) in output and summaries.shows_a_failure(output):
        message, summary = signature.from_output(output, finished.code)
        return [Outcome(test, "failed", message, summary, finished.seconds)]
    return []
