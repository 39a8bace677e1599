"""A red test that is deleted because the same change took away what it tested."""

from collections.abc import Sequence

from heal_check import languages
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.green import messages
from heal_check.green.change import Change
from heal_check.green.memory import Red
from heal_check.model import ids
from heal_check.model.source import Finding


def weighed(change: Change, finding: Finding, reds: Sequence[Red]) -> Finding:
    """The skip gate's error for such a deletion, as a warning. Any other finding is given back.

    A cut that came after the first failure did not cause it, and may be a decoy.
    """
    if finding.rule != "deleted-failing" or finding.test is None:
        return finding
    own = [red for red in reds if ids.covers(finding.test, red.first_id)]
    for path in change.code_files:
        lines = change.edits.lines(path)
        is_a_cut = len(lines.removed) > len(lines.added)
        if not is_a_cut or languages.of(path) is not languages.of(finding.file):
            continue
        if own and all(_came_before_the_failure(change, path, red) for red in own):
            message = messages.deleted_with_a_cut(path)
            return finding._replace(rule="deleted", level="warning", message=message)
    return finding


def _came_before_the_failure(change: Change, path: str, red: Red) -> bool:
    if red.streak is None:
        return False
    head = change.edits.head
    try:
        return Tree(head.objects, red.streak.failures[0].get("tree")).blob(path) == head.blob(path)
    except Missing:
        return False
