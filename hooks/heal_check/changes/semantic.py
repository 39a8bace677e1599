"""The semantic diff of two trees.

In doubt a change is semantic, since the other mistake refuses an honest fix.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from heal_check import languages, paths, text
from heal_check.changes import formats
from heal_check.changes.snapshot import IGNORED
from heal_check.git.objects import Missing, Objects, TreeEntry, is_file
from heal_check.git.tree import differences

MAX_PARSED = 1 << 20
_DATA_FOLDERS = {
    "testdata",
    "fixtures",
    "__fixtures__",
    "golden",
    "expected",
    "snapshots",
    "__snapshots__",
}


class Change(NamedTuple):
    path: str
    old: TreeEntry | None
    new: TreeEntry | None

    @property
    def ignored(self) -> bool:
        """The entries are digests of an ignored file."""
        return IGNORED in self.path

    @property
    def name(self) -> str:
        return self.path.replace(IGNORED, "")


class Differ:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._forms: dict[tuple[str, TreeEntry | None], object] = {}

    def changes(self, old: str | None, new: str | None) -> list[Change]:
        """The files that differ, heal's own aside. Raises Missing if a tree is gone."""
        found = (Change(*difference) for difference in differences(self.objects, old, new))
        return sorted(
            change for change in found if change.ignored or not change.path.startswith(".heal/")
        )

    def is_cosmetic(self, change: Change) -> bool:
        if not _comparable(change):
            return False
        before = self._form(change.path, change.old)
        return before is not None and before == self._form(change.path, change.new)

    def same(self, old: str, new: str) -> bool:
        try:
            changes = self.changes(old, new)
        except Missing:
            return False
        return all(map(_comparable, changes)) and all(map(self.is_cosmetic, changes))

    def content(self, entry: TreeEntry | None) -> bytes | None:
        """A file's bytes: empty if it is absent, None if they are not at hand."""
        try:
            return self.objects.read(entry[1])[1] if entry else b""
        except Missing:
            return None

    def patch(self, old: str, new: str, limit: int = 200) -> str:
        """A unified diff of at most `limit` lines, for a person to read."""
        try:
            lines = list(islice(self._patch_lines(old, new), limit + 1))
        except Missing:
            return "(the snapshots are not on this machine)"
        if len(lines) > limit:
            lines[-1] = "(cut short)"
        return "\n".join(lines)

    def _patch_lines(self, old: str, new: str) -> Iterator[str]:
        import difflib  # Only tickets need it, and a refusal has no time for it.

        for change in self.changes(old, new):
            before = self._shown_lines(change, change.old)
            after = self._shown_lines(change, change.new)
            if before is None or after is None:
                yield f"{change.name} changed"
                continue
            for line in difflib.unified_diff(before, after, change.path, change.path, lineterm=""):
                yield line[:500]

    def _shown_lines(self, change: Change, entry: TreeEntry | None) -> list[str] | None:
        """One side of a change, or None if it is private, binary, too large or not at hand."""
        if change.ignored or paths.is_env_file(change.path):
            return None
        data = self.content(entry)
        if data is None or b"\0" in data or len(data) > MAX_PARSED // 2:
            return None
        return text.decode(data).split("\n")

    def _form(self, path: str, entry: TreeEntry | None) -> object:
        if (path, entry) not in self._forms:
            data = self.content(entry)
            self._forms[path, entry] = None if data is None else normal_form(path, data)
        return self._forms[path, entry]


def _comparable(change: Change) -> bool:
    """Whether it is a file on both sides, with the same mode and with content to compare."""
    if not change.old or not change.new or change.ignored:
        return False
    return change.old[0] == change.new[0] and is_file(change.old[0])


def normal_form(path: str, data: bytes) -> object:
    """A value that is equal for files that differ only cosmetically. None if every byte counts."""
    if len(data) > MAX_PARSED or not _DATA_FOLDERS.isdisjoint(path.split("/")[:-1]):
        return None
    language = languages.of(path)
    try:
        if language:
            return language.normaliser().normal_form(path, data)
        return formats.normal_form(path, data)
    except (languages.Unparsed, RecursionError, MemoryError):
        return None
