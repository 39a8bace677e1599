"""How a red test went green. This module is all that other features call.

Each function imports its own work, so that `heal check` and `heal run` pay for none of it until
there is something to judge.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from heal_check.context import Context
    from heal_check.git.tree import Tree
    from heal_check.model.ids import TestId
    from heal_check.model.source import Finding, TestCase
    from heal_check.model.streak import Streak


def after_run(
    context: Context, passed: Sequence[Streak], tree: str, left_out: Sequence[Streak] = ()
) -> list[str]:
    """Log how each red test went green on a snapshot, and give the notes for the agent.

    Each streak is as it was before its clearing pass. `left_out` are the red tests that the run no
    longer collected. It may run tests, so call it with no lock or store held.
    """
    if not passed and not left_out:
        return []
    from heal_check.green import passing

    return passing.judge(context, passed, left_out, tree)


def red_tests(context: Context, base: Tree, head: Tree, failing: Sequence[TestId]) -> list[TestId]:
    """The failing tests as the skip gate should see them: a green run excuses nothing."""
    if not os.path.exists(context.home.log):
        return list(failing)
    from heal_check.green import memory

    return memory.unfixed(context, base, head, failing)


def review(
    context: Context,
    base: Tree,
    head: Tree,
    changed: Sequence[str],
    findings: Sequence[Finding],
    streaks: Mapping[TestId, Streak],
    *,
    run: bool = False,
    scanned: tuple[Sequence[TestCase], Sequence[TestCase]] | None = None,
) -> list[Finding]:
    """The skip gate's findings with this feature's own, after what `heal accept` covers.

    With `run`, the base's version of each test that checks less is run on the new code. `scanned`
    are the old and new tests that the skip gate has read, among which is each one that changed.
    """
    from heal_check.green import files

    has_history = bool(streaks) or os.path.exists(context.home.log)
    if not has_history and not any(map(files.may_bear_on_tests, changed)):
        return list(findings)
    from heal_check.green import reviewing

    edits = files.Edits(base, head, changed, scanned)
    return reviewing.review(context, edits, findings, streaks, run=run)


def still_failing(
    context: Context, head: Tree, streaks: Mapping[TestId, Streak], findings: Sequence[Finding]
) -> list[Finding]:
    """A warning for each test that a commit leaves failing, unless a finding names it already."""
    if not streaks:
        return []
    from heal_check.green import unfinished

    return unfinished.still_failing(context, head, streaks, findings)


def summary(context: Context, base: Tree, head: Tree, findings: Sequence[Finding]) -> str:
    """What a reviewer should know of a change, as Markdown."""
    from heal_check.green import markdown

    return markdown.summary(context, base, head, findings)
