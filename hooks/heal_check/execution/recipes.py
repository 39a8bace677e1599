"""How to run one test: by the logged launcher, else by `test_command`, else by a runner that is detected."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from heal_check import text
from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId, title_pattern
from heal_check.redact import HIDDEN
from heal_check.runners import RUNNERS, runner


class Recipe(NamedTuple):
    command: list[str]
    cwd: str
    configured: bool = False
    """It is the user's `test_command`, which may hide the runner from the probes."""
    junit: str | None = None
    launcher: int = 0
    """How many of the command's words start the runner, if it is started directly."""


def recipe(context: Context, test: TestId, file: str, failure: Entry | None, folder: str) -> Recipe:
    """`file` declares the test, and `folder` is the run's own."""
    logged = _logged(context, test, failure) if failure else None
    found = logged or _configured(context, test, file, folder) or _detected(context, test, file)
    if found is None:
        raise Unreachable(
            f"heal does not know how to run {text.name(test)}. Run it once with `{context.heal} run -- ...`, "
            'or set test_command in heal.toml, as in test_command = "make test TEST={test}".'
        )
    return found


def _logged(context: Context, test: TestId, failure: Entry) -> Recipe | None:
    argv, runtime = failure.get("argv") or [], failure.get("runtime") or {}
    cwd = os.path.normpath(f"{context.root}/{failure.get('folder', '.')}")
    if (
        runtime.get("runner") not in RUNNERS
        or not argv
        or HIDDEN in " ".join(argv)
        or not os.path.isdir(cwd)
    ):
        return None
    if not (size := failure.get("launcher")):
        return Recipe(
            argv, cwd
        )  # Through make or npm, whose settings must not be lost. The probe narrows the run.
    inner = os.path.normpath(f"{context.root}/{runtime['folder']}")
    single = runner(runtime["runner"]).single(
        test, os.path.relpath(f"{context.root}/{test.partition('::')[0]}", inner)
    )
    return Recipe([*argv[:size], *single, *runtime.get("options", ())], cwd, launcher=size)


def _configured(context: Context, test: TestId, file: str, folder: str) -> Recipe | None:
    if not context.config.test_command:
        return None
    from pathspec import GitIgnoreSpec

    for glob, template in context.config.test_command:
        if GitIgnoreSpec.from_lines([glob]).match_file(file):
            place, *names = test.split("::")
            values = {
                "test": test,
                "file": place,
                "name": " ".join(names),
                "junit": f"{folder}/junit.xml",
            }
            values["pattern"] = title_pattern(values["name"])
            command = re.sub(
                r"""(['"]?)\{(test|file|name|pattern|junit)\}\1""",
                lambda m: f'"$HEAL_{m[2].upper()}"',
                template,
            )
            assignments = [f"HEAL_{key.upper()}={value}" for key, value in values.items()]
            junit = values["junit"] if "{junit}" in template else None
            return Recipe(
                ["env", *assignments, "/bin/sh", "-c", command],
                context.root,
                configured=True,
                junit=junit,
            )
    return None


def _detected(context: Context, test: TestId, file: str) -> Recipe | None:
    place = test.partition("::")[0]
    for name in RUNNERS:
        if file.endswith(runner(name).SUFFIXES) and (
            found := runner(name).detect(context.root, place)
        ):
            launcher, cwd = found
            single = runner(name).single(test, os.path.relpath(f"{context.root}/{place}", cwd))
            return Recipe([*launcher, *single], cwd, launcher=len(launcher))
    return None
