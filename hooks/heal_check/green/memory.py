"""Which tests were red, from the log.

A clearing pass ends a streak, so the streaks do not have the `green` and `accept` entries. An index
of their own keeps the latest of each, and is rebuilt whenever it does not match the log.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from heal_check import cache, languages
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.green.files import Edits, is_test_source
from heal_check.ledger.local import LocalLedger
from heal_check.model import ids
from heal_check.model.checks import OldResult
from heal_check.model.entries import Entry, Subject
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak

_KEPT_SECONDS = 14 * 24 * 3600
_NEEDLE = b'"green"'
"""Both kinds of entry have a field of this name."""
_UNREAD_BYTES = 1 << 16
"""The index is saved again once the log has grown by this much."""


class Red(NamedTuple):
    """A test that is red in this worktree, or was until a recent run."""

    test: TestId
    first_id: TestId
    """Its id when it first failed, which a rename since may have changed."""
    subject: Subject
    commit: str | None
    """What HEAD was while it was red."""
    old: OldResult
    streak: Streak | None = None
    files: tuple[str, ...] | None = None
    """The changed files that may have turned it green. Until it is green, any may."""
    red_code: Mapping[str, str | None] = {}
    """The blob that each file of a true fix had before it."""
    checked_less: bool = False
    was_stopped: bool = False

    def to_json(self) -> dict[str, Any]:
        """The `green` field of its log entry. The keys are a stored format."""
        return {
            "first_id": self.first_id,
            "old_test": self.old,
            "files": list(self.files or ()),
            "red_code": dict(self.red_code),
            "checked_less": self.checked_less,
            "stopped": self.was_stopped,
        }

    @classmethod
    def of_entry(cls, entry: Entry) -> "Red":
        stored = entry["green"]
        return cls(
            test=entry["test"],
            first_id=stored.get("first_id", entry["test"]),
            subject=entry.get("subject", "test"),
            commit=entry.get("head"),
            old=stored.get("old_test", "no result"),
            files=tuple(stored.get("files", ())),
            red_code=stored.get("red_code", {}),
            checked_less=bool(stored.get("checked_less")),
            was_stopped=bool(stored.get("stopped")),
        )

    @classmethod
    def of_streak(cls, streak: Streak, worktree: str) -> "Red":
        failures = failures_in(streak, worktree)
        first_id = failures[0].get("test") or streak.test
        commit = failures[-1].get("head")
        return cls(streak.test, first_id, streak.subject, commit, "not run", streak)

    def is_uncommitted(self, path: str, base: Tree) -> bool:
        """Whether the base still has a file as it was committed while the test was red."""
        if base.root == self.commit:
            return True
        try:
            return base.blob(path) == Tree(base.objects, self.commit).blob(path)
        except Missing:
            return False

    def is_spent(self, base: Tree) -> bool:
        """Whether all that turned it green has been committed since, and so judged."""
        if self.files is None or base.root == self.commit:
            return False
        return not any(self.is_uncommitted(path, base) for path in self.files)

    def may_be_touched(self, edits: Edits) -> bool:
        """Most tests that once went green have nothing to do with a later change."""
        if self.files is None:
            return True
        places = {languages.place_of(path) for path in edits.changed if is_test_source(path)}
        if ids.place(self.first_id) not in places and set(self.files).isdisjoint(edits.changed):
            return False
        return self.checked_less or not self.is_spent(edits.base)

    def on(self, head: Tree) -> "Red":
        """A true fix counts only for a tree that has it."""
        has_the_fix = any(head.blob(path) != blob for path, blob in self.red_code.items())
        if self.old == "passes" and self.red_code and not has_the_fix:
            return self._replace(old="fails", files=None)
        return self


def parents(tests: Iterable[TestId]) -> set[TestId]:
    """A Go test fails along with its subtest, which says more, so it need not be named too."""
    found: set[TestId] = set()
    for test in tests:
        names = ids.parts(ids.function(test))
        found.update(ids.join(ids.place(test), *names[:size]) for size in range(1, len(names)))
    return found


def failures_in(streak: Streak, worktree: str) -> list[Entry]:
    here = [entry for entry in streak.failures if entry.get("worktree") == worktree]
    return here or streak.failures


def recent(context: Context, kind: str) -> dict[TestId, Entry]:
    """The latest entry of one kind for each test in this worktree."""
    try:
        entries = _indexed(context)
    except OSError:  # The skip gate says that the log cannot be read.
        return {}
    return {
        test: entry
        for (entry_kind, worktree, test), entry in entries.items()
        if entry_kind == kind and worktree == context.worktree
    }


def _indexed(context: Context) -> dict[tuple[str, str, TestId], Entry]:
    log = LocalLedger(context.home, hours=0)
    index = f"{context.home.shared}/cache/greens"
    entries: dict[tuple[str, str, TestId], Entry]
    position, entries = cache.load(index) or ((0, b""), {})
    if not log.continues(position):
        position = (0, b"")
        entries = {}
    end = log.position()
    for entry in log.read_from(position[0], _NEEDLE):
        if not isinstance(entry, str) and entry.get("test") and entry.get("green"):
            entries[entry["kind"], entry.get("worktree", ""), entry["test"]] = entry
    oldest = time.time() - _KEPT_SECONDS
    kept = {key: entry for key, entry in entries.items() if entry["at"] > oldest}
    if end[0] - position[0] > _UNREAD_BYTES:
        cache.save(index, (end, kept))
    return kept


def reds(context: Context, head: Tree, streaks: Mapping[TestId, Streak]) -> list[Red]:
    went_green = recent(context, "green")
    found = {test: Red.of_entry(entry) for test, entry in went_green.items()}
    for test, streak in streaks.items():
        if not streak.failures or not streak.failing_in(context.worktree):
            continue
        failed_at = failures_in(streak, context.worktree)[-1]["at"]
        if test in went_green and went_green[test]["at"] >= failed_at:
            # It is no longer collected under this id, and its old version has been run since.
            found[test] = found[test]._replace(streak=streak)
        else:
            found[test] = Red.of_streak(streak, context.worktree)
    return [red.on(head) for red in found.values()]


def unfixed(context: Context, base: Tree, head: Tree, failing: Sequence[TestId]) -> list[TestId]:
    still_open = {}
    if failing:
        streaks = context.streaks()
        still_open = {test: streaks[test] for test in failing if test in streaks}
    known = reds(context, head, still_open)
    fixed = {red.test for red in known if red.old == "passes"}
    not_fixed = [
        red.test
        for red in known
        if red.subject == "test" and red.old == "fails" and not red.is_spent(base)
    ]
    return [test for test in dict.fromkeys([*failing, *not_fixed]) if test not in fixed]
