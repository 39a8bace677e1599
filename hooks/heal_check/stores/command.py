"""Any other store: dirty after each run, and clean after the user's reset command."""

from collections.abc import Mapping

from heal_check import system
from heal_check.config.schema import Database
from heal_check.errors import Refused
from heal_check.git.repo import Repo
from heal_check.stores.reports import Difference, Report
from heal_check.stores.seeding.setup import Checkout
from heal_check.stores.seeding.shell import run_shell
from heal_check.stores.store import Scratch


class CommandStore:
    clones = False
    wiring = None

    def __init__(self, database: Database, repo: Repo) -> None:
        self.name = database.name
        self._command = database.reset
        self._repo = repo
        # Holds the command from a reset until the next run.
        self._clean_file = f"{repo.home.stores}/{database.name}.clean"

    def status(self, *, detail: bool = True) -> Report:
        if system.read_file(self._clean_file) == self._command.encode():
            return Report(self.name, "clean")
        difference = Difference("changed", self.name, "it has not been reset since the last run")
        return Report(self.name, "dirty", (difference,))

    def reset(self, *, undo: bool = False, accept_loss: bool = False) -> str:
        if undo:
            raise Refused(
                f"{self.name} is reset by your own command, "
                "so heal has no earlier contents to bring back."
            )
        repo = self._repo
        repo.home.prepare()
        system.remove_file(self._clean_file)
        run_shell(self._command, repo.root, repo.env, f"the reset command of {self.name}")
        system.write_file(self._clean_file, self._command.encode())
        return "reset by its command"

    def adopt(self) -> str:
        return "has its own reset command, so there is nothing to adopt"

    def prepare(self) -> None:
        pass

    def variables(self) -> Mapping[str, str]:
        return {}

    def share(self, worker: str = "") -> Mapping[str, str]:
        system.remove_file(self._clean_file)
        return {}

    def copies(self, run: str, *, dirty: bool = False, checkout: Checkout | None = None) -> None:
        return None

    def scratch_databases(self) -> list[Scratch]:
        return []

    def drop_scratch(self, *, saved_data_too: bool) -> list[Scratch]:
        return []
