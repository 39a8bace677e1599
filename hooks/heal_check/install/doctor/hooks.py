"""Fires each git hook. heal answers the call and fails it, so whatever follows it does not run."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator

from heal_check import system, text
from heal_check.context import Context
from heal_check.install import git_hooks
from heal_check.install.doctor.diagnosis import Diagnosis
from heal_check.install.managers import lefthook, pre_commit


def diagnose(context: Context) -> Iterator[Diagnosis]:
    hooks = git_hooks.folder(context.repo)
    in_this_shell = context.repo.ask("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    for stage in git_hooks.STAGES:
        subject = f"git hook {stage}"
        if os.path.realpath(in_this_shell or "") != os.path.realpath(hooks):
            mend = f"{context.heal} init --agent NAME, whose hook checks commits itself"
            yield Diagnosis(subject, False, "this shell switches git hooks off", mend)
        elif problem := _problem(context, f"{hooks}/{stage}"):
            yield Diagnosis(subject, False, problem, f"{context.heal} init")
        else:
            yield Diagnosis(subject, True, "fires, and can refuse")


def _problem(context: Context, hook: str) -> str | None:
    if not os.access(hook, os.X_OK):
        return "it is not installed, or not executable"
    output = ""
    for options in lefthook.ONLY_HEAL if lefthook.owns(hook) else [()]:
        with tempfile.TemporaryDirectory() as folder:
            done = _fire(context, hook, options, folder)
            if system.read_file(f"{folder}/reply") and done.returncode:
                return None
        output = output or text.line(text.decode(done.stdout + done.stderr), 200)
    return f"heal was not reached, or its refusal was lost. {output}"


def _fire(
    context: Context, hook: str, options: tuple[str, ...], folder: str
) -> subprocess.CompletedProcess[bytes]:
    system.write_file(f"{folder}/message", b"heal doctor\n")
    arguments = {"prepare-commit-msg": [f"{folder}/message"], "pre-push": ["origin", "."]}
    refs = ""
    if context.head:
        refs = f"HEAD {context.head} refs/heads/heal-doctor {'0' * len(context.head)}\n"
    env = context.repo.env | {"HEAL_DOCTOR": f"{folder}/reply"}
    if pre_commit.owns(hook):
        env["SKIP"] = ",".join([*pre_commit.other_hooks(context.repo), env.get("SKIP", "")])
    given = arguments.get(os.path.basename(hook), [])
    # git, too, has the shell run a hook that has no first line to say what runs it.
    command = ["/bin/sh", "-c", '"$0" "$@"', hook, *options, *given]
    return subprocess.run(
        command, cwd=context.root, env=env, input=refs.encode(), capture_output=True, check=False
    )
