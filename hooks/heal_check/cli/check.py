"""`heal check`."""

import os

from heal_check.cli import findings
from heal_check.cli.arguments import Parser
from heal_check.commit import check
from heal_check.context import Context
from heal_check.model.source import Finding


def main(argv: list[str]) -> int:
    parser = Parser("check")
    scope, form = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    scope.add_argument("--staged", action="store_true", help="judge what is staged")
    scope.add_argument("--range", metavar="A..B", help="judge B against its merge base with A")
    form.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="the same as --format json",
    )
    form.add_argument(
        "--format",
        choices=tuple(findings.FORMATS),
        help="github prints annotations (default: text)",
    )
    parser.add_argument("--sarif", metavar="FILE", help="also write the findings there as SARIF")
    args = parser.parse_args(argv)
    answer_doctor("check")
    context = Context()
    if args.range is not None:
        found = check.commit_range(context, args.range)
    else:
        found = check.staged(context, hook_index()) if args.staged else _by_circumstance(context)
    if args.sarif:
        with open(args.sarif, "w", encoding="utf-8") as file:
            file.write(findings.as_sarif(found))
    return findings.report(found, args.format or "text")


def _by_circumstance(context: Context) -> list[Finding]:
    """With no flag, what git and pre-commit have set tells a push or a commit from a look at the whole tree."""
    start, end, remote = (
        os.environ.get(f"PRE_COMMIT_{name}") for name in ("FROM_REF", "TO_REF", "REMOTE_NAME")
    )
    if remote and (tip := end or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")):
        return check.pushed(context, tip, start, remote)
    if start and end:
        return check.commit_range(context, f"{start}..{end}")
    return check.staged(context, hook_index()) if hook_index() else check.whole_tree(context)


def hook_index() -> str | None:
    index = os.environ.get("GIT_INDEX_FILE")
    return os.path.abspath(index) if index else None


def answer_doctor(stage: str) -> None:
    """`heal doctor` fires each hook to see it arrive here. It fails, so that the variable is no way around a hook."""
    if file := os.environ.get("HEAL_DOCTOR"):
        with open(file, "a", encoding="utf-8") as reply:
            reply.write(f"{stage}\n")
        raise SystemExit(1)
