"""`heal why`."""

from heal_check.cli.arguments import Parser, between, print_json
from heal_check.context import Context
from heal_check.diagnosis import why
from heal_check.errors import NO


def main(argv: list[str]) -> int:
    parser = Parser("why", json=True)
    parser.add_argument("test", metavar="TEST", help="a test's id, or any unambiguous end of it")
    parser.add_argument(
        "--max-runs",
        type=between(1, 10_000, int),
        metavar="N",
        help=f"start at most this many runs (default {why.MAX_RUNS})",
    )
    parser.add_argument(
        "--max-seconds",
        type=between(1, 86_400, float),
        metavar="S",
        help=f"start no further run after this long (default {why.MAX_SECONDS})",
    )
    args = parser.parse_args(argv)
    explanation = why.why(Context(), args.test, args.max_runs, args.max_seconds, progress=True)
    if args.json:
        print_json(explanation.to_json())
    else:
        print(explanation.message)
    return NO if explanation.cause == "unknown" else 0
