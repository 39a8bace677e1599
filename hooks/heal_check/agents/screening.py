"""Tells, without parsing it, whether a shell command could be of any concern.

Most are not, and loading the parser takes several times as long as the rest of the hook.
"""

import os

from heal_check import config, runners, system

LAUNCHERS = {
    *("bun", "lerna", "npm", "npm-run-all", "nx", "pnpm", "run-p", "run-s", "turbo", "yarn"),
    *("concurrently", "gmake", "go-task", "just", "make", "mise", "poe", "poethepoet", "task"),
    *("hatch", "pdm"),
}
"""The programs that run tasks from a project's files."""
SHELLS = ("sh", "bash", "zsh", "dash")

_READERS = ("grep", "rg", "cat", "ls", "head", "tail", "wc", "echo", "which", "pip", "pip3", "jq")
_WORDS = frozenset(("test", "--run", "pre-commit", "prek", "lefthook"))
_GIT_WORDS = ("commit", "push", "merge", "hooks", "HOOKS", "clean", "stash")
_SEPARATORS = str.maketrans(dict.fromkeys(";&|<>()`'\"=", " "))
_MAX_COMMAND = 200_000


def may_concern(command: str, cwd: str) -> bool:
    words = command.translate(_SEPARATORS).split()
    if not words or len(command) > _MAX_COMMAND:
        return False
    if words[0] in _READERS and not any(sign in command for sign in ";&|>$`\n("):
        return False
    if "heal" in command or ("git" in command and any(word in command for word in _GIT_WORDS)):
        return True
    names = {_program(word) for word in words}
    if names & _WORDS or names & LAUNCHERS:
        return True
    if any(names.issuperset(program) for program in runners.PROGRAMS):
        return True
    return _may_run_script(words, cwd) or _is_configured(words, cwd)


def is_test_script(path: str) -> bool:
    """Whether a file's name says that it runs a project's tests, as `runtests.py` does."""
    stem = os.path.basename(path).partition(".")[0]
    return stem.replace("-", "").replace("_", "") in ("runtests", "runtest")


def is_shell_script(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if path.endswith((".sh", ".bash")):
        return True
    with open(path, "rb") as file:
        first_line = file.readline(100).decode(errors="replace")
    interpreters = {_program(word) for word in first_line.split()}
    return first_line.startswith("#!") and not interpreters.isdisjoint(SHELLS)


def _program(word: str) -> str:
    name = word.rpartition("/")[2].partition("@")[0]
    return name.removesuffix(".js").removesuffix(".mjs")


def _may_run_script(words: list[str], cwd: str) -> bool:
    for word in words:
        if word.endswith((".sh", ".bash")) or is_test_script(word):
            return True
        path = os.path.join(cwd, word)
        if "/" in word and os.access(path, os.X_OK) and is_shell_script(path):
            return True
    return False


def _is_configured(words: list[str], cwd: str) -> bool:
    """Whether one of the words turns up in the config's `runs_tests`."""
    root = os.path.abspath(cwd)
    while not os.path.exists(f"{root}/.git") and root != "/":
        root = os.path.dirname(root)
    found = config.find(lambda name: system.read_file(f"{root}/{name}"))
    if found is None or b"runs_tests" not in found[1]:
        return False
    listed = found[1].partition(b"runs_tests")[2].decode(errors="replace")
    names = {_program(word) for word in listed.translate(_SEPARATORS).split()}
    return any(_program(word) in names for word in words)
