"""The commit gate's look at how tests went green. It reads the log, and runs nothing unasked."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from heal_check.context import Context
from heal_check.green import suspicion
from heal_check.green.files import Edits
from heal_check.model.ids import TestId
from heal_check.model.source import Finding

if TYPE_CHECKING:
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
        # With no log, as on CI, reading one would add a tenth to the time of `heal check`.
        from heal_check.green import memory

        reds = [
            red for red in memory.reds(context, edits.head, streaks) if red.may_be_touched(edits)
        ]
    is_about_a_red_test = suspicion.bears_on(edits, [red.first_id for red in reds])
    is_suspect = suspicion.tests(edits) or suspicion.hooks(edits) or suspicion.scripts(edits)
    if not is_about_a_red_test and not is_suspect and not edits.acceptances:
        return list(findings)
    from heal_check.green import gathering

    return gathering.findings(context, edits, findings, reds, run=run)
