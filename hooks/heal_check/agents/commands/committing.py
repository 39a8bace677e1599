"""git commands: the ways around its hooks, and what a `git commit` would commit."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heal_check.agents.commands import testing
from heal_check.agents.commands.shell import Simple
from heal_check.context import Context
from heal_check.git.tree import ON_DISK, Tree

_HOOKED = ("commit", "merge", "push")
_VALUED = (
    *("-m", "-F", "-C", "-c", "-t", "--message", "--file", "--author", "--date", "--fixup"),
    *("--squash", "--template", "--trailer", "--reuse-message", "--cleanup"),
)
_VALUED_IF_JOINED = ("-u", "-S")
_READING = (
    *("status", "diff", "log", "show", "branch", "rev-parse", "fetch", "remote", "config"),
    *("tag", "ls-files"),
)
_NEUTRAL = (
    *("cd", "pushd", "echo", "printf", "cat", "ls", "pwd", "true", "set", "head", "tail"),
    *("grep", "date", "sleep", "mypy"),
)
_HEAL_READING = ("run", "check", "status", "log", "diff", "why")
_SKIP_LISTS = ("SKIP", "PREK_SKIP", "LEFTHOOK_EXCLUDE")
_OFF_SWITCHES = {
    "HUSKY": ("0",),
    "LEFTHOOK": ("0", "false"),
    "SKIP_SIMPLE_GIT_HOOKS": ("1",),
}
_SHORTEST_NO_VERIFY = len("--no-veri")


class Git(NamedTuple):
    action: str
    flags: set[str]
    operands: list[str]
    arguments: list[str]
    settings: list[str]
    cwd: str


class Commit(NamedTuple):
    git: Git
    staging: list[Git]
    """The `git add` and `git rm` commands that come before it in the line."""
    is_foreseeable: bool
    """Nothing before it in the line may change a file."""


def parse(simple: Simple) -> Git | None:
    if simple.program != "git":
        return None
    words = iter(simple.arguments)
    settings = []
    cwd = simple.cwd
    for word in words:
        if word == "-C":
            cwd = os.path.join(cwd, next(words, ""))
        elif word in ("-c", "--config-env") or word.startswith("--config-env="):
            settings.append(word.partition("=")[2] or next(words, ""))
        elif not word.startswith("-"):
            arguments = list(words)
            flags, operands = _sort(arguments, takes_messages=word in ("commit", "merge"))
            return Git(word, flags, operands, arguments, settings, cwd)
    return None


def _sort(arguments: Sequence[str], *, takes_messages: bool) -> tuple[set[str], list[str]]:
    """Flags, with bundles taken apart, and operands. A message is neither."""
    valued = _VALUED if takes_messages else ()
    flags = set()
    operands: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            operands += words
        elif not word.startswith("-"):
            operands.append(word)
        elif word.startswith("--"):
            flags.add(word.partition("=")[0])
            if word in valued:
                next(words, None)
        else:
            for position, letter in enumerate(word[1:], 2):
                flag = f"-{letter}"
                flags.add(flag)
                if flag in valued and position == len(word):
                    next(words, None)
                if flag in valued or (takes_messages and flag in _VALUED_IF_JOINED):
                    break
    return flags, operands


def bypass(simple: Simple, git: Git) -> str | None:
    """How a command gets around the git hooks, if it does."""
    if git.action == "config":
        if _moves_hooks_away(git):
            return "core.hooksPath"
        return None
    if git.action not in _HOOKED:
        return None
    for flag in git.flags:
        is_long = len(flag) >= _SHORTEST_NO_VERIFY and "--no-verify".startswith(flag)
        if is_long or (flag == "-n" and git.action == "commit"):
            return "--no-verify"
    settings = [value for name, value in simple.variables.items() if name.startswith("GIT_CONFIG")]
    if any("core.hookspath" in setting.lower() for setting in git.settings + settings):
        return "core.hooksPath"
    return _skipping_variable(simple.variables)


def _moves_hooks_away(git: Git) -> bool:
    operands = [operand.lower() for operand in git.operands if operand != "set"]
    if len(operands) < 2 or operands[0] != "core.hookspath":
        return False
    return not re.search(r"hooks|husky", operands[1])


def _skipping_variable(variables: dict[str, str]) -> str | None:
    for name in _SKIP_LISTS:
        skipped = {hook.strip() for hook in variables.get(name, "").split(",")}
        if skipped & {"heal-check", "heal-no-bypass"}:
            return f"{name}=heal-check"
    for name, values in _OFF_SWITCHES.items():
        if variables.get(name) in values:
            return f"{name}={variables[name]}"
    return None


def commits(simples: Sequence[Simple]) -> Iterator[Commit]:
    staging: list[Git] = []
    is_foreseeable = True
    for simple in simples:
        git = parse(simple)
        if git and git.action == "commit" and not git.flags & {"--dry-run", "-h", "--help"}:
            yield Commit(git, list(staging), is_foreseeable)
        elif git and git.action in ("add", "rm") and not git.flags & {"-p", "-i", "-e", "--patch"}:
            staging.append(git)
        elif not _leaves_files_alone(simple, git):
            is_foreseeable = False


def _leaves_files_alone(simple: Simple, git: Git | None) -> bool:
    if any(not target.startswith("/dev/") and not target.isdigit() for target in simple.writes):
        return False
    if git is None:
        is_neutral = not simple.words or simple.program in _NEUTRAL
        return is_neutral or testing.heal_action(simple) in _HEAL_READING
    if git.action in ("checkout", "switch"):
        return bool(git.flags & {"-b", "-c"}) and len(git.operands) == 1
    return git.action in _READING


def pending_tree(context: Context, commit: Commit) -> Tree:
    """What a commit would hold. Nothing is staged to find out."""
    git = commit.git
    steps = [(each.cwd, each.action, each.arguments) for each in commit.staging]
    if git.flags & {"-a", "--all"}:
        steps.append((git.cwd, "add", ["-u", "--", ":/"]))
    if git.operands:
        steps.append((git.cwd, "add", ["-u", "--", *git.operands]))
    tree = Tree.index(context.objects, context.head)
    with tempfile.TemporaryDirectory() as folder:
        env = _private_index(context, folder)
        for cwd, action, arguments in steps:
            output = context.repo.git("-C", cwd, action, "--dry-run", *arguments, env=env)
            for verb, path in re.findall(r"(?m)^(\w+) '(.*)'$", os.fsdecode(output)):
                tree.overlay[path] = ON_DISK if verb == "add" else None
    if git.operands and not git.flags & {"-i", "--include"}:
        query = ["ls-files", "-z", "--full-name", "-co", "--exclude-standard", "--", *git.operands]
        named = set(os.fsdecode(context.repo.git("-C", git.cwd, *query)).split("\0"))
        tree.overlay = {path: blob for path, blob in tree.overlay.items() if path in named}
    return tree


def _private_index(context: Context, folder: str) -> dict[str, str]:
    """The variables under which git works on a copy of the index, and stores no object."""
    index = f"{context.repo.git_dir}/index"
    if os.path.exists(index):
        shutil.copy2(index, f"{folder}/index")
    os.mkdir(f"{folder}/objects")
    return {
        "GIT_INDEX_FILE": f"{folder}/index",
        "GIT_OBJECT_DIRECTORY": f"{folder}/objects",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f"{context.repo.common_dir}/objects",
        "LC_ALL": "C",
    }
