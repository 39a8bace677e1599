"""`heal verify`."""

from heal_check.cli.arguments import Parser, between, print_json
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.policy.verification import MAX_REPEATS
from heal_check.quarantine import verify
from heal_check.streaks import naming


def main(argv: list[str]) -> int:
    parser = Parser("verify", json=True)
    parser.add_argument("test", metavar="TEST", help="a test's id, or any unambiguous end of it")
    parser.add_argument(
        "-n",
        type=between(1, MAX_REPEATS, int),
        default=1,
        help="run it this many times, to measure flakiness",
    )
    args = parser.parse_args(argv)
    context = Context()
    result = verify.verify(context, naming.resolve(context, args.test), repeats=args.n)
    if args.json:
        facts = {key: result.entry.get(key) for key in ("runs", "passes", "error", "database")}
        found = {
            "reused": result.reused,
            "dirt": list(result.dirt),
            "log": output.locate(context.home, result.entry.get("log")),
        }
        print_json({"test": result.test, "verdict": result.verdict, **facts, **found})
    else:
        print(verify.explain(context, result))
    return int(result.verdict != "passes")
