"""`heal check`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from heal_check.cli import findings
from heal_check.commit import check, scopes
from heal_check.context import Context
from heal_check.errors import UsageError

if TYPE_CHECKING:
    from heal_check.cli.arguments import Parser


class _Options:
    staged = False
    range: str | None = None
    run = False
    format: str | None = None
    sarif: str | None = None
    summary: str | None = None


def main(argv: list[str]) -> int:
    args = _options(argv)
    if args.run and args.range is None:
        raise UsageError("--run needs --range, as in: heal check --range origin/main..HEAD --run")
    answer_doctor("check")
    context = Context()
    if args.range is not None:
        scope = scopes.commit_range(context, args.range)
    elif args.staged:
        scope = scopes.staged(context, hook_index())
    else:
        scope = _by_circumstance(context)
    found = check.judge(context, scope, run=args.run)
    if args.sarif:
        _write(args.sarif, "w", findings.as_sarif(found))
    if args.summary:
        _write(args.summary, "a", check.summary(context, scope, found) + "\n")
    if args.format == "markdown":
        print(check.summary(context, scope, found))
        return findings.exit_code(found)
    return findings.report(found, args.format or "text")


def _write(path: str, mode: str, content: str) -> None:
    try:
        with open(path, mode, encoding="utf-8") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None


def _options(argv: list[str]) -> _Options:
    """The forms that hooks use are read without argparse, which is a tenth of their whole time."""
    options = _Options()
    if argv == ["--staged"]:
        options.staged = True
    elif len(argv) == 2 and argv[0] == "--range" and not argv[1].startswith("-"):
        options.range = argv[1]
    elif argv:
        _parser().parse_args(argv, options)
    return options


def _parser() -> Parser:
    from heal_check.cli.arguments import Parser

    parser = Parser("check")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--staged", action="store_true", help="judge what is staged")
    scope.add_argument("--range", metavar="A..B", help="judge B against its merge base with A")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="the same as --format json",
    )
    form.add_argument(
        "--format",
        choices=(*findings.FORMATS, "markdown"),
        help="github prints annotations, and markdown a summary for a reviewer (default: text)",
    )
    parser.add_argument("--sarif", metavar="FILE", help="also write the findings there as SARIF")
    parser.add_argument("--summary", metavar="FILE", help="also append the Markdown summary there")
    parser.add_argument(
        "--run",
        action="store_true",
        help="with --range, run the old version of each test that checks less on the new code",
    )
    return parser


def _by_circumstance(context: Context) -> scopes.Scope:
    """With no flag, the variables that git and pre-commit have set tell what is being judged."""
    start = os.environ.get("PRE_COMMIT_FROM_REF")
    end = os.environ.get("PRE_COMMIT_TO_REF")
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME")
    tip = end or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    if remote and tip:
        return scopes.pushed(context, tip, start, remote)
    if start and end:
        return scopes.commit_range(context, f"{start}..{end}")
    if hook_index():
        return scopes.staged(context, hook_index())
    return scopes.working_tree(context)


def hook_index() -> str | None:
    index = os.environ.get("GIT_INDEX_FILE")
    if index:
        return os.path.abspath(index)
    return None


def answer_doctor(stage: str) -> None:
    """`heal doctor` fires each hook to see it arrive here.

    The hook then fails, so that the variable is no way around it.
    """
    file = os.environ.get("HEAL_DOCTOR")
    if file:
        with open(file, "a", encoding="utf-8") as reply:
            reply.write(f"{stage}\n")
        raise SystemExit(1)
