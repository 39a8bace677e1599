"""Reads git objects through one `git cat-file` process, which starts far faster than pygit2 imports."""

from __future__ import annotations

import os

from heal_check import system
from heal_check.errors import Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from io import BufferedReader

    from heal_check.git.repo import Repo

MAX_BLOB = 4 << 20
"""A larger file is compared by its id alone."""

FOLDER, GITLINK, SYMLINK = "40000", "160000", "120000"
Entries = dict[str, tuple[str, str]]
"""A tree object: each name with its mode and id."""


class Missing(Unreachable):
    """An object was pruned, never fetched, or is too large to read."""


def parse_tree(data: bytes, id_size: int) -> Entries:
    entries, start = {}, 0
    while start < len(data):
        end = data.index(0, start)
        mode, name = data[start:end].split(b" ", 1)
        start = end + 1 + id_size
        entries[os.fsdecode(name)] = mode.decode(), data[end + 1 : start].hex()
    return entries


def format_tree(entries: Entries) -> bytes:
    rows = [(os.fsencode(name), mode, oid) for name, (mode, oid) in entries.items()]
    rows.sort(key=lambda row: row[0] + b"/" if row[1] == FOLDER else row[0])
    return b"".join(
        b"%s %s\0%s" % (mode.encode(), name, bytes.fromhex(oid)) for name, mode, oid in rows
    )


class Objects:
    def __init__(self, repo: Repo, env: Mapping[str, str] | None = None) -> None:
        self.repo = repo
        self.env = {**repo.env, **(env or {})}
        self._process: tuple[int, int, BufferedReader] | None = None
        self._trees: dict[str, Entries] = {}

    def read(self, oid: str) -> tuple[str, bytes]:
        """An object's type and content."""
        if self._process is None:
            (child_in, ask), (answers, child_out) = os.pipe(), os.pipe()
            null = os.open(os.devnull, os.O_WRONLY)
            pid = system.spawn(
                self.repo.command("cat-file", "--batch"), self.env, (child_in, child_out, null)
            )
            system.close(child_in, child_out, null)
            self._process = pid, ask, open(answers, "rb")  # noqa: SIM115 - closed by close()
        _, ask, reply = self._process
        os.write(ask, oid.encode() + b"\n")
        header = reply.readline().split()
        if len(header) != 3 or (header[1] == b"blob" and int(header[2]) > MAX_BLOB):
            if header[-1:] != [b"missing"]:
                self.close()  # git gave up, or is about to send more than is worth reading.
            raise Missing(
                f"git object {oid} is missing or larger than 4 MiB. If it is missing, run `git fetch`."
            )
        return header[1].decode(), reply.read(int(header[2]) + 1)[:-1]

    def tree(self, oid: str) -> Entries:
        """The entries of a tree, or of a commit's tree."""
        if oid not in self._trees:
            kind, data = self.read(oid)
            is_commit = kind == "commit"
            self._trees[oid] = (
                self.tree(data[5 : 5 + len(oid)].decode())
                if is_commit
                else parse_tree(data, len(oid) // 2)
            )
        return self._trees[oid]

    def close(self) -> None:
        if self._process is not None:
            (pid, ask, reply), self._process = self._process, None
            system.close(ask)
            reply.close()
            system.wait(pid)

    __del__ = close
