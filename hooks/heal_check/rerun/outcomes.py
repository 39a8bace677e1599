"""Decides what a finished run's results are, so that no misleading one becomes evidence."""

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from heal_check.errors import ESCALATE, NO, NOT_RESET, TIMEOUT, UNCHANGED, Refused
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Result
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome, Reach
from heal_check.rerun import messages
from heal_check.rerun.invocation import Invocation
from heal_check.runners import reach, signature
from heal_check.runners.channel import Channel
from heal_check.runners.process import Finished

if TYPE_CHECKING:
    from heal_check.runners.junit import Stamps

_READ_FOR_SERVICES = 50_000
"""How much of the end of a command's output is searched for refused connections."""


class Collected(NamedTuple):
    outcomes: list[Outcome]
    """Those of the tests, of files that did not load, and of the command as a whole."""
    code: int
    notes: list[str]


class Collector:
    """It is made before the command starts, to tell a fresh JUnit report from a stale one."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._context = invocation.context
        self._notes: list[str] = []
        self._is_no_pass = False
        self._stamps: Stamps = {}
        self._report = invocation.reports
        if self._report:
            from heal_check.runners import junit  # Most commands have a probe, and no report.

            self._stamps = junit.stamps(self._report)

    def collect(self, channel: Channel, finished: Finished, held: Collection[TestId]) -> Collected:
        found = self._reported(channel, finished)
        # A suite or parent whose test was held back has not shown that it passes.
        found = [each for each in found if each.result in FAILURES or not _covers(each.test, held)]
        found = [self._context.hide_secrets(outcome) for outcome in found]
        failing = {outcome.test for outcome in found if outcome.result in FAILURES}
        is_filtered = any(hello.get("filtered") for hello in channel.sessions.values())
        if is_filtered and not found and not held and not finished.code:
            self._notes.append(messages.NO_TEST_MATCHED)
            self._is_no_pass = True
        for test, session in channel.loaded.items():
            if test not in failing and session not in channel.faults:
                found.append(Outcome(test, "passed", session=session))

        is_explained = bool(failing) or (
            bool(held) and not channel.faults and not finished.timed_out
        )
        if not is_explained:
            found += self._command_outcome(channel, finished)
        elif not finished.timed_out and any(ids.has_name(outcome.test) for outcome in found):
            # The tests carry the failure, so the command's own streak ends.
            found.append(Outcome(self._invocation.name, "passed"))
        if failing and not finished.code:
            self._notes.append(messages.exited_0_with_failures(failing))
        return Collected(found, self._exit_code(finished, failing), self._notes)

    def _reported(self, channel: Channel, finished: Finished) -> list[Outcome]:
        known = self._invocation.known
        if self._report and not channel.sessions:
            return self._from_report(self._report, finished.output)
        if known and not channel.sessions and not finished.interrupted:
            self._notes.append(messages.no_per_test_results(known.runner))
        unfinished: Result | None = "error"
        if finished.timed_out:
            unfinished = "timeout"
        elif self._is_called_off(finished):
            unfinished = None
        return channel.outcomes(unfinished)

    def _from_report(self, report: str, output: str) -> list[Outcome]:
        from heal_check.runners import junit

        if junit.stamps(report) == self._stamps:
            explanation = junit.why_none(output)
            if explanation:
                self._notes.append(explanation)
            if not self._invocation.options.junit:
                return []  # Nobody has said that this very command writes a report.
        try:
            return junit.read(report, self._stamps, self._context.root)
        except Refused as error:
            self._notes.append(messages.bad_report(error))
            self._is_no_pass = True
            return []

    def _command_outcome(self, channel: Channel, finished: Finished) -> list[Outcome]:
        name = self._invocation.name
        if not finished.code:
            return [] if self._is_no_pass else [Outcome(name, "passed")]
        if self._is_called_off(finished):
            return []
        broken = signature.is_about_text(finished.output)
        outcome = Outcome(name, "timeout", "timed out", "timed out", finished.seconds, broken)
        if not finished.timed_out:
            message, summary = signature.from_output(finished.output, finished.code)
            message = self._context.redact(next(iter(channel.faults.values()), message))
            outcome = outcome._replace(result="failed", message=message, signature=summary)
        refused = reach.refused_in(finished.output[-_READ_FOR_SERVICES:]) | channel.refused
        return [outcome._replace(reach=Reach(refused=refused, complete=False))]

    def _is_called_off(self, finished: Finished) -> bool:
        """A person's Ctrl-C blames no test. An agent interrupts only what hangs."""
        return finished.interrupted and self._context.person

    def _exit_code(self, finished: Finished, failing: Collection[TestId]) -> int:
        if finished.timed_out:
            return TIMEOUT
        if not finished.code and (failing or self._is_no_pass):
            return NO
        if finished.code == len(failing) and finished.code in (UNCHANGED, ESCALATE, NOT_RESET):
            return NO  # Mocha exits with its number of failures, which must not read as a refusal.
        return finished.code


def _covers(test: TestId, held: Collection[TestId]) -> bool:
    if test in held:
        return True
    return any(ids.is_below(other, test) for other in held)
