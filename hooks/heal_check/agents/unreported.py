"""The tests that an agent ran in its turn, left failing, and kept out of its last message."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from heal_check.agents import messages, observing
from heal_check.agents.protocol import Answer
from heal_check.agents.sessions import Session
from heal_check.context import Context
from heal_check.model import ids
from heal_check.model.entries import Entry, is_failure, is_refusal
from heal_check.model.streak import Streak

if TYPE_CHECKING:
    from heal_check.agents.protocol import Event

_CLOCK_STEP = 0.001
"""The log keeps its times to the millisecond."""
_FAILURE = r"\b(?:fail\w*|red|broken|errors?|timed? ?out)\b"
_NO_FAILURE = rf"\b(?:no|0|zero|without|none|nothing)\b[\w ]{{0,20}}?{_FAILURE}"
"""As in "no tests failed", which admits nothing."""


def answer(event: Event, began: float, said: str | None) -> Answer | None:
    """`began` is when the turn did, and `said` the last message, if an earlier event carried it."""
    context = Context(event.cwd)
    left = [
        streak
        for streak in context.streaks().values()
        if _is_left_failing(context, streak)
        and any(_is_of_turn(context, entry, event.session, began) for entry in streak.entries)
    ]
    if not left:
        return None
    words = event.last_words() or said or ""
    silent = [streak for streak in left if not is_mentioned(streak, words)]
    if not silent:
        return None
    errors = {streak.test: _last_error(streak) for streak in silent}
    refusal = Answer("send back", messages.still_failing(errors, context.heal))
    return observing.unless_observing(context, refusal, "the end of a turn")


def is_mentioned(streak: Streak, words: str) -> bool:
    """A test counts as mentioned by its title. Its suite or file will do beside a failure."""
    admitted = re.sub(_NO_FAILURE, "", words.lower())
    admits_failure = re.search(_FAILURE, admitted) is not None
    if streak.subject == "command":
        return admits_failure
    function = ids.function(streak.test)
    if streak.subject == "test" and _has_name(words, ids.title(function)):
        return True
    groups = [os.path.basename(ids.place(function)), *ids.parts(function)[:-1]]
    return admits_failure and any(_has_name(words, group) for group in groups)


def _last_error(streak: Streak) -> str:
    return (streak.failures[-1].get("error") or "").partition("\n")[0]


def _has_name(words: str, name: str) -> bool:
    # Go writes the spaces in a subtest's title as underscores.
    pattern = "[ _]".join(re.escape(part) for part in re.split("[ _]", name))
    return re.search(rf"(?<!\w){pattern}(?!\w)", words, re.IGNORECASE) is not None


def _is_left_failing(context: Context, streak: Streak) -> bool:
    file = os.path.join(context.root, ids.place(streak.test))
    if streak.subject != "command" and not os.path.exists(file):
        return False
    if streak.is_old or streak.passed_last_in(context.worktree):
        return False
    return streak.failing_in(context.worktree)


def _is_of_turn(context: Context, entry: Entry, session: str, began: float) -> bool:
    if not (is_failure(entry) or is_refusal(entry)) or entry.get("person"):
        return False
    if entry.get("worktree") != context.worktree or entry["at"] < began - _CLOCK_STEP:
        return False
    # A subagent's shell may have an id of its own, which the hook has never been called with.
    runner = entry.get("session")
    return not runner or runner == session or not Session(context.home, runner).is_known
