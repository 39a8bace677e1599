"""Loaded by every Python process under `heal env`. It hands a test runner over to heal.

It runs in any Python from 3.6 on, and imports nothing that is not loaded by then.
"""

import os
import sys

# `heal env` fills in the words that start each runner.
_PROGRAMS = ()
_HERE = os.path.dirname(__file__)


def _arguments() -> "list[str]":
    """All that follows the interpreter on the command line."""
    if hasattr(sys, "orig_argv"):
        return sys.orig_argv[1:]
    try:
        with open("/proc/self/cmdline", "rb") as file:
            return [os.fsdecode(word) for word in file.read().split(b"\0")[1:-1]]
    except OSError:  # Without /proc, only a script can be told from sys.argv.
        return sys.argv if sys.argv[0] not in ("-c", "-m") else []


def _main_words(arguments: "list[str]") -> "list[str]":
    """The script or module by name, and its arguments."""
    for index, word in enumerate(arguments):
        if word == "-" or word.startswith("-c"):
            break
        if word.startswith("-m") and word != "-m":
            return [word[2:], *arguments[index + 1 :]]
        is_value = index > 0 and arguments[index - 1] in ("-W", "-X")
        if not word.startswith("-") and not is_value:
            return [os.path.basename(word), *arguments[index + 1 :]]
    return []


def _is_runner(words: "list[str]") -> bool:
    programs: tuple[tuple[str, ...], ...] = _PROGRAMS
    if words[:2] == ["coverage", "run"]:  # It runs the runner inside its own process.
        words = [os.path.basename(word) for word in words]
        return any(set(program) <= set(words) for program in programs)
    return any(tuple(words[: len(program)]) == program for program in programs)


def _hand_over() -> None:
    if not os.environ.get("HEAL_TYPED") or os.environ.get("HEAL_ACTIVE"):
        return
    arguments = _arguments()
    if not _is_runner(_main_words(arguments)):
        return
    program = os.path.join(os.path.dirname(_HERE), "hand-over")
    if os.spawnv(os.P_WAIT, program, [program, "--ready"]) == 0:
        os.execv(program, [program, sys.executable, *arguments])
    os.environ["HEAL_TYPED"] = ""  # A runner that one of its tests starts is that test's business.


def _step_aside() -> None:
    """Leave the import path, and load the sitecustomize that this one hides."""
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    try:
        _hand_over()
    except Exception:  # The command runs as if heal had never been there.
        pass
    _step_aside()
