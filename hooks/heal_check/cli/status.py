"""`heal status`."""

from collections.abc import Sequence

from heal_check import languages, system, text
from heal_check.attempts import overview
from heal_check.attempts.overview import OpenStreak
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.install import presence
from heal_check.model.source import Record

_SHOWN = 20


def main(argv: list[str]) -> int:
    args = Parser("status", json=True).parse_args(argv)
    context = Context()
    streaks = overview.open_streaks(context)
    records, problems = overview.quarantines(context)
    context.tickets.flush()
    for problem in (*problems.values(), presence.notice(context)):
        if problem:
            system.say(problem)
    if args.json:
        quarantines = [each.to_json() | {"expired": overview.is_expired(each)} for each in records]
        print_json({"streaks": [each.to_json() for each in streaks], "quarantines": quarantines})
    else:
        _print_streaks(streaks)
        _print_quarantines(records)
    return 0


def _print_streaks(streaks: Sequence[OpenStreak]) -> None:
    print("Open streaks:" if streaks else "No open streaks.")
    worst_first = sorted(streaks, key=lambda streak: (not streak.stopped, -streak.charged))
    groups = _alike(worst_first)
    for streak, *others in groups[:_SHOWN]:
        more = f" (and {text.count(len(others), 'more case')})" if others else ""
        used = f"{streak.charged} of {streak.max_attempts} attempts used"
        print(f"  {text.name(streak.test)}{more}: {_standing(streak)}; {used}")
        for detail in (streak.error, streak.explanation):
            if detail:
                print(f"    {text.line(detail)}")
        if streak.ticket:
            print(f"    Ticket: {text.line(streak.ticket)}")
    if hidden := sum(map(len, groups[_SHOWN:])):
        print(f"  And {hidden} more. Add --json to see them all.")


def _alike(streaks: Sequence[OpenStreak]) -> list[list[OpenStreak]]:
    """The cases of a function share a row where they stand alike, so that they hide no test."""
    groups: dict[tuple[object, ...], list[OpenStreak]] = {}
    for streak in streaks:
        function = languages.function_of(streak.test)
        key = (function, _standing(streak), streak.charged, streak.ticket)
        groups.setdefault(key, []).append(streak)
    return list(groups.values())


def _standing(streak: OpenStreak) -> str:
    if streak.stopped:
        return "stopped"
    if not streak.failing_here:
        return "not failing here"
    return "failing, as on the base" if streak.old else "failing"


def _print_quarantines(records: Sequence[Record]) -> None:
    print("Quarantines:" if records else "No quarantines.")
    for record in records:
        expiry = "EXPIRED on" if overview.is_expired(record) else "until"
        print(f"  {text.name(record.test)}: {record.verdict}, {expiry} {record.expires}")
        print(f"    {text.line(record.reason)} ({text.name(record.path)})")
