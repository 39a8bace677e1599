"""What the edit between two snapshots means for one failing test."""

from functools import cache

from heal_check import languages, runners
from heal_check.changes.semantic import MAX_PARSED, Change
from heal_check.context import Context
from heal_check.git.objects import Missing, TreeEntry
from heal_check.model.outcomes import Reach
from heal_check.policy.charging import Edit

_PROSE = (".md", ".rst", ".adoc")


class Edits:
    """Many tests fail on the same pair of snapshots, so each file is parsed only once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._differ = context.differ
        self.changes = cache(self._differ.changes)
        self._is_cosmetic = cache(self._differ.is_cosmetic)
        self._behaves_alike = cache(self._compare)
        self._behaviour = cache(self._read_behaviour)

    def classify(
        self, old: str, new: str, reach: Reach | None, before: Reach | None, *, alone: bool
    ) -> Edit:
        """`reach` is the test's on the new snapshot, and `before` its reach on the old one."""
        try:
            changes = [c for c in self.changes(old, new) if not self._is_cosmetic(c)]
        except Missing:
            return "change"
        debugging = [change for change in changes if self._behaves_alike(change, None)]
        others = [change for change in changes if change not in debugging]
        if not changes or any(self._is_reached(change, reach, before) for change in others):
            return "change"
        if alone:
            return "outside reach" if others else "debug output"
        if any(_is_in_files(change.path, reach) for change in debugging):
            return "debug output"
        return "outside reach"

    def touches(self, old: str, new: str, place: str) -> bool:
        """Whether the tests in a file or a package were edited. A lost snapshot counts as yes."""
        try:
            changes = self.changes(old, new)
        except Missing:
            return True
        for change in changes:
            if change.path == place:
                return True
            is_in_package = languages.place_of(change.path) == place
            if is_in_package and self._context.project().is_test_file(change.path):
                return True
        return False

    def _is_reached(self, change: Change, reach: Reach | None, before: Reach | None) -> bool:
        if reach is None or not reach.complete or change.ignored or _is_setting(change.path):
            return True
        if change.new is None:
            # Only the run that still had the file can tell whether it was used.
            return _is_in_files(change.path, reach) or _is_in_files(change.path, before)
        ran = reach.functions.get(change.path)
        if ran is not None and change.path not in reach.files:
            return not self._behaves_alike(change, ran)
        return _is_in_files(change.path, reach)

    def _compare(self, change: Change, ran: frozenset[str] | None) -> bool:
        if change.ignored or not change.old or not change.new:
            return False
        before = self._behaviour(change.path, change.old, ran)
        return before is not None and before == self._behaviour(change.path, change.new, ran)

    def _read_behaviour(self, path: str, entry: TreeEntry, ran: frozenset[str] | None) -> object:
        """What one version of a file does, or None if that cannot be told."""
        language = languages.of(path)
        reader = language.edit_reader() if language else None
        if reader is None:
            return None
        content = self._differ.content(entry)
        if content is None or len(content) > MAX_PARSED:
            return None
        try:
            return reader.behaviour(path, content, ran)
        except (languages.Unparsed, RecursionError, MemoryError):
            return None


def _is_setting(path: str) -> bool:
    """A runner or compiler reads these before any probe is there to see it."""
    name = path.rpartition("/")[2]
    if name.startswith((".", *runners.CONFIGS)) or name in languages.RUNNER_CONFIGS:
        return True
    return any(part in name for part in languages.BUILD_SETTINGS)


def _is_in_files(path: str, reach: Reach | None) -> bool:
    """Where the reach is unknown, everything is within it."""
    if reach is None or not reach.complete:
        return True
    if path in reach.files or path in reach.functions or path in reach.missing:
        return True
    if path.endswith(_PROSE):
        return False  # A README lies in a package's folder, but is no part of the package.
    folder = path.rpartition("/")[0]
    return folder in reach.folders or (not folder and "." in reach.folders)
