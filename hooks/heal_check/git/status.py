"""Parses `git status`, which lists changed files more faithfully than libgit2 does."""

from __future__ import annotations

import os

from heal_check.git.objects import GITLINK

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from heal_check.git.repo import Repo

_STATUS = (
    "status",
    "--porcelain=v2",
    "-z",
    "--untracked-files=all",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--ignore-submodules=dirty",
)


class Status:
    """How the working tree differs from HEAD."""

    def __init__(
        self,
        repo: Repo,
        *,
        ignored: bool = False,
        options: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.head: str | None = None
        self.changed: dict[str, tuple[str, str | None]] = {}
        """For each tracked path: its mode on disk, and its id if the index has that content."""
        self.deleted: list[str] = []
        self.untracked: list[str] = []
        """Files, and nested repositories with a trailing slash."""
        self.ignored: list[str] = []
        """Files, and ignored folders with a trailing slash."""
        # Left to itself, the LFS filter would write to .git.
        settings = ["-c", f"lfs.storage={repo.home.cache}/lfs", *options]
        listing = "--ignored=matching" if ignored else "--ignored=no"
        output = repo.git(*settings, *_STATUS, listing, env=env or {"GIT_OPTIONAL_LOCKS": "0"})
        for line in os.fsdecode(output).split("\0"):
            self._read(line)

    def _read(self, line: str) -> None:
        kind, _, rest = line.partition(" ")
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            self.head = line.rpartition(" ")[2]
        elif kind == "?":
            self.untracked.append(rest)
        elif kind == "!":
            self.ignored.append(rest)
        elif kind == "1":
            letters, _, _, _, mode, _, staged, path = rest.split(" ", 7)
            is_as_staged = letters.endswith(".") or mode == GITLINK
            self._tracked(path, mode, staged if is_as_staged else None)
        elif kind == "u":  # A conflict, of which only a submodule has no content on disk to hash.
            _, _, _, _, _, mode, _, ours, _, path = rest.split(" ", 9)
            self._tracked(path, mode, ours if mode == GITLINK else None)

    def _tracked(self, path: str, mode: str, oid: str | None) -> None:
        if mode == "000000":
            self.deleted.append(path)
        else:
            self.changed[path] = mode, oid
