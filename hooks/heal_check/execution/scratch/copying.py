"""Copies an ignored file or folder into a scratch folder, at a bounded cost.

A copy keeps the tests' writes out of the working tree. Past a limit, files are linked one by one
into folders of their own, so that what a test adds, renames or deletes still stays out. The
witnesses copy a linked file before it is written to. Past a second limit, whole folders are linked.

Only Python and Node have a witness. But what any program writes in a test, it also wrote in the run
that is being imitated. So a file that has changed since that run began has a limit of its own.
"""

import os
import shutil
from collections import deque

from heal_check import languages, paths, runners
from heal_check.home import DATA_FILES
from heal_check.languages.toolchain import Folders

MAX_COPIED_FILES = 2000
MAX_COPIED_BYTES = 64 << 20
MAX_LINKED_FILES = 20_000
MAX_WRITTEN_BYTES = 1 << 30
_BUILD_FOLDERS = ("build", "dist", "lib", "out")
_NOT_COPIED = (".git", *runners.CACHES)


def copy(source: str, target: str, folders: Folders, written_since: float | None = None) -> None:
    """`written_since` is when the run began that the tests will repeat, if there was one."""
    # A build in the scratch folder may write every file, with tools that no witness sees.
    has_limits = os.path.basename(source) not in _BUILD_FOLDERS
    copier = _Copier(folders, written_since, has_limits=has_limits)
    # Level by level, so that the limits fall on what lies deepest.
    pending = deque([(source, target)])
    while pending:
        try:
            pending += copier.place(*pending.popleft())
        except (FileNotFoundError, PermissionError):
            continue  # It has gone since it was listed, or the tests could not read it either.


class _Copier:
    def __init__(self, folders: Folders, written_since: float | None, *, has_limits: bool) -> None:
        self._folders = folders
        self._toolchains = languages.toolchains()
        self._moves = {folders.working: folders.scratch}
        self._has_limits = has_limits
        self._copied_files = 0
        self._copied_bytes = 0
        self._listed = 0
        self._written_since = written_since
        self._written_bytes = 0

    def place(self, source: str, target: str) -> list[tuple[str, str]]:
        """Returns the entries of a folder, which are still to be placed."""
        if os.path.islink(source):
            os.symlink(paths.relocate(os.path.realpath(source), self._moves), target)
        elif os.path.isdir(source):
            return self._place_folder(source, target)
        elif os.path.isfile(source) and self._may_copy(source):
            shutil.copy2(source, target)
        else:
            os.symlink(source, target)
        return []

    def _place_folder(self, source: str, target: str) -> list[tuple[str, str]]:
        for toolchain in self._toolchains:
            if toolchain.is_installation(source):
                toolchain.imitate(source, target, self._folders)
                return []
        names = sorted(name for name in os.listdir(source) if name not in _NOT_COPIED)
        if self._has_limits and self._listed + len(names) > MAX_LINKED_FILES:
            os.symlink(source, target)
            return []
        self._listed += len(names)
        os.mkdir(target)
        return [(f"{source}/{name}", f"{target}/{name}") for name in names]

    def _may_copy(self, source: str) -> bool:
        # A database's driver writes to it unseen by any witness.
        if not self._has_limits or source.endswith(DATA_FILES):
            return True
        status = os.stat(source)
        is_written = self._written_since is not None and status.st_mtime >= self._written_since
        if is_written and self._written_bytes + status.st_size <= MAX_WRITTEN_BYTES:
            self._written_bytes += status.st_size
            return True
        size = self._copied_bytes + status.st_size
        if self._copied_files >= MAX_COPIED_FILES or size > MAX_COPIED_BYTES:
            return False
        self._copied_files += 1
        self._copied_bytes = size
        return True
