"""The stores of one run: the variables that point at them, and the answers to the probes.

A refusal, which is timed, imports this module also where no store is configured. So the stores'
own modules are imported only where they are used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from heal_check import system
from heal_check.context import Context
from heal_check.errors import HealError, Unreachable

if TYPE_CHECKING:
    from heal_check.runners.channel import Event, Handler
    from heal_check.stores.copying.copies import Copies
    from heal_check.stores.guarding.stand_ins import StandIns
    from heal_check.stores.reports import Difference, Report, StoreState
    from heal_check.stores.store import Scratch, Store

Isolation = Literal["copies", "clean", "dirty"]
"""Copy every store that can be copied, whatever its mode.

`copies` copies the seed, and `dirty` the shared store. `clean` copies the seed, and also resets a
store that cannot be copied.
"""
SharedState = Literal["none", "clean", "drifted", "dirty", "unknown"]


def prepare(context: Context) -> None:
    """Before a run on the shared stores: finish a killed reset, and build a seed in place."""
    for store in context.stores:
        if not store.clones:
            store.prepare()


def shared_state(context: Context) -> SharedState:
    """How a run's databases would begin. It writes to none of them."""
    if not context.stores:
        return "none"
    states = {_state_of(store) for store in context.stores if not store.clones}
    worst_first: tuple[SharedState, ...] = ("dirty", "unknown", "drifted")
    for state in worst_first:
        if state in states:
            return state
    return "clean"


def _state_of(store: Store) -> StoreState:
    from heal_check.stores.errors import CannotCompare

    try:
        return store.status(detail=False).state
    except CannotCompare:
        return "unknown"


def dirt(context: Context) -> list[Report]:
    """The shared stores that differ from their seeds.

    This only serves to explain a failure, so a store that cannot be read is left out.
    """
    reports = []
    for store in context.stores:
        try:
            report = store.status()
        except HealError:
            continue
        if report.state in ("dirty", "drifted"):
            reports.append(report)
    return reports


def describe(reports: list[Report], limit: int = 12) -> list[str]:
    lines = []
    for report in reports:
        lines.append(f"Database {report.name} is {report.state}:")
        lines.extend(f"  {line}" for line in report.lines()[:limit])
    return lines


def left_behind(context: Context) -> list[str]:
    """Lines that name heal's own databases on the servers, and the command that drops them."""
    try:
        stores = context.stores
    except HealError as error:
        return [f"heal may have databases of its own on your servers, but cannot look: {error}"]
    lines = []
    found: list[Scratch] = []
    for store in stores:
        try:
            scratch = store.scratch_databases()
        except (HealError, OSError) as error:
            lines.append(f"heal may have databases of its own beside {store.name}: {error}")
            continue
        if scratch:
            names = ", ".join(f"{each.name} ({each.role})" for each in scratch)
            lines.append(f"These databases of heal's stay beside {store.name}: {names}")
        found += scratch
    if any(each.holds_saved_data for each in found):
        lines.append(f"To drop them, and the data that resets saved: {context.heal} db drop --all")
    elif lines:
        lines.append(f"To drop them: {context.heal} db drop")
    return lines


class Databases:
    """With no `isolate`, each store's mode decides whether the run gets copies of it.

    With a `checkout` (a folder and its environment), seeds are built from the tree in that folder.
    """

    def __init__(
        self,
        context: Context,
        run: str,
        isolate: Isolation | None = None,
        checkout: tuple[str, Mapping[str, str]] | None = None,
    ) -> None:
        self._context = context
        self._run = run
        self._isolate = isolate
        self._checkout = checkout
        self._shared: list[Store] = []
        self._stand_ins: StandIns | None = None
        self.copies: dict[str, Copies] = {}
        self.variables: dict[str, str] = {}
        self.stop: str | None = None
        """Why the tests were kept from running."""

    @property
    def uncopied(self) -> list[str]:
        """The stores whose shared database the tests will use."""
        return [store.name for store in self._shared]

    @property
    def off_limits(self) -> list[str]:
        """The SQLite files that a test must not open, since it has a copy of them."""
        return [copies.shared_file for copies in self.copies.values() if copies.shared_file]

    def __enter__(self) -> Databases:
        try:
            for store in self._context.stores:
                self._open(store)
            self._guard_other_databases()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _open(self, store: Store) -> None:
        from heal_check.stores import messages
        from heal_check.stores.seeding.setup import Checkout

        if store.clones or self._isolate:
            checkout = Checkout(*self._checkout) if self._checkout else None
            copies = store.copies(self._run, dirty=self._isolate == "dirty", checkout=checkout)
            if copies:
                self.copies[store.name] = copies
                self.variables |= copies.variables()
                return
        if store.clones:
            raise Unreachable(messages.no_clone(store.name))
        if self._isolate == "clean":
            store.reset()
        self._shared.append(store)
        self.variables |= store.share()

    def _guard_other_databases(self) -> None:
        context = self._context
        wirings = [store.wiring for store in context.stores if store.wiring]
        if not wirings:
            return
        from heal_check.stores.guarding.stand_ins import StandIns

        folder = f"{context.home.runs}/{self._run}/stand-ins"
        self._stand_ins = StandIns(context.repo, wirings, folder, self._run).__enter__()
        self.variables |= self._stand_ins.variables
        for path in self.off_limits:
            # Not every runner has a probe that can stop a test from opening it.
            self._stand_ins.watch(path)

    def __exit__(self, *_: object) -> None:
        if self._stand_ins:
            try:
                self._stand_ins.__exit__()
            except OSError as error:
                from heal_check.stores import messages

                system.say(messages.cannot_tell_if_changed(str(error)))
        for name, copies in self.copies.items():
            try:
                copies.release()
            except (HealError, OSError) as error:
                system.say(f"a copy of {name} was left for a later run to collect: {error}")

    # An ordinary run.

    def start(self, command: Sequence[str]) -> None:
        for copies in self.copies.values():
            copies.start(" ".join(command))

    def missed(self, *, failed: bool, probed: bool) -> list[str]:
        """After `start` and the run: warnings that the tests may not have had their copies."""
        try:
            reasons = [each.missed(failed=failed, probed=probed) for each in self.copies.values()]
            if failed and self._stand_ins:
                reasons += self._stand_ins.hints()
        except (HealError, OSError) as error:
            reasons = [str(error)]
        return [f"warning: {reason.rstrip('.')}." for reason in reasons if reason]

    # A run whose result is to be evidence.

    def hazard(self, command: str) -> str | None:
        """Why a command might not use its copies, as far as that shows beforehand."""
        hazards = (copies.hazard(command) for copies in self.copies.values())
        return next(filter(None, hazards), None)

    def arm(self) -> None:
        for copies in self.copies.values():
            copies.arm()

    def doubt(self) -> str | None:
        """After `arm` and the run: why it may not have been on its copies."""
        doubts = (copies.doubt() for copies in self.copies.values())
        return self.stop or next(filter(None, doubts), None)

    def changes(self, worker: str) -> list[str]:
        """The tables that a worker has changed since the last call."""
        return [table for copies in self.copies.values() for table in copies.changes(worker)]

    def leftovers(self) -> dict[str, list[Difference]]:
        """For each store, what the tests have left in its copies so far."""
        return {name: copies.leftovers() for name, copies in self.copies.items()}

    def leaked_rows(self) -> list[Difference]:
        return [each for found in self.leftovers().values() for each in found if each.rows]

    # What the probes ask and tell.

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
        if self._stand_ins:
            self.stop = self.stop or self._stand_ins.confirm(event["values"])
        return {"stop": self.stop}

    def _opened(self, event: Event) -> None:
        for copies in self.copies.values():
            refusal = copies.opened(event["path"])
            self.stop = self.stop or refusal
