"""`heal db exec` and `heal db leaks`: a command on throwaway copies."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.execution.command import Execution, Launch, new_run_id, run_folder
from heal_check.execution.databases import Databases
from heal_check.execution.leak_watch import LeakWatch
from heal_check.model.ids import TestId
from heal_check.runners import signature
from heal_check.stores.reports import Difference


class Leaks(NamedTuple):
    code: int
    left: dict[str, list[Difference]]
    """For each store, what was still there when the command ended."""
    tests: dict[TestId, list[str]]
    """The tables that each test left changed for the next test to find."""
    rows: Mapping[TestId, list[str]] = {}
    """How those tables differed from the seed once the test was over."""


@contextmanager
def _on_copies(
    context: Context, command: Sequence[str], echo: tuple[int, int]
) -> Iterator[tuple[Databases, Execution]]:
    run = new_run_id()
    with run_folder(context, run) as folder, Databases(context, run, "copies") as stores:
        if not stores.copies:
            raise Unreachable(
                "no configured database can be copied, so nothing ran. "
                "That needs a url, and a user who may create databases."
            )
        if hazard := stores.hazard(" ".join(command)):
            raise Unreachable(f"nothing ran, since the copy would not reach the command: {hazard}.")
        launch = Launch(command, context.cwd, context.repo.env, echo=echo)
        yield stores, Execution(context, folder, launch, stores.variables)
        if stores.stop:
            raise Unreachable(stores.stop)


def execute(context: Context, command: Sequence[str]) -> int:
    with _on_copies(context, command, (1, 2)) as (stores, execution):
        execution.prepare(stores.handlers(), off_limits=stores.off_limits)
        return execution.run().code


def leaks(context: Context, command: Sequence[str], echo: tuple[int, int]) -> Leaks:
    with _on_copies(context, command, echo) as (stores, execution):
        watcher = LeakWatch(stores)
        channel = execution.prepare(
            {**stores.handlers(), "after": watcher.after},
            after_each=True,
            audit=True,
            off_limits=stores.off_limits,
        )
        stores.arm()
        finished = execution.run()
        if finished.code and not channel.sessions and signature.failed_in_set_up(finished.output):
            raise Unreachable(
                "no test ran, since the runner's shared set-up failed. Fix the error above first."
            )
        if doubt := stores.stop or stores.doubt():
            raise Unreachable(f"heal cannot tell what was left behind: {doubt}")
        left = stores.leftovers()
    return Leaks(finished.code, left, watcher.tables, watcher.rows)
