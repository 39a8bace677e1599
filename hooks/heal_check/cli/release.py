"""`heal release`."""

from heal_check.cli.arguments import Parser, words
from heal_check.context import Context
from heal_check.rerun.release import release


def main(argv: list[str]) -> int:
    parser = Parser("release")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument(
        "test", nargs="?", metavar="TEST", help="a test, a function or a file, or an end of its id"
    )
    which.add_argument("--all", action="store_true", help="every test that is stopped")
    parser.add_argument(
        "--reason", metavar="TEXT", type=words, required=True, help="who said to go on, and why"
    )
    args = parser.parse_args(argv)
    print(release(Context(), args.test, args.reason))
    return 0
