"""Changes to scripts and CI jobs that keep a failing test from failing them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heal_check import text
from heal_check.git.tree import Tree
from heal_check.green import files
from heal_check.green.evidence import script_files, selection, shell
from heal_check.green.evidence.selection import Target
from heal_check.green.evidence.shell import TestCommand
from heal_check.green.files import Edits
from heal_check.model.checks import Difference, Hiding
from heal_check.runners import commands, serving

_UPDATES = (
    r"(?:-u|--?update|--updateSnapshot|--(?:test-)?update-snapshots|--snapshot-update)(?:=.*)?"
    r"|--force-regen|--regen-all|--inline-snapshot=.*fix.*"
)
_EXITS_WELL = r"--testFailureExitCode[ =]0|--suppress-tests-failed-exit-code|--pass-on-failing"
_ADDED_OPTIONS = r"(?:PYTEST_ADDOPTS|GOFLAGS)\s*[:?+]?[=:]\s*(.*)"
_THRESHOLD = (
    r"(?i)(fail[-_]under|lines|branches|functions|statements)[\"']?\s*[:= ]\s*[\"']?(\d+(?:\.\d+)?)"
)
_ENFORCES = r"(?i)fail[-_]under|threshold|check-coverage|test-coverage-|\b(?:c8|nyc) .*--lines"
_NOT_ENFORCED = r"(?i)check-?coverage[\"']?\s*[:=]\s*false|--no-check-coverage"


class _Found(NamedTuple):
    file: str
    command: TestCommand


class _Threshold(NamedTuple):
    key: str
    value: float
    file: str
    line: int
    text: str


class Scripts:
    def __init__(self, edits: Edits, paths: Sequence[str]) -> None:
        self._edits = edits
        self._paths = paths
        self._old = [found for path in paths for found in _commands_in(edits.base, path)]
        self._new = [found for path in paths for found in _commands_in(edits.head, path)]

    def hiding(self, target: Target | None) -> Iterator[Difference]:
        """With no target, it is about any test. A command that only moves hides nothing."""
        old = [found for found in self._old if _may_run(found.command, target)]
        new = [found for found in self._new if _may_run(found.command, target)]
        honest = [found for found in old if not _flaw(found.command, target)]
        still_honest = [found for found in new if not _flaw(found.command, target)]
        if len(still_honest) >= len(honest):
            return
        kept = {found.command.text for found in still_honest}
        lost = next((found for found in honest if found.command.text not in kept), honest[0])
        known = {(found.command.text, found.command.counts) for found in old if found not in honest}
        for path, command in new:
            flaw = _flaw(command, target)
            if flaw and (command.text, command.counts) not in known:
                yield Difference(
                    flaw, path, command.line, lost.command.text, self._shown(path, command)
                )
                return
        # With no red test, the command has more likely gone to an action or a script of its own.
        if target and not new:
            yield Difference("left out", lost.file, lost.command.line, lost.command.text, "")

    def _shown(self, path: str, command: TestCommand) -> str:
        """The command, or what was added around it if it reads as it did."""
        if any(found.command.text == command.text for found in self._old):
            return text.decode(self._edits.lines(path).added_text[:200])
        return command.text

    def thresholds(self) -> Iterator[Difference]:
        """A coverage threshold that is lowered, or is gone from all the changed files."""
        old, new = (
            [found for path in self._paths for found in _thresholds_in(tree, path)]
            for tree in (self._edits.base, self._edits.head)
        )
        for before in old:
            same = [after for after in new if after.key == before.key]
            earlier = [other for other in old if other.key == before.key]
            if len(same) == len(earlier):
                # A config may have one for each folder, and the strictest must not hide the rest.
                rank = sorted(earlier, key=_strictness).index(before)
                same = [sorted(same, key=_strictness)[rank]]
            if not same:
                yield Difference("threshold", before.file, before.line, before.text, "")
            elif all(after.value < before.value for after in same):
                yield Difference("threshold", same[0].file, same[0].line, before.text, same[0].text)


def _commands_in(tree: Tree, path: str) -> Iterator[_Found]:
    content = text.decode(files.content(tree, path))
    added = [word for line in re.findall(_ADDED_OPTIONS, content) for word in _options_in(line)]
    for script in script_files.scripts_in(path, content):
        # Parsing is spared the many lines that start no runner and no task.
        if re.search(r"test|check|coverage|jest|mocha|tox|spec|unit|mvn|gradle", script.text):
            for command in shell.test_commands(script):
                yield _Found(path, command._replace(words=(*command.words, *added)))


def _options_in(written: str) -> list[str]:
    """The words of a variable's value, which may stand in quotes as a whole."""
    try:
        first, *rest = shlex.split(written)
        return [*shlex.split(first), *rest]
    except ValueError:
        return [word.strip("\"'") for word in written.split()]


def _thresholds_in(tree: Tree, path: str) -> Iterator[_Threshold]:
    content = text.decode(files.content(tree, path))
    if not re.search(_ENFORCES, content) or re.search(_NOT_ENFORCED, content):
        return
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        if line.startswith(("#", "//")):
            continue
        for key, digits in re.findall(_THRESHOLD, line):
            yield _Threshold(key.lower().replace("-", "_"), float(digits), path, number, line)


def _strictness(threshold: _Threshold) -> float:
    return threshold.value


def _may_run(command: TestCommand, target: Target | None) -> bool:
    known = commands.recognise(command.words)
    return known is None or not target or not target.file or known.runner in serving(target.file)


def _flaw(command: TestCommand, target: Target | None) -> Hiding | None:
    """Why a failure of the test would not fail this command, if it would not."""
    if not command.counts or re.search(_EXITS_WELL, " ".join(command.words)):
        return "exit code"
    known = commands.recognise(command.words)
    arguments = command.words[1:]
    if known:
        arguments = command.words[len(known.launcher) :]
    is_mocha = known is not None and known.runner == "mocha"  # Its `-u` names an interface.
    if not is_mocha and any(re.fullmatch(_UPDATES, word) for word in arguments):
        return "updates snapshots"
    if selection.leaves_out(arguments, known, target):
        return "left out"
    return None
