"""What the rest of heal may ask of a store."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from heal_check.stores.copying.copies import Copies
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.markers import Role
from heal_check.stores.reports import Report
from heal_check.stores.seeding.setup import Checkout


class Scratch(NamedTuple):
    """A database that heal made for itself."""

    name: str
    role: Role

    @property
    def holds_saved_data(self) -> bool:
        """Whether it may be the only copy of what the user once had."""
        return self.role in ("undo", "rescued", "standby")


class Store(Protocol):
    name: str
    clones: bool
    """Whether runs get throwaway copies."""

    @property
    def wiring(self) -> Wiring | None:
        """How tests find it. None if heal knows only its reset command."""

    def status(self, *, detail: bool = True) -> Report:
        """Compare the shared store with the seed, without writing to it.

        Raises `Unreachable` if it cannot be read.
        """

    def reset(self, *, undo: bool = False, accept_loss: bool = False) -> str:
        """Restore the seed, or what the last reset replaced. Returns what was done."""

    def adopt(self) -> str:
        """Mark the shared store as heal's to reset."""

    def prepare(self) -> None:
        """Do the writing that `status` may not: finish a killed reset, build a seed in place."""

    def variables(self) -> Mapping[str, str]:
        """Those that point the tests at the shared store."""

    def share(self, worker: str = "") -> Mapping[str, str]:
        """Get the shared store ready for a run that uses it, and return the variables."""

    def copies(
        self, run: str, *, dirty: bool = False, checkout: Checkout | None = None
    ) -> Copies | None:
        """One run's throwaway copies of the seed or, with `dirty`, of the shared store.

        None if this store cannot have any.
        """

    def scratch_databases(self) -> list[Scratch]:
        """The databases that heal keeps beside the shared one, outside the `.heal` folder."""

    def drop_scratch(self, *, saved_data_too: bool) -> list[Scratch]:
        """Drop the scratch databases that no live run uses, and return them."""
