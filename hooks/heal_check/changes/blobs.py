"""Gives working files their ids, and remembers them by file status so that unchanged ones are not read again."""

from __future__ import annotations

import os
import stat
import time

from heal_check import cache, system
from heal_check.changes.objectstore import quoted
from heal_check.git.objects import MAX_BLOB, SYMLINK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from heal_check.changes.index import PrivateIndex
    from heal_check.changes.objectstore import Writer
    from heal_check.git.repo import Repo

_MAX_OUTSIDE = 5000


class Blobs:
    def __init__(
        self, repo: Repo, writer: Writer, index: PrivateIndex, folder: str, salt: str
    ) -> None:
        self._repo, self._writer, self._index, self._salt = repo, writer, index, salt
        self._file, self._lfs = f"{folder}/blobs", f"{folder}/lfs"
        self._known: dict[str, tuple[tuple[int, ...], str, str]] = (
            cache.load(self._file, salt) or {}
        )
        self._kept: dict[str, tuple[tuple[int, ...], str, str]] = {}
        self._started = time.time_ns()

    def save(self) -> None:
        if self._kept != self._known:
            cache.save(self._file, self._kept, self._salt)

    def entries(self, paths: Iterable[str], staged: dict[str, str]) -> dict[str, tuple[str, str]]:
        """The mode and id of each path that exists. `staged` has the ids that the index already knows."""
        found, fresh = {}, {}
        for path in paths:
            try:
                status = os.lstat(self._full(path))
            except (FileNotFoundError, NotADirectoryError):
                continue
            if entry := self._recall(path, status):
                found[path] = entry
            elif stat.S_ISLNK(status.st_mode):
                target = os.fsencode(os.readlink(self._full(path)))
                found[path] = self._keep(path, status, SYMLINK, self._writer.write("blob", target))
            elif stat.S_ISREG(status.st_mode) and os.access(self._full(path), os.R_OK):
                fresh[path] = status
            elif stat.S_ISREG(status.st_mode):
                found[path] = self._keep(
                    path, status, "100644", self._digest([repr(_key(status)).encode()])
                )
        ids = self._hash(fresh, staged)
        executable = any(status.st_mode & 0o100 for status in fresh.values())
        trust_modes = (
            executable and self._repo.ask("config", "--type=bool", "core.fileMode") != "false"
        )
        for path, status in fresh.items():
            mode = "100755" if trust_modes and status.st_mode & 0o100 else "100644"
            found[path] = self._keep(path, status, mode, ids[path])
        return found

    def secret(self, path: str) -> tuple[str, str] | None:
        """An entry that changes with a file, or a folder outside the repository, and reveals nothing of it."""
        try:
            status = os.stat(self._full(path))
            if stat.S_ISDIR(status.st_mode):
                return "100644", self._digest(_listing(self._full(path)))
            if not stat.S_ISREG(status.st_mode):
                return None
            if entry := self._recall(f"/{path}", status):
                return entry
            with open(self._full(path), "rb") as file:
                return self._keep(
                    f"/{path}",
                    status,
                    "100644",
                    self._digest(iter(lambda: file.read(1 << 20), b"")),
                )
        except (FileNotFoundError, PermissionError, NotADirectoryError):
            return None

    def _hash(self, files: dict[str, os.stat_result], staged: dict[str, str]) -> dict[str, str]:
        """git supplies the ids, since filters may apply. The content is stored where it matches them."""
        ids = dict(staged)
        if unknown := [path for path in files if path not in staged]:
            options = (
                "-c",
                f"lfs.storage={self._lfs}",
                "-c",
                "core.bigFileThreshold=4m",
                "-c",
                "core.safecrlf=false",
            )
            names = os.fsencode("".join(f"{quoted(path)}\n" for path in unknown))
            output = self._repo.git(*options, "hash-object", "--stdin-paths", data=names)
            ids.update(zip(unknown, output.decode().split(), strict=True))
        converted = []
        for path, status in files.items():
            data = system.read_file(self._full(path)) if status.st_size <= MAX_BLOB else None
            if data is not None and self._writer.write("blob", data) != ids[path]:
                self._writer.write("blob", data.replace(b"\r\n", b"\n"))
                converted.append(path)
        if converted := [path for path in converted if path not in staged]:
            ids.update(self._index.staged_ids(converted, self._lfs))
        return ids

    def _digest(self, chunks: Iterable[bytes]) -> str:
        from hashlib import sha256

        digest = sha256(self._salt.encode())
        for chunk in chunks:
            digest.update(chunk)
        return self._writer.write("blob", digest.hexdigest().encode())

    def _recall(self, name: str, status: os.stat_result) -> tuple[str, str] | None:
        known = self._known.get(name)
        if known is None or known[0] != _key(status):
            return None
        self._kept[name] = known
        return known[1], known[2]

    def _keep(self, name: str, status: os.stat_result, mode: str, oid: str) -> tuple[str, str]:
        # A second edit within one tick of the file system's clock would leave the status as it is.
        tick = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        if status.st_ctime_ns + tick < self._started:
            self._kept[name] = _key(status), mode, oid
        return mode, oid

    def _full(self, path: str) -> str:
        return f"{self._repo.root}/{path}"


def _key(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _listing(top: str) -> list[bytes]:
    rows: list[bytes] = []
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and name not in ("__pycache__", "node_modules")
        )
        rows += (
            repr((name, _key(os.lstat(f"{folder}/{name}")))).encode() for name in sorted(names)
        )
        if len(rows) > _MAX_OUTSIDE:
            break
    return rows
