"""The earlier versions of the work in hand, and trees in which part of a change is undone."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from heal_check.changes import objectstore
from heal_check.changes.snapshot import IGNORED
from heal_check.context import Context
from heal_check.execution.scratch.checkout import whole_tree
from heal_check.git import history
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree, differences
from heal_check.languages import Unparsed
from heal_check.languages.project import Project, lift
from heal_check.model import ids
from heal_check.model.entries import Entry, is_failure
from heal_check.model.ids import TestId
from heal_check.policy.pairing import pair, squeezed

_MAX_SNAPSHOTS = 200


class Version(NamedTuple):
    tree: str
    """Its content. Two versions with the same files have the same tree."""
    place: tuple[int, int]
    """Where it lies in time: the number of its commit, and of the snapshot on top of that."""
    name: str
    """The id of the commit or snapshot."""
    note: str = ""
    """A commit's subject, or the time of a snapshot."""

    @property
    def is_commit(self) -> bool:
        return self.place[1] == 0


def without_marker(project: Project, test: TestId) -> dict[str, bytes]:
    """The test's file without the markers that skip it. Empty if there are none."""
    try:
        cases = [case for case in project.declarations(test) if ids.covers(case.id, test)]
    except (Unparsed, Missing):
        return {}
    marks = [mark for case in cases for mark in case.marks if mark.kind in ("skip", "ci", "todo")]
    if not marks:
        return {}
    file = cases[0].file
    return {file: lift(file, project.peek(file), marks)}


class History:
    """`entries` are this worktree's lines of the log, about the test and about whole runs."""

    def __init__(self, context: Context, test: TestId, now: str, entries: Sequence[Entry]) -> None:
        self._context = context
        self._test = test
        self._entries = entries
        self._objects = objectstore.reader(context.repo)
        self._writer = objectstore.Writer(context.repo)
        self._snapshot = now
        self.tree = whole_tree(self._objects, now)
        """The working tree's content."""
        self.base = history.base(context.repo)
        self._project = self._project_of(self.tree)

    @cached_property
    def commits(self) -> list[Version]:
        """From the base to HEAD."""
        if self.base is None or self._context.head is None:
            return []
        later = history.commits_since(self._context.repo, self.base.commit, self._context.head)
        line = [history.Commit(self.base.commit, ""), *later]
        return [
            Version(whole_tree(self._objects, commit.id), (number, 0), commit.id, commit.subject)
            for number, commit in enumerate(line)
        ]

    @property
    def now(self) -> Version:
        """HEAD, if nothing is uncommitted."""
        if self.commits and self.commits[-1].tree == self.tree:
            return self.commits[-1]
        return Version(self.tree, (len(self.commits), 1), self._snapshot)

    @cached_property
    def snapshots(self) -> list[Version]:
        """The trees on which tests ran since the base, oldest first."""
        numbers: dict[str | None, int] = {each.name: each.place[0] for each in self.commits}
        if not numbers:
            numbers[None] = 0
        runs = [entry for entry in self._entries if entry["kind"] != "why" and "tree" in entry]
        latest = {
            e["tree"]: (order, e) for order, e in enumerate(runs, 1) if e.get("head") in numbers
        }
        found = []
        for order, entry in sorted(latest.values(), key=lambda pair: pair[0])[-_MAX_SNAPSHOTS:]:
            try:
                tree = whole_tree(self._objects, entry["tree"])
            except Missing:
                continue  # It was pruned.
            place = (numbers[entry.get("head")], order)
            found.append(Version(tree, place, entry["tree"], entry.get("time", "")))
        return sorted(found, key=lambda version: version.place)

    def last_pass(self) -> Version | None:
        """The latest snapshot on which the log shows a pass."""
        return self._latest(
            entry for entry in self._entries if entry.get("result") == "passed" and entry["test"]
        )

    def last_run_without_failure(self) -> Version | None:
        """The latest snapshot on which it may have passed. Most passes are not logged."""
        failed = {entry.get("tree") for entry in self._entries if is_failure(entry)}
        return self._latest(
            entry
            for entry in self._entries
            if entry["kind"] == "run" and entry.get("tree") not in failed
        )

    def _latest(self, entries: Iterable[Entry]) -> Version | None:
        names = {entry.get("tree") for entry in entries}
        return next((each for each in reversed(self.snapshots) if each.name in names), None)

    def lacks_test(self, version: Version) -> bool:
        """Whether the source alone shows that a version does not have the test."""
        if not self._declares(self.tree, self._test):
            return False
        return self._declares(version.tree, self.test_in(version.tree)) is False

    def test_in(self, tree: str | None) -> TestId:
        """The test's id in a tree, which may be from before it was renamed or moved."""
        if tree is None or self._declares(tree, self._test) is not False:
            return self._test
        former = self._id_on_the_base
        if former and self._declares(tree, former):
            return former
        return self._test

    @cached_property
    def _id_on_the_base(self) -> TestId | None:
        if not self.commits:
            return None
        base = self._project_of(self.commits[0].tree)
        try:
            paths = base.tree.changes(self._project.tree)
            before = [case for path in paths for case in base.tests(path)]
            after = [case for path in paths for case in self._project.tests(path)]
            declarations = self._project.declarations(self._test)
        except (Unparsed, Missing):
            return None
        pairs = pair(before, after)
        for declared in declarations:
            former = pairs.get(declared.id)
            if former is None or not self._test.startswith(declared.id):
                continue
            # One that is merely alike may be a new test, whose forerunner proves nothing.
            is_moved = ids.name(former.id) == ids.name(declared.id)
            if is_moved or squeezed(former.body) == squeezed(declared.body):
                return former.id + self._test.removeprefix(declared.id)
        return None

    def _declares(self, tree: str, test: TestId) -> bool | None:
        """None if the source does not tell."""
        try:
            return bool(self._project_of(tree).declarations(test))
        except (Unparsed, Missing):
            return None

    def _project_of(self, tree: str) -> Project:
        return self._context.project(Tree(self._objects, tree))

    def without_marker(self, tree: str | None) -> dict[str, bytes]:
        """The test's file with its marker lifted, in a tree or else in the working tree."""
        if tree is None:
            return without_marker(self._context.project(), self._test)
        return without_marker(self._project_of(tree), self.test_in(tree))

    def is_test_file(self, path: str) -> bool:
        return self._project.is_test_file(path)

    def config_changed_since(self, snapshot: Version) -> list[str]:
        """The ignored config files that differ. A snapshot has only their digests."""
        paths = self.changed(snapshot.name, self._snapshot)
        return [path.removeprefix(IGNORED) for path in paths if path.startswith(IGNORED)]

    def changed(self, old: str, new: str) -> list[str]:
        return sorted({path for path, _, _ in differences(self._objects, old, new)})

    def text(self, tree: str, path: str) -> bytes | None:
        """A file's content. None if it is absent, binary or very large."""
        try:
            content = Tree(self._objects, tree).read(path)
        except Missing:
            return None
        return None if content is None or b"\0" in content else content

    def undo_files(self, old: str, new: str, paths: Iterable[str]) -> str:
        """The new tree, with these files as they are in the old one."""
        wanted = set(paths)
        changes = differences(self._objects, old, new)
        undone = {path: before for path, before, _ in changes if path in wanted}
        return self._writer.overlay(self._objects, new, undone)

    def rewrite(self, tree: str, contents: Mapping[str, bytes]) -> str:
        """A tree with other content in some of its files."""
        changes = {}
        for path, content in contents.items():
            *folders, name = path.split("/")
            folder = tree
            for inner in folders:
                _, folder = self._objects.tree(folder)[inner]
            mode, _ = self._objects.tree(folder)[name]
            changes[path] = (mode, self._writer.write("blob", content))
        return self._writer.overlay(self._objects, tree, changes)
