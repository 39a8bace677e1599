"""`heal uninstall`."""

from heal_check.agents import settings
from heal_check.cli.arguments import Parser
from heal_check.context import Context
from heal_check.install import setup


def main(argv: list[str]) -> int:
    parser = Parser("uninstall")
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )
    args = parser.parse_args(argv)
    context = Context(read_config=False)  # A broken config must not keep anyone from leaving.
    print("\n".join(setup.uninstall(context, settings.plan_removal(context), dry_run=args.dry_run)))
    return 0
