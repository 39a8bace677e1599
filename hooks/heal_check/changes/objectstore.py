"""The private object store under `.heal` that holds snapshots.

It is written with no alternate, and read with the repository's objects beside it. Writing through
an alternate would touch the user's objects, and would lose staged blobs to `git gc`.
"""

from __future__ import annotations

import os
import sys

from heal_check import cache, system
from heal_check.git.objects import FOLDER, Objects, format_tree

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from heal_check.git.objects import TreeEntry
    from heal_check.git.repo import Repo

_TYPES = {"commit": 1, "tree": 2, "blob": 3}
_KINDS = {number: kind for kind, number in _TYPES.items()}


def quoted(path: str) -> str:
    """A path in git's C-style quotes."""
    for character, escape in (("\\", r"\\"), ('"', r"\""), ("\n", r"\n"), ("\r", r"\r")):
        path = path.replace(character, escape)
    return f'"{path}"'


def reader(repo: Repo, top: Repo | None = None) -> Objects:
    """Reads commits and snapshots alike."""
    return Objects(repo, _reading_environment(top or repo))


def _reading_environment(top: Repo) -> dict[str, str]:
    nested = cache.load(f"{top.home.objects}/info/nested") or ()
    folders = [folder for folder in (top.home.objects, *nested) if os.path.isdir(folder)]
    alternates = ":".join(map(quoted, folders))
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates, "GIT_NO_LAZY_FETCH": "1"}


class CommittedTrees(Objects):
    """Reads the trees under a snapshot in this process, since pygit2 is loaded to write it anyway.

    git reads what pygit2 cannot.
    """

    def __init__(self, repo: Repo, top: Repo) -> None:
        super().__init__(repo, _reading_environment(top))
        folder = f"{repo.common_dir}/objects"
        # The database's own `read` needs the whole package, where its two backends do not.
        packed = _with_pygit2(repo, lambda pygit2: pygit2.OdbBackendPack(folder))
        loose = _with_pygit2(repo, lambda pygit2: pygit2.OdbBackendLoose(folder, 0, False))
        self._backends = [backend for backend in (packed, loose) if backend is not None]

    def read(self, oid: str) -> tuple[str, bytes]:
        for backend in self._backends:
            try:
                number, data = backend.read(oid)
                return _KINDS[number], data
            except Exception:  # pygit2 has several errors for an object that it cannot find.
                continue
        return super().read(oid)


class Writer:
    def __init__(self, repo: Repo, on_open: Callable[[], object] | None = None) -> None:
        self._repo = repo
        self._on_open = on_open
        self._folder = repo.home.objects
        self._odb: Any = None
        self._is_open = False

    def open(self) -> None:
        """Load pygit2. The first write does so too, but a caller may have time to spare sooner."""
        if not self._is_open:
            if self._on_open:
                self._on_open()
            system.make_folder(self._folder)
            self._odb = _with_pygit2(self._repo, lambda pygit2: pygit2.Odb(self._folder))
            self._is_open = True

    def include(self, nested: Repo) -> None:
        """Let readers find the objects of a submodule or nested repository."""
        listing = f"{self._folder}/info/nested"
        known = cache.load(listing) or []
        folder = f"{nested.common_dir}/objects"
        if folder not in known:
            cache.save(listing, [*known, folder])

    def write(self, kind: str, data: bytes) -> str:
        self.open()
        if self._odb is None:
            command = ["hash-object", "-w", "-t", kind, "--literally", "--stdin"]
            output = self._repo.git(*command, env={"GIT_OBJECT_DIRECTORY": self._folder}, data=data)
            return output.decode().strip()
        try:
            oid = str(self._odb.write(_TYPES[kind], data))
        except Exception as error:  # pygit2 has several errors for a full or read-only disk.
            raise OSError(f"cannot write to {self._folder}: {error}") from error
        system.hand_over(f"{self._folder}/{oid[:2]}", self._folder)
        return oid

    def overlay(
        self, objects: Objects, base: str | None, changes: Mapping[str, TreeEntry | None]
    ) -> str:
        """The tree `base` with some paths replaced or, for None, removed.

        Only the folders on the way to those paths are written.
        """
        return self._overlay(objects, base, changes) or self.write("tree", b"")

    def _overlay(
        self, objects: Objects, base: str | None, changes: Mapping[str, TreeEntry | None]
    ) -> str | None:
        entries = dict(objects.tree(base)) if base else {}
        inside: dict[str, dict[str, TreeEntry | None]] = {}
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
            folder = self._overlay(objects, oid if mode == FOLDER else None, inner)
            if folder:
                entries[name] = FOLDER, folder
            elif mode == FOLDER:
                del entries[name]
        if not entries:
            return None  # git keeps no empty folders.
        return self.write("tree", format_tree(entries))


def _with_pygit2(repo: Repo, make: Callable[[Any], Any]) -> Any:
    """Something made with pygit2, or None where that does not work and git has to stand in."""
    if repo.object_format != "sha1":
        return None
    for load in (_compiled_core, _whole_package):
        try:
            return make(load())
        except Exception:  # A broken install raises anything, and so does a bad SSL_CERT_FILE.
            continue
    return None


def _whole_package() -> Any:
    import pygit2

    return pygit2


_CORE = "pygit2._pygit2"
_loaded: dict[str, Any] = {}


def _compiled_core() -> Any:
    """pygit2's extension module alone.

    The package around it loads TLS certificates, which takes ten times as long.
    """
    if _CORE in sys.modules:
        return sys.modules[_CORE]
    if _CORE not in _loaded:
        package = _find_spec("pygit2", None)
        spec = _find_spec(_CORE, package.submodule_search_locations)
        module = spec.loader.create_module(spec)
        spec.loader.exec_module(module)
        sys.modules.pop(_CORE, None)  # A later `import pygit2` must set the package up whole.
        _loaded[_CORE] = module
    return _loaded[_CORE]


def _find_spec(name: str, path: list[str] | None) -> Any:
    """As `importlib.util.find_spec`, which would import the package above the module."""
    specs = (finder.find_spec(name, path) for finder in sys.meta_path)
    return next(spec for spec in specs if spec)
