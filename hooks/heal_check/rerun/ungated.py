"""Runs a command that the gate does not judge: one inside another run, or one that runs no test."""

from collections.abc import Mapping

from heal_check.context import Context
from heal_check.errors import TIMEOUT
from heal_check.execution.command import Launch, run_folder
from heal_check.execution.databases import Databases
from heal_check.rerun.invocation import Result


def run(launch: Launch, variables: Mapping[str, str] | None = None) -> Result:
    from heal_check.runners.process import supervise  # A refusal starts no process.

    environ = {**launch.environ, **(variables or {})}
    finished = supervise(
        launch.command, environ, cwd=launch.cwd, timeout=launch.timeout, echo=launch.echo
    )
    code = TIMEOUT if finished.timed_out else finished.code
    return Result(code, output=finished.output)


def run_on_copies(context: Context, run_id: str, launch: Launch) -> Result:
    """Collecting or watching tests runs the project's code too, so it gets throwaway databases."""
    if not context.stores:
        return run(launch)
    with run_folder(context, run_id), Databases(context, run_id) as stores:
        return run(launch, stores.variables)
