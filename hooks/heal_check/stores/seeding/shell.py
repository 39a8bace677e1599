"""Runs a command from the config."""

import os
import signal
from collections.abc import Mapping

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.redact import Redactor

_LINES_SHOWN = 15
_BYTES_READ = 20_000


class CommandFailed(Unreachable):
    """The user's command exited with an error."""


def run_shell(command: str, root: str, environ: Mapping[str, str], what: str) -> None:
    """Run it at the top of a checkout. Its output is shown only if it fails."""
    import subprocess  # A refusal, which is timed, opens the stores and seldom gets here.

    env = dict(environ)
    own_programs = f"{root}/.venv/bin"
    if not env.get("VIRTUAL_ENV") and os.path.isdir(own_programs):
        env["PATH"] = f"{own_programs}:{env.get('PATH', '')}"
    with system.OnDeath(system.KILL_GROUP) as watchdog:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        watchdog.tell(process.pid)
        try:
            output = process.communicate()[0]
        except BaseException:
            system.signal_group(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        lines = text.plain(text.decode(output[-_BYTES_READ:])).splitlines()[-_LINES_SHOWN:]
        opening = f"{what} failed with exit code {process.returncode}. Fix it and try again."
        message = "\n  ".join([opening, f"$ {command}", *lines])
        raise CommandFailed(Redactor(env, root)(message))
