"""A command that the gate has let start. It answers the probes, and then logs the results."""

from collections.abc import Mapping, Sequence
from typing import Any

from heal_check import system
from heal_check.attempts import recovery
from heal_check.errors import UNREACHABLE, HealError
from heal_check.execution.command import Execution, Launch
from heal_check.execution.databases import Databases
from heal_check.model.entries import FAILURES, Entry, Runtime
from heal_check.model.ids import TestId
from heal_check.model.state import State
from heal_check.rerun import after_run, messages, refusals, reservations, results, ungated
from heal_check.rerun.gate import Decision, Gate, Plan, Selected
from heal_check.rerun.invocation import Result
from heal_check.rerun.outcomes import Collector
from heal_check.runners import commands, runner, signature
from heal_check.runners.channel import Channel, Event


class ProbedRun:
    def __init__(
        self, gate: Gate, plan: Plan, launch: Launch, folder: str, stores: Databases
    ) -> None:
        self._gate = gate
        self._context = gate.context
        self._launch = launch
        self._folder = folder
        self._stores = stores
        self._decisions = {decision.streak.test: decision for decision in plan.reserved}
        self._sessions: dict[str, Entry] = {}
        self._notes: list[str] = []

    def perform(self, watched: Sequence[TestId]) -> Result:
        """`watched` are the tests that a probe must ask about before it runs them."""
        try:
            channel = self._prepare(watched)
        except OSError as error:
            system.say(messages.untracked(error))
            return ungated.run(self._launch, self._stores.variables)
        collector = Collector(self._gate.invocation)
        finished = self._execution.run()
        if self._stores.stop:
            return Result(UNREACHABLE, self._stores.stop)

        finished = finished._replace(output=self._context.redact(finished.output))
        held = [decision for decision in self._decisions.values() if decision.is_refused]
        held_tests = tuple(decision.streak.test for decision in held)
        outcomes, code, notes = collector.collect(channel, finished, set(held_tests))
        self._notes += notes
        self._check_stores(channel, code, finished.output)
        ended = results.Ended(
            finished._replace(code=code), outcomes, set(held_tests), channel.order
        )
        try:
            logged = results.log(self._gate, self._folder, self._sessions, ended)
            self._notes += after_run.conclude(self._gate, list(self._decisions.values()), logged)
        except (OSError, HealError) as error:
            self._notes.append(messages.not_logged(error))

        failed = tuple(outcome.test for outcome in outcomes if outcome.result in FAILURES)
        if held:
            refusal_code = self._explain_held(held)
            if not failed and not finished.timed_out:
                code = refusal_code
        return Result(code, "\nheal: ".join(self._notes), held_tests, failed, finished.output)

    def _prepare(self, watched: Sequence[TestId]) -> Channel:
        self._execution = Execution(
            self._context, self._folder, self._launch, self._stores.variables
        )
        runtime = self._gate.states.outside(self._launch.command[0])
        invocation = self._gate.invocation
        self._enter("", runtime, invocation.detail, invocation.hiding)
        handlers = {"hello": self._hello, "select": self._select, **self._stores.handlers()}
        channel = self._execution.prepare(
            handlers, watch=watched, off_limits=self._stores.off_limits
        )
        self._save_pending()
        return channel

    def _enter(
        self, session: str, runtime: Runtime, detail: Sequence[str], hiding: Sequence[str]
    ) -> None:
        fields = self._gate.states.state(runtime, self._gate.invocation.launcher).fields()
        fields["runtime"] = runtime
        if detail:
            fields["detail"] = list(detail)
        if hiding:
            fields["hiding"] = list(hiding)
        self._sessions[session] = fields

    def _hello(self, event: Event) -> None:
        states = self._gate.states
        states.reaches.forget()
        arguments = commands.split(runner(event["runner"]).flags, event["args"])
        runtime = states.inside(event, self._execution.environ)
        self._enter(event["s"], runtime, arguments.detail, arguments.hiding)
        self._sessions[event["s"]]["holds"] = event.get("holds", True)
        if self._launch.head_start and event.get("head_start"):
            self._launch.head_start.note_offer(event["head_start"], self._execution.environ)
        try:
            self._save_pending()
        except OSError:
            pass  # It is only needed if heal is killed, which is no reason to stop the tests.

    def _select(self, event: Event) -> Mapping[str, Any]:
        """Parallel workers all ask about the same tests, and all get the first answer."""
        fresh = [test for test in event["tests"] if test not in self._decisions]
        try:
            if fresh:
                self._decide(fresh, event)
        except (OSError, HealError) as error:
            self._notes.append(messages.nothing_held_back(error))
        errors = {}
        for test in event["tests"]:
            decision = self._decisions.get(test)
            if decision and decision.is_refused:
                failure = decision.ruling.earlier or {}
                if "error" not in failure:  # It is another run's reservation.
                    failure = decision.streak.failures[-1]
                errors[test] = messages.held_back_error(decision.ruling.rule, failure)
        return {"hold": list(errors), "errors": errors}

    def _decide(self, tests: Sequence[TestId], event: Event) -> None:
        session = self._sessions.get(event["s"], self._sessions[""])
        before = event.get("before", {})
        selected = Selected(
            tests=tests,
            state=State.of(session),
            alone=event["alone"],
            detail=session.get("detail", ()),
            hiding=session.get("hiding", ()),
            preceded_by={test: before.get(test, "") for test in tests},
        )
        with self._context.ledger.transaction() as view:
            decisions = self._gate.select(view.streaks, view.is_live, selected)
            view.append(reservations.entries(self._gate, decisions))
        self._decisions.update({decision.streak.test: decision for decision in decisions})

    def _save_pending(self) -> None:
        invocation = self._gate.invocation
        common = invocation.fields(self._gate.states)
        recovery.save_pending(self._folder, common, self._sessions, invocation.name)

    def _check_stores(self, channel: Channel, code: int, output: str) -> None:
        """The log must not call a run clean if its tests may have used another database."""
        if code and not channel.sessions and signature.failed_in_set_up(output):
            return  # No test ran, so none can have missed its copy.
        missed = self._stores.missed(failed=bool(code), probed=bool(channel.sessions))
        self._notes += missed
        states = self._gate.states
        if missed and states.database == "clean":
            states.database = "unknown"
            for session in self._sessions.values():
                session["database"] = "unknown"

    def _explain_held(self, held: Sequence[Decision]) -> int:
        ticket = refusals.ensure_tickets(self._gate, held)
        refusal = refusals.describe(self._gate, held, "held back", ticket=ticket)
        self._notes.append(messages.refusal(refusal))
        return refusal.code
