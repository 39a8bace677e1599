"""The tests of one tree, in any language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from heal_check import languages
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Mark, TestCase

T = TypeVar("T")
INHERITED = Mark("hidden", 0, "it stands for the tests that a class inherits from another file")
_VENDORED = re.compile(
    r"(?:^|/)(?:node_modules|vendor|site-packages|testdata|__fixtures__|\.heal)/"
)


class Scanner(Protocol):
    SUSPECT: str
    """A pattern for lines that may disable a test, used on files that do not parse."""

    def is_test_file(self, path: str, project: Project) -> bool: ...

    def scan(self, path: str, source: bytes, project: Project) -> list[TestCase]:
        """The tests that a file declares. Raises Unparsed."""

    def dependents(self, path: str, base: Project, head: Project) -> Iterable[str]:
        """Other files whose tests may be disabled by the change to this one."""

    def is_commented_out(self, test: TestCase, source: bytes) -> bool:
        """Whether a test that the file no longer declares is still there, in a comment."""

    def trim(self, old: bytes, new: bytes) -> tuple[bytes, bytes]:
        """Both versions of a file without the tests that the change cannot have touched. Lines keep their numbers."""


class Editor(Protocol):
    def add_marker(self, source: bytes, test: TestCase, note: str, project: Project) -> bytes:
        """The source with a skip marker on one test. Raises Refused where none fits."""

    def tidy(self, source: bytes, before: bytes) -> bytes:
        """The source without whatever only the markers that were lifted from `before` needed."""


class Project:
    def __init__(self, tree: Tree, markers: Sequence[str] = ()) -> None:
        self.tree, self.markers = tree, frozenset(markers)
        self.edited: dict[str, bytes] = {}
        """Content that stands in for the tree's."""
        self.reads: set[str] = set()
        """The files, and the folders with a trailing slash, that the last scans depended on."""
        self._memo: dict[object, tuple[Any, set[str]]] = {}

    def read(self, path: str) -> bytes | None:
        self.reads.add(path)
        try:
            return self.edited[path] if path in self.edited else self.tree.read(path)
        except Missing as error:
            raise Unparsed(str(error)) from None

    def peek(self, path: str) -> bytes:
        """A helper or config file's content, or nothing."""
        try:
            return self.read(path) or b""
        except Unparsed:
            return b""

    def folder(self, path: str) -> list[str]:
        self.reads.add(f"{path}/")
        return self.once(("folder", path), lambda: self.tree.folder(path))

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute something about this tree only once, and count what it read each time that it is used."""
        if key not in self._memo:
            outer, self.reads = self.reads, set()
            try:
                self._memo[key] = compute(), self.reads
            finally:
                self.reads = outer
        value: T = self._memo[key][0]
        self.reads |= self._memo[key][1]
        return value

    def is_test_file(self, path: str) -> bool:
        return (
            bool(languages.package_of(path))
            and not _VENDORED.search(path)
            and scanner(path).is_test_file(path, self)
        )

    def test_files(self, folder: str = "") -> list[str]:
        prefix = f"{folder}/" if folder else ""
        return [
            path
            for path in sorted(self.tree.files())
            if path.startswith(prefix) and self.is_test_file(path)
        ]

    def tests(
        self, path: str, source: bytes | None = None, *, inherited: bool = False
    ) -> list[TestCase]:
        """The tests in a file, or in other content for it. Raises Unparsed.

        `inherited` adds an entry for each class that runs tests which are written in another file.
        """
        source = self.read(path) if source is None else source
        if source is None or not self.is_test_file(path):
            return []
        try:
            return [
                test
                for test in scanner(path).scan(path, source, self)
                if inherited or INHERITED not in test.marks
            ]
        except (RecursionError, MemoryError):
            raise Unparsed("it is nested too deeply") from None

    def declarations(self, test: TestId) -> list[TestCase]:
        """The declarations that include a test which a runner reported, the most specific first."""
        place = test.partition("::")[0]
        files = [place] if self.tree.blob(place) else self.folder("" if place == "." else place)
        name = (
            test.split("::")[1].encode(errors="replace")
            if "::" in test and files != [place]
            else b""
        )
        found = [
            case
            for path in files
            if self.is_test_file(path) and name in self.peek(path)
            for case in self.tests(path)
        ]
        return sorted(
            (case for case in found if covers(case.id, test)),
            key=lambda case: (case.id != test, -len(case.id)),
        )


def scanner(path: str) -> Scanner:
    module: Scanner = languages.part(
        languages.package_of(path) or languages.configured_by(path) or "", "scan"
    )
    return module


def editor(path: str) -> Editor:
    module: Editor = languages.part(languages.package_of(path) or "", "edit")
    return module


def lift(path: str, source: bytes, marks: Iterable[Mark]) -> bytes:
    """The source without these markers."""
    lifted, limit = source, len(source)
    for start, end, replacement in sorted({mark.edit for mark in marks if mark.edit}, reverse=True):
        if end <= limit:
            lifted, limit = lifted[:start] + replacement + lifted[end:], start
    return editor(path).tidy(lifted, source) if lifted != source else source


def ancestors(path: str) -> list[str]:
    """The folders above a file, nearest first, each ready to be followed by a name."""
    parts = path.split("/")[:-1]
    return ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts), -1, -1)]


def numbered(tests: Iterable[TestCase]) -> list[TestCase]:
    """Tests that share a title get `#2`, `#3`... so that each has its own id."""
    seen: dict[TestId, int] = {}
    result = []
    for test in tests:
        seen[test.id] = seen.get(test.id, 0) + 1
        result.append(
            test if seen[test.id] == 1 else test._replace(id=f"{test.id}#{seen[test.id]}")
        )
    return result
