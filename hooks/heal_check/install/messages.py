"""What `heal init`, `heal uninstall` and the notice of missing hooks say."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from heal_check import text

if TYPE_CHECKING:
    from heal_check.install.covered import Coverage
    from heal_check.install.edits import Edit

ALREADY_SET_UP = "Already set up. Nothing changed."
NOT_SET_UP = "heal is not set up here. Nothing changed."
WHAT_STAYS = "The log and any quarantine records stay in .heal."
START_UNDER_EXPORTS = (
    '  Start it from a shell that has run eval "$(heal env)", and its test commands are gated as '
    "typed."
)


def edited(edit: Edit, path: str, dry_run: bool) -> str:
    verb = _done("write", "wrote", dry_run)
    if edit.content is None:
        verb = _done("remove", "removed", dry_run)
    return f"{verb} {path}: {edit.why}"


def framework_installed(program: str, complaint: str | None, dry_run: bool) -> str:
    name = os.path.basename(program)
    if complaint:
        return f"{name} install failed, so plain hooks are used: {complaint}"
    return f"{_done('run', 'ran', dry_run)} {name} install"


def hooks_path(*, is_set: bool, dry_run: bool) -> str:
    verb = _done("set", "set", dry_run)
    if not is_set:
        return f"{verb} core.hooksPath back to what it was"
    return (
        f"{verb} core.hooksPath for this repository alone: the folder that it named is shared with "
        "others, so heal leaves it as it is, and its hooks still run"
    )


def commit_next(paths: Sequence[str], subject: str = "Add heal-check") -> str:
    return f"Next: git add {text.shell(paths)} && git commit -m {text.shell([subject])}"


def hooks_gone(stages: Sequence[str], heal: str) -> str:
    return (
        f"the git hooks are gone here ({', '.join(stages)}), so a skip could be committed "
        f"unchecked. To mend: {heal} init"
    )


def no_agent(heal: str, names: Sequence[str]) -> str:
    return f"No coding agent was detected. To guard one: {heal} init --agent {'|'.join(names)}"


def permission_rules(where: str, rules: Sequence[str]) -> str:
    listed = ",\n".join(f"    {rule}" for rule in rules)  # To be pasted into a JSON list.
    return (
        f"  So that it can take heal's next steps unattended, add these to {where}. Never allow "
        f"all of `heal run`, which runs any command.\n{listed}"
    )


def store_proved(framework: str, setup: str) -> str:
    return f"Each run gets a throwaway database, which {framework} builds with `{setup}`."


def isolated(reason: str) -> str:
    return f'{reason}, so heal.toml says databases = "isolated".'


def store_proposed(framework: str, setup: str, obstacle: str) -> str:
    return (
        f"Not covered: the database. heal.toml proposes a store for {framework}, with setup = "
        f'"{setup}". It is commented out, since {obstacle.rstrip(".")}. '
        "Mend that and run `heal init` again, or edit the proposal."
    )


def add_a_store(framework: str) -> str:
    return (
        f"Not covered: the database of this {framework} project. Add a [databases.main] table to "
        'the config or, if the tests build their own, databases = "isolated".'
    )


def unknown_database(sign: str) -> str:
    return (
        f"Not covered: the database, if the tests use one ({sign}). heal.toml shows how to add a "
        'store, or to say databases = "none" or "isolated". Until then only a flaky test can be '
        "quarantined."
    )


def is_ignored(paths: Sequence[str]) -> str:
    return (
        f"git ignores {text.some(paths)}, which CI and teammates need. Take the rule that "
        "`git check-ignore -v` names out, since .heal ignores its own private files."
    )


def coverage(found: Coverage) -> list[str]:
    lines = [
        f"Covered: {_files(len(files))} under {runner}, test by test."
        for runner, files in found.files.items()
    ]
    if found.without_probe:
        lines.append(
            f"Not covered: no runner with a probe was found for {text.some(found.without_probe)}. "
            "Skips there are refused, but a run counts as one test. If the runner is not installed "
            "yet, install it."
        )
    for language, count in found.unread.items():
        lines.append(
            f"Not covered: skips in {language} ({_files(count)}), which heal cannot read. Its "
            "runner has no probe, so results come test by test only from a JUnit report."
        )
    if found.unparsed:
        first, reason = next(iter(found.unparsed.items()))
        lines.append(
            f"Not covered: skips in {text.some(found.unparsed)}, which heal cannot parse "
            f"({text.line(reason, 100)}).{_newer_python(first)}"
        )
    return lines or ["No tests were found yet."]


def _done(verb: str, past: str, dry_run: bool) -> str:
    return f"would {verb}" if dry_run else past


def _files(count: int) -> str:
    return text.count(count, "test file")


def _newer_python(path: str) -> str:
    from heal_check import languages

    if languages.of(path) is not languages.named("python"):
        return ""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return (
        f" If that syntax is newer than Python {version}, install heal with the project's Python."
    )
