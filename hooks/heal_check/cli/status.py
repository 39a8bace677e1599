"""`heal status`."""

from heal_check import system, text
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.streaks import overview

_SHOWN = 20


def main(argv: list[str]) -> int:
    args = Parser("status", json=True).parse_args(argv)
    context = Context()
    streaks, (records, problems) = overview.open_streaks(context), overview.quarantines(context)
    context.tickets.flush()
    for problem in problems.values():
        system.say(problem)
    if args.json:
        quarantines = [
            record._asdict() | {"expired": overview.is_expired(record)} for record in records
        ]
        print_json(
            {"streaks": [streak._asdict() for streak in streaks], "quarantines": quarantines}
        )
        return 0
    print("Open streaks:" if streaks else "No open streaks.")
    for streak in sorted(streaks, key=lambda streak: (not streak.stopped, -streak.charged))[
        :_SHOWN
    ]:
        standing = (
            "stopped"
            if streak.stopped
            else "failing"
            if streak.failing_here
            else "not failing here"
        )
        print(
            f"  {text.name(streak.test)}: {standing}; {streak.charged} of {streak.max_attempts} attempts used"
        )
        for detail in filter(None, (streak.error, streak.ticket and f"Ticket: {streak.ticket}")):
            print(f"    {text.line(detail)}")
    if len(streaks) > _SHOWN:
        print(f"  And {len(streaks) - _SHOWN} more. Add --json to see them all.")
    print("Quarantines:" if records else "No quarantines.")
    for record in records:
        expiry = "EXPIRED on" if overview.is_expired(record) else "until"
        print(
            f"  {text.name(record.test)}: {record.verdict}, {expiry} {record.expires}\n"
            f"    {text.line(record.reason)} ({text.name(record.path)})"
        )
    return 0
