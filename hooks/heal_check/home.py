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
    def __init__(self, root: str, main_root: str) -> None:
        self.own = f"{root}/.heal"
        """This worktree's folder."""
        self.shared = f"{main_root}/.heal"
        """The main worktree's, if this one can write there. Otherwise its own."""
        if not os.access(self.shared if os.path.exists(self.shared) else main_root, os.W_OK):
            self.shared = self.own
        self.log = f"{self.shared}/attempts.jsonl"
        self.objects = f"{self.shared}/objects"
        self.runs = f"{self.shared}/runs"
        self.logs = f"{self.shared}/logs"
        self.tickets = f"{self.shared}/tickets"
        self.stores = f"{self.shared}/stores"
        self.cache = f"{self.own}/cache"
        self._salt = f"{self.shared}/salt"
        if os.geteuid() == 0 and os.stat(root).st_uid != 0:
            for folder in {self.shared, self.own}:
                _give_back_at_exit(folder)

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
        value = system.read_file(path)
        if not value:
            self.prepare()
            with system.Lock(f"{self.shared}/cache/random.lock"):
                value = system.read_file(path) or os.urandom(16).hex().encode()
                system.write_file(path, value, 0o600)
        return value.decode("ascii", "replace")

    def use_salt(self, salt: str) -> None:
        if system.read_file(self._salt) != salt.encode():
            system.write_file(self._salt, salt.encode(), 0o600)

    def run_lock(self, run: str) -> str:
        """Held for as long as the run's process lives."""
        return f"{self.runs}/{run}/lock"


_to_give_back: set[str] = set()


def _give_back_at_exit(folder: str) -> None:
    """Root is running in somebody else's project, as under `sudo` or in a container.

    heal's own writes already go to that owner. git, pygit2, the probes and the databases' programs
    write here too, and what they leave would lock the owner out.
    """
    import atexit

    if folder not in _to_give_back:
        _to_give_back.add(folder)
        atexit.register(_give_back, folder)


def _give_back(top: str) -> None:
    try:
        owner = os.stat(os.path.dirname(top))
        # No link is followed, hard or symbolic, so that nothing outside the folder is given away.
        for _, _, names, folder in os.fwalk(top):
            for name in (".", *names):
                status = os.lstat(name, dir_fd=folder)
                if status.st_uid == 0 and (name == "." or status.st_nlink == 1):
                    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
    except OSError:  # The folder is gone, or this file system has no owners.
        pass
