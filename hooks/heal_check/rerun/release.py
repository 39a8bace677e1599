"""`heal release`: a fresh budget for tests that were stopped."""

from collections.abc import Mapping, Sequence

from heal_check import languages, text
from heal_check.attempts import escalation, naming, next_steps
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak
from heal_check.policy import incidents, rerun
from heal_check.rerun import messages

_MAX_REASON = 1000


def release(context: Context, name: str | None, reason: str) -> str:
    """Release a test, a function or a file, each with its incident. With no name, release all."""
    limits = context.config.limits
    streaks = context.streaks()
    named = list(streaks)
    if name is not None:
        named = _named(context, name, streaks)
    event: Entry = {
        "kind": "release",
        "reason": text.line(context.redact(reason), _MAX_REASON),
        "agent": context.agent,
        "person": context.person,
        "worktree": context.worktree,
    }
    with context.ledger.transaction() as view:
        stopped = [each for each in view.streaks.values() if rerun.is_stopped(each, limits)]
        chosen = _with_their_incidents(named, stopped)
        if not chosen:
            raise Refused(messages.not_stopped([] if name is None else named))
        _require_the_right(context, chosen)
        view.append(event | {"test": streak.test} for streak in chosen)

    tickets = []
    for leader, members in incidents.by_leader(chosen).items():
        first = next((member for member in members if member.test == leader), members[0])
        also = [member.test for member in members]
        tickets.append(escalation.file_ticket(context, first, also=also))
    return messages.released([streak.test for streak in chosen], limits.max_attempts, tickets)


def _named(context: Context, name: str, streaks: Mapping[TestId, Streak]) -> list[TestId]:
    """A name may be a test's, or that of a function, suite, file or package which holds some."""
    found = naming.matching(context, name, streaks, whole_words=True)
    if found and len({languages.function_of(test) for test in found}) == 1:
        return found
    if not found:
        holders = {
            ids.join(ids.place(test), *ids.parts(test)[:depth])
            for test, streak in streaks.items()
            if streak.subject == "test"
            for depth in range(len(ids.parts(test)))
        }
        matches = naming.matching(context, name, sorted(holders), whole_words=True)
        if matches:
            holder = naming.only(name, matches, holders, "with an open streak")
            return [test for test in streaks if ids.is_below(test, holder)]
    found = found or naming.matching(context, name, streaks)
    return [naming.only(name, found, streaks, "with an open streak")]


def _with_their_incidents(named: Sequence[TestId], stopped: Sequence[Streak]) -> list[Streak]:
    wanted = set(named)
    leaders = {incidents.leader(streak) for streak in stopped if streak.test in wanted}
    return [streak for streak in stopped if incidents.leader(streak) in leaders]


def _require_the_right(context: Context, streaks: Sequence[Streak]) -> None:
    for streak in streaks:
        if not rerun.may_release(streak, context.config.limits, person=context.person):
            command = f'{context.heal} release {next_steps.argument(streak.test)} --reason "why"'
            raise Refused(messages.only_a_person_can_release(streak.test, command))
