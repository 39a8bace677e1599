"""`heal init`."""

from heal_check.agents import AGENTS, settings
from heal_check.cli.arguments import Parser
from heal_check.context import Context
from heal_check.install import setup


def main(argv: list[str]) -> int:
    parser = Parser("init")
    parser.add_argument(
        "--agent",
        action="append",
        choices=(*AGENTS, "none"),
        help="install this agent's hook; may be repeated (default: those detected)",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )
    args = parser.parse_args(argv)
    context = Context()
    names = [
        name for name in dict.fromkeys(args.agent or settings.detect(context)) if name != "none"
    ]
    report = setup.init(context, settings.plan(context, names), dry_run=args.dry_run)
    notes = (
        settings.notes(names)
        if names or args.agent
        else [
            f"No coding agent was detected. To guard one: {context.heal} init --agent {'|'.join(AGENTS)}"
        ]
    )
    print("\n".join([*report, *notes]))
    return 0
