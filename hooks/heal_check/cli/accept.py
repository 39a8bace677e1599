"""`heal accept`."""

from heal_check.cli.arguments import Parser, words
from heal_check.context import Context
from heal_check.green.accept.command import accept


def main(argv: list[str]) -> int:
    parser = Parser("accept")
    parser.add_argument("test", metavar="TEST", help="a test's id, or any unambiguous end of it")
    parser.add_argument(
        "--reason",
        metavar="TEXT",
        type=words,
        required=True,
        help="why the change is right, for the reviewer",
    )
    args = parser.parse_args(argv)
    print(accept(Context(), args.test, args.reason))
    return 0
