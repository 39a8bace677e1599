"""`heal uninstall`."""

from functools import partial

from heal_check.agents.registry import AGENTS
from heal_check.agents.setup import guides, settings
from heal_check.cli.arguments import Parser
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.execution.databases import left_behind
from heal_check.install import messages, setup


def main(argv: list[str]) -> int:
    parser = Parser("uninstall")
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )
    args = parser.parse_args(argv)
    try:
        context = Context()
        databases = left_behind(context)
    except UsageError:  # A broken config must not keep anyone from leaving.
        context = Context(read_config=False)
        databases = []
    plans: list[setup.Plan] = [partial(guides.plan_removal, context.repo)]
    plans += [partial(settings.plan_removal, context.repo, name) for name in AGENTS]
    changes = setup.Changes(context, dry_run=args.dry_run)
    # The command that drops those databases finds them through the config.
    setup.uninstall(changes, plans, keep_config=bool(databases))
    closing = messages.WHAT_STAYS if changes.lines or changes.problems else messages.NOT_SET_UP
    lines = [*changes.lines, closing]
    if paths := changes.to_commit():
        lines.append(messages.commit_next(paths, "Remove heal-check"))
    return changes.finish([*lines, *databases])
