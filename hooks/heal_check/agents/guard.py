"""What the hook says to a command or a file edit."""

from __future__ import annotations

import os
from collections.abc import Sequence

from heal_check import text
from heal_check.agents import committing, shell, testing, writing
from heal_check.agents.shell import Simple
from heal_check.context import Context
from heal_check.install import locating

Opinion = tuple[str, str] | None
_NEUTRAL = (
    "cd",
    "pushd",
    "echo",
    "printf",
    "cat",
    "ls",
    "pwd",
    "true",
    "set",
    "head",
    "tail",
    "grep",
    "date",
    "sleep",
    "mypy",
)


def judge_edit(paths: Sequence[str], cwd: str) -> Opinion:
    path = writing.protected(paths, cwd)
    return _no_writing(Context(cwd), path) if path else None


def judge_command(line: str, cwd: str, git_hooks: bool) -> Opinion:
    """A Context is made only where there is something to say.

    Outside a repository, or with a broken config, it raises.
    """
    simples = shell.commands(line, cwd)
    gits = [committing.parse(simple) for simple in simples]
    for simple, git in zip(simples, gits, strict=True):
        if git and (how := committing.bypass(simple, git)):
            heal = Context(git.cwd).heal
            return (
                "deny",
                f"heal: {how} switches the commit gate off. Run it without that. "
                f"If a hook refuses, do as it says (`{heal} check --staged` shows why), or stop and report it.",
            )
        if path := writing.written(simple, git):
            return _no_writing(Context(cwd), path)
        if (
            testing.is_gated(simple)
            and ("--approve" in simple.arguments or simple.arguments[:2] == ["db", "adopt"])
        ) or (
            simple.program in ("heal", "pre-commit", "prek")
            and simple.arguments[:1] == ["uninstall"]
        ):
            Context(cwd)
            return (
                "deny",
                f"heal: `{text.line(' '.join(simple.words), 80)}` is for a person to run. Stop, and ask one.",
            )
    return _bare_tests(line, simples) or _commit(simples, gits, git_hooks) or _release(simples)


def _no_writing(context: Context, path: str) -> Opinion:
    return "deny", (
        f"heal: only heal writes to {text.name(path)}. To skip a test: {context.heal} quarantine TEST --reason TEXT. "
        f"To re-enable one: {context.heal} recheck --lift. To read the log: {context.heal} log. Or stop and report it."
    )


def _bare_tests(line: str, simples: Sequence[Simple]) -> Opinion:
    bare = [
        simple
        for simple in simples
        if testing.runs_tests(simple) and testing.gate_offset(simple) != shell.NOWHERE
    ]
    if not bare:
        return None
    context = Context(bare[0].cwd if os.path.isdir(bare[0].cwd) else simples[0].cwd)
    resets_path = any(
        "PATH" in simple.variables or "-i" in simple.words[: simple.start] for simple in bare
    )
    heal = text.shell(locating.this_heal()) if resets_path else context.heal
    wrapped = line.encode(errors="replace")
    for offset in sorted({testing.gate_offset(simple) for simple in bare}, reverse=True):
        wrapped = wrapped[:offset] + text.raw(f"{heal} run -- ") + wrapped[offset:]
    return (
        "deny",
        "heal: tests here run through heal, which remembers failures. Run this instead:\n"
        f"{wrapped.decode(errors='replace')}",
    )


def _commit(
    simples: Sequence[Simple], gits: Sequence[committing.Git | None], git_hooks: bool
) -> Opinion:
    """After a command that may change files there is no telling what would be committed, so the git hook decides.

    Where no git hook will run, the commit has to come as a command of its own.
    """
    staging: list[committing.Git] = []
    foreseeable = True
    for simple, git in zip(simples, gits, strict=True):
        if git and git.action == "commit" and {"--dry-run", "-h", "--help"}.isdisjoint(git.flags):
            if not foreseeable:
                return None if git_hooks else _commit_apart(git)
            if (refusal := _commit_gate(staging, git)) or git_hooks:
                return refusal
        elif (
            git
            and git.action in ("add", "rm")
            and {"-p", "-i", "-e", "--patch"}.isdisjoint(git.flags)
        ):
            staging.append(git)
        elif not _leaves_files_alone(simple, git):
            foreseeable = False
    return None


def _commit_gate(staging: Sequence[committing.Git], commit: committing.Git) -> Opinion:
    from heal_check.commit import check
    from heal_check.commit.messages import describe_findings

    context = Context(commit.cwd)
    findings = check.pending(context, committing.pending_tree(context, staging, commit))
    errors = [finding for finding in findings if finding.level == "error"]
    return ("deny", describe_findings(errors)[:4000]) if errors else None


def _commit_apart(commit: committing.Git) -> Opinion:
    Context(commit.cwd)
    return "deny", (
        "heal: this shell runs no git hooks, and an earlier part of this command may change what is committed. "
        "Nothing was run. Run that part first, then `git commit` as a command of its own. Or stop and report it."
    )


def _leaves_files_alone(simple: Simple, git: committing.Git | None) -> bool:
    if any(not target.startswith("/dev/") and not target.isdigit() for target in simple.writes):
        return False
    reads = testing.is_gated(simple) and simple.arguments[:1] in (
        ["run"],
        ["check"],
        ["status"],
        ["log"],
        ["diff"],
    )
    return (
        committing.only_reads(git)
        if git
        else not simple.words or reads or simple.program in _NEUTRAL
    )


def _release(simples: Sequence[Simple]) -> Opinion:
    if any(
        testing.is_gated(simple)
        and simple.arguments[:1] == ["release"]
        and "--help" not in simple.words
        for simple in simples
    ):
        return (
            "ask",
            "heal stopped this test after its last attempt. Should the agent get a fresh budget for it?",
        )
    return None
