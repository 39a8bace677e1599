"""The warning about the tests that a commit leaves failing."""

from collections.abc import Mapping, Sequence

from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.green import files, memory, messages
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model import ids
from heal_check.model.entries import is_failure
from heal_check.model.ids import TestId
from heal_check.model.source import Finding
from heal_check.model.streak import Streak


def still_failing(
    context: Context, head: Tree, streaks: Mapping[TestId, Streak], findings: Sequence[Finding]
) -> list[Finding]:
    told = [finding.test for finding in findings if finding.test]
    failing = [
        streak
        for streak in streaks.values()
        if _is_failing(streak, context.worktree) and files.in_place(head, ids.place(streak.test))
        if not any(ids.covers(test, streak.test) or ids.covers(streak.test, test) for test in told)
    ]
    parents = memory.parents(streak.test for streak in failing)
    if not failing:
        return []
    project = context.project(head)
    return [
        Finding(
            streak.test,
            ids.place(streak.test),
            _line_of(project, streak.test),
            "still-failing",
            "warning",
            messages.still_failing(streak.failures[-1].get("error", "")),
        )
        for streak in failing
        if streak.test not in parents
    ]


def _line_of(project: Project, test: TestId) -> int:
    """Where the test is declared, if its id starts with a file and not with a folder."""
    try:
        declared = project.declarations(test)
    except Unparsed:
        return 1
    return next((found.line for found in declared if found.file == ids.place(test)), 1)


def _is_failing(streak: Streak, worktree: str) -> bool:
    """One that the runner has since stopped collecting goes by another id now, or is gone."""
    if streak.subject == "command" or streak.is_old or not streak.failing_in(worktree):
        return False
    here = [entry for entry in streak.entries if entry.get("worktree") == worktree]
    said = [entry for entry in here if entry["kind"] == "left-out" or is_failure(entry)]
    return bool(said) and said[-1].get("reason") != "not collected"
