"""`heal run`: take a snapshot, decide, and then refuse the command or run it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from heal_check import hashing, system, text
from heal_check.attempts.recovery import recover
from heal_check.changes import environment
from heal_check.changes.snapshot import Snapshot
from heal_check.context import Context
from heal_check.errors import UNREACHABLE
from heal_check.execution import databases
from heal_check.execution.command import ACTIVE, Launch, run_folder
from heal_check.execution.head_start import HeadStart
from heal_check.git.objects import Missing
from heal_check.git.repo import GitError
from heal_check.model.ids import TestId
from heal_check.rerun import messages, refusals, replay, reservations, ungated
from heal_check.rerun.gate import Gate, Plan
from heal_check.rerun.invocation import Invocation, Options, Result

_TWIN_PATIENCE = 120
_TWIN_POLL = 0.02


def run(
    context: Context,
    options: Options,
    environ: Mapping[str, str],
    echo: tuple[int, int] | None = (1, 2),
    head_start: HeadStart | None = None,
) -> Result:
    """`echo` is where the command's output and errors go."""
    invocation = Invocation(context, options, environ)
    launch = Launch(options.command, context.cwd, environ, invocation.timeout, echo)
    if not context.stores and not context.config.ledger:
        # Should a runner ever fail to wait, it must not find a shared database.
        launch = launch._replace(head_start=head_start)
    if environ.get(ACTIVE) == context.root:
        return ungated.run(launch)
    if invocation.known and invocation.known.arguments.idle:
        return ungated.run_on_copies(context, invocation.run, launch)
    if options.reset:
        _reset_shared_stores(context)
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(run_folder(context, invocation.run))
            gate, plan, watched = _open_gate(invocation, stack)
        except (OSError, GitError, Missing) as error:
            return _run_untracked(context, launch, error)
        if plan.refused:
            result = _refuse(gate, plan, echo)
        else:
            result = _perform(gate, plan, launch, folder, watched)
        if head_start:
            head_start.note_end(has_failed=bool(result.exit_code))
        return result


def preview(context: Context, options: Options, environ: Mapping[str, str]) -> Result:
    """Whether a test would be refused, going by the last time that this command failed.

    Nothing is run, logged or filed.
    """
    invocation = Invocation(context, options, environ)
    context.ledger.connect()
    streaks = context.streaks()
    snapshot = hashing.take(context.repo)
    gate = Gate(invocation, snapshot, databases.shared_state(context), streaks)
    with context.ledger.transaction() as view:
        plan = gate.plan(view.streaks, view.is_live)
    refused = [decision for decision in plan.foreseen if decision.is_refused]
    if not refused:
        return Result(0)
    refusal = refusals.describe(
        gate, refused, "refused", ticket=refusals.known_ticket(gate, refused)
    )
    return Result(refusal.code, messages.refusal(refusal), refusal.tests)


def _open_gate(invocation: Invocation, stack: ExitStack) -> tuple[Gate, Plan, list[TestId]]:
    """Decide, and log the decision under the same lock, so that no attempt is given out twice."""
    context = invocation.context
    databases.prepare(context)
    database = databases.shared_state(context)
    context.ledger.connect()
    recover(context)
    snapshot = _take_snapshot(context)
    stack.enter_context(_after_twin(invocation, snapshot))
    with context.ledger.transaction() as view:
        gate = Gate(invocation, snapshot, database, view.streaks)
        plan = gate.plan(view.streaks, view.is_live)
        decided = reservations.entries(gate, plan.refused or plan.reserved, whole=True)
        view.append([*plan.upkeep, *decided])
        # The probes ask again, so the forecast for thousands of tests need not outlast this.
        return gate, plan._replace(foreseen=[]), list(view.streaks)


def _take_snapshot(context: Context) -> Snapshot:
    # Since the early one, a store's setup may have written files, or a team's ledger set the salt.
    if context.early and not context.stores and not context.config.ledger:
        early = context.early.result()
        if early:
            return early
    return hashing.take(context.repo)


@contextmanager
def _after_twin(invocation: Invocation, snapshot: Snapshot) -> Iterator[None]:
    """Wait for an identical run that is under way. Its result decides whether this is a repeat."""
    context = invocation.context
    variables = sorted(environment.digests(invocation.environ, context.root, "").items())
    key = text.digest(snapshot.tree, *invocation.options.command, context.cwd, variables)
    lock = system.Lock(f"{context.home.cache}/twins/{key}")
    if not lock.acquire(block=False):
        system.say(messages.WAITING_FOR_TWIN)
        deadline = time.monotonic() + _TWIN_PATIENCE
        while time.monotonic() < deadline and not lock.acquire(block=False):
            time.sleep(_TWIN_POLL)
        recover(context)
    try:
        yield
    finally:
        lock.release()


def _perform(gate: Gate, plan: Plan, launch: Launch, folder: str, watched: list[TestId]) -> Result:
    # A refusal has no use for this, and would be slower for importing it.
    from heal_check.rerun.probed_run import ProbedRun

    with databases.Databases(gate.context, gate.invocation.run) as stores:
        stores.start(launch.command)
        return ProbedRun(gate, plan, launch, folder, stores).perform(watched)


def _refuse(gate: Gate, plan: Plan, echo: tuple[int, int] | None) -> Result:
    ticket = refusals.ensure_tickets(gate, plan.refused)
    refusal = refusals.describe(gate, plan.refused, "refused", ticket=ticket)
    shown = replay.replay(gate.context, plan.replay or {}, plan.refused, echo)
    message = messages.refusal(refusal._replace(replayed=True))
    return Result(refusal.code, message, refusal.tests, output=shown)


def _reset_shared_stores(context: Context) -> None:
    for store in context.stores:
        if not store.clones:
            system.say(f"{store.name}: {store.reset()}")


def _run_untracked(context: Context, launch: Launch, error: Exception) -> Result:
    """heal's own trouble stops no test, unless the tests would lose their throwaway database."""
    if any(store.clones for store in context.stores):
        return Result(UNREACHABLE, messages.no_clone(error))
    system.say(messages.untracked(error))
    variables: dict[str, str] = {}
    for store in context.stores:
        variables.update(store.variables())
    return ungated.run(launch, variables)
