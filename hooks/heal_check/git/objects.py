"""Reads git objects through one `git cat-file` process, which starts faster than pygit2 imports."""

from __future__ import annotations

import os

from heal_check import system
from heal_check.errors import Unreachable

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heal_check.git.repo import Repo

MAX_BLOB = 4 << 20
"""A larger file is compared by its id alone."""

FILE = "100644"
EXECUTABLE = "100755"
FOLDER = "40000"
GITLINK = "160000"
SYMLINK = "120000"

TreeEntry = tuple[str, str]
"""A mode and an object id."""
Entries = dict[str, TreeEntry]
"""A tree object: each name with its entry."""


class Missing(Unreachable):
    """An object was pruned, never fetched, or is too large to read."""


def is_file(mode: str) -> bool:
    """Whether a mode is a regular file's. Links are not files."""
    return mode.startswith("100")


def parse_tree(data: bytes, id_size: int) -> Entries:
    entries = {}
    start = 0
    while start < len(data):
        end = data.index(0, start)
        mode, name = data[start:end].split(b" ", 1)
        start = end + 1 + id_size
        entries[os.fsdecode(name)] = mode.decode(), data[end + 1 : start].hex()
    return entries


def format_tree(entries: Entries) -> bytes:
    rows = {}
    for name, (mode, oid) in entries.items():
        encoded = os.fsencode(name)
        # git sorts a folder as if its name ended in a slash.
        order = encoded + b"/" if mode == FOLDER else encoded
        rows[order] = b"%s %s\0%s" % (mode.encode(), encoded, bytes.fromhex(oid))
    return b"".join(rows[order] for order in sorted(rows))


class Objects:
    def __init__(self, repo: Repo, env: Mapping[str, str] | None = None) -> None:
        self.repo = repo
        self.env = {**repo.env, **(env or {})}
        self._git: _CatFile | None = None
        self._trees: dict[str, Entries] = {}

    def read(self, oid: str) -> tuple[str, bytes]:
        """An object's type and content."""
        if self._git is None:
            self._git = _CatFile(self.repo, self.env)
        os.write(self._git.questions, oid.encode() + b"\n")
        header = self._git.answers.readline().split()
        if len(header) == 3:
            kind = header[1].decode()
            size = int(header[2])
            if kind != "blob" or size <= MAX_BLOB:
                return kind, self._git.answers.read(size + 1)[:-1]
        if header[-1:] != [b"missing"]:
            self.close()  # git gave up, or is about to send more than is worth reading.
        raise Missing(
            f"git object {oid} is missing or larger than 4 MiB. If it is missing, run `git fetch`."
        )

    def tree(self, oid: str) -> Entries:
        """The entries of a tree, or of a commit's tree."""
        if oid not in self._trees:
            kind, data = self.read(oid)
            if kind == "commit":
                self._trees[oid] = self.tree(data.removeprefix(b"tree ")[: len(oid)].decode())
            else:
                self._trees[oid] = parse_tree(data, len(oid) // 2)
        return self._trees[oid]

    def close(self) -> None:
        git = self._git
        self._git = None
        if git is not None:
            git.close()

    __del__ = close


class _CatFile:
    def __init__(self, repo: Repo, env: Mapping[str, str]) -> None:
        child_in, self.questions = os.pipe()
        answers, child_out = os.pipe()
        null = os.open(os.devnull, os.O_WRONLY)
        command = repo.command("cat-file", "--batch")
        self._pid = system.spawn(command, env, (child_in, child_out, null))
        system.close(child_in, child_out, null)
        self.answers = os.fdopen(answers, "rb")

    def close(self) -> None:
        system.close(self.questions)
        self.answers.close()
        system.wait(self._pid)
