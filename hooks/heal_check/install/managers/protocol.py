"""What heal asks of the module for a hook manager."""

from typing import Protocol

from heal_check.git.repo import Repo
from heal_check.install.edits import Edit


class Manager(Protocol):
    def plan(self, repo: Repo) -> list[Edit]:
        """Adds heal to its config, if the project uses it, be it installed yet or not."""

    def plan_removal(self, repo: Repo) -> list[Edit]:
        """Takes heal out of its config, and out of the hooks that it has made from that."""

    def owns(self, hook: str) -> bool:
        """Whether the hook at this path is its own, and reads its config each time."""

    def reaches_heal(self, repo: Repo, hook: str) -> bool:
        """Whether such a hook calls heal, with the config as it is."""
