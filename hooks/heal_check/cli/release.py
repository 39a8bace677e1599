"""`heal release`."""

from heal_check.cli.arguments import Parser, words
from heal_check.context import Context
from heal_check.rerun.release import release


def main(argv: list[str]) -> int:
    parser = Parser("release")
    parser.add_argument("test", metavar="TEST", help="a test's id, or any unambiguous end of it")
    parser.add_argument(
        "--reason", metavar="TEXT", type=words, required=True, help="who said to go on, and why"
    )
    args = parser.parse_args(argv)
    print(release(Context(), args.test, args.reason))
    return 0
