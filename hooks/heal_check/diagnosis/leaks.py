"""`heal db exec` and `heal db leaks`: a command on throwaway copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.execution.command import Execution, Launch, new_run_id, run_folder
from heal_check.execution.databases import Databases
from heal_check.model.ids import TestId
from heal_check.runners.channel import Event
from heal_check.stores import Difference


class Leaks(NamedTuple):
    code: int
    left: dict[str, list[Difference]]
    tests: dict[TestId, list[str]]
    """The tables that each test left changed, as far as they were still so at the end."""


@contextmanager
def _on_copies(
    context: Context, command: Sequence[str], echo: tuple[int, int]
) -> Iterator[tuple[Databases, Execution]]:
    with (
        run_folder(context, run := new_run_id()) as folder,
        Databases(context, run, "copies") as stores,
    ):
        if not stores.copies:
            raise Unreachable(
                "no configured database can be copied, so nothing ran. "
                "That needs a url, and a user who may create databases."
            )
        for copies in stores.copies.values():
            if hazard := copies.hazard(" ".join(command)):
                raise Unreachable(
                    f"nothing ran, since the copy would not reach the command: {hazard}."
                )
        yield (
            stores,
            Execution(
                context,
                folder,
                Launch(command, context.cwd, context.repo.env, None, echo),
                stores.variables,
            ),
        )
        if stores.stop:
            raise Unreachable(stores.stop)


def execute(context: Context, command: Sequence[str]) -> int:
    with _on_copies(context, command, (1, 2)) as (stores, execution):
        execution.prepare(stores.handlers())
        return execution.run().code


def leaks(context: Context, command: Sequence[str], echo: tuple[int, int]) -> Leaks:
    touched: dict[TestId, list[str]] = {}
    with _on_copies(context, command, echo) as (stores, execution):

        def after(event: Event) -> None:
            touched[event["test"]] = [
                table
                for copies in stores.copies.values()
                for table in copies.changes(event["worker"])
            ]

        execution.prepare({**stores.handlers(), "after": after}, after_each=True, audit=True)
        for copies in stores.copies.values():
            copies.arm()
        code = execution.run().code
        if doubt := stores.stop or next(
            filter(None, (copies.doubt() for copies in stores.copies.values())), None
        ):
            raise Unreachable(f"heal cannot tell what was left behind: {doubt}")
        left = {name: copies.leftovers() for name, copies in stores.copies.items()}
    lasting = {
        difference.subject
        for differences in left.values()
        for difference in differences
        if difference.rows
    }
    return Leaks(
        code,
        left,
        {
            test: kept
            for test, tables in touched.items()
            if (kept := [t for t in tables if t in lasting])
        },
    )
