"""Parses `git status`, which lists changed files more faithfully than libgit2 does."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from heal_check.git.repo import Repo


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
        """For each tracked path: its mode on disk, and its blob id where the index already has that content."""
        self.deleted: list[str] = []
        self.untracked: list[str] = []
        """Files, and nested repositories with a trailing slash."""
        self.ignored: list[str] = []
        """Files, and ignored folders with a trailing slash."""
        output = repo.git(
            *(
                "-c",
                f"lfs.storage={repo.home.cache}/lfs",
                *options,
            ),  # Or the LFS filter would write to .git.
            *(
                "status",
                "--porcelain=v2",
                "-z",
                "-uall",
                "--branch",
                "--no-ahead-behind",
                "--no-renames",
            ),
            *("--ignore-submodules=dirty", "--ignored=matching" if ignored else "--ignored=no"),
            env=env or {"GIT_OPTIONAL_LOCKS": "0"},
        )
        for line in os.fsdecode(output).split("\0"):
            self._read(line)

    def _read(self, line: str) -> None:
        if line.startswith("# branch.oid ") and not line.endswith(")"):
            self.head = line[13:]
        elif line.startswith("? "):
            self.untracked.append(line[2:])
        elif line.startswith("! "):
            self.ignored.append(line[2:])
        elif line.startswith(("1 ", "u ")):
            fields = line.split(" ", 8 if line[0] == "1" else 10)
            mode, path = fields[5 if line[0] == "1" else 6], fields[-1]
            if mode == "000000":
                self.deleted.append(path)
            else:
                self.changed[path] = (
                    mode,
                    fields[7] if fields[1][1] == "." or mode == "160000" else None,
                )
