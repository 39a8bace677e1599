"""A failing test keeps its streak when it is renamed or moved, and loses it when it is gone.

These functions work out the log entries that say so, and append nothing.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from heal_check import languages
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak

if TYPE_CHECKING:
    from heal_check.model.source import TestCase


def find_renames(context: Context, streaks: Iterable[Streak], tree: str) -> list[Entry]:
    """Follow each test that failed here from the snapshot that it failed on to this one."""
    by_tree: dict[str, list[TestId]] = {}
    sources: dict[str, bytes | None] = {}
    for streak in streaks:
        last = streak.last_failure_in(context.worktree)
        if streak.subject != "test" or last is None or last.get("tree", tree) == tree:
            continue
        place = ids.place(streak.test)
        if place not in sources:
            sources[place] = context.repo.read(place)
        if not _seems_declared(streak.test, sources[place]):
            by_tree.setdefault(last["tree"], []).append(streak.test)
    entries = []
    for old_tree, tests in by_tree.items():
        entries += rename_entries(context, _pair(context, old_tree, tree), tests)
    return entries


def rename_entries(
    context: Context, pairs: Mapping[TestId, TestCase], tests: Iterable[TestId]
) -> list[Entry]:
    """`pairs` has, for each declared test, the one that it continues."""
    moves = [(before.id, after) for after, before in pairs.items() if before.id != after]
    moves.sort(key=lambda move: len(move[0]), reverse=True)  # The most specific first.
    entries: list[Entry] = []
    for test in tests:
        for old, new in moves:
            if test.startswith(old) and ids.covers(old, test):
                target = new + test.removeprefix(old)
                entries.append(rename_entry(context, test, target))
                break
    return entries


def rename_entry(context: Context, test: TestId, target: TestId) -> Entry:
    return {"kind": "rename", "test": test, "to": target, "worktree": context.worktree}


def without_a_file(context: Context, streaks: Iterable[Streak]) -> list[Streak]:
    """The failing tests whose file is deleted. They cannot fail again."""
    found = []
    for streak in streaks:
        if not streak.failing_in(context.worktree):
            continue
        # Only a probe's ids are sure to start with a path.
        probed = streak.failures[-1].get("runtime", {}).get("runner", "command") != "command"
        if probed and not os.path.exists(f"{context.root}/{ids.place(streak.test)}"):
            found.append(streak)
    return found


def closing_entries(context: Context, gone: Iterable[Streak]) -> list[Entry]:
    """While HEAD still has a deleted test, the commit gate needs its streak."""
    entries: list[Entry] = []
    for streak in gone:
        head = Tree(context.objects, context.head)
        place = ids.place(streak.test)
        if streak.subject != "test" or not (head.blob(place) or head.folder(place)):
            worktree = context.worktree
            entries.append(
                {"kind": "gone", "test": streak.test, "worktree": worktree, "clears": True}
            )
    return entries


def _seems_declared(test: TestId, source: bytes | None) -> bool:
    """A cheap look that spares the usual edit any parsing."""
    language = languages.of(ids.place(test))
    if source is None or language is None:
        return False
    for part in ids.parts(languages.function_of(test)):
        name = part.encode(errors="replace")
        if not any(name + ending in source for ending in language.name_endings):
            return False
    return True


def _pair(context: Context, old_tree: str, new_tree: str) -> dict[TestId, TestCase]:
    from heal_check.policy.pairing import pair  # Most runs rename nothing.

    old = context.project(Tree(context.differ.objects, old_tree))
    new = context.project(Tree(context.differ.objects, new_tree))
    try:
        paths = old.tree.changes(new.tree)
        before = [test for path in paths for test in old.tests(path)]
        after = [test for path in paths for test in new.tests(path)]
    except (Missing, languages.Unparsed):
        return {}
    return pair(before, after)
