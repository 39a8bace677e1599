"""A change as lines of text. A look at these spares most commits any parsing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from heal_check import languages
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.checks.sides import is_test_side
from heal_check.model.source import TestCase

Scanned = tuple[Sequence[TestCase], Sequence[TestCase]]
"""The old and the new tests of the changed files. Those that are untouched may be missing."""

ACCEPTED = ".heal/quarantine/accepted"
"""It lies inside the folder of records because the `.heal/.gitignore` that every release has
written lets nothing else be committed. Only the files directly in that folder are records."""

_SCRIPT_ENDINGS = (".sh", ".bash", ".mk", ".yml", ".yaml", "Makefile", "makefile", "ustfile")
_SCRIPT_NAMES = ("package.json", "tox.ini", "mise.toml", ".mise.toml", "pyproject.toml")
_SETTINGS = ("setup.cfg", "pytest.", ".coveragerc", ".nycrc", ".c8rc", "vite.config.")
_SCRIPT_FOLDERS = ("bin", "script", "scripts", "ci", ".ci", "tools")


def is_script(path: str) -> bool:
    """Whether a file may hold the commands that run the tests, or a threshold that they enforce."""
    folder, _, name = path.rpartition("/")
    if name.endswith(_SCRIPT_ENDINGS) or name in _SCRIPT_NAMES or name.startswith(_SETTINGS):
        return not path.startswith(".heal/")
    if name.startswith(("jest.config.", "vitest.config.")):
        return True
    return "." not in name and (folder.rpartition("/")[2] in _SCRIPT_FOLDERS or "test" in name)


def may_bear_on_tests(path: str) -> bool:
    return languages.looks_like_tests(path) or is_script(path) or path.startswith(ACCEPTED)


def is_code(path: str) -> bool:
    return languages.of(path) is not None and not is_test_side(path)


def is_test_source(path: str) -> bool:
    return languages.of(path) is not None and is_test_side(path)


def content(tree: Tree, path: str) -> bytes:
    """A file's bytes, which are empty if it is absent or too large to read."""
    try:
        return tree.read(path) or b""
    except Missing:
        return b""


def in_place(tree: Tree, place: str) -> list[str]:
    """The file, or the files of the folder, that a test's id starts with."""
    if tree.blob(place):
        return [place]
    if place == ".":
        return tree.folder("")
    return tree.folder(place)


def blobs_named(tree: Tree, written: str) -> set[str]:
    """The contents of the files that a path may mean, whichever folder it starts from."""
    ending = "/" + "/".join(part for part in written.split("/") if part not in ("", ".", ".."))
    return {blob for path, blob in tree.files().items() if f"/{path}".endswith(ending)}


def words(source: bytes) -> set[str]:
    return set(re.findall(r"\w+", source.decode(errors="replace")))


class Lines(NamedTuple):
    removed: list[bytes]
    added: list[tuple[int, bytes]]
    """Each with its number."""

    @property
    def added_text(self) -> bytes:
        return b"\n".join(line for _, line in self.added)

    @property
    def first_added(self) -> tuple[int, bytes]:
        return next(iter(self.added), (1, b""))

    def gain(self, pattern: bytes) -> int:
        """How many more lines have the pattern than before."""
        come = [line for _, line in self.added if re.search(pattern, line)]
        gone = [line for line in self.removed if re.search(pattern, line)]
        return len(come) - len(gone)

    def without(self, known: set[bytes]) -> "Lines":
        return Lines(
            [line for line in self.removed if line not in known],
            [(number, line) for number, line in self.added if line not in known],
        )


class Edits:
    """The files that differ between two trees."""

    def __init__(
        self, base: Tree, head: Tree, changed: Sequence[str], scanned: Scanned | None = None
    ) -> None:
        self.scanned = scanned
        self.base = base
        self.head = head
        self.changed = [path for path in changed if not path.startswith(".heal/")]
        self.acceptances = [path for path in changed if path.startswith(f"{ACCEPTED}/")]
        self._lines: dict[str, Lines] = {}

    def lines(self, path: str) -> Lines:
        """The lines that only one side has, whatever their order and indentation."""
        if path not in self._lines:
            old = Counter(map(bytes.strip, content(self.base, path).split(b"\n")))
            added = []
            for number, line in enumerate(content(self.head, path).split(b"\n"), 1):
                old[line.strip()] -= 1
                if old[line.strip()] < 0 and line.strip():
                    added.append((number, line.strip()))
            self._lines[path] = Lines([line for line in old.elements() if line], added)
        return self._lines[path]
