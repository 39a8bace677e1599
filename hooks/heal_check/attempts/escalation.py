"""Files the ticket that hands a failing test over to a person."""

from collections.abc import Sequence

from heal_check import text
from heal_check.attempts import evidence
from heal_check.context import Context
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.streak import Streak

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
    if not opening:
        budget = text.count(context.config.limits.max_attempts, "charged attempt")
        standing = f"{streak.charged} of {budget} used"
        opening = f"{text.code(streak.test)} keeps failing, and needs a person ({standing})."
    address = _write(context, streak, opening, also)
    event = Entry(kind="ticket", test=streak.test, ticket=address, worktree=context.worktree)
    with context.ledger.transaction() as view:
        entries = [event]
        for test in also:
            other = view.streaks.get(test)
            if other and test != streak.test and not _has_ticket(other, address):
                entries.append({**event, "test": test, "incident": streak.test})
        view.append(entries)
    return address


def update_ticket(context: Context, test: TestId) -> None:
    """Bring the evidence in a test's ticket up to date, if it has a ticket."""
    ticket = context.tickets.standing_for(test)
    streak = context.streaks().get(test) if ticket else None
    if ticket and streak:
        first_paragraph = ticket.body.partition("\n\n")[0]
        _write(context, streak, first_paragraph, also=())


def _write(context: Context, streak: Streak, opening: str, also: Sequence[TestId]) -> str:
    earlier = context.tickets.standing_for(streak.test)
    tests = [*also, *earlier.tests] if earlier else also
    others = [test for test in dict.fromkeys(tests) if test != streak.test]
    if others:
        opening += f"\n\n{_listing(others)}"
    return context.tickets.file(streak.test, [opening, *evidence.sections(context, streak)], others)


def _has_ticket(streak: Streak, address: str) -> bool:
    return any(entry.get("ticket") == address for entry in streak.events("ticket"))


def _listing(others: Sequence[TestId]) -> str:
    rows = [f"- {text.code(test)}" for test in others[:_MAX_NAMED]]
    if len(others) > _MAX_NAMED:
        rows.append(f"- and {len(others) - _MAX_NAMED} more")
    introduction = f"This ticket also stands for {text.count(len(others), 'test')} failing with it:"
    return "\n".join([introduction, "", *rows])
