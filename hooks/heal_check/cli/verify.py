"""`heal verify`."""

from heal_check.attempts import naming
from heal_check.cli.arguments import Parser, between, print_json
from heal_check.context import Context
from heal_check.errors import NO
from heal_check.ledger import output
from heal_check.policy.verification import MAX_REPEATS
from heal_check.quarantine import verify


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
        entry = result.entry
        print_json(
            {
                "test": result.test,
                "verdict": result.verdict,
                "runs": entry.get("runs"),
                "passes": entry.get("passes"),
                "error": entry.get("error"),
                "database": entry.get("database"),
                "reused": result.reused,
                "dirt": list(result.dirt),
                "log": output.locate(context.home, entry.get("log")),
            }
        )
    else:
        print(verify.explain(context, result))
    return 0 if result.verdict == "passes" else NO
