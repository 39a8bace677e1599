"""`heal diff`."""

from heal_check import hashing, text
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.errors import UsageError


def main(argv: list[str]) -> int:
    parser = Parser("diff", json=True)
    parser.add_argument(
        "old", nargs="?", metavar="A", help="a commit, or a hash from the log (default: HEAD)"
    )
    parser.add_argument("new", nargs="?", metavar="B", help="the same (default: the working tree)")
    args = parser.parse_args(argv)
    context = Context()
    new, new_is_commit = _side(context, args.new)
    old, old_is_commit = _side(context, args.old) if args.old else (context.head, True)
    files = []
    for change in context.differ.changes(old, new):
        # A commit says nothing of ignored files, so they are compared between snapshots only.
        if change.ignored and (old_is_commit or new_is_commit):
            continue
        kind = "cosmetic" if context.differ.is_cosmetic(change) else "semantic"
        files.append({"path": change.name, "change": kind})
    if args.json:
        print_json({"files": files})
    else:
        lines = [f"{file['change']}  {text.name(file['path'])}" for file in files]
        print("\n".join(lines) or "no changes")
    return int(any(file["change"] == "semantic" for file in files))


def _side(context: Context, name: str | None) -> tuple[str, bool]:
    """What to compare for an argument, and whether that is a commit."""
    if not name:
        return hashing.take(context.repo).tree, False
    commit = context.repo.resolve(name)
    if commit:
        return commit, True
    query = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}"]
    tree = context.repo.ask(*query, env=context.differ.objects.env)
    if tree:
        return tree, False
    raise UsageError(
        f"bad ref: {text.name(name)} is neither a commit nor a snapshot. "
        "Give a commit, or a hash from `heal hash` or the log."
    )
