"""The Python API, for people who write their own agent loop. Import its names from `heal_check`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from heal_check.attempts import overview
from heal_check.attempts.overview import OpenStreak as Streak
from heal_check.context import Context
from heal_check.diagnosis import why as diagnosing
from heal_check.diagnosis.explanation import Explanation
from heal_check.errors import HealError, UsageError
from heal_check.rerun import run as running
from heal_check.rerun.invocation import Options, Result

__all__ = ["Explanation", "HealError", "Result", "Streak", "run", "streaks", "why", "would_run"]

_Folder = str | os.PathLike[str]


def run(
    command: Sequence[str],
    *,
    cwd: _Folder = ".",
    cause: str | None = None,
    hypothesis: str | None = None,
    timeout: float | None = None,
    reset: bool = False,
    junit: str | None = None,
    echo: bool = False,
) -> Result:
    """Run tests through the gate, as `heal run` does.

    With `echo`, their output also streams to this process's.
    """
    context = _context(cwd)
    options = Options(
        _words(command),
        cause,
        hypothesis,
        timeout,
        reset,
        junit and os.path.join(context.cwd, junit),
    )
    return running.run(context, options, context.repo.env, (1, 2) if echo else None)


def would_run(
    command: Sequence[str],
    *,
    cwd: _Folder = ".",
    cause: str | None = None,
    hypothesis: str | None = None,
) -> Result:
    """Ask whether the gate would refuse a command that has failed before.

    Its `exit_code` is 0 if not. Nothing is run, logged or filed.
    """
    context = _context(cwd)
    return running.preview(context, Options(_words(command), cause, hypothesis), context.repo.env)


def why(test: str, *, cwd: _Folder = ".", max_runs: int | None = None) -> Explanation:
    """Find the cause of a test's failure by experiment, as `heal why` does."""
    return diagnosing.why(_context(cwd), test, max_runs=max_runs)


def streaks(*, cwd: _Folder = ".") -> list[Streak]:
    """The open streaks."""
    return overview.open_streaks(_context(cwd))


def _context(cwd: _Folder) -> Context:
    context = Context(os.fspath(cwd))
    context.person = False  # A loop is no person, even at a terminal.
    context.agent = context.agent or "api"
    return context


def _words(command: Sequence[str]) -> list[str]:
    if isinstance(command, str) or not command:
        raise UsageError('give the command as a list of words, such as ["pytest", "-x"].')
    return [os.fspath(word) for word in command]
