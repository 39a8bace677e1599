"""`heal quarantine`."""

from heal_check import languages
from heal_check.attempts import naming
from heal_check.cli.arguments import Parser, words
from heal_check.context import Context
from heal_check.quarantine.create import quarantine


def main(argv: list[str]) -> int:
    parser = Parser("quarantine")
    parser.add_argument("test", metavar="TEST", help="a test's id, or any unambiguous end of it")
    parser.add_argument(
        "--reason", metavar="TEXT", type=words, required=True, help="why it cannot be fixed now"
    )
    parser.add_argument(
        "--approve", action="store_true", help="for a person: vouch for it in place of evidence"
    )
    args = parser.parse_args(argv)
    context = Context()
    found = naming.in_source(context, args.test)
    # A name that fits several failing cases of one function means the function.
    whole = len(found) > 1 and len({languages.function_of(test) for test in found}) == 1
    test = found[0] if whole else naming.resolve(context, args.test)
    print(quarantine(context, test, args.reason, approve=args.approve, whole=whole))
    return 0
