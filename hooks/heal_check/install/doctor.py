"""`heal doctor`: proves by running them that the git hooks, probes and stores work here."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from heal_check import hashing, system, text
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.execution.command import Execution, Launch, new_run_id, run_folder
from heal_check.execution.databases import Databases
from heal_check.install import git_hooks, pre_commit_config
from heal_check.runners import RUNNERS, runner

_NO_SUCH_TEST = "heal_doctor_matches_no_test"


class Diagnosis(NamedTuple):
    subject: str
    ok: bool | None
    """None for something that is worth knowing, but is not broken."""
    detail: str
    mend: str = ""


def diagnose(context: Context) -> Iterator[Diagnosis]:
    yield _snapshots(context)
    yield from (_git_hook(context, stage) for stage in git_hooks.STAGES)
    yield from _probes(context)
    yield from _stores(context)
    if context.config.ledger:
        problem = context.ledger.problem()
        yield Diagnosis(
            "ledger",
            not problem or (None if "unset" in problem else False),
            problem or "its streaks can be read",
            "check ledger.url, and that the server is up" * bool(problem),
        )


def _snapshots(context: Context) -> Diagnosis:
    try:
        tree = hashing.take(context.repo).tree
        with context.ledger.transaction():
            pass
    except (OSError, HealError) as error:
        return Diagnosis(
            "snapshots and log", False, str(error), "make .heal writable, and free some disk space"
        )
    if context.repo.ask("ls-files", "--", ".heal/attempts.jsonl"):
        return Diagnosis(
            "snapshots and log",
            False,
            "the log is tracked, so hooks cannot see it whole",
            "git rm --cached .heal/attempts.jsonl",
        )
    return Diagnosis("snapshots and log", True, f"the working tree is {tree[:12]}")


def _git_hook(context: Context, stage: str) -> Diagnosis:
    """heal answers the call and fails it, so whatever comes after it in the hook does not run."""
    subject, mend = f"git hook {stage}", f"{context.heal} init"
    where = context.repo.ask("rev-parse", "--path-format=absolute", "--git-path", "hooks") or ""
    if os.path.normpath(where) not in (git_hooks.folder(context), f"{git_hooks.folder(context)}/_"):
        return Diagnosis(
            subject,
            False,
            "this shell switches git hooks off",
            f"{context.heal} init --agent NAME, whose hook checks commits itself",
        )
    if not os.access(hook := f"{where}/{stage}", os.X_OK):
        return Diagnosis(subject, False, "it is not installed, or not executable", mend)
    env = dict(context.repo.env)
    if settings := context.repo.read(pre_commit_config.FILE):
        others = [
            name
            for name in pre_commit_config.hook_ids(text.decode(settings))
            if name not in ("heal-check", "heal-no-bypass")
        ]
        env["SKIP"] = ",".join([*others, env.get("SKIP", "")])
    with tempfile.TemporaryDirectory() as folder:
        system.write_file(message := f"{folder}/message", b"heal doctor\n")
        arguments = {"prepare-commit-msg": [message], "pre-push": ["origin", "."]}.get(stage, [])
        refs = (
            f"HEAD {context.head} refs/heads/heal-doctor {'0' * len(context.head)}\n"
            if context.head
            else ""
        )
        done = subprocess.run(
            ["/bin/sh", "-c", '"$0" "$@"', hook, *arguments],
            cwd=context.root,
            env=env | {"HEAL_DOCTOR": f"{folder}/reply"},
            input=refs.encode(),
            capture_output=True,
        )
        if system.read_file(f"{folder}/reply") and done.returncode:
            return Diagnosis(subject, True, "fires, and can refuse")
    return Diagnosis(
        subject,
        False,
        f"heal was not reached, or its refusal was lost. {text.line(text.decode(done.stdout + done.stderr), 200)}",
        mend,
    )


def _probes(context: Context) -> Iterator[Diagnosis]:
    """Each runner is started on one of the project's files with a filter that matches nothing, so no test runs."""
    pending = dict.fromkeys(RUNNERS)
    for file in context.project().test_files()[:2000]:
        place = (file.rpartition("/")[0] or ".") if file.endswith(".go") else file
        for name in [name for name in pending if file.endswith(runner(name).SUFFIXES)]:
            if found := runner(name).detect(context.root, place):
                del pending[name]
                yield _probe(context, name, f"{place}::{_NO_SUCH_TEST}", *found)
                break


def _probe(context: Context, name: str, test: str, launcher: list[str], cwd: str) -> Diagnosis:
    path = os.path.relpath(f"{context.root}/{test.partition('::')[0]}", cwd)
    command, subject = [*launcher, *runner(name).single(test, path)], f"probe {name}"
    try:
        with run_folder(context, run := new_run_id()) as folder, Databases(context, run) as stores:
            execution = Execution(
                context, folder, Launch(command, cwd, context.repo.env, 120, None), stores.variables
            )
            channel = execution.prepare(stores.handlers())
            output = execution.run().output
    except HealError as error:
        return Diagnosis(subject, False, str(error), f"make this work: {text.shell(command)}")
    if channel.sessions:
        return Diagnosis(subject, True, "reports from inside the runner")
    detail = (
        "the runner did not report, so commands would be tracked as a whole. "
        f"{text.line(context.redact(output[-300:]), 200)}"
    )
    return Diagnosis(
        subject,
        False,
        detail,
        f"make this work, or pass --junit to heal run: {text.shell(command)}",
    )


def _stores(context: Context) -> Iterator[Diagnosis]:
    try:
        stores = context.stores
    except HealError as error:
        yield Diagnosis("databases", False, str(error), "correct the config")
        return
    for store in stores:
        subject = f"database {store.name}"
        try:
            report = store.status(detail=False)
            with run_folder(context, run := new_run_id()):
                if copies := store.copies(run):
                    try:
                        copies.variables()
                    finally:
                        copies.release()
        except HealError as error:
            yield Diagnosis(subject, False, str(error), f"then: {context.heal} db status")
            continue
        if store.clones and not copies:
            yield Diagnosis(
                subject,
                False,
                "its user cannot create databases",
                'grant that, or set mode = "shared"',
            )
        elif not store.clones and not report.owned:
            yield Diagnosis(
                subject,
                False,
                "heal did not create it, so it cannot reset it",
                f"a person runs: {context.heal} db adopt",
            )
        else:
            yield Diagnosis(
                subject,
                True,
                f"the shared one is {report.state}"
                + ", and a copy was made and dropped" * bool(copies),
            )
