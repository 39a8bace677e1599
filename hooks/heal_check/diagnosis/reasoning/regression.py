"""Narrows a regression: to a commit or snapshot, then to files, then to hunks.

The smallest change is the least that must be undone for the test to pass again.
"""

import os
from collections.abc import Sequence

from heal_check.diagnosis.explanation import Details, Finding
from heal_check.diagnosis.history import History, Version
from heal_check.diagnosis.reasoning import hunks, search
from heal_check.diagnosis.reasoning.hunks import Hunk
from heal_check.diagnosis.reasoning.recorded_runs import (
    Observation,
    OutOfBudget,
    RecordedRuns,
    Step,
    Trial,
)

_TRIES_TO_BUILD = 4

_Piece = tuple[str, Hunk | None]
"""A hunk of a file, or None for a file that can only be undone as a whole."""


def within_reach(paths: Sequence[str], reach: Sequence[str] | None) -> list[str]:
    if reach is None:
        return list(paths)
    known = set(reach)
    return [path for path in paths if path in known or (os.path.dirname(path) or ".") in known]


class Regression:
    """`failing` is the trial that fails on the working tree, and `failure` what it showed."""

    def __init__(
        self, runs: RecordedRuns, history: History, failing: Trial, failure: Observation
    ) -> None:
        self._runs = runs
        self._history = history
        self._failing = failing
        self._failure = failure
        self._details: Details = {}
        self._suspects: list[Version] = []

    def narrow(self, good: Version) -> Finding:
        """Each step adds to the answer, so that a budget which runs out still leaves one."""
        self._runs.confirm(self._trial(good.tree))
        runs_before = self._runs.steps.total()
        self._details = {"passed_on": good.name, "commit": None, "snapshot": None}
        try:
            good, bad = self._among_commits(good)
            good = self._among_snapshots(good, bad)
            mended = self._among_changes(good.tree, bad.tree)
            if self._runs.steps.total() > runs_before or not self._is_within_reach():
                failing = self._trial(bad.tree)
                passing = self._trial(mended)
                self._runs.confirm(failing, failing, passing)
                commits = max(len(self._history.commits) - 1, 1)
                self._runs.confirm_up_to(search.runs_for_one_among(commits), passing, failing)
        except OutOfBudget:
            self._details["complete"] = False
        return Finding("regression", self._details)

    def _among_commits(self, good: Version) -> tuple[Version, Version]:
        now = self._history.now
        between = [each for each in self._history.commits if good.place < each.place < now.place]
        line = [good, *between, now]
        last_good, first_bad = search.boundary(line, self._is_good)
        self._suspects = line[last_good : first_bad + 1]
        self._blame(line[first_bad])
        self._details["passed_on"] = line[last_good].name
        self._details["files"] = self._history.changed(line[last_good].tree, line[first_bad].tree)
        return line[last_good], line[first_bad]

    def _blame(self, version: Version) -> None:
        self._details["uncommitted"] = not version.is_commit
        if version.is_commit:
            self._details["commit"] = version.name
            self._details["subject"] = version.note

    def _among_snapshots(self, good: Version, bad: Version) -> Version:
        """Returns the last version that passes.

        A snapshot may hold an edit that was given up later. So the search for the files goes on
        against the commit or the working tree, and not against the first snapshot that fails.
        """
        between = [each for each in self._history.snapshots if good.place < each.place < bad.place]
        line = [good, *between, bad]
        last_good, first_bad = search.boundary(line, self._is_good)
        has_narrowed = line[first_bad].tree != bad.tree or line[last_good].tree != good.tree
        if has_narrowed and line[first_bad] != bad:
            self._details["snapshot"] = line[first_bad].name
            self._details["snapshot_time"] = line[first_bad].note
        if line[last_good].tree != good.tree:
            self._details["passed_on"] = line[last_good].name
        return line[last_good]

    def _among_changes(self, good: str, bad: str) -> str:
        """Returns the bad tree with the smallest change undone."""
        history = self._history

        def mends_files(paths: list[str]) -> bool:
            return self._passes(history.undo_files(good, bad, paths), "files")

        paths = history.changed(good, bad)
        likely = within_reach(paths, self._failure.reach)
        if 0 < len(likely) <= len(paths) / 2 and mends_files(likely):
            paths = likely
        # Undoing the test's own change may help too, but the code is the likelier culprit.
        paths.sort(key=lambda path: not history.is_test_file(path))
        paths = search.fewest(paths, mends_files)
        self._report(history.undo_files(good, bad, paths), bad)
        pieces = self._among_hunks(good, bad, paths)
        mended = self._undo(good, bad, pieces)
        self._report(mended, bad)
        return mended

    def _among_hunks(self, good: str, bad: str, paths: list[str]) -> list[_Piece]:
        """Half of a refactoring does not build, so hunks that belong together move together."""

        def mends(pieces: list[_Piece]) -> bool:
            return self._passes(self._undo(good, bad, pieces), "hunks")

        def mends_groups(groups: list[list[_Piece]]) -> bool:
            return mends([piece for group in groups for piece in group])

        groups = self._groups(good, bad, paths)
        if loose := self._loose_hunks_that_mend(good, bad, groups):
            groups = [[piece] for piece in loose]
        chosen = search.fewest(groups, mends_groups)
        return search.fewest([piece for group in chosen for piece in group], mends)

    def _loose_hunks_that_mend(
        self, good: str, bad: str, groups: list[list[_Piece]]
    ) -> list[_Piece]:
        """Hunks of the code that stand alone are the safest to undo, and most faults are one."""
        history = self._history
        loose = [group[0] for group in groups if len(group) == 1]
        loose = [(path, hunk) for path, hunk in loose if not history.is_test_file(path)]

        def is_named_in(error: str, path: str, hunk: Hunk | None) -> bool:
            old = history.text(good, path) or b""
            new = history.text(bad, path) or b""
            return hunk is not None and hunks.is_named_in(error, old, new, hunk)

        for _ in range(_TRIES_TO_BUILD):
            if not 0 < len(loose) < len(groups):
                break
            seen = self._runs.result(self._trial(self._undo(good, bad, loose)), "hunks")
            if seen.passed:
                return loose
            if seen.reason != "broken":
                break
            # Some did not stand alone after all, and the error says which.
            loose = [piece for piece in loose if not is_named_in(seen.error, *piece)]
        return []

    def _groups(self, good: str, bad: str, paths: list[str]) -> list[list[_Piece]]:
        pieces: list[_Piece] = []
        names: list[set[bytes]] = []
        for path in paths:
            old = self._history.text(good, path) or b""
            new = self._history.text(bad, path) or b""
            found = hunks.between(old, new)
            if len(found) > 1:
                pieces += [(path, hunk) for hunk in found]
                names += hunks.one_sided_names(old, new, found)
            else:
                pieces.append((path, None))
                names.append(set())
        return [[pieces[place] for place in places] for places in hunks.tied(names)]

    def _undo(self, good: str, bad: str, pieces: list[_Piece]) -> str:
        history = self._history
        contents = {}
        for path in {path for path, hunk in pieces if hunk}:
            chosen = [hunk for other, hunk in pieces if other == path and hunk]
            old = history.text(good, path) or b""
            contents[path] = hunks.undo(old, history.text(bad, path) or b"", chosen)
        whole_files = [path for path, hunk in pieces if hunk is None]
        return history.rewrite(history.undo_files(good, bad, whole_files), contents)

    def _report(self, mended: str, bad: str) -> None:
        history = self._history
        paths = history.changed(mended, bad)
        self._details["files"] = paths
        self._details["diff"] = "".join(
            hunks.unified(path, history.text(mended, path), history.text(bad, path))
            for path in paths
        )
        # Where commits could not be judged, the culprit is the first that touches these files.
        for earlier, later in zip(self._suspects, self._suspects[1:], strict=False):
            if set(paths) & set(history.changed(earlier.tree, later.tree)):
                self._blame(later)
                break

    def _is_within_reach(self) -> bool:
        return bool(within_reach(self._details["files"], self._failure.reach))

    def _is_good(self, version: Version) -> bool | None:
        if self._history.lacks_test(version):
            return None
        seen = self._runs.result(self._trial(version.tree), "history")
        does_not_build = seen.reason == "broken" and seen.signature != self._failure.signature
        if seen.result == "none" or does_not_build:
            return None
        return seen.passed

    def _passes(self, tree: str, step: Step) -> bool:
        return self._runs.result(self._trial(tree), step).passed

    def _trial(self, tree: str) -> Trial:
        return self._failing._replace(tree=tree)
