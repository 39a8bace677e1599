"""The whole-tree audit: each disabled test is in the baseline, has a record, or cites an issue."""

from __future__ import annotations

from heal_check import text
from heal_check.commit import inventory
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.ledger import records
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, TestCase
from heal_check.policy.commit import declaration, is_cited, is_recorded
from heal_check.policy.pairing import pair

_MAX_COMMITS = 200


def audit(context: Context, tree: Tree) -> list[Finding]:
    policy = context.config_of(Tree(context.objects, tree.root))
    tests, unparsed = inventory.disabled_tests(context, Project(tree, policy.markers))
    sound, problems = records.load(tree)
    listed = (records.baseline(tree) or set()) | {record.marks for record in sound}
    findings = [
        Finding(None, path, 1, "bad-record", "error", f"{why}. Remove or restore it.")
        for path, why in problems.items()
    ]
    findings += (
        Finding(
            None,
            path,
            error.line,
            "unparsed",
            "warning",
            f"this test file does not parse ({error}), so it was not audited.",
        )
        for path, error in unparsed.items()
    )
    history, vacant = _History(context, tree, policy.markers), listed - {test.id for test in tests}

    def is_known(test: TestCase) -> bool:
        function = test.id.partition("[")[0] if test.file.endswith(".py") else test.id
        return (
            any(is_recorded(test, record) for record in sound)
            or not {test.id, function}.isdisjoint(listed)
            or is_cited(test)
            or history.explains(test, listed, vacant)
        )

    known = {declaration(test) for test in tests if is_known(test)}
    for test in (test for test in tests if declaration(test) not in known):
        advice = f'Let it run, or earn the skip: {context.heal} quarantine {text.shell([test.id])} --reason "why"'
        message = f"it is disabled, but is not in the baseline, has no record and cites no issue. {advice}"
        line = (test.disabled and test.disabled.line) or test.line
        findings.append(Finding(test.id, test.file, line, "unlisted", "error", message))
    return findings


class _History:
    """Follows a disabled test back through the moves and renames that the commit gate let pass."""

    def __init__(self, context: Context, tree: Tree, markers: tuple[str, ...]) -> None:
        self._context, self._tree, self._markers = context, tree, markers
        self._steps: dict[object, dict[TestId, TestCase]] = {}
        self._logs: dict[tuple[str, str], list[list[str]]] = {}

    def explains(self, test: TestCase, listed: set[TestId], vacant: set[TestId]) -> bool:
        title, start = test.id.rpartition("::")[2], self._tree.root
        earlier = self._step(start, self._tree, test)
        for _ in range(_MAX_COMMITS):
            if earlier is None or not earlier.disabled or start is None:
                break
            if earlier.id in listed or is_cited(earlier):
                return True
            commits = self._log(start, earlier.file)
            if (
                not commits or len(commits[0]) == 1
            ):  # The first commit, or the edge of a shallow clone.
                shallow = self._context.repo.ask("rev-parse", "--is-shallow-repository") == "true"
                return self._claim(test, title, vacant, anywhere=shallow)
            commit, *parents = commits[0]
            steps = [
                (parent, self._step(parent, Tree(self._context.objects, commit), earlier))
                for parent in parents
            ]
            start, earlier = next(
                ((parent, step) for parent, step in steps if step and step.disabled), steps[0]
            )
        return False

    @staticmethod
    def _claim(test: TestCase, title: str, vacant: set[TestId], *, anywhere: bool) -> bool:
        """With no history to follow, a listed test that is gone stands for one with its title or in its file."""
        place = test.id.partition("::")[0]
        for rule in (
            lambda old: old.endswith(f"::{title}"),
            lambda old: old.startswith(f"{place}::"),
            lambda old: True,
        ):
            if anywhere and (found := next(filter(rule, sorted(vacant)), None)):
                vacant.remove(found)
                return True
        return False

    def _log(self, start: str, file: str) -> list[list[str]]:
        """The last commit that changed a file, followed by its parents."""
        if (start, file) not in self._logs:
            output = self._context.repo.ask(
                "--literal-pathspecs", "log", "-1", "--format=%H %P", start, "--", file
            )
            self._logs[start, file] = [line.split() for line in (output or "").splitlines()]
        return self._logs[start, file]

    def _step(self, base: str | None, head: Tree, test: TestCase) -> TestCase | None:
        """What a test of `head` was in `base`."""
        old, key = Tree(self._context.objects, base), (base, head.root, bool(head.overlay))
        try:
            changed = old.changes(head)
            if test.file not in changed:
                return test
            if key not in self._steps:
                sides = Project(old, self._markers), Project(head, self._markers)
                self._steps[key] = pair(
                    *([case for path in changed for case in _tests(side, path)] for side in sides)
                )
        except Missing:
            return None
        return self._steps[key].get(test.id)


def _tests(project: Project, path: str) -> list[TestCase]:
    try:
        return project.tests(path) if project.is_test_file(path) else []
    except Unparsed:
        return []
