"""`heal verify`: one test, any marker lifted, on a clean copy of every store."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from heal_check import hashing, text
from heal_check.changes import snapshot
from heal_check.context import Context
from heal_check.errors import HealError, Refused, UsageError
from heal_check.execution import databases, recipes, single_test
from heal_check.execution.command import new_run_id, run_folder
from heal_check.languages import Unparsed
from heal_check.languages.project import lift
from heal_check.ledger import output
from heal_check.model.decisions import Ruling
from heal_check.model.entries import FAILURES, Entry
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Mark, TestCase
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import rerun, verification
from heal_check.streaks import lifting, next_steps
from heal_check.streaks.recording import failure_fields
from heal_check.streaks.recovery import recover
from heal_check.streaks.states import States, redact_words


class Verification(NamedTuple):
    test: TestId
    entry: Entry
    """Its line in the log, which has the verdict."""
    reused: bool = False
    dirt: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        return str(self.entry["verdict"])

    @property
    def passed(self) -> bool:
        return bool(self.entry["result"] == "passed")


def declarations(context: Context, test: TestId) -> list[TestCase]:
    try:
        return context.project().declarations(test)
    except Unparsed as error:
        raise UsageError(
            f"the file of {text.name(test)} does not parse at line {error.line}: {error}. Fix that first."
        ) from None


def blocking_marks(cases: Sequence[TestCase], test: TestId, *, failing: bool) -> list[Mark]:
    """The marks that keep a test from giving a result.

    A platform or dependency skip stays, unless it is failing here.
    """
    kinds = ("skip", "ci", "todo", "conditional") if failing else ("skip", "ci", "todo")
    return [
        mark for case in cases if covers(case.id, test) for mark in case.marks if mark.kind in kinds
    ]


def verify(
    context: Context, test: TestId, *, repeats: int = 1, purpose: str = "verify"
) -> Verification:
    context.ledger.connect()
    recover(context)
    with lifting.lock(context):
        cases, streak = declarations(context, test), context.streaks().get(test)
        if "::" not in test or not (
            cases
            or (streak and context.config.test_command)
            or (streak and streak.failures[-1].get("holds"))
        ):
            raise UsageError(
                f"{text.name(test)} is not a single test that this working tree declares, so it cannot be run alone."
            )
        file = cases[0].file if cases else test.partition("::")[0]
        marks = blocking_marks(
            cases, test, failing=bool(streak and streak.failing_in(context.worktree))
        )
        source = context.repo.read(file) or b""
        with (
            lifting.lifted(context, file, lift(file, source, marks)),
            run_folder(context, run := new_run_id()) as folder,
        ):
            return _Verifier(context, test, file, run, folder, repeats, purpose).verify()


class _Verifier:
    def __init__(
        self,
        context: Context,
        test: TestId,
        file: str,
        run: str,
        folder: str,
        repeats: int,
        purpose: str,
    ) -> None:
        self._context, self._test, self._run, self._folder = context, test, run, folder
        self._repeats, self._purpose = repeats, purpose
        streaks = context.streaks()
        failures = streaks[test].failures if test in streaks else []
        self._last = (
            [entry for entry in failures if entry.get("worktree") == context.worktree]
            or failures
            or [{}]
        )[-1]
        self._recipe = recipes.recipe(context, test, file, self._last, folder)
        self._states = States(
            context, hashing.take(context.repo), context.repo.env, streaks.values()
        )
        self._states.database = "clean" if context.stores else "none"
        self._runtime = self._last.get("runtime") or self._states.outside(self._recipe.command[0])

    def verify(self) -> Verification:
        context, request = self._context, self._request()
        with context.ledger.transaction() as view:
            streak = view.streaks.get(self._test)
            live = (
                {entry["run"] for entry in streak.events("reserve") if view.is_live(entry["run"])}
                if streak
                else set()
            )
            verdict = verification.judge(
                streak,
                request._replace(live=live),
                context.config.limits,
                purpose=self._purpose,
                repeats=self._repeats,
            )
            if verdict.rule != "reuse" and streak:
                refusal = (
                    {"kind": "verify", "result": "refused"} if verdict.code else {"kind": "reserve"}
                )
                view.append(
                    [self._common() | request.state.fields() | refusal | {"rule": verdict.rule}]
                )
        if verdict.code and streak:
            raise Refused(self._refusal(streak, verdict))
        if verdict.rule == "reuse" and verdict.earlier:
            return Verification(
                self._test, verdict.earlier, True, self._dirt(verdict.earlier["verdict"])
            )
        trials = self._trials()
        entry = self._log(trials, verdict, self._fails_on_dirt(trials, streak))
        return Verification(self._test, entry, False, self._dirt(entry["verdict"]))

    def _request(self) -> rerun.Request:
        return self._states.request(
            self._states.state(self._runtime, State.of(self._last).launcher)
        )

    def _common(self) -> Entry:
        context, recipe = self._context, self._recipe
        argv = redact_words(context, recipe.command)
        return {
            **{
                "run": self._run,
                "test": self._test,
                "head": self._states.snapshot.head,
                "command": text.shell(argv),
            },
            **{
                "cause": None,
                "hypothesis": None,
                "agent": context.agent,
                "signature": None,
                "log": None,
            },
            **{
                "worktree": context.worktree,
                "clone": context.clone,
                "folder": context.repo.relative(recipe.cwd),
            },
            **{"argv": [] if recipe.configured else argv, "launcher": recipe.launcher},
        }

    def _trials(self) -> list[single_test.Trial]:
        context, trials = self._context, []
        try:
            for _ in range(self._repeats):
                trials.append(
                    single_test.attempt(
                        context, self._states, self._test, self._recipe, self._run, self._folder
                    )
                )
                if self._purpose == "recheck" and trials[-1].outcome.result != "passed":
                    break
        except single_test.NoResult as error:
            saved = (
                output.locate(context.home, output.save(context.home, self._run, error.output))
                if error.output
                else None
            )
            raise single_test.NoResult(
                f"{error}" + (f" Its output is in {context.shown(saved)}." if saved else "")
            ) from None
        finally:
            snapshot.note_outputs(context.repo, self._states.snapshot, hashing.take(context.repo))
        return trials

    def _fails_on_dirt(self, trials: list[single_test.Trial], streak: Streak | None) -> bool:
        """Where the log cannot tell: does this code fail on a copy of the shared database as it is now?"""
        edited_since_dirt = (
            self._last.get("database") == "dirty"
            and self._last.get("code_hash") != self._states.code_hash
        )
        if (
            (streak and not edited_since_dirt)
            or self._purpose == "recheck"
            or any(each.outcome.result != "passed" for each in trials)
        ):
            return False
        try:
            if not any(
                report.differences[0].subject != report.name
                for report in databases.dirt(self._context)
            ):
                return False
            result = single_test.attempt(
                self._context,
                self._states,
                self._test,
                self._recipe,
                self._run,
                self._folder,
                "dirty",
            )
        except HealError:
            return False
        return result.outcome.result in FAILURES

    def _log(self, trials: list[single_test.Trial], verdict: Ruling, fails_on_dirt: bool) -> Entry:
        context, results = self._context, [each.outcome.result for each in trials]
        shown = next((each for each in trials if each.outcome.result != "passed"), trials[-1])
        self._runtime = self._last.get("runtime") or shown.runtime or self._runtime
        request = self._request()
        entry: Entry = (
            self._common()
            | request.state.fields()
            | {"kind": "verify", "rule": verdict.rule, "runtime": self._runtime}
        )
        entry |= {
            "log": output.save(context.home, self._run, shown.output),
            "repeats": self._repeats,
            "width": 1,
        }
        entry |= {
            "runs": len(results),
            "passes": results.count("passed"),
            "audit": self._purpose == "recheck",
        }
        with context.ledger.transaction() as view:
            streak = view.streaks.get(self._test)
            entry["verdict"] = verification.conclude(
                results, streak, request, fails_on_dirt=fails_on_dirt
            )
            if shown.outcome.result == "passed":
                entry |= {"result": "passed", "attempt": 0} | (
                    rerun.assess_pass(streak, request, "verify") if streak else {}
                )
            else:
                entry |= failure_fields(
                    shown.outcome._replace(result="failed")
                    if shown.outcome.result == "flaky"
                    else shown.outcome
                )
                is_attempt = verdict.rule in ("attempt", "last chance")
                entry |= rerun.assess_failure(
                    streak,
                    is_attempt=is_attempt,
                    signature_id=entry["signature_id"],
                    failing=1,
                    fixed=(),
                    limits=context.config.limits,
                )
            view.append([entry])
        if entry.get("clears") and self._purpose != "recheck":
            context.tickets.close(self._test, "the test passes.")
            context.tickets.flush()
        return entry

    def _dirt(self, verdict: str) -> list[str]:
        return (
            databases.describe(databases.dirt(self._context)) if verdict == "dirty-database" else []
        )

    def _refusal(self, streak: Streak, verdict: Ruling) -> str:
        context, test = self._context, text.name(self._test)
        steps = next_steps.reading(context, streak, streak.failures[-1])
        if verdict.rule == "cap":
            lines = [
                f"refused: {test} has used all its attempts, and verifying a change is one more."
            ]
            steps += [
                step
                for step in next_steps.escalation_steps(context, streak)
                if self._purpose == "verify" or "quarantine" not in step[1]
            ]
            return next_steps.layout(lines, steps, "Stop now, and report this to a person.")
        if verdict.rule == "running":
            return next_steps.layout(
                [f"refused: {test} is already running on this very state."],
                steps,
                "Wait for it, or stop and report it.",
            )
        steps.append(("Verify it once", f"{context.heal} verify {next_steps.argument(self._test)}"))
        return next_steps.layout(
            [f"refused: the flakiness of {test} was already measured in this streak."],
            steps,
            "Or stop and report it.",
        )


def explain(context: Context, result: Verification) -> str:
    entry, test = result.entry, next_steps.argument(result.test)
    where = "alone" if entry.get("database") == "none" else "alone on a clean database"
    meanings = {
        "fails-clean": (
            f"it fails {where}, so the fault is in the code or the test.",
            "Fix it, or stop and report it.",
        ),
        "dirty-database": (
            "it passes on a clean database, so the test is not at fault.",
            "Then make the test that left those rows clean up after itself.",
        ),
        "order-dependent": (
            f"it passes {where}, and failed in a wider run.",
            "Find the earlier test whose state it inherits, and fix that.",
        ),
        "flaky": (
            f"it passed {entry.get('passes')} of {text.count(entry.get('runs', 1), 'run')} at the first try.",
            "Fix the cause, or stop and report it.",
        ),
        "passes": (
            f"it passes {where}"
            + (f", {entry['runs']} times in a row." if entry.get("runs", 1) > 1 else "."),
            "",
        ),
    }
    meaning, closing = meanings[result.verdict]
    lines = [
        f"{result.verdict}: {text.name(result.test)}: {meaning}",
        *filter(None, [entry.get("error")]),
        *result.dirt,
    ]
    lines += [
        "Nothing changed since it was last verified, so it was not run again."
    ] * result.reused
    steps = []
    if not result.passed and (path := output.locate(context.home, entry.get("log"))):
        steps.append(("Saved output", context.shown(path)))
    if result.verdict == "dirty-database":
        steps += [
            ("Reset it", f"{context.heal} db reset"),
            ("Find the leak", f"{context.heal} db leaks -- <your test command>"),
        ]
    elif result.verdict == "flaky":
        steps.append(
            ("To skip it", f'{context.heal} quarantine {test} --reason "what makes it flaky"')
        )
    return next_steps.layout(lines, steps, closing)
