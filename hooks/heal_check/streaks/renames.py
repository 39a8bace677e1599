"""A failing test keeps its streak when it is renamed or moved, and loses it when nothing of it is left."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.ledger import View
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId, covers
from heal_check.model.source import TestCase
from heal_check.runners import RUNNERS


def carry_streaks(context: Context, view: View, tree: str) -> None:
    """Follow each test that is failing here from the snapshot that it failed on to this one."""
    by_tree: dict[str, list[TestId]] = {}
    for streak in view.streaks.values():
        here = [entry for entry in streak.failures if entry.get("worktree") == context.worktree]
        if (
            here
            and "::" in streak.test
            and here[-1].get("tree") not in (tree, None)
            and _is_gone(context, streak.test)
        ):
            by_tree.setdefault(here[-1]["tree"], []).append(streak.test)
    for old_tree, tests in by_tree.items():
        from heal_check.policy.pairing import pair

        old, new = (
            context.project(Tree(context.differ.objects, root)) for root in (old_tree, tree)
        )
        try:
            paths = old.tree.changes(new.tree)
            pairs = pair(
                *([test for path in paths for test in side.tests(path)] for side in (old, new))
            )
        except (Missing, Unparsed):
            continue
        view.append(rename_entries(context, pairs, tests))


def close_abandoned(context: Context, view: View) -> list[TestId]:
    """Returns the failing tests whose file is deleted. While HEAD has it, the commit gate still needs the streak."""
    gone = [
        test
        for test, streak in view.streaks.items()
        if streak.failing_in(context.worktree)
        and (streak.failures[-1].get("runtime") or {}).get("runner") in RUNNERS
        and not os.path.exists(f"{context.root}/{test.partition('::')[0]}")
    ]
    head = Tree(context.objects, context.head if gone else None)
    committed = {
        place
        for place in {t.partition("::")[0] for t in gone}
        if head.blob(place) or head.folder(place)
    }
    unknown = [
        test for test in gone if "::" not in test or test.partition("::")[0] not in committed
    ]
    view.append(
        {"kind": "gone", "test": test, "worktree": context.worktree, "clears": True}
        for test in unknown
    )
    return gone


def _is_gone(context: Context, test: TestId) -> bool:
    """A cheap look that spares the usual edit any parsing."""
    place, *names = test.partition("[")[0].split("::")
    source = context.repo.read(place)
    ends = (b"(", b":") if place.endswith(".py") else (b"'", b'"', b"`")
    return source is None or not all(
        any(name.encode(errors="replace") + end in source for end in ends) for name in names
    )


def rename_entries(
    context: Context, pairs: Mapping[TestId, TestCase], tests: Iterable[TestId]
) -> list[Entry]:
    moves = [(before.id, after) for after, before in pairs.items() if before.id != after]
    entries = []
    for test in tests:
        for old, new in sorted(moves, key=lambda move: -len(move[0])):
            if test.startswith(old) and covers(old, test):
                entries.append(
                    {
                        "kind": "rename",
                        "test": test,
                        "to": new + test[len(old) :],
                        "worktree": context.worktree,
                    }
                )
                break
    return entries
