"""The files of one tree, as a scanner reads them."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from heal_check import system
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.unparsed import Unparsed

_NO_MATCH = 1
T = TypeVar("T")
System = Literal["linux", "darwin", "windows"]


class Machine(NamedTuple):
    """A machine that might run the tests, on which more of their conditions can be decided."""

    system: System
    lacks: Callable[[str], bool]
    """Whether nothing provides the environment variable or the package of this name."""


class Files:
    """Notes what is read, so that a scan can be kept until something that it needed changes."""

    def __init__(
        self, tree: Tree, markers: Sequence[str] = (), machine: Machine | None = None
    ) -> None:
        self.tree = tree
        self.machine = machine
        """With one, conditions are judged as they would be there. Otherwise, as anywhere."""
        self.markers = frozenset(markers)
        """The project's own names for a skip, from its config."""
        self.edited: dict[str, bytes] = {}
        """Content that stands in for the tree's."""
        self.reads: set[str] = set()
        """The files, and the folders with a trailing slash, that the last scans depended on."""
        self._memo: dict[object, tuple[Any, set[str]]] = {}

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file. Raises Unparsed if it is too big."""
        self.reads.add(path)
        if path in self.edited:
            return self.edited[path]
        try:
            return self.tree.read(path)
        except Missing as error:
            raise Unparsed(str(error)) from None

    def peek(self, path: str) -> bytes:
        """A file's content, which is empty if it cannot be read."""
        try:
            return self.read(path) or b""
        except Unparsed:
            return b""

    def peek_once(self, path: str) -> bytes:
        """Like `peek`, for a helper or manifest that many scans ask for."""
        return self.once(("helper", path), lambda: self.peek(path))

    def folder(self, path: str) -> list[str]:
        """The paths of the files directly in a folder."""
        self.reads.add(f"{path}/")
        return self.once(("folder", path), lambda: self.tree.folder(path))

    def below(self, folder: str = "") -> list[str]:
        """The paths of the files in a folder, at any depth."""
        prefix = f"{folder}/" if folder else ""
        return sorted(path for path in self.tree.files() if path.startswith(prefix))

    def mentions(self, pattern: str) -> bool:
        """Whether the name or the content of any file of a commit has a pattern, in any case."""
        if any(re.search(pattern, path, re.IGNORECASE) for path in self.tree.files()):
            return True
        if self.tree.root is None:
            contents = map(self.peek, self.tree.files())
            return any(re.search(pattern.encode(), data, re.IGNORECASE) for data in contents)
        objects = self.tree.objects
        search = objects.repo.command("grep", "-qIi", "-e", pattern, self.tree.root)
        code, _, _ = system.capture(search, objects.env)
        return code != _NO_MATCH  # A search that failed proves no absence.

    def lacks(self, name: str) -> bool:
        """Whether an environment variable or a package is known to be absent."""
        return self.machine is not None and self.machine.lacks(name)

    def trusts_constants_of(self, path: str) -> bool:
        """Whether a condition is followed into a file.

        A flag in the code under test is often meant to be switched, so it decides a skip only in
        the closer look that is taken with a machine.
        """
        return self.machine is not None or looks_like_tests(path)

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute something about this tree only once. What it read counts at each use."""
        if key not in self._memo:
            outer_reads = self.reads
            self.reads = set()
            try:
                self._memo[key] = (compute(), self.reads)
            finally:
                self.reads = outer_reads
        value: T = self._memo[key][0]
        self.reads |= self._memo[key][1]
        return value


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> list[str]:
    """The folders above a file, nearest first, each ready to be followed by a name."""
    folders = [""]
    for part in path.split("/")[:-1]:
        folders.append(f"{folders[-1]}{part}/")
    return folders[::-1]
