"""Tells a visit to another commit (a stash, checkout, bisect or merge) from the agent's work."""

from functools import cache, cached_property
from typing import NamedTuple

from heal_check import languages
from heal_check.changes.snapshot import Snapshot
from heal_check.context import Context
from heal_check.git import history
from heal_check.git.objects import Missing
from heal_check.model import ids
from heal_check.model.streak import Streak

_REFLOG_LINES = 300
_OWN_WORK = ("commit", "cherry-pick", "revert", "am")
_JOINS = ("commit (merge)", "merge", "pull", "rebase")
_NO_NEW_COMMIT = ("Fast-forward", "(start)", "(finish)", "(abort)")


class _Made(NamedTuple):
    """A commit that was made in this clone."""

    time: int
    is_join: bool
    """It came of a merge or a rebase, and so may hold other people's work."""


class Visits:
    """The answers for one snapshot. Many streaks began in one run, so they are remembered."""

    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self._ask = cache(context.repo.ask)
        self._paths = cache(self._changed_paths)

    def is_visit(self, streak: Streak) -> bool:
        last = streak.last_failure_in(self._context.worktree)
        head = self._snapshot.head
        if not last or not head or last.get("tree") == self._snapshot.tree:
            return False
        if not self._holds_no_edit(last.get("tree", "")):
            return False
        first = streak.failures[0]
        if self._is_ancestor(head, first.get("head")):
            return True
        began = int(first["at"])
        made = self._made_here.get(head)
        if made is None or made.time < began:
            return True
        return made.is_join and self._brings_other_work(streak, began)

    def has_moved_forward(self, streak: Streak) -> bool:
        """Whether the work that last failed is part of this commit, as after a merge."""
        last = streak.last_failure_in(self._context.worktree)
        head = self._snapshot.head
        if not last or not head or head == last.get("head"):
            return False
        if self._is_ancestor(last.get("head"), head):
            return True
        made = self._made_here.get(head)
        return made is not None and made.is_join and made.time >= int(last["at"])

    def is_set_aside(self, streak: Streak) -> bool:
        """Whether it passed on a visit, and the files that made it fail are as they were there."""
        worktree = self._context.worktree
        last = streak.last_failure_in(worktree)
        passes = [e for e in streak.events("look") if e.get("look") == "visit"]
        if not last or not passes or passes[-1]["at"] < last["at"]:
            return False
        visited = passes[-1].get("tree")
        try:
            failed_on = self._paths(visited, last.get("tree"))
            return bool(failed_on) and failed_on.isdisjoint(
                self._paths(visited, self._snapshot.tree)
            )
        except Missing:
            return False

    def shows_old(self, streak: Streak) -> bool:
        """Whether a failure of the test on this snapshot is a failure on the base.

        A stash leaves untracked files behind, and one of those may be the test itself.
        """
        leftovers = self._leftovers
        if leftovers is None or self._snapshot.head != self._base:
            return False
        place = ids.place(streak.test)
        return all(place not in (path, languages.place_of(path)) for path in leftovers)

    @cached_property
    def _base(self) -> str | None:
        base = history.base(self._context.repo)
        return base.commit if base else None

    @cached_property
    def _leftovers(self) -> set[str] | None:
        """The files that HEAD lacks, or None if a file that it has was edited."""
        if self._snapshot.pristine:
            return set()
        try:
            changes = self._context.differ.changes(self._snapshot.head, self._snapshot.tree)
        except Missing:
            return None
        if any(change.old for change in changes if not change.ignored):
            return None
        return {change.path for change in changes if not change.ignored}

    def _holds_no_edit(self, earlier_tree: str) -> bool:
        """A stash leaves untracked files behind, which is fine while they stay as they were."""
        leftovers = self._leftovers
        if leftovers is None:
            return False
        try:
            changed = self._paths(earlier_tree, self._snapshot.tree)
        except Missing:
            return False
        return bool(changed) and leftovers.isdisjoint(changed)

    def _changed_paths(self, old: str | None, new: str | None) -> set[str]:
        changes = self._context.differ.changes(old, new)
        return {change.path for change in changes if not change.ignored}

    @cached_property
    def _made_here(self) -> dict[str, _Made]:
        """From the reflog, which tells a commit that was made from one that was checked out."""
        options = ("--walk-reflogs", f"-n{_REFLOG_LINES}", "--date=unix", "--format=%H %gd %gs")
        listing = self._context.repo.ask("log", *options, "HEAD", "--branches") or ""
        made = {}
        for line in reversed(listing.splitlines()):
            commit, selector, message = line.split(" ", 2)
            action = message.partition(":")[0]
            if message.endswith(_NO_NEW_COMMIT) or action.endswith(_NO_NEW_COMMIT):
                continue
            if action.startswith(_OWN_WORK + _JOINS) and commit not in made:
                time = int(selector.rpartition("{")[2].rstrip("}"))
                made[commit] = _Made(time, is_join=action.startswith(_JOINS))
        return made

    def _brings_other_work(self, streak: Streak, began: int) -> bool:
        tried = sorted({entry["head"] or "" for entry in streak.failures if entry.get("head")})
        listing = self._ask("rev-list", "--ignore-missing", "--no-merges", "HEAD", "--not", *tried)
        for commit in (listing or "").split():
            made = self._made_here.get(commit)
            if made is None or made.time < began:
                return True
        return False

    def _is_ancestor(self, commit: str | None, descendant: str | None) -> bool:
        if not commit or not descendant:
            return False
        if commit == descendant:
            return True
        return self._ask("merge-base", "--is-ancestor", commit, descendant) is not None
