"""`heal recheck`."""

from heal_check import text
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.errors import NO, UNREACHABLE
from heal_check.quarantine.recheck import Rechecked, recheck


def main(argv: list[str]) -> int:
    parser = Parser("recheck", json=True)
    parser.add_argument("test", nargs="?", metavar="TEST", help="one disabled test (default: all)")
    parser.add_argument("--lift", action="store_true", help="re-enable those that pass")
    args = parser.parse_args(argv)
    context = Context()
    results = recheck(
        context,
        args.test,
        lift_passing=args.lift,
        progress=(lambda _: None) if args.json else _show,
    )
    overdue = [result.test for result in results if result.expired and not result.lifted]
    if args.json:
        print_json({"tests": [result._asdict() for result in results]})
    else:
        print("\n".join(_summary(context, results, overdue, args.lift)))
    return (
        NO
        if overdue
        else UNREACHABLE
        if results and not any(result.verdict for result in results)
        else 0
    )


def _show(result: Rechecked) -> None:
    note = f"\n  {result.note}" if result.note else ""
    print(
        f"{'passes' if result.passes else result.verdict or 'no result':<12}{text.name(result.test)}{note}",
        flush=True,
    )


def _summary(
    context: Context, results: list[Rechecked], overdue: list[str], lifting: bool
) -> list[str]:
    lifted = [result.test for result in results if result.lifted]
    kept = [result.test for result in results if result.passes and not result.lifted]
    lines = [f"{text.count(len(results), 'disabled test')} rechecked."]
    lines += [f"Lifted {text.some(lifted, 10)}. Commit the change."] * bool(lifted)
    if kept and lifting:
        lines.append(
            f"Not lifted, since a test that does not pass shares the marker: {text.some(kept)}. Split it by hand."
        )
    elif kept:
        lines.append(f"To re-enable those that pass: {context.heal} recheck --lift")
    lines += [
        f"The quarantine of {text.some(overdue, 10)} has expired. Fix it, quarantine it again, or report it."
    ] * bool(overdue)
    return lines
