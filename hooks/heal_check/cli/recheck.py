"""`heal recheck`."""

from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.errors import NO, UNREACHABLE
from heal_check.quarantine import messages
from heal_check.quarantine.recheck import Rechecked, recheck


def main(argv: list[str]) -> int:
    parser = Parser("recheck", json=True)
    parser.add_argument("test", nargs="?", metavar="TEST", help="one disabled test (default: all)")
    parser.add_argument("--lift", action="store_true", help="re-enable those that pass")
    args = parser.parse_args(argv)
    context = Context()
    progress = _ignore if args.json else _show
    results = recheck(context, args.test, lift_passing=args.lift, progress=progress)
    overdue = [result.test for result in results if result.expired and not result.lifted]
    if args.json:
        print_json({"tests": [result.to_json() for result in results]})
    else:
        print(_summary(context.heal, results, overdue, lifting=args.lift))
    if overdue:
        return NO
    if results and not any(result.verdict for result in results):
        return UNREACHABLE
    return 0


def _ignore(result: Rechecked) -> None:
    """JSON is printed once, at the end."""


def _show(result: Rechecked) -> None:
    print(messages.rechecked(result.test, result.verdict, result.passes, result.note), flush=True)


def _summary(heal: str, results: list[Rechecked], overdue: list[str], *, lifting: bool) -> str:
    passing = [result for result in results if result.passes]
    if not lifting:
        liftable = [result.test for result in passing]
        return messages.recheck_summary(heal, len(results), liftable=liftable, overdue=overdue)
    return messages.recheck_summary(
        heal,
        len(results),
        lifted=[result.test for result in passing if result.lifted],
        shared=[result.test for result in passing if not result.lifted and not result.edited],
        edited=[result.test for result in passing if result.edited],
        overdue=overdue,
    )
