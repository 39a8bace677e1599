"""The semantic diff of two trees. In doubt a change is semantic, since the other mistake refuses an honest fix."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from heal_check import languages, text
from heal_check.changes.snapshot import IGNORED
from heal_check.git.objects import Missing, Objects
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
    old: tuple[str, str] | None
    new: tuple[str, str] | None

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
        self._forms: dict[tuple[str, str], object] = {}

    def changes(self, old: str | None, new: str | None) -> list[Change]:
        """The files that differ, heal's own aside. Raises Missing if a tree is gone."""
        found = (Change(*difference) for difference in differences(self.objects, old, new))
        return sorted(
            change for change in found if change.ignored or not change.path.startswith(".heal/")
        )

    def is_cosmetic(self, change: Change) -> bool:
        if not _comparable(change):
            return False
        assert change.old and change.new
        before = self._form(change.path, change.old[1])
        return before is not None and before == self._form(change.path, change.new[1])

    def same(self, old: str, new: str) -> bool:
        try:
            changes = self.changes(old, new)
        except Missing:
            return False
        return all(map(_comparable, changes)) and all(map(self.is_cosmetic, changes))

    def content(self, entry: tuple[str, str] | None) -> bytes | None:
        """A file's bytes: empty if it is absent, None if they are not at hand."""
        try:
            return self.objects.read(entry[1])[1] if entry else b""
        except Missing:
            return None

    def patch(self, old: str, new: str, limit: int = 200) -> str:
        """A unified diff of at most `limit` lines, for a person to read."""
        from itertools import islice

        try:
            lines = list(islice(self._patch_lines(old, new), limit + 1))
        except Missing:
            return "(the snapshots are not on this machine)"
        return "\n".join(lines[:limit] + ["(cut short)"] * (len(lines) > limit))

    def _patch_lines(self, old: str, new: str) -> Iterator[str]:
        import difflib

        for change in self.changes(old, new):
            before, after = self.content(change.old), self.content(change.new)
            private = change.ignored or change.path.rpartition("/")[2].startswith(".env")
            if (
                private
                or before is None
                or after is None
                or b"\0" in before + after
                or len(before + after) > MAX_PARSED
            ):
                yield f"{change.name} changed"
            else:
                sides = text.decode(before).split("\n"), text.decode(after).split("\n")
                yield from (
                    line[:500]
                    for line in difflib.unified_diff(*sides, change.path, change.path, lineterm="")
                )

    def _form(self, path: str, oid: str) -> object:
        if (path, oid) not in self._forms:
            data = self.content(("", oid))
            self._forms[path, oid] = None if data is None else normal_form(path, data)
        return self._forms[path, oid]


def _comparable(change: Change) -> bool:
    if not change.old or not change.new or change.ignored:
        return False
    return change.old[0] == change.new[0] and change.old[0].startswith("100")


def normal_form(path: str, data: bytes) -> object:
    """A value that is equal for files that differ only cosmetically, or None where every byte counts."""
    if len(data) > MAX_PARSED or not _DATA_FOLDERS.isdisjoint(path.split("/")[:-1]):
        return None
    try:
        if package := languages.package_of(path):
            return languages.part(package, "normal").normal_form(path, data)
        from heal_check.changes import formats

        return formats.normal_form(path, data)
    except (languages.Unparsed, RecursionError, MemoryError):
        return None
