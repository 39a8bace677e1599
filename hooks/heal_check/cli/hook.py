"""`heal hook STAGE`: the entry point of the installed git hooks, and of the hooks for pre-commit."""

import os
import sys

from heal_check.cli import findings
from heal_check.cli.arguments import Parser
from heal_check.cli.check import answer_doctor, hook_index
from heal_check.commit import check
from heal_check.context import Context, is_hook_environment
from heal_check.errors import UsageError
from heal_check.git.repo import plain_environment


def main(argv: list[str]) -> int:
    if argv[:1] == ["run"]:
        from heal_check.cli import run

        return run.main(argv[1:], project_environment())
    if argv[:1] == ["recheck"]:
        from heal_check.cli import recheck

        environ = project_environment()
        os.environ.clear()
        os.environ.update(environ)
        return recheck.main(argv[1:])
    parser = Parser("hook")
    parser.add_argument(
        "stage",
        choices=(
            "pre-commit",
            "pre-merge-commit",
            "prepare-commit-msg",
            "pre-push",
            "run",
            "recheck",
        ),
    )
    parser.add_argument("given", nargs="*", help="what git passes to the hook")
    args = parser.parse_args(argv)
    answer_doctor(args.stage)
    context = Context()
    if args.stage == "pre-push":
        remote = args.given[0] if args.given else None
        refs = [line.split() for line in sys.stdin if line.strip()]
        if any(len(ref) != 4 for ref in refs):
            raise UsageError(
                "pre-push expects git's list of refs on standard input. To judge commits, use `heal check --range`."
            )
        return findings.report(
            list(
                dict.fromkeys(
                    f for ref in refs for f in check.pushed(context, ref[1], ref[3], remote)
                )
            )
        )
    if args.stage != "prepare-commit-msg":
        return findings.report(check.staged(context, hook_index()))
    # The pre-commit stage has shown the warnings, unless it was bypassed.
    found = [] if check.is_replaying(context) else check.staged(context, hook_index())
    return findings.report([finding for finding in found if finding.level == "error"])


def project_environment() -> dict[str, str]:
    """pre-commit puts the hook's own Python first on PATH. The project's tests need the project's."""
    environ = plain_environment()
    path = environ.get("PATH", "").split(":")
    if is_hook_environment():
        path = [
            folder
            for folder in path
            if os.path.realpath(folder) != os.path.realpath(f"{sys.prefix}/bin")
        ]
        environ.pop("VIRTUAL_ENV", None)
    active = next(
        (
            folder
            for folder in path
            if os.path.exists(f"{folder}/../pyvenv.cfg") and os.path.exists(f"{folder}/python")
        ),
        None,
    )
    local = next(
        (
            os.path.abspath(f"{name}/bin")
            for name in (".venv", "venv")
            if os.path.exists(f"{name}/bin/python")
        ),
        None,
    )
    if chosen := active or local:
        environ["VIRTUAL_ENV"] = os.path.dirname(chosen)
        path = path if active else [chosen, *path]
    return environ | {"PATH": ":".join(path)}
