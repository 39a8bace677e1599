"""`heal hook STAGE`: what the installed git hooks, the hooks for pre-commit and the stubs call.

Everything is imported late, so that a typed command still runs where a part of heal is broken.
"""

from __future__ import annotations

import os
import sys

from heal_check import system
from heal_check.errors import HealError, UsageError

_GIT_STAGES = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "pre-push")


def main(argv: list[str]) -> int:
    if argv[:1] == ["ready"] and len(argv) == 2:
        from heal_check.install.typed import hand_over

        hand_over.record_start(argv[1])
        print("ready")
        return 0
    if argv[:1] == ["typed"] and argv[1:]:
        return _typed(argv[1:])
    if argv[:1] == ["run"]:
        from heal_check.cli import run

        return run.main(argv[1:], _project_environment())
    if argv[:1] == ["recheck"]:
        from heal_check.cli import recheck

        environ = _project_environment()
        os.environ.clear()
        os.environ.update(environ)
        return recheck.main(argv[1:])
    return _git_hook(argv)


def _typed(words: list[str]) -> int:
    from heal_check.install.typed import exports, hand_over

    exports.remove_from(os.environ)
    options, command = hand_over.split_options(words, os.environ)
    hand_over.end_with_the_stub()
    is_committed = False

    def commit() -> None:
        """Until now nothing has been done, so the command can still be given back."""
        nonlocal is_committed
        from heal_check.runners import commands

        if not commands.runs_tests(command):
            hand_over.give_back(command)
        is_committed = True

    try:
        from heal_check.cli import run
        from heal_check.git.repo import plain_environment
        from heal_check.install.typed import spelling

        shortest = spelling.shortest(command, os.environ)
        environ = plain_environment()
        environ[hand_over.HANDED_OVER] = spelling.to_repeat(shortest, os.environ)
        return run.main([*options, "--", *shortest], environ, on_ready=commit)
    except (HealError, ImportError, SyntaxError) as error:
        if is_committed:
            raise
        system.say(f"this run is not gated: {error}")
        hand_over.give_back(command)


def _git_hook(argv: list[str]) -> int:
    from heal_check.cli import findings
    from heal_check.cli.arguments import Parser
    from heal_check.cli.check import answer_doctor, hook_index
    from heal_check.commit import check
    from heal_check.context import Context

    parser = Parser("hook")
    parser.add_argument("stage", choices=(*_GIT_STAGES, "run", "recheck"))
    parser.add_argument("given", nargs="*", help="what git passes to the hook")
    args = parser.parse_args(argv)
    answer_doctor(args.stage)
    context = Context()
    if args.stage == "pre-push":
        remote = args.given[0] if args.given else None
        found = []
        for local, on_remote in _pushed_commits():
            found += check.pushed(context, local, on_remote, remote)
        return findings.report(list(dict.fromkeys(found)))
    if args.stage != "prepare-commit-msg":
        return findings.report(check.staged(context, hook_index()))
    if check.is_replaying(context):
        return 0
    # The pre-commit stage has shown the warnings, unless it was bypassed.
    found = check.staged(context, hook_index())
    return findings.report([finding for finding in found if finding.level == "error"])


def _pushed_commits() -> list[tuple[str, str]]:
    """For each ref that git is about to push, its commit here and on the remote."""
    refs = [line.split() for line in sys.stdin if line.strip()]
    if any(len(ref) != 4 for ref in refs):
        raise UsageError(
            "pre-push expects git's list of refs on standard input. "
            "To judge commits, use `heal check --range`."
        )
    return [(ref[1], ref[3]) for ref in refs]


def _project_environment() -> dict[str, str]:
    """pre-commit puts the hook's own Python first on PATH. The tests need the project's."""
    from heal_check.context import is_hook_environment
    from heal_check.git.repo import plain_environment

    environ = plain_environment()
    path = environ.get("PATH", "").split(":")
    if is_hook_environment():
        own = os.path.realpath(f"{sys.prefix}/bin")
        path = [folder for folder in path if os.path.realpath(folder) != own]
        environ.pop("VIRTUAL_ENV", None)
    local = [os.path.abspath(f"{name}/bin") for name in (".venv", "venv")]
    for folder in (*path, *local):
        if os.path.exists(f"{folder}/../pyvenv.cfg") and os.path.exists(f"{folder}/python"):
            environ["VIRTUAL_ENV"] = os.path.dirname(folder)
            if folder not in path:
                path.insert(0, folder)
            break
    return environ | {"PATH": ":".join(path)}
