"""`heal run`."""

from __future__ import annotations

from heal_check import system
from heal_check.git.repo import Repo
from heal_check.hashing import Early

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heal_check.rerun.invocation import Options


def main(argv: list[str], environ: Mapping[str, str] | None = None) -> int:
    # Importing the gate takes as long as git takes for a snapshot, so the two go side by side.
    has_no_options = len(argv) > 1 and argv[0] == "--"
    early = Early(Repo()) if has_no_options else None
    from heal_check.context import Context
    from heal_check.rerun import run
    from heal_check.rerun.invocation import Options

    options = Options(argv[1:]) if has_no_options else _parse(argv)
    context = Context(early=early)
    result = run.run(context, options, environ or context.repo.env)
    if not result.refused:
        # A refusal has enough to say, and is the faster for not looking at the hooks.
        from heal_check.install import presence

        notice = presence.notice(context)
        if notice:
            system.say(notice)
    if result.message:
        system.say(result.message)
    return result.exit_code


def _parse(argv: list[str]) -> Options:
    from heal_check.cli.arguments import Parser, between, words
    from heal_check.rerun.invocation import Options

    parser = Parser(
        "run",
        usage="[--cause TEXT] [--hypothesis TEXT] [--timeout S] [--reset] [--junit PATH] -- CMD",
    )
    parser.add_argument(
        "--cause",
        metavar="TEXT",
        type=words,
        help="what was wrong outside the code; allows one unchanged retry",
    )
    parser.add_argument(
        "--hypothesis", metavar="TEXT", type=words, help="why this attempt should work"
    )
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=between(0.001, 1e7, float),
        help="end the command after this many seconds",
    )
    parser.add_argument("--reset", action="store_true", help="reset the shared databases first")
    parser.add_argument(
        "--junit",
        metavar="PATH",
        help="the JUnit XML that the command writes: a file, a folder or a glob",
    )
    args, command = parser.with_command(argv)
    return Options(command, args.cause, args.hypothesis, args.timeout, args.reset, args.junit)
