"""`heal init`."""

from functools import partial

from heal_check.agents import adapters
from heal_check.agents.registry import AGENTS
from heal_check.agents.setup import guides, permissions, settings
from heal_check.cli.arguments import Parser
from heal_check.context import Context
from heal_check.install import covered, messages, setup


def main(argv: list[str]) -> int:
    parser = Parser("init")
    parser.add_argument(
        "--agent",
        action="append",
        choices=(*AGENTS, "none"),
        help="install this agent's hooks; may be repeated (default: those detected)",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )
    args = parser.parse_args(argv)
    context = Context()
    chosen = dict.fromkeys(args.agent or settings.detect(context))
    names = [name for name in chosen if name != "none"]
    plans = [partial(settings.plan, context.repo, name) for name in names]
    changes = setup.Changes(context, dry_run=args.dry_run)
    database = setup.init(changes, [*plans, partial(guides.plan, context.repo, names)])

    lines = list(changes.lines)
    if not lines and not changes.problems:
        lines.append(messages.ALREADY_SET_UP)
    if paths := changes.to_commit():
        lines.append(messages.commit_next(paths))
    if ignored := setup.ignored_files(context):
        lines.append(messages.is_ignored(ignored))
    found = covered.find(context, keep=not args.dry_run)
    for name in names:
        lines += _agent_notes(context, name, list(found.files))
    if not chosen:
        lines.append(messages.no_agent(context.heal, list(AGENTS)))
    lines += messages.coverage(found)
    if database:
        lines.append(database)
    return changes.finish(lines)


def _agent_notes(context: Context, name: str, runners: list[str]) -> list[str]:
    agent = adapters.load(name)
    notes = [agent.NOTE]
    if not agent.EXPORTS_FILE:
        notes.append(messages.START_UNDER_EXPORTS)
    if rules := permissions.narrow_rules(context.repo, name, runners):
        notes.append(messages.permission_rules(agent.PERMISSIONS, rules))
    return notes
