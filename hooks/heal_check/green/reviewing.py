"""The commit gate's look at how tests went green. It reads the log, and runs nothing unasked."""

import os
from collections.abc import Mapping, Sequence

from heal_check import languages
from heal_check.context import Context
from heal_check.green import files, memory, suspicion
from heal_check.green.files import Edits
from heal_check.green.memory import Red
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Finding
from heal_check.model.streak import Streak


def review(
    context: Context,
    edits: Edits,
    findings: Sequence[Finding],
    streaks: Mapping[TestId, Streak],
    *,
    run: bool,
) -> list[Finding]:
    reds = []
    if streaks or os.path.exists(context.home.log):
        known = memory.reds(context, edits.head, streaks)
        reds = [red for red in known if _may_be_touched(red, edits)]
    is_about_a_red_test = suspicion.bears_on(edits, [red.first_id for red in reds])
    is_suspect = suspicion.tests(edits) or suspicion.hooks(edits) or suspicion.scripts(edits)
    if not is_about_a_red_test and not is_suspect and not edits.acceptances:
        return list(findings)
    from heal_check.green import gathering

    return gathering.findings(context, edits, findings, reds, run=run)


def _may_be_touched(red: Red, edits: Edits) -> bool:
    """Most tests that once went green have nothing to do with this change."""
    if red.files is None:
        return True
    places = {languages.place_of(path) for path in edits.changed if files.is_test_source(path)}
    if ids.place(red.first_id) not in places and set(red.files).isdisjoint(edits.changed):
        return False
    return red.checked_less or not red.is_spent(edits.base)
