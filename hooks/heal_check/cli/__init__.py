"""The command line: one module for each command, and one error boundary."""

from __future__ import annotations

import gc
import os
import sys

from heal_check import errors, system

_INTERRUPTED = 130
_BROKEN_PIPE = 141
_ON_EVERY_STEP = ("run", "hash", "check", "hook", "agent-hook")

COMMANDS = {
    "init": "Set this repository up: config, hooks and baseline",
    "run": "Run tests through the re-run gate",
    "check": "The commit gate: refuse a skip that was not earned",
    "accept": "Say that a change to a red test, or its deletion, is meant",
    "why": "Find the cause of a failure by experiment",
    "verify": "Run one test on a clean database and give a verdict",
    "quarantine": "Verify a test, then write its marker, record and ticket",
    "recheck": "Run the disabled tests again, and lift those that pass",
    "release": "Give a stopped test a fresh budget",
    "status": "Show open streaks and quarantines",
    "log": "Show history, saved output or loops",
    "hash": "Print the working tree's hash",
    "diff": "Tell semantic changes from cosmetic ones",
    "db": "Inspect, reset or copy the test databases",
    "env": "Print the shell exports under which typed test commands are gated",
    "doctor": "Prove that the hooks, probes and stores work here",
    "uninstall": "Undo `heal init`",
    "agent-hook": "The hook of a coding agent",
    "hook": "What the installed git and pre-commit hooks call",
}


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # Importing makes many objects and no garbage.
    if argv is not None:
        return _guarded(argv)
    code = _guarded(sys.argv[1:])
    if sys.argv[1:] and sys.argv[1] in _ON_EVERY_STEP:
        _exit_at_once(code)
    gc.freeze()  # No garbage is worth looking for as the process ends.
    return code


def _exit_at_once(code: int) -> None:
    """Taking its modules apart would cost Python a twentieth of a refusal's time."""
    import atexit

    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, ValueError, AttributeError):  # It is closed, or its reader has gone.
            pass
    os._exit(code)


def _guarded(argv: list[str]) -> int:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(argv)
        sys.stdout.flush()
    except errors.HealError as error:
        system.say(str(error))
        return error.code
    except BrokenPipeError:
        # The reader has all that it wants, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        advice = "Check that the disk has room and that the folder can be written, then try again."
        system.say(f"{error}. {advice}")
        return errors.UNREACHABLE
    except Exception:
        return _report_bug()
    return code


def _dispatch(argv: list[str]) -> int:
    """Only the chosen command's module is imported."""
    if not argv:
        print(_usage(), file=sys.stderr)
        return errors.USAGE
    name = argv[0]
    if name in COMMANDS:
        if "HEAL_TYPED" in os.environ and name != "agent-hook":
            # What `heal env` exports is no part of a run's state, and must not reach the tests.
            from heal_check.install.typed import exports

            exports.remove_from(os.environ)
        module = f"{__name__}.{name.replace('-', '_')}"
        __import__(module)
        code: int = sys.modules[module].main(argv[1:])
        return code
    if name == "--version":
        from importlib.metadata import version

        print(f"heal-check {version('heal-check')}")
        return 0
    if name in ("-h", "--help", "help"):
        print(_usage())
        return 0
    import difflib

    (nearest,) = difflib.get_close_matches(name, COMMANDS, n=1, cutoff=0)
    raise errors.UsageError(f"{name!r} is not a command. The nearest is `heal {nearest}`.")


def _usage() -> str:
    rows = "\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items())
    return (
        f"usage: heal COMMAND [options]\n\n{rows}\n\nFor a command's options: heal COMMAND --help"
    )


def _report_bug() -> int:
    import tempfile
    import traceback

    from heal_check.redact import Redactor

    trace = Redactor(os.environ)(traceback.format_exc())
    try:
        with tempfile.NamedTemporaryFile(
            "w", prefix="heal-crash-", suffix=".log", delete=False
        ) as file:
            file.write(trace)
        where = file.name
    except OSError:
        where = "no file, since none can be written"
    system.say(
        f"this is a bug in heal-check: {trace.strip().splitlines()[-1]}\n"
        f"  The traceback is in {where}. Stop, and report it to a person."
    )
    return errors.BUG
