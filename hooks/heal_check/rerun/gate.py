"""The re-run gate for one run: it gathers what the policy needs, and reserves or refuses each failing test."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from heal_check import text
from heal_check.context import Context
from heal_check.ledger import View
from heal_check.model.decisions import Ruling
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import rerun
from heal_check.policy.state import differences
from heal_check.runners import commands
from heal_check.streaks.states import Runtime, States, redact_words


class Options(NamedTuple):
    command: Sequence[str]
    cause: str | None = None
    hypothesis: str | None = None
    timeout: float | None = None
    reset: bool = False
    junit: str | None = None


class Decision(NamedTuple):
    streak: Streak
    verdict: Ruling
    state: State


class Gate:
    def __init__(self, context: Context, options: Options, run: str, states: States) -> None:
        self.context, self.options, self.run, self.states = context, options, run, states
        self.known = commands.recognise(options.command)
        known, folder = self.known, context.repo.relative(context.cwd)
        words = (
            [*known.launcher, *known.arguments.selection, *known.arguments.options]
            if known
            else list(options.command)
        )
        self.selection = text.digest(
            context.home.salt(), folder, *(word.replace(context.root, "") for word in words)
        )
        self._name = words, folder
        self.launcher = text.digest(*(known.launcher if known else words), size=8)
        self.decisions: dict[TestId, Decision] = {}
        self.gone: Collection[TestId] = ()
        """Tests whose file has been deleted. They cannot fail again, so they refuse nothing."""
        self.sessions: dict[str, Entry] = {}

    @property
    def command_test(self) -> TestId:
        """The name under which the command is tracked when it gives no per-test results."""
        words, folder = self._name
        return text.shell(redact_words(self.context, words)) + (
            f" (in {folder})" if folder != "." else ""
        )

    def common(self) -> Entry:
        """The log fields that every entry of this run has."""
        context, options, snapshot = self.context, self.options, self.states.snapshot
        argv = redact_words(context, list(options.command))
        cause, hypothesis = (
            note and text.line(context.redact(note), 1000)
            for note in (options.cause, options.hypothesis)
        )
        return {
            **{
                "run": self.run,
                "attempt": None,
                "code_hash": self.states.code_hash,
                "tree": snapshot.tree,
            },
            **{
                "head": snapshot.head,
                "command": text.shell(argv),
                "cause": cause,
                "hypothesis": hypothesis,
            },
            **{
                "agent": context.agent,
                "database": self.states.database,
                "signature": None,
                "log": None,
            },
            **{
                "worktree": context.worktree,
                "clone": context.clone,
                "pristine": snapshot.pristine,
                "argv": argv,
            },
            **{
                "launcher": len(self.known.launcher) if self.known else 0,
                "selection": self.selection,
            },
            "folder": self._name[1],
        }

    def enter(self, session: str, runtime: Runtime, **fields: Any) -> None:
        self.sessions[session] = self.states.state(runtime, self.launcher).fields() | {
            "runtime": runtime,
            **fields,
        }

    def doubt_database(self) -> None:
        """The log must not say that a run began clean if its tests may have used another database."""
        if self.states.database == "clean":
            self.states.database = "unknown"
            for session in self.sessions.values():
                session["database"] = "unknown"

    def foresee(self, view: View) -> dict[TestId, Decision]:
        """Judge the tests that this selection has failed before, taking the runner to be as it was then."""
        decisions = {}
        for streak in view.streaks.values():
            if failures := self._failures(streak):
                state = self.states.state(failures[-1].get("runtime") or {}, self.launcher)
                decisions[streak.test] = self._judge(view, streak, state, alone=False)
        return decisions

    def before_start(self, view: View) -> list[Decision]:
        """The refusals that stop the whole command: a repeat of a selection, or tests that cannot be held back."""
        decisions, worktree = self.foresee(view).values(), self.context.worktree
        repeats = [
            d
            for d in decisions
            if any(not differences(e, d.state, worktree) for e in self._failures(d.streak))
        ]
        unholdable = [
            decision
            for decision in decisions
            if not self._failures(decision.streak)[-1].get("holds")
        ]
        if any(d.verdict.code for d in unholdable) or (
            repeats and all(d.verdict.code for d in repeats)
        ):
            return [decision for decision in decisions if decision.verdict.code]
        self.decisions |= {decision.streak.test: decision for decision in unholdable}
        return []

    def _failures(self, streak: Streak) -> list[Entry]:
        """Those under this selection. A file that does not collect fails in any selection that names it."""
        named = (
            (word.partition("::")[0] for word in self.known.arguments.selection)
            if self.known
            else ()
        )
        by_name = "::" not in streak.test and any(
            self.context.repo.relative(f"{self.context.cwd}/{w}") == streak.test for w in named
        )
        ours = (
            e
            for e in streak.failures
            if e.get("selection") == self.selection
            or (by_name and State.of(e).launcher == self.launcher)
        )
        return [] if streak.test in self.gone else list(ours)

    def select(self, event: Mapping[str, Any]) -> Mapping[str, Any]:
        """Answer a probe that is about to run tests with open streaks. Parallel workers all get the same answer."""
        fresh = [test for test in event["tests"] if test not in self.decisions]
        if fresh:
            state = State.of(self.sessions.get(event["s"]) or self.sessions[""])
            with self.context.ledger.transaction() as view:
                streaks = [
                    view.streaks[test] for test in dict.fromkeys(fresh) if test in view.streaks
                ]
                decided = [
                    self._judge(view, streak, state, alone=event["alone"]) for streak in streaks
                ]
                self.record(view, decided)
            self.decisions |= {decision.streak.test: decision for decision in decided}
        return {
            "hold": [
                test
                for test in event["tests"]
                if test in self.decisions and self.decisions[test].verdict.code
            ]
        }

    def record(self, view: View, decisions: Sequence[Decision], *, whole: bool = False) -> None:
        """Log refusals, and reserve the rest. A refusal of the `whole` command saves the time of all of it."""
        common = self.common() if decisions else {}
        entries: list[Entry] = []
        for streak, verdict, state in decisions:
            earlier = verdict.earlier or {}
            entry = {
                **common,
                "kind": "reserve",
                "test": streak.test,
                "rule": verdict.rule,
                **state.fields(),
            }
            if verdict.code:
                saved = (
                    (0 if entries else earlier.get("run_seconds"))
                    if whole
                    else earlier.get("seconds")
                )
                entry |= {
                    "kind": "attempt",
                    "result": "refused",
                    "exit": verdict.code,
                    "saved": saved or 0,
                }
                entry |= {key: earlier.get(key) for key in ("attempt", "signature", "log")}
            entries.append(entry)
        view.append(entries)

    def _judge(self, view: View, streak: Streak, state: State, *, alone: bool) -> Decision:
        options = self.options
        live = {
            run
            for entry in streak.events("reserve")
            if (run := entry["run"]) != self.run and view.is_live(run)
        }
        request = self.states.request(
            state,
            alone=alone,
            cause=bool(options.cause),
            hypothesis=bool(options.hypothesis),
            live=live,
        )
        # The ledger goes on changing its streak, and the messages are about the one that was judged.
        return Decision(
            streak._replace(entries=list(streak.entries)),
            rerun.judge(streak, request, self.context.config.limits),
            state,
        )
