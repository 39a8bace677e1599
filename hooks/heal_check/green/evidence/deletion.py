"""A red test that is deleted because the same change took away, or moved, what it tested."""

from collections.abc import Sequence

from heal_check import languages
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.green import messages
from heal_check.green.change import Change, declaration, reading
from heal_check.green.memory import Red
from heal_check.languages import Unparsed
from heal_check.model import ids
from heal_check.model.source import Finding
from heal_check.policy.green.matching import inputs_and_result


def weighed(context: Context, change: Change, finding: Finding, reds: Sequence[Red]) -> Finding:
    """The skip gate's error for such a deletion, as a warning. Any other finding is given back.

    A cut that came after the first failure did not cause it, and may be a decoy.
    """
    if finding.rule != "deleted-failing" or finding.test is None:
        return finding
    own = [red for red in reds if ids.covers(finding.test, red.first_id)]
    if own and all(_has_moved(change, red) for red in own):
        return finding._replace(rule="deleted", level="warning", message=messages.moved())
    for path in change.code_files:
        lines = change.edits.lines(path)
        is_a_cut = len(lines.removed) > len(lines.added)
        if not is_a_cut or languages.of(path) is not languages.of(finding.file):
            continue
        if own and all(_came_before_the_failure(context, change, path, red) for red in own):
            message = messages.deleted_with_a_cut(path)
            return finding._replace(rule="deleted", level="warning", message=message)
    return finding


def _has_moved(change: Change, red: Red) -> bool:
    """Whether some test has come to want the same results for the same inputs."""
    try:
        before = declaration(change.base, red.first_id)
        if before is None:
            return False
        old = reading(change.base, before, red.first_id)
        gained = change.gained_checks()
        after = change.successor(before)
        staying = set()
        if after is not None:
            staying = {check.claim for check in reading(change.head, after, after.id).checks}
    except Unparsed:
        return False
    # Where a title is computed, every row may be the red one. Those that stay need not move.
    lost = [each for each in old.checks if old.concerns(each.case) and each.claim not in staying]
    wanted = {inputs_and_result(check) for check in lost}
    kept = {inputs_and_result(check) for check in gained if not check.inert and not check.guards}
    return bool(wanted) and None not in wanted and wanted <= kept


def _came_before_the_failure(context: Context, change: Change, path: str, red: Red) -> bool:
    if red.streak is None:
        return False
    try:
        # The tree of a run is a snapshot, which lies among heal's own objects.
        then = Tree(context.differ.objects, red.streak.failures[0].get("tree"))
        return then.blob(path) == change.edits.head.blob(path)
    except Missing:
        return False
