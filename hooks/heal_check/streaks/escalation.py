"""Files the ticket that hands a failing test over to a person."""

from collections.abc import Sequence

from heal_check import text
from heal_check.context import Context
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak
from heal_check.streaks import evidence

_MAX_NAMED = 50


def ensure_ticket(context: Context, streak: Streak, also: Sequence[TestId] = ()) -> str:
    """The address of the test's ticket, which is filed now if it has none."""
    try:
        context.tickets.flush()
        return context.tickets.address(streak.test) or file_ticket(context, streak, also=also)
    except OSError as error:
        return f"not written: {error}"


def file_ticket(
    context: Context, streak: Streak, opening: str = "", also: Sequence[TestId] = ()
) -> str:
    """Write or update one ticket for a test and the others of its incident. Returns its address."""
    others = [test for test in also if test != streak.test]
    if not opening:
        budget = text.count(context.config.limits.max_attempts, "charged attempt")
        standing = f"{streak.charged} of {budget} used"
        opening = f"{text.code(streak.test)} keeps failing, and needs a person ({standing})."
    if others:
        opening += f"\n\n{_listing(others)}"
    sections = [opening, *evidence.sections(context, streak)]
    address = context.tickets.file(streak.test, sections, others)
    event = Entry(kind="ticket", test=streak.test, ticket=address, worktree=context.worktree)
    with context.ledger.transaction() as view:
        entries = [event]
        for test in others:
            if test in view.streaks and not _has_ticket(view.streaks[test], address):
                entries.append({**event, "test": test, "incident": streak.test})
        view.append(entries)
    return address


def _has_ticket(streak: Streak, address: str) -> bool:
    return any(entry.get("ticket") == address for entry in streak.events("ticket"))


def _listing(others: Sequence[TestId]) -> str:
    rows = [f"- {text.code(test)}" for test in others[:_MAX_NAMED]]
    if len(others) > _MAX_NAMED:
        rows.append(f"- and {len(others) - _MAX_NAMED} more")
    introduction = f"This ticket also stands for {text.count(len(others), 'test')} failing with it:"
    return "\n".join([introduction, "", *rows])
