"""Where heal keeps its files: the `.heal` folder."""

from __future__ import annotations

import os

from heal_check import system

RECORDS = ".heal/quarantine"
BASELINE = ".heal/baseline"
DATA_FILES = (".db", ".sqlite", ".sqlite3")
"""The endings of SQLite files."""
_IGNORE = b"""\
# Written by heal. Only quarantine records and the baseline belong in git.
/*
!/quarantine/
!/baseline
"""


class Home:
    """`shared` is the main worktree's `.heal` where this worktree can write to it. `own` is this worktree's."""

    def __init__(self, root: str, main_root: str) -> None:
        self.own = f"{root}/.heal"
        main = f"{main_root}/.heal"
        self.shared = (
            main if os.access(main if os.path.exists(main) else main_root, os.W_OK) else self.own
        )
        self.log = f"{self.shared}/attempts.jsonl"
        self.objects = f"{self.shared}/objects"
        self.runs = f"{self.shared}/runs"
        self.logs = f"{self.shared}/logs"
        self.tickets = f"{self.shared}/tickets"
        self.stores = f"{self.shared}/stores"
        self.cache = f"{self.own}/cache"
        self._salt = f"{self.shared}/salt"

    def prepare(self) -> None:
        for folder in {self.shared, self.own}:
            if not os.path.exists(f"{folder}/.gitignore"):
                system.write_file(f"{folder}/.gitignore", _IGNORE)

    def salt(self) -> str:
        """The secret that is mixed into digests of ignored config and the environment."""
        return self._random(self._salt)

    def identity(self) -> str:
        """Tells this clone, with its linked worktrees, from any other."""
        return self._random(f"{self.shared}/identity")[:12]

    def _random(self, path: str) -> str:
        if not (value := system.read_file(path)):
            self.prepare()
            with system.Lock(f"{self.shared}/cache/random.lock"):
                if not (value := system.read_file(path)):
                    value = os.urandom(16).hex().encode()
                    system.write_file(path, value, 0o600)
        return value.decode("ascii", "replace")

    def use_salt(self, salt: str) -> None:
        if system.read_file(self._salt) != salt.encode():
            system.write_file(self._salt, salt.encode(), 0o600)

    def run_lock(self, run: str) -> str:
        """Held for as long as the run's process lives."""
        return f"{self.runs}/{run}/lock"
