"""git commands: the ways around its hooks, and what a `git commit` would commit."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from heal_check.agents.shell import Simple
from heal_check.context import Context
from heal_check.git.tree import ON_DISK, Tree

_HOOKED = ("commit", "merge", "push")
_VALUED = (
    "-m",
    "-F",
    "-C",
    "-c",
    "-t",
    "--message",
    "--file",
    "--author",
    "--date",
    "--fixup",
    "--squash",
    "--template",
    "--trailer",
    "--reuse-message",
    "--cleanup",
)
_READING = (
    "status",
    "diff",
    "log",
    "show",
    "branch",
    "rev-parse",
    "fetch",
    "remote",
    "config",
    "tag",
    "ls-files",
)


class Git(NamedTuple):
    action: str
    flags: list[str]
    operands: list[str]
    arguments: list[str]
    settings: list[str]
    cwd: str


def parse(simple: Simple) -> Git | None:
    if simple.program != "git":
        return None
    words, settings, cwd = iter(simple.arguments), [], simple.cwd
    for word in words:
        if word == "-C":
            cwd = os.path.join(cwd, next(words, ""))
        elif word in ("-c", "--config-env") or word.startswith("--config-env="):
            settings.append(word.partition("=")[2] or next(words, ""))
        elif not word.startswith("-"):
            arguments = list(words)
            return Git(
                word, *_sorted(arguments, word in ("commit", "merge")), arguments, settings, cwd
            )
    return None


def _sorted(arguments: Sequence[str], takes_messages: bool) -> tuple[list[str], list[str]]:
    """Flags, with bundles taken apart, and operands. A message is neither."""
    flags: list[str] = []
    operands: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            operands += words
        elif not word.startswith("-"):
            operands.append(word)
        elif word.startswith("--"):
            flags.append(word.partition("=")[0])
            _ = next(words, "") if takes_messages and word in _VALUED else ""
        else:
            for index, letter in enumerate(word[1:], 2):
                flags.append(f"-{letter}")
                if takes_messages and (flags[-1] in _VALUED or letter in "uS"):
                    _ = next(words, "") if index == len(word) and letter not in "uS" else ""
                    break
    return flags, operands


def bypass(simple: Simple, git: Git) -> str | None:
    """How a command gets around the git hooks, if it does."""
    if git.action == "config" and len(git.operands) > 1:
        key = [operand.lower() for operand in git.operands if operand != "set"]
        return (
            "core.hooksPath"
            if key[0] == "core.hookspath" and len(key) > 1 and not re.search(r"hooks|husky", key[1])
            else None
        )
    if git.action not in _HOOKED:
        return None
    if any(len(flag) >= 9 and "--no-verify".startswith(flag) for flag in git.flags) or (
        git.action == "commit" and "-n" in git.flags
    ):
        return "--no-verify"
    settings = [
        *git.settings,
        *(value for name, value in simple.variables.items() if name.startswith("GIT_CONFIG")),
    ]
    if any("core.hookspath" in setting.lower() for setting in settings):
        return "core.hooksPath"
    for name in ("SKIP", "PREK_SKIP"):
        if {"heal-check", "heal-no-bypass"} & {
            hook.strip() for hook in simple.variables.get(name, "").split(",")
        }:
            return f"{name}=heal-check"
    return "HUSKY=0" if simple.variables.get("HUSKY") == "0" else None


def only_reads(git: Git) -> bool:
    return git.action in _READING or (
        git.action in ("checkout", "switch")
        and bool({"-b", "-c"} & {*git.flags})
        and len(git.operands) == 1
    )


def pending_tree(context: Context, staging: Sequence[Git], commit: Git) -> Tree:
    """What a commit would hold after the `git add` and `git rm` commands before it. Nothing is staged to find out."""
    only_paths = bool(commit.operands) and {"-i", "--include"}.isdisjoint(commit.flags)
    tree = Tree.index(context.objects, context.head)
    steps = [(git.cwd, git.action, git.arguments) for git in staging]
    steps += [(commit.cwd, "add", ["-u", "--", ":/"])] * bool({"-a", "--all"} & {*commit.flags})
    steps += [(commit.cwd, "add", ["-u", "--", *commit.operands])] * bool(commit.operands)
    with tempfile.TemporaryDirectory() as folder:
        if os.path.exists(index := f"{context.repo.git_dir}/index"):
            shutil.copy2(index, f"{folder}/index")
        os.mkdir(f"{folder}/objects")
        env = {
            "GIT_INDEX_FILE": f"{folder}/index",
            "GIT_OBJECT_DIRECTORY": f"{folder}/objects",
            "LC_ALL": "C",
        }
        env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f"{context.repo.common_dir}/objects"
        for cwd, action, arguments in steps:
            output = os.fsdecode(
                context.repo.git("-C", cwd, action, "--dry-run", *arguments, env=env)
            )
            tree.overlay.update(
                (path, ON_DISK if verb == "add" else None)
                for verb, path in re.findall(r"(?m)^(\w+) '(.*)'$", output)
            )
    if only_paths:
        listed = context.repo.git(
            "-C",
            commit.cwd,
            "ls-files",
            "-z",
            "--full-name",
            "-co",
            "--exclude-standard",
            "--",
            *commit.operands,
        )
        named = set(os.fsdecode(listed).split("\0"))
        tree.overlay = {path: blob for path, blob in tree.overlay.items() if path in named}
    return tree
