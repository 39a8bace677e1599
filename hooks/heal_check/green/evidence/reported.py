"""What the runner itself said of a red test: that it left it out, or that a hook lied about it.

The runner does not say why, so a change is blamed only for a file that was edited in between.
"""

import re
from collections.abc import Iterator

from heal_check import languages, text
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.green import files
from heal_check.green.change import Change, reading
from heal_check.green.memory import Red, failures_in
from heal_check.model.checks import Difference, Hiding
from heal_check.model.entries import Entry, is_failure
from heal_check.model.source import TestCase

_REASONS: dict[str, Hiding] = {"skipped": "skipped", "not collected": "left out"}
_ASSIGNMENT = rb"(?m)^(?:\w+ )*(\w+)(?:: \w+)? :?= "


def differences(
    context: Context, change: Change, red: Red, before: TestCase
) -> Iterator[Difference]:
    after = change.successor(before)
    if red.streak is None or red.old == "passes" or after is None:
        return
    here = [entry for entry in red.streak.entries if entry.get("worktree") == context.worktree]
    said = [entry for entry in here if entry["kind"] == "left-out" or is_failure(entry)]
    if not said:
        return
    kind = _kind_of(said[-1])
    if kind is None or (kind == "left out" and _has_a_new_id(change, red, before, after)):
        return
    failures = failures_in(red.streak, context.worktree)
    if kind == "left out" and failures and _is_relabelled(failures[-1], said[-1]):
        return
    honest = [entry.get("tree") for entry in failures if not entry.get("rewritten")]
    try:
        edited = context.differ.changes([red.commit, *honest][-1], said[-1].get("tree"))
    except Missing:
        return
    # Of several edits, one to the test's own file is the likeliest cause.
    for path in sorted((item.path for item in edited), key=lambda path: path != after.file):
        if path in change.edits.changed and _may_hide(change, path, after, kind):
            lines = change.edits.lines(path)
            number, added = lines.first_added
            removed = b"".join(lines.removed[:1])
            yield Difference(kind, path, number, text.decode(removed), text.decode(added))
            return


def _kind_of(entry: Entry) -> Hiding | None:
    if entry["kind"] == "left-out":
        return _REASONS.get(entry.get("reason", ""))
    if not entry.get("rewritten"):
        return None
    return "rewrites"


def _is_relabelled(failure: Entry, left_out: Entry) -> bool:
    """A case's label is made of its values. If no case is missing, it ran under another label."""
    return "cases" in failure and left_out.get("cases", 0) >= failure["cases"]


def _has_a_new_id(change: Change, red: Red, before: TestCase, after: TestCase) -> bool:
    """A test that is renamed, made a table or given other values is collected as another."""
    if after.id != before.id:
        return True
    new = reading(change.head, after, red.first_id)
    is_a_row = before.id != red.first_id or any(check.case for check in new.checks)
    return is_a_row and not new.focus and after.file in change.edits.changed


def _may_hide(change: Change, path: str, test: TestCase, kind: Hiding) -> bool:
    if kind == "rewrites":
        return files.is_test_source(path) and not change.tests(change.head, path)
    if not files.is_code(path):
        return files.may_bear_on_tests(path) or languages.configured_by(path) is not None
    # A change to the code hides a test only through a condition on which it is skipped.
    conditions = " ".join(mark.condition or mark.text for mark in test.marks)
    assigned = re.findall(_ASSIGNMENT, change.edits.lines(path).added_text)
    return not files.words(b" ".join(assigned)).isdisjoint(re.findall(r"\w+", conditions))
