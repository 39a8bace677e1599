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
    new, new_is_commit = (
        _tree(context, args.new) if args.new else (hashing.take(context.repo).tree, False)
    )
    old, old_is_commit = _tree(context, args.old) if args.old else (context.head, True)
    differ = context.differ
    # A commit says nothing of ignored files, so they are compared between snapshots only.
    changes = [
        change
        for change in differ.changes(old, new)
        if not (change.ignored and (old_is_commit or new_is_commit))
    ]
    files = [
        {"path": change.name, "change": "cosmetic" if differ.is_cosmetic(change) else "semantic"}
        for change in changes
    ]
    if args.json:
        print_json({"files": files})
    else:
        print(
            "\n".join(f"{file['change']}  {text.name(file['path'])}" for file in files)
            or "no changes"
        )
    return int(any(file["change"] == "semantic" for file in files))


def _tree(context: Context, name: str) -> tuple[str, bool]:
    if commit := context.repo.resolve(name):
        return commit, True
    if tree := context.repo.ask(
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{name}^{{tree}}",
        env=context.differ.objects.env,
    ):
        return tree, False
    raise UsageError(
        f"bad ref: {text.name(name)} is neither a commit nor a snapshot. "
        "Give a commit, or a hash from `heal hash` or the log."
    )
