"""What a scratch folder borrows from the working tree: the files that git ignores.

No tree has them, and tests need them: installed dependencies, `.env` files and builds.
"""

import os
import shutil
import stat
from collections.abc import Callable

from heal_check import system
from heal_check.execution.scratch import files, node_modules, python_envs
from heal_check.git.repo import Repo
from heal_check.home import DATA_FILES
from heal_check.runners import CACHES

# Tools make these again when they are missing, and a stale one could stand in for the code.
_LEFT_OUT = frozenset(
    (
        *(".heal", ".git", *CACHES, ".mypy_cache", ".ruff_cache"),
        *(".tox", ".nox", ".turbo", ".nx", ".next", ".gradle", "htmlcov", "coverage", "target"),
    )
)
_BUILD_FOLDERS = ("build", "dist", "lib", "out")
_MAX_FILES = 2000
_MAX_BYTES = 64 << 20


class Borrowed:
    def __init__(self, repo: Repo, root: str, witness_folder: str) -> None:
        self._working = repo.root
        self._root = root
        self._witness_folder = witness_folder
        self.paths = _ignored(repo)
        self._parents = {parent for path in self.paths for parent in files.parents(path)}
        self._stamps: dict[str, object] = {}
        """How each copy stood when it was made."""

    def holder(self, path: str) -> str | None:
        """The borrowed file or folder that a path is, or lies in."""
        return next((each for each in (*files.parents(path), path) if each in self.paths), None)

    def needs(self, path: str) -> bool:
        return path in self._parents or self.holder(path) is not None

    def lend(self, tracked: Callable[[str], bool]) -> None:
        """Put in whatever is not there yet, and again whatever a run has changed.

        What the tree on show has `tracked` itself stays as it is.
        """
        for path in sorted(self.paths):
            target = f"{self._root}/{path}"
            if tracked(path):
                continue
            if path in self._stamps and _stamp(target) != self._stamps[path]:
                files.remove(target)
            if os.path.lexists(target):
                continue
            self._stamps.pop(path, None)
            folder = os.path.dirname(target)
            if not files.is_inside(os.path.realpath(folder), self._root):
                continue  # This tree has a link where the working tree has a folder.
            try:
                os.makedirs(folder, exist_ok=True)
                self._lend(path, f"{self._working}/{path}", target)
            except (FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
                continue  # It has gone since it was listed, or has no place in this tree.

    def _lend(self, path: str, source: str, target: str) -> None:
        name = os.path.basename(path)
        if name == node_modules.NAME and os.path.isdir(source):
            node_modules.imitate(source, target, self._working, self._root)
        elif python_envs.is_environment(source):
            python_envs.imitate(source, target, self._witness_folder)
        elif name.startswith(".env") and os.path.isfile(source):
            content = os.fsdecode(system.read_file(source) or b"")
            moved = files.relocate(content, {self._working: self._root})
            system.write_file(target, os.fsencode(moved), 0o600)
            self._stamps[path] = _stamp(target)
        elif os.path.islink(source):
            real = os.path.realpath(source)
            os.symlink(files.relocate(real, {self._working: self._root}), target)
        elif not _is_worth_copying(source):
            os.symlink(source, target)
        elif os.path.isdir(source):
            shutil.copytree(source, target, True, _not_copied, _copy_file)
            self._stamps[path] = _stamp(target)
        else:
            shutil.copy2(source, target)
            self._stamps[path] = _stamp(target)


def _ignored(repo: Repo) -> set[str]:
    listing = repo.git(
        *("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"),
        *("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all"),
    )
    found = set()
    for row in os.fsdecode(listing).split("\0"):
        path = row[3:].rstrip("/")
        if not row.startswith(("!!", "??")) or not _LEFT_OUT.isdisjoint(path.split("/")):
            continue
        # An environment that ignores itself is listed piece by piece.
        around = (each for each in (*files.parents(path), path) if _is_installed(repo.root, each))
        if installed := next(around, None):
            found.add(installed)
        elif row.startswith("!!") and not path.endswith(".pyc"):
            found.add(path)
    return found


def _is_installed(root: str, path: str) -> bool:
    is_node_modules = os.path.basename(path) == node_modules.NAME
    return is_node_modules or python_envs.is_environment(f"{root}/{path}")


def _is_worth_copying(path: str) -> bool:
    """A copy keeps the tests' writes out of the working tree. What is very large is only linked."""
    if not os.path.isdir(path):
        is_small = os.path.getsize(path) <= _MAX_BYTES
        return os.path.isfile(path) and (is_small or path.endswith(DATA_FILES))
    if os.path.basename(path) in _BUILD_FOLDERS:
        return True  # A build in the scratch folder would write through a link.
    count = 0
    size = 0
    for folder, _, names in os.walk(path):
        count += len(names)
        size += sum(os.lstat(f"{folder}/{name}").st_size for name in names)
        if count > _MAX_FILES or size > _MAX_BYTES:
            return False
    return True


def _not_copied(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name in ("__pycache__", ".git")]


def _copy_file(source: str, target: str) -> None:
    # Sockets and pipes cannot be copied.
    if os.path.isfile(source) and os.access(source, os.R_OK):
        shutil.copy2(source, target)


def _stamp(path: str) -> object:
    """It changes when a file does, or anything in a folder."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if not stat.S_ISDIR(status.st_mode):
        return (status.st_size, status.st_ctime_ns)
    return {name: _stamp(f"{path}/{name}") for name in system.list_folder(path)}
