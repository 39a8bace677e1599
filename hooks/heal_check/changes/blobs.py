"""Gives working files their ids, and remembers them so that unchanged ones are not read again."""

from __future__ import annotations

import os
import stat
import time

from heal_check import cache, runners, system
from heal_check.changes.objectstore import quoted
from heal_check.git.objects import EXECUTABLE, FILE, MAX_BLOB, SYMLINK

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Iterable

    from heal_check.changes.index import PrivateIndex
    from heal_check.changes.objectstore import Writer
    from heal_check.git.objects import TreeEntry
    from heal_check.git.repo import Repo

    _Known = dict[str, tuple[tuple[int, ...], str, str]]
    """For each name: the file's stamp, its mode and its id."""

_MAX_OUTSIDE = 5000
"""How many files are looked at in a folder outside the repository."""


class Blobs:
    def __init__(
        self, repo: Repo, writer: Writer, index: PrivateIndex, folder: str, salt: str
    ) -> None:
        self._repo = repo
        self._writer = writer
        self._index = index
        self._salt = salt
        self._file = f"{folder}/blobs"
        self._known: _Known = cache.load(self._file, salt) or {}
        self._kept: _Known = {}
        self._started = time.time_ns()

    def save(self) -> None:
        if self._kept != self._known:
            cache.save(self._file, self._kept, self._salt)

    def entries(self, paths: Iterable[str], staged: dict[str, str]) -> dict[str, TreeEntry]:
        """The entry of each path that exists. `staged` has the ids that the index already knows."""
        found = {}
        unread = {}
        for path in paths:
            try:
                status = os.lstat(self._full(path))
            except (FileNotFoundError, NotADirectoryError):
                continue
            entry = self._recall(path, status) or self._without_reading(path, status)
            if entry:
                found[path] = entry
            elif stat.S_ISREG(status.st_mode):
                unread[path] = status
        ids = self._hash(unread, staged)
        executable = {path for path, status in unread.items() if status.st_mode & stat.S_IXUSR}
        if executable and self._repo.ask("config", "--type=bool", "core.fileMode") == "false":
            executable = set()
        for path, status in unread.items():
            mode = EXECUTABLE if path in executable else FILE
            found[path] = self._keep(path, status, mode, ids[path])
        return found

    def secret(self, path: str) -> TreeEntry | None:
        """An entry that changes with a file or a folder, and reveals nothing of it."""
        name = f"/{path}"  # A watched file may have an ordinary entry as well.
        try:
            status = os.stat(self._full(path))
            if stat.S_ISDIR(status.st_mode):
                return FILE, self._digest(_listing(self._full(path)))
            if not stat.S_ISREG(status.st_mode):
                return None
            if entry := self._recall(name, status):
                return entry
            with open(self._full(path), "rb") as file:
                oid = self._digest(iter(lambda: file.read(1 << 20), b""))
        except (FileNotFoundError, PermissionError, NotADirectoryError):
            return None
        return self._keep(name, status, FILE, oid)

    def _without_reading(self, path: str, status: os.stat_result) -> TreeEntry | None:
        """The entry of a link, or of a file that may not be read."""
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(self._full(path)))
            return self._keep(path, status, SYMLINK, self._writer.write("blob", target))
        if stat.S_ISREG(status.st_mode) and not os.access(self._full(path), os.R_OK):
            stamp = repr(system.file_stamp(status)).encode()
            return self._keep(path, status, FILE, self._digest([stamp]))
        return None

    def _hash(self, files: dict[str, os.stat_result], staged: dict[str, str]) -> dict[str, str]:
        """git supplies the ids, since filters may apply. The content is stored where it fits."""
        ids = staged | self._ask_git([path for path in files if path not in staged])
        converted = []
        for path, status in files.items():
            if status.st_size > MAX_BLOB:
                continue
            data = system.read_file(self._full(path))
            if data is not None and self._writer.write("blob", data) != ids[path]:
                self._writer.write("blob", data.replace(b"\r\n", b"\n"))
                if path not in staged:
                    converted.append(path)
        if converted:
            ids.update(self._index.staged_ids(converted))
        return ids

    def _ask_git(self, paths: list[str]) -> dict[str, str]:
        if not paths:
            return {}
        settings = [self._index.lfs_option, "core.bigFileThreshold=4m", "core.safecrlf=false"]
        options = [word for setting in settings for word in ("-c", setting)]
        names = os.fsencode("".join(f"{quoted(path)}\n" for path in paths))
        output = self._repo.git(
            *options, "hash-object", "--stdin-paths", data=names, meanwhile=self._writer.open
        )
        return dict(zip(paths, output.decode().split(), strict=True))

    def _digest(self, chunks: Iterable[bytes]) -> str:
        from hashlib import sha256  # It loads OpenSSL, which most snapshots can do without.

        digest = sha256(self._salt.encode())
        for chunk in chunks:
            digest.update(chunk)
        return self._writer.write("blob", digest.hexdigest().encode())

    def _recall(self, name: str, status: os.stat_result) -> TreeEntry | None:
        if name not in self._known:
            return None
        stamp, mode, oid = self._known[name]
        if stamp != system.file_stamp(status):
            return None
        self._kept[name] = self._known[name]
        return mode, oid

    def _keep(self, name: str, status: os.stat_result, mode: str, oid: str) -> TreeEntry:
        if system.has_settled(status, self._started):
            self._kept[name] = system.file_stamp(status), mode, oid
        return mode, oid

    def _full(self, path: str) -> str:
        return f"{self._repo.root}/{path}"


def _listing(top: str) -> list[bytes]:
    rows: list[bytes] = []
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(filter(_may_hold_source, folders))
        for name in sorted(names):
            stamp = system.file_stamp(os.lstat(f"{folder}/{name}"))
            rows.append(repr((name, stamp)).encode())
        if len(rows) > _MAX_OUTSIDE:
            break
    return rows


def _may_hold_source(folder: str) -> bool:
    from heal_check.languages import PACKAGE_FOLDERS  # Few snapshots follow a link to a folder.

    return not folder.startswith(".") and folder not in (*runners.CACHES, *PACKAGE_FOLDERS)
