"""`heal run`: tests through the re-run gate."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from heal_check import hashing, system, text
from heal_check.changes import environment, snapshot
from heal_check.context import Context
from heal_check.errors import NO, TIMEOUT, UNREACHABLE, HealError
from heal_check.execution import databases
from heal_check.execution.command import ACTIVE, Execution, Launch, new_run_id, run_folder
from heal_check.git.objects import Missing
from heal_check.git.repo import GitError
from heal_check.model.entries import FAILURES
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.rerun import refusals
from heal_check.rerun.gate import Decision, Gate, Options
from heal_check.runners import commands
from heal_check.streaks.recovery import recover
from heal_check.streaks.renames import carry_streaks, close_abandoned
from heal_check.streaks.states import States

if TYPE_CHECKING:
    from heal_check.runners.channel import Channel, Event
    from heal_check.runners.process import Finished

_CANNOT_KEEP_TRACK = (OSError, GitError, Missing)
_TWIN_PATIENCE = 120


class Result(NamedTuple):
    """How a run through the gate ended."""

    exit_code: int
    message: str = ""
    """What heal has to say, for the agent."""
    refused: tuple[TestId, ...] = ()
    failed: tuple[TestId, ...] = ()
    output: str = ""
    """The runner's output, with secrets hidden. Of a very long one, the start and the end."""


def run(
    context: Context,
    options: Options,
    environ: Mapping[str, str],
    echo: tuple[int, int] | None = (1, 2),
) -> Result:
    launch = Launch(
        options.command, context.cwd, environ, options.timeout or context.config.timeout, echo
    )
    known = commands.recognise(options.command)
    if environ.get(ACTIVE) == context.root or (
        known and known.arguments.idle and not context.stores
    ):
        return _ungated(launch)
    if known and known.arguments.idle:  # Collecting or watching runs the project's code too.
        with (
            run_folder(context, run_id := new_run_id()),
            databases.Databases(context, run_id) as stores,
        ):
            return _ungated(launch, stores.variables)
    if options.reset:
        for store in (store for store in context.stores if not store.clones):
            system.say(f"{store.name}: {store.reset()}")
    with ExitStack() as stack:
        try:
            database = databases.shared_state(context)
            folder = stack.enter_context(run_folder(context, run_id := new_run_id()))
            gate, refused, watch = _open_gate(context, options, launch, database, run_id, stack)
        except _CANNOT_KEEP_TRACK as error:
            return _untracked(context, launch, error)
        if refused:
            return _refuse(gate, refused)
        with databases.Databases(context, run_id) as stores:
            stores.start(options.command)
            return _Run(gate, launch, folder, stores).perform(watch)


def preview(context: Context, options: Options, environ: Mapping[str, str]) -> Result:
    """Whether the command would be refused, going by the last time that it failed. Nothing is run or logged."""
    context.ledger.connect()
    states = States(context, hashing.take(context.repo), environ, context.streaks().values())
    states.database, states.timeout = (
        databases.shared_state(context),
        options.timeout or context.config.timeout or 0,
    )
    gate = Gate(context, options, new_run_id(), states)
    with context.ledger.transaction() as view:
        refused = [decision for decision in gate.foresee(view).values() if decision.verdict.code]
    tests = tuple(decision.streak.test for decision in refused)
    return (
        Result(refusals.exit_code(refused), refusals.explain(gate, refused), tests)
        if refused
        else Result(0)
    )


def _open_gate(
    context: Context, options: Options, launch: Launch, database: str, run_id: str, stack: ExitStack
) -> tuple[Gate, list[Decision], list[TestId]]:
    context.ledger.connect()
    recover(context)
    # A store's setup may have written files since the early snapshot, and a team's ledger may have changed the salt.
    early = (
        context.early.result()
        if context.early and not context.stores and not context.config.ledger
        else None
    )
    taken = early or hashing.take(context.repo)
    variables = sorted(environment.digests(launch.environ, context.root, "").items())
    stack.enter_context(
        _after_twin(context, text.digest(taken.tree, *options.command, context.cwd, variables))
    )
    with context.ledger.transaction() as view:
        carry_streaks(context, view, taken.tree)
        states = States(context, taken, launch.environ, view.streaks.values())
        states.database, states.timeout = database, launch.timeout or 0
        gate = Gate(context, options, run_id, states)
        gate.gone = close_abandoned(context, view)
        refused = gate.before_start(view)
        gate.record(view, refused or list(gate.decisions.values()), whole=True)
        return gate, refused, list(view.streaks)


@contextmanager
def _after_twin(context: Context, key: str) -> Iterator[None]:
    """Wait for an identical run that is under way, whose result decides whether this one is a repeat."""
    lock, deadline = (
        system.Lock(f"{context.home.cache}/twins/{key}"),
        time.monotonic() + _TWIN_PATIENCE,
    )
    if not lock.acquire(block=False):
        system.say("waiting for the same command, which is already running here")
        while time.monotonic() < deadline and not lock.acquire(block=False):
            time.sleep(0.02)
        recover(context)
    try:
        yield
    finally:
        lock.release()


def _refuse(gate: Gate, refused: list[Decision]) -> Result:
    return Result(
        refusals.exit_code(refused),
        refusals.explain(gate, refused),
        tuple(d.streak.test for d in refused),
    )


def _ungated(launch: Launch, variables: Mapping[str, str] | None = None) -> Result:
    from heal_check.runners.process import supervise

    finished = supervise(
        launch.command,
        {**launch.environ, **(variables or {})},
        cwd=launch.cwd,
        timeout=launch.timeout,
        echo=launch.echo,
    )
    return Result(TIMEOUT if finished.timed_out else finished.code, output=finished.output)


def _untracked(context: Context, launch: Launch, error: Exception) -> Result:
    """heal's own trouble never keeps the tests from running, unless they would lose their throwaway database."""
    if any(store.clones for store in context.stores):
        return Result(
            UNREACHABLE,
            f"no clone of the database can be made, so nothing ran: {error}. Make .heal writable.",
        )
    system.say(f"cannot keep track of this run, so it is not gated: {error}")
    return _ungated(
        launch,
        {name: value for store in context.stores for name, value in store.variables().items()},
    )


class _Run:
    """A run that the gate has let start."""

    def __init__(
        self, gate: Gate, launch: Launch, folder: str, stores: databases.Databases
    ) -> None:
        self._gate, self._context, self._launch, self._folder, self._stores = (
            gate,
            gate.context,
            launch,
            folder,
            stores,
        )
        self._notes: list[str] = []
        self._stamps: dict[str, tuple[int, int, int]] = {}

    def perform(self, watch: list[TestId]) -> Result:
        gate, report = self._gate, self._gate.options.junit
        try:
            self._execution = Execution(
                self._context, self._folder, self._launch, self._stores.variables
            )
            gate.enter("", gate.states.outside(self._launch.command[0]))
            channel = self._execution.prepare(
                {"hello": self._hello, "select": self._select, **self._stores.handlers()},
                watch=watch,
            )
            self._save_pending()
        except OSError as error:
            system.say(f"cannot keep track of this run, so it is not gated: {error}")
            return _ungated(self._launch, self._stores.variables)
        if report:
            from heal_check.runners import junit

            self._stamps = junit.stamps(report)
        finished = self._execution.run()
        if self._stores.stop:
            return Result(UNREACHABLE, self._stores.stop)
        output = self._context.redact(finished.output)
        outcomes, code = self._outcomes(channel, finished._replace(output=output))
        if missed := self._stores.missed(failed=bool(code), probed=bool(channel.sessions)):
            self._notes += missed
            gate.doubt_database()
        refused = [decision for decision in gate.decisions.values() if decision.verdict.code]
        try:
            self._notes += self._log(
                outcomes, finished._replace(code=code, output=output), len(refused)
            )
        except (*_CANNOT_KEEP_TRACK, HealError) as error:
            self._notes.append(f"this run could not be logged: {error}")
        failed = tuple(outcome.test for outcome in outcomes if outcome.result in FAILURES)
        if refused:
            self._notes.append(refusals.explain(gate, refused, held_back=True))
            code = code if failed or finished.timed_out else refusals.exit_code(refused)
        return Result(
            code,
            "\nheal: ".join(self._notes),
            tuple(d.streak.test for d in refused),
            failed,
            output,
        )

    def _hello(self, event: "Event") -> None:
        runtime = self._gate.states.inside(event, self._execution.environ)
        self._gate.enter(event["s"], runtime, holds=event.get("holds", True))
        try:
            self._save_pending()
        except OSError:
            pass

    def _select(self, event: "Event") -> Mapping[str, Any]:
        try:
            return self._gate.select(event)
        except (OSError, HealError) as error:
            self._notes.append(f"could not read the log, so nothing was held back: {error}")
            return {}

    def _save_pending(self) -> None:
        pending = [self._gate.common(), self._gate.sessions, self._gate.command_test]
        system.write_file(f"{self._folder}/pending.json", json.dumps(pending).encode())

    def _outcomes(self, channel: "Channel", finished: "Finished") -> tuple[list[Outcome], int]:
        from heal_check.rerun import outcomes

        found = outcomes.collect(self._gate, channel, finished, self._stamps)
        self._notes += found.notes
        return found.outcomes, TIMEOUT if finished.timed_out else finished.code or (
            NO if found.incomplete else 0
        )

    def _log(self, outcomes: list[Outcome], finished: "Finished", held: int) -> list[str]:
        from heal_check.ledger import output
        from heal_check.rerun import after_run
        from heal_check.streaks.recording import settle

        context, gate = self._context, self._gate
        counts = {
            result: sum(o.result == result and "::" in o.test for o in outcomes)
            for result in ("passed", "skipped")
        }
        counts["failed"] = sum(outcome.result in FAILURES for outcome in outcomes)
        common = gate.common() | {
            "width": counts["passed"] + counts["failed"] + held,
            "run_seconds": round(finished.seconds, 3),
        }
        if counts["failed"]:
            common["log"] = output.save(context.home, gate.run, finished.output)
            gate.states.keep_environment()
        with context.ledger.transaction() as view:
            settled = settle(
                view,
                common,
                gate.sessions,
                outcomes,
                context.config.limits,
                {"exit": finished.code, "counts": counts},
            )
            system.remove_file(f"{self._folder}/pending.json")
            streaks = dict(view.streaks)
        if (
            finished.code or common["width"]
        ):  # What any other command writes, such as a fixture, is a real change.
            snapshot.note_outputs(context.repo, gate.states.snapshot, hashing.take(context.repo))
        output.prune(context.home)
        return after_run.conclude(gate, settled, streaks, outcomes)
