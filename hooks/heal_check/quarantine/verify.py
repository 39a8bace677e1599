"""`heal verify`: one test alone, with any marker lifted, on a clean copy of every store."""

from collections.abc import Sequence
from typing import NamedTuple

from heal_check import green, system
from heal_check.attempts import escalation, next_steps
from heal_check.attempts.assessing import Assessor
from heal_check.attempts.recovery import recover
from heal_check.context import Context
from heal_check.errors import HealError, Refused
from heal_check.execution import databases
from heal_check.execution.executor import Executor
from heal_check.execution.results import NoResult, Results
from heal_check.languages.project import Project, lift
from heal_check.ledger import output
from heal_check.model import ids
from heal_check.model.decisions import Ruling
from heal_check.model.entries import FAILURES, Entry, Purpose, Verdict
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import verification
from heal_check.policy.state import Request
from heal_check.quarantine import markers, messages
from heal_check.quarantine.clean_runs import CleanRuns


class Verification(NamedTuple):
    test: TestId
    entry: Entry
    """Its line in the log, which has the verdict."""
    reused: bool = False
    dirt: Sequence[str] = ()
    """What the shared database holds beyond its seed, if that is the cause."""

    @property
    def verdict(self) -> Verdict:
        return self.entry["verdict"]

    @property
    def passed(self) -> bool:
        return self.entry["result"] == "passed"


def verify(
    context: Context,
    test: TestId,
    *,
    repeats: int = 1,
    purpose: Purpose = "verify",
    project: Project | None = None,
) -> Verification:
    """`project` is where the test's file is read from, if the caller has read it already."""
    context.ledger.connect()
    recover(context)
    streak = context.streaks().get(test)
    lifted = _lifted(context, project or context.project(), test, streak)
    last = _last_failure(context, streak)
    # A runner that heal knows only by its report cannot run one test, so its whole command runs.
    allow_whole = purpose == "verify" and bool(last.get("junit"))
    with Executor(context, like=last, allow_whole=allow_whole) as executor:
        clean_runs = CleanRuns(context, executor, lifted, purpose)
        verifier = _Verifier(context, clean_runs, test, last, repeats, purpose)
        result = verifier.verify()
    if streak and result.entry.get("clears") and not result.reused:
        _after_clearing(context, streak, result.entry, purpose)
    elif purpose == "verify" and not result.reused:
        escalation.update_ticket(context, test)
    if result.verdict == "dirty-database":
        return result._replace(dirt=databases.describe(databases.dirt(context)))
    return result


def explain(context: Context, result: Verification) -> str:
    saved = output.locate(context.home, result.entry.get("log"))
    return messages.verified(
        context.heal,
        result.test,
        result.entry,
        dirt=result.dirt,
        reused=result.reused,
        saved=context.shown(saved) if saved else None,
    )


def _lifted(
    context: Context, project: Project, test: TestId, streak: Streak | None
) -> dict[str, bytes]:
    """The test's file without the markers that block it. Empty if there are none."""
    is_test = ids.has_name(test)
    if streak:
        is_test = streak.subject == "test"
    if not is_test:
        return {}
    cases = markers.declarations(project, test)
    if not cases:
        # A test that is generated or inherited has no declaration, but a runner can run it.
        last = _last_failure(context, streak)
        can_run = context.config.test_command or last.get("holds") or last.get("junit")
        if not (streak and can_run):
            raise markers.NotRunnable(messages.not_a_single_test(test))
        return {}
    file = cases[0].file
    failing = streak is not None and streak.failing_in(context.worktree)
    source = project.peek(file)
    content = lift(file, source, markers.blocking(cases, test, failing=failing))
    if content == source:
        return {}
    return {file: content}


def _last_failure(context: Context, streak: Streak | None) -> Entry:
    """The run to imitate: the latest that failed here, or else anywhere."""
    if streak is None:
        return {}
    return streak.last_failure_in(context.worktree) or streak.failures[-1]


def _after_clearing(context: Context, before: Streak, entry: Entry, purpose: Purpose) -> None:
    if purpose != "recheck":  # That ticket stays open until the marker is lifted.
        context.tickets.close_all([before.test], messages.PASSES)
        context.tickets.flush()
    for note in green.after_run(context, [before], entry["tree"]):
        system.say(note)


class _Verifier:
    def __init__(
        self,
        context: Context,
        clean_runs: CleanRuns,
        test: TestId,
        last: Entry,
        repeats: int,
        purpose: Purpose,
    ) -> None:
        self._context = context
        self._clean_runs = clean_runs
        self._test = test
        self._last = last
        self._repeats = repeats
        self._purpose = purpose
        self._runtime = last.get("runtime") or clean_runs.runtime(test)

    def verify(self) -> Verification:
        streak, ruling = self._reserve()
        if streak and ruling.code:
            raise Refused(self._refusal(streak, ruling))
        if ruling.rule == "reuse" and ruling.earlier:
            return Verification(self._test, ruling.earlier, reused=True)
        runs = self._run()
        return Verification(self._test, self._log(runs, ruling, self._fails_on_dirt(runs, streak)))

    def _state(self) -> State:
        return self._clean_runs.states.state(self._runtime, State.of(self._last).launcher)

    def _request(self, streak: Streak | None) -> Request:
        return self._clean_runs.states.request(self._state(), streak)

    def _reserve(self) -> tuple[Streak | None, Ruling]:
        """Ask the policy, and log its answer in the same step, so that no other run slips in."""
        context = self._context
        with context.ledger.transaction() as view:
            streak = view.streaks.get(self._test)
            reserved = streak.events("reserve") if streak else []
            live = {entry["run"] for entry in reserved if view.is_live(entry["run"])}
            ruling = verification.judge(
                streak,
                self._request(streak)._replace(live=live),
                context.config.limits,
                purpose=self._purpose,
                repeats=self._repeats,
            )
            if streak and ruling.rule != "reuse":
                entry = self._clean_runs.entry(self._test, self._state())
                entry["rule"] = ruling.rule
                if ruling.code and not context.config.enforce:
                    system.say(messages.would_refuse(self._test))
                    entry["observed"] = ruling.rule
                    ruling = Ruling("verify", "attempt")
                if ruling.code:
                    entry["result"] = "refused"
                else:
                    entry["kind"] = "reserve"
                view.append([entry])
        return streak, ruling

    def _run(self) -> list[Results]:
        """One run for each repeat. Raises NoResult if any of them says nothing about the test."""
        runs = []
        for _ in range(self._repeats):
            results = self._clean_runs.run([self._test], watch=[self._test])
            runs.append(results)
            if self._outcome(results).result != "passed" and self._purpose == "recheck":
                break  # It stays disabled, however often it would have passed.
        return runs

    def _outcome(self, results: Results) -> Outcome:
        try:
            return results.outcome(self._test)
        except NoResult as error:
            if not error.output:
                raise
            home = self._context.home
            saved = output.locate(home, output.save(home, self._clean_runs.run_id, error.output))
            message = messages.no_result(str(error), self._context.shown(saved or home.logs))
            raise NoResult(message, error.reason) from None

    def _fails_on_dirt(self, runs: list[Results], streak: Streak | None) -> bool:
        """Whether code that passes on a clean database fails on a copy of the shared one.

        That is tried only where the log cannot tell, since this code has never run there.
        """
        if self._purpose == "recheck":
            return False
        if any(self._outcome(results).result != "passed" for results in runs):
            return False
        is_edited = self._last.get("code_hash") != self._clean_runs.states.code_hash
        if streak and not (is_edited and self._last.get("database") == "dirty"):
            return False
        try:
            reports = databases.dirt(self._context)
            # A store that is missing as a whole has nothing to copy.
            if all(report.differences[0].subject == report.name for report in reports):
                return False
            return (
                self._clean_runs.run([self._test], "dirty").outcome(self._test).result in FAILURES
            )
        except HealError:
            return False

    def _log(self, runs: list[Results], ruling: Ruling, fails_on_dirt: bool) -> Entry:
        context = self._context
        outcomes = [self._outcome(results) for results in runs]
        results = [outcome.result for outcome in outcomes]
        # The first run that did not pass is the one worth reading.
        shown = next((index for index, result in enumerate(results) if result != "passed"), -1)
        self._runtime = self._last.get("runtime") or self._clean_runs.runtime(
            self._test, runs[shown]
        )
        entry: Entry = {
            **self._clean_runs.entry(self._test, self._state()),
            "rule": ruling.rule,
            "runtime": self._runtime,
            "log": output.save(context.home, self._clean_runs.run_id, runs[shown].output),
            "repeats": self._repeats,
            "width": 1,
            "runs": len(results),
            "passes": results.count("passed"),
            "audit": self._purpose == "recheck",
        }
        with context.ledger.transaction() as view:
            streak = view.streaks.get(self._test)
            entry["verdict"] = verification.conclude(
                results, streak, self._request(streak), fails_on_dirt=fails_on_dirt
            )
            entry.update(self._assess(streak, outcomes[shown], ruling))
            view.append([entry])
        return entry

    def _assess(self, streak: Streak | None, outcome: Outcome, ruling: Ruling) -> Entry:
        """The fields that say how it ended, and what that costs or clears."""
        assessor = Assessor(self._context, self._clean_runs.states)
        if outcome.result == "passed":
            fields: Entry = {"result": "passed", "attempt": 0}
            if streak:
                fields.update(assessor.passed(streak, self._state(), "verify"))
            return fields | {"kind": "verify"}
        if outcome.result == "flaky":  # It failed at the first try.
            outcome = outcome._replace(result="failed")
        fields = assessor.verification(streak, self._state(), outcome, self._clean_runs.run_id)
        if ruling.rule == "quarantined":
            fields["charged"] = False
        return fields

    def _refusal(self, streak: Streak, ruling: Ruling) -> str:
        context = self._context
        steps = next_steps.reading(context, streak, streak.failures[-1])
        if ruling.rule == "running":
            return messages.already_running(self._test, steps)
        if ruling.rule == "measured":
            return messages.already_measured(context.heal, self._test, steps)
        steps += next_steps.stopped(context, streak, escalation.ensure_ticket(context, streak))
        return messages.at_the_cap(self._test, steps)
