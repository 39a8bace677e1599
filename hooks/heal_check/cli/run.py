"""`heal run`."""

from __future__ import annotations

from heal_check import system
from heal_check.execution.head_start import HeadStart
from heal_check.git.repo import Repo
from heal_check.hashing import Early

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from heal_check.rerun.invocation import Options


def main(
    argv: list[str],
    environ: Mapping[str, str] | None = None,
    on_ready: Callable[[], object] | None = None,
) -> int:
    """`on_ready` is called once heal has loaded and read its config, and has done nothing yet."""
    if "--" not in argv[:-1] or argv[0] in ("-h", "--help"):
        return _run(argv, environ, on_ready)
    # Importing the gate takes as long as git takes for a snapshot, and as a runner takes to load
    # itself. So the three go side by side.
    repo = Repo()
    command = argv[argv.index("--") + 1 :]
    with HeadStart(repo, command, environ or repo.env) as head_start:
        return _run(argv, environ, on_ready, Early(repo, head_start.on_edit), head_start)


def _run(
    argv: list[str],
    environ: Mapping[str, str] | None,
    on_ready: Callable[[], object] | None,
    early: Early | None = None,
    head_start: HeadStart | None = None,
) -> int:
    from heal_check.context import Context
    from heal_check.rerun import run
    from heal_check.rerun.invocation import Options

    has_no_options = len(argv) > 1 and argv[0] == "--"
    options = Options(argv[1:]) if has_no_options else _parse(argv)
    context = Context(early=early)
    if on_ready:
        on_ready()
    result = run.run(context, options, environ or context.repo.env, head_start=head_start)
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
