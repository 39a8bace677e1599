"""The private object store under `.heal` that holds snapshots.

It is written with no alternate and read with the repository's objects beside it. Writing through an alternate would
touch the user's objects, and would lose staged blobs to `git gc`.
"""

from __future__ import annotations

import os
import sys

from heal_check import cache
from heal_check.git.objects import FOLDER, Objects, format_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from heal_check.git.repo import Repo

_TYPES = {"tree": 2, "blob": 3}


def quoted(path: str) -> str:
    """A path in git's C-style quotes."""
    return (
        '"'
        + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
        + '"'
    )


def reader(repo: Repo, top: Repo | None = None) -> Objects:
    """Reads commits and snapshots alike."""
    home = (top or repo).home
    folders = [home.objects, *(cache.load(f"{home.objects}/info/nested") or ())]
    alternates = ":".join(quoted(folder) for folder in folders if os.path.isdir(folder))
    return Objects(repo, {"GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates, "GIT_NO_LAZY_FETCH": "1"})


class Writer:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._odb: Any = None
        self._opened = False

    def include(self, nested: Repo) -> None:
        """Let readers find the objects of a submodule or nested repository."""
        listing, folder = f"{self._repo.home.objects}/info/nested", f"{nested.common_dir}/objects"
        if folder not in (known := cache.load(listing) or []):
            cache.save(listing, [*known, folder])

    def write(self, kind: str, data: bytes) -> str:
        folder = self._repo.home.objects
        if not self._opened:
            self._opened = True
            os.makedirs(folder, exist_ok=True)
            self._odb = _open_odb(folder) if self._repo.object_format == "sha1" else None
        if self._odb is not None:
            try:
                return str(self._odb.write(_TYPES[kind], data))
            except Exception as error:  # pygit2 has several errors for a full or read-only disk.
                raise OSError(f"cannot write to {folder}: {error}") from error
        args = "hash-object", "-w", "-t", kind, "--literally", "--stdin"
        return (
            self._repo.git(*args, env={"GIT_OBJECT_DIRECTORY": folder}, data=data).decode().strip()
        )

    def overlay(
        self, objects: Objects, base: str | None, changes: Mapping[str, tuple[str, str] | None]
    ) -> str:
        """The tree `base` with some paths replaced or, for None, removed. Only the folders on their way are written."""
        return self._overlay(objects, base, changes) or self.write("tree", b"")

    def _overlay(
        self, objects: Objects, base: str | None, changes: Mapping[str, tuple[str, str] | None]
    ) -> str | None:
        entries = dict(objects.tree(base)) if base else {}
        inside: dict[str, dict[str, tuple[str, str] | None]] = {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                inside.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in inside.items():
            mode, oid = entries.get(name, ("", ""))
            if folder := self._overlay(objects, oid if mode == FOLDER else None, inner):
                entries[name] = FOLDER, folder
            elif mode == FOLDER:
                del entries[name]
        return self.write("tree", format_tree(entries)) if entries else None


def _open_odb(folder: str) -> Any:
    """pygit2's object database, or None if pygit2 does not load, in which case git's plumbing stands in."""
    for load in (_compiled_core, lambda: __import__("pygit2")):
        try:
            return load().Odb(folder)
        except Exception:  # A broken install raises anything, and so does a bad SSL_CERT_FILE.
            continue
    return None


def _compiled_core() -> Any:
    """pygit2's extension module alone. The package around it loads TLS certificates, which takes ten times as long."""
    from importlib.machinery import PathFinder

    name = "pygit2._pygit2"
    if name in sys.modules:
        return sys.modules[name]
    package: Any = PathFinder.find_spec("pygit2")
    spec: Any = PathFinder.find_spec(name, package.submodule_search_locations)
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    sys.modules.pop(name, None)  # A later `import pygit2` must set the package up whole.
    return module
