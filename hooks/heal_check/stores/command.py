"""Any other store: dirty after each run, and clean after the user's reset command."""

from __future__ import annotations

import os
from collections.abc import Mapping

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.errors import Refused, Unreachable
from heal_check.git.repo import Repo
from heal_check.redact import Redactor
from heal_check.stores import Difference, Report


def run_shell(command: str, repo: Repo, variables: Mapping[str, str], what: str) -> None:
    """Run one of the user's commands at the top of the repository. Its output is shown only if it fails."""
    import subprocess

    env = repo.env | dict(variables)
    if not env.get("VIRTUAL_ENV") and os.path.isdir(local := f"{repo.root}/.venv/bin"):
        env["PATH"] = f"{local}:{env.get('PATH', '')}"
    with system.OnDeath(system.KILL_GROUP) as watchdog:
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=repo.root,
            env=env,
            stdin=null,
            stdout=pipe,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        watchdog.tell(process.pid)
        try:
            output = process.communicate()[0]
        except BaseException:
            system.signal_group(process.pid, 9)
            raise
    if process.returncode:
        tail = "".join(
            f"\n  {line}" for line in text.plain(text.decode(output[-20_000:])).splitlines()[-15:]
        )
        message = f"{what} failed with exit code {process.returncode}. Fix it and try again.\n  $ {command}{tail}"
        raise Unreachable(Redactor(env, repo.root)(message))


class CommandStore:
    clones = False

    def __init__(self, database: Database, repo: Repo) -> None:
        self.name, self._command, self._repo = database.name, database.reset, repo
        self._clean = f"{repo.home.stores}/{database.name}.clean"

    def status(self, *, detail: bool = True) -> Report:
        if system.read_file(self._clean) == self._command.encode():
            return Report(self.name, "clean")
        return Report(
            self.name,
            "dirty",
            (Difference("changed", self.name, "it has not been reset since the last run"),),
        )

    def reset(self, *, undo: bool = False) -> str:
        if undo:
            raise Refused(
                f"{self.name} is reset by your own command, so heal has no earlier contents to bring back."
            )
        self._repo.home.prepare()
        system.remove_file(self._clean)
        run_shell(self._command, self._repo, {}, f"the reset command of {self.name}")
        system.write_file(self._clean, self._command.encode())
        return "reset by its command"

    def adopt(self) -> str:
        return "has its own reset command, so there is nothing to adopt"

    def variables(self) -> Mapping[str, str]:
        return {}

    def share(self, worker: str = "") -> Mapping[str, str]:
        system.remove_file(self._clean)
        return {}

    def copies(self, run: str, *, dirty: bool = False) -> None:
        return None
