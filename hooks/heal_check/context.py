"""What every feature needs: the repository, its config, the ledger, and who is asking.

Each part is imported and opened on first use, so that a command pays only for what it needs.
"""

from __future__ import annotations

import os
import sys
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from heal_check import cache, config, system, text
from heal_check.changes import environment, objectstore
from heal_check.config import schema
from heal_check.errors import UsageError
from heal_check.git.objects import Missing, Objects
from heal_check.git.repo import Repo
from heal_check.git.tree import Tree

if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.changes.semantic import Differ
    from heal_check.hashing import Early
    from heal_check.languages.project import Project
    from heal_check.ledger import Ledger
    from heal_check.model.ids import TestId
    from heal_check.model.outcomes import Outcome
    from heal_check.model.streak import Streak
    from heal_check.redact import Redactor
    from heal_check.stores.store import Store
    from heal_check.tickets.local import Tickets


class Context:
    def __init__(
        self, folder: str = ".", *, read_config: bool = True, early: Early | None = None
    ) -> None:
        self.early = early
        self.repo = early.repo if early else Repo(folder)
        self.cwd = os.path.realpath(folder)
        self.root = self.repo.root
        self.home = self.repo.home
        self.objects = Objects(self.repo)
        self.written = schema.Config()
        """The config as it is on disk."""
        self._found: tuple[str, bytes] | None = None
        if read_config:
            self._found = config.find(self.repo.read)
            self.written = schema.parse(self._found, self._read_table)
        self.agent = environment.agent(os.environ)
        self.person = environment.is_person(os.environ)

    @cached_property
    def head(self) -> str | None:
        snapshot = self.early.result() if self.early else None
        if snapshot:
            return snapshot.head
        return self.repo.resolve("HEAD")

    @cached_property
    def config(self) -> schema.Config:
        """The config on disk, except that an uncommitted edit cannot loosen a limit."""
        if self.head is None:
            return self.written
        # Mostly nobody has edited it. To know that without asking git spares a process.
        file = f"{self.home.cache}/config-is-committed"
        if cache.load(file, (self.head, self._found)):
            return self.written
        tree = Tree(self.objects, self.head)
        try:
            is_committed = config.find(tree.read) == self._found
        except Missing:
            is_committed = False
        if is_committed:
            self._remember(file, True, (self.head, self._found))
            return self.written
        return schema.stricter(self.written, self.config_of(tree))

    def _read_table(self, file: str, data: bytes) -> dict[str, Any]:
        """Importing a TOML parser would add a sixth to the time of a refusal."""
        cached = f"{self.home.cache}/config"
        table: dict[str, Any] | None = cache.load(cached, (file, data))
        if table is None:
            table = schema.read_table(file, data)
            self._remember(cached, table, (file, data))
        return table

    def _remember(self, file: str, value: object, key: object) -> None:
        """A command that only reads makes no `.heal` folder for this."""
        if os.path.isdir(self.home.cache):
            cache.save(file, value, key)

    @staticmethod
    def config_of(tree: Tree) -> schema.Config:
        """A broken config that is committed counts as the defaults, so that it can be mended."""
        try:
            return schema.parse(config.find(tree.read))
        except (UsageError, Missing):
            return schema.Config()

    @cached_property
    def worktree(self) -> str:
        return text.digest(self.clone, self.root, size=12)

    @cached_property
    def clone(self) -> str:
        """Containers often share a host name and a path, so the identity is random."""
        return self.home.identity()

    @cached_property
    def ledger(self) -> Ledger:
        from heal_check.ledger.local import LocalLedger

        local = LocalLedger(self.home, self.config.limits.streak_hours)
        url, missing = schema.expand(self.config.ledger.get("url", ""), os.environ)
        if not url or missing:
            return local
        from heal_check.ledger.team import TeamLedger

        return TeamLedger(
            local, self.home, url, self.config.ledger, self.config.limits.streak_hours
        )

    def streaks(self) -> dict[TestId, Streak]:
        return self.ledger.streaks()

    @cached_property
    def redact(self) -> Redactor:
        from heal_check.redact import Redactor

        urls = {f"store {database.name}": database.url for database in self.config.databases}
        return Redactor(self.repo.env | urls, self.root)

    @cached_property
    def _hide_repeatedly(self) -> Callable[[str], str]:
        """Thousands of tests may fail with the same words."""
        return lru_cache(maxsize=1000)(self.redact)

    def hide_secrets(self, outcome: Outcome) -> Outcome:
        """A name that only looks like a credential stays, since it must match its test."""
        hide = self._hide_repeatedly
        if outcome.frame:
            outcome = outcome._replace(frame=hide(outcome.frame))
        if outcome.message:
            outcome = outcome._replace(
                message=hide(outcome.message), signature=hide(outcome.signature)
            )
        test = self.redact.known_values(outcome.test)
        if test != outcome.test:
            outcome = outcome._replace(test=test)
        return outcome

    @cached_property
    def differ(self) -> Differ:
        from heal_check.changes.semantic import Differ

        return Differ(objectstore.reader(self.repo))

    @cached_property
    def stores(self) -> list[Store]:
        if not self.config.databases:
            return []
        from heal_check.stores.registry import open_store

        return [open_store(database, self.repo) for database in self.config.databases]

    @cached_property
    def tickets(self) -> Tickets:
        from heal_check.tickets.local import Tickets

        return Tickets(self.repo, self.config.tickets)

    def project(self, tree: Tree | None = None) -> Project:
        """The tests of a tree, by default the working tree as it is now."""
        from heal_check.languages.project import Project

        return Project(tree or Tree.working(self.objects), self.config.markers)

    @cached_property
    def heal(self) -> str:
        """How to call heal in a command that must run as printed."""
        script = os.path.join(os.path.dirname(sys.executable), "heal")
        path = os.environ.get("PATH", "").split(":")
        if os.environ.get("PRE_COMMIT") and is_hook_environment():
            # The hook's own heal is on its PATH, but not on the user's.
            path = [folder for folder in path if folder != os.path.dirname(script)]
        if system.find_program("heal", {"PATH": ":".join(path)}):
            return "heal"
        if os.path.exists(script):
            return text.shell([script])
        return text.shell([sys.executable, "-m", "heal_check"])

    def shown(self, path: str) -> str:
        """A path as short as it can be from the working folder."""
        return min(path, os.path.relpath(path, self.cwd), key=len)


def is_hook_environment() -> bool:
    """Whether this interpreter's environment is one that pre-commit or prek made for the hook."""
    return any(
        name.startswith((".install_state", ".prek-hook")) for name in system.list_folder(sys.prefix)
    )
