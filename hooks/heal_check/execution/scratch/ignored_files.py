"""The files that git ignores, which a scratch folder borrows from the working tree.

No tree has them, and tests need them: installed dependencies, `.env` files and builds.
"""

import os
import stat
from collections.abc import Callable, Sequence

from heal_check import languages, paths, runners, system
from heal_check.execution.scratch import copying, files
from heal_check.git.repo import Repo
from heal_check.languages.toolchain import Folders, Toolchain

# Tools make these again when they are missing, and a stale one could stand in for the code.
_LEFT_OUT = frozenset((".heal", ".git", *runners.CACHES, *runners.TOOL_BUILDS, *languages.CACHES))
_LEFT_OUT_ENDINGS = tuple(ending for row in languages.LANGUAGES for ending in row.cached_suffixes)


class IgnoredFiles:
    def __init__(
        self,
        repo: Repo,
        folders: Folders,
        toolchains: Sequence[Toolchain],
        written_since: float | None,
    ) -> None:
        self._written_since = written_since
        self._folders = folders
        self._toolchains = toolchains
        self.paths = self._list(repo)
        self._parents = {parent for path in self.paths for parent in paths.parents(path)}
        self._stamps: dict[str, object] = {}
        """How each copy stood when it was made."""

    def is_installation(self, path: str) -> bool:
        return self._installer(path) is not None

    def holder(self, path: str) -> str | None:
        """The borrowed file or folder that a path is, or lies in."""
        return next((each for each in (*paths.parents(path), path) if each in self.paths), None)

    def needs(self, path: str) -> bool:
        return path in self._parents or self.holder(path) is not None

    def lend(self, tracked: Callable[[str], bool]) -> None:
        """Put in whatever is not there yet, and again whatever a run has changed.

        What the tree on show has `tracked` itself stays as it is.
        """
        for path in sorted(self.paths):
            target = f"{self._folders.scratch}/{path}"
            if tracked(path):
                continue
            if path in self._stamps and _stamp(target) != self._stamps[path]:
                files.remove(target)
            if os.path.lexists(target):
                continue
            self._stamps.pop(path, None)
            folder = os.path.dirname(target)
            if not paths.is_inside(os.path.realpath(folder), self._folders.scratch):
                continue  # This tree has a link where the working tree has a folder.
            try:
                os.makedirs(folder, exist_ok=True)
                self._lend(path, f"{self._folders.working}/{path}", target)
            except (FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
                continue  # It has gone since it was listed, or has no place in this tree.

    def _lend(self, path: str, source: str, target: str) -> None:
        if installer := self._installer(path):
            installer.imitate(source, target, self._folders)
            return
        content = self._relocated(path)
        if content is None:
            copying.copy(source, target, self._folders, self._written_since)
        else:
            system.write_file(target, content, 0o600)
        self._stamps[path] = _stamp(target)

    def _relocated(self, path: str) -> bytes | None:
        """The content for a file whose paths would lead to the wrong place from here."""
        folders = self._folders
        source = f"{folders.working}/{path}"
        if not os.path.isfile(source):
            return None
        if paths.is_env_file(path):
            content = os.fsdecode(system.read_file(source) or b"")
            return os.fsencode(paths.relocate(content, {folders.working: folders.scratch}))
        for toolchain in self._toolchains:
            if relocated := toolchain.relocated(path, folders):
                return relocated
        return None

    def _installer(self, path: str) -> Toolchain | None:
        for toolchain in self._toolchains:
            if toolchain.is_installation(f"{self._folders.working}/{path}"):
                return toolchain
        return None

    def _list(self, repo: Repo) -> set[str]:
        listing = repo.git(
            *("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"),
            *("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all"),
        )
        found = set()
        for row in os.fsdecode(listing).split("\0"):
            path = row[3:].rstrip("/")
            if not row.startswith(("!!", "??")) or not _LEFT_OUT.isdisjoint(path.split("/")):
                continue
            # An installation that ignores itself is listed piece by piece.
            around = filter(self.is_installation, (*paths.parents(path), path))
            if installation := next(around, None):
                found.add(installation)
            elif row.startswith("!!") and not path.endswith(_LEFT_OUT_ENDINGS):
                found.add(path)
        return found


def _stamp(path: str) -> object:
    """It changes when a file does, or anything in a folder."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if not stat.S_ISDIR(status.st_mode):
        return (status.st_size, status.st_ctime_ns)
    return {name: _stamp(f"{path}/{name}") for name in system.list_folder(path)}
