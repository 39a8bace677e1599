"""The stores of one run: the variables that point at them, and the answers to what the probes ask about them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from heal_check import system
from heal_check.context import Context
from heal_check.errors import HealError, Unreachable

if TYPE_CHECKING:
    from heal_check.runners.channel import Event, Handler
    from heal_check.stores import Report, Store
    from heal_check.stores.copies import Copies


def shared_state(context: Context) -> str:
    """How a run's databases begin: none, clean, drifted or dirty."""
    states = {store.status(detail=False).state for store in context.stores if not store.clones}
    return next(
        (state for state in ("dirty", "drifted") if state in states),
        "clean" if context.stores else "none",
    )


def dirt(context: Context) -> list[Report]:
    """The shared stores that differ from their seeds. One that cannot be read is left out, since this only explains."""
    reports = []
    for store in context.stores:
        try:
            reports.append(store.status())
        except HealError:
            continue
    return [report for report in reports if report.state in ("dirty", "drifted")]


def describe(reports: list[Report], limit: int = 12) -> list[str]:
    return [
        line
        for r in reports
        for line in (f"Database {r.name} is {r.state}:", *(f"  {row}" for row in r.lines()[:limit]))
    ]


class Databases:
    """With no `isolate`, each store's mode decides. Otherwise all are copied where they can be.

    "copies" copies the seed, "clean" also resets a store that cannot be copied, and "dirty" copies the shared store.
    """

    def __init__(self, context: Context, run: str, isolate: str | None = None) -> None:
        self._context, self._run, self._isolate = context, run, isolate
        self.copies: dict[str, Copies] = {}
        self._shared: list[Store] = []
        self.variables: dict[str, str] = {}
        self.stop: str | None = None
        """Why the tests were kept from running."""

    def __enter__(self) -> Databases:
        try:
            for store in self._context.stores:
                self._open(store)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _open(self, store: Store) -> None:
        copies = (
            store.copies(self._run, dirty=self._isolate == "dirty")
            if store.clones or self._isolate
            else None
        )
        if copies:
            self.copies[store.name] = copies
            self.variables |= copies.variables()
            return
        if store.clones:
            raise Unreachable(
                f"no clone of database {store.name} can be made, so nothing ran. Let its user create databases, "
                f'or set mode = "shared" in databases.{store.name}.'
            )
        if self._isolate == "clean":
            store.reset()
        self._shared.append(store)
        self.variables |= store.share()

    def __exit__(self, *_: object) -> None:
        for name, copies in self.copies.items():
            try:
                copies.release()
            except (HealError, OSError) as error:
                system.say(f"a copy of {name} was left for a later run to collect: {error}")

    def start(self, command: Sequence[str]) -> None:
        for copies in self.copies.values():
            copies.make_way(" ".join(command))
            copies.watch()

    def missed(self, *, failed: bool, probed: bool) -> list[str]:
        """After `start` and the run: why the tests may not have had their copies."""
        try:
            reasons = [
                copies.missed(failed=failed, probed=probed) for copies in self.copies.values()
            ]
        except (HealError, OSError) as error:
            reasons = [str(error)]
        return [f"warning: {reason.rstrip('.')}." for reason in reasons if reason]

    def handlers(self) -> dict[str, Handler]:
        return {"worker": self._worker, "sees": self._sees, "opened": self._opened}

    def _worker(self, event: Event) -> Mapping[str, Any]:
        variables: dict[str, str] = {}
        try:
            for copies in self.copies.values():
                variables |= copies.variables(event["worker"])
            for store in self._shared:
                variables |= store.share(event["worker"])
        except (HealError, OSError) as error:
            self.stop = str(error)
        return {"env": variables, "stop": self.stop}

    def _sees(self, event: Event) -> Mapping[str, Any]:
        for copies in self.copies.values():
            self.stop = self.stop or copies.confirm(event["values"], event.get("worker", ""))
        return {"stop": self.stop}

    def _opened(self, event: Event) -> None:
        for copies in self.copies.values():
            copies.opened(event["path"])
