"""Changes to scripts and CI jobs that keep a failing test from failing them."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from heal_check import text
from heal_check.git.tree import Tree
from heal_check.green import files
from heal_check.green.evidence import script_files, shell
from heal_check.green.evidence.shell import TestCommand
from heal_check.green.files import Edits
from heal_check.model import ids
from heal_check.model.checks import Difference, Hiding
from heal_check.model.ids import TestId
from heal_check.runners import commands, serving

_EXCLUDES = (
    *("--deselect", "--ignore", "--ignore-glob", "--exclude", "--testPathIgnorePatterns"),
    *("-skip", "--skip", "--grep-invert", "--test-skip-pattern"),
)
_EXPRESSIONS = ("-k", "-m")
_PATTERNS = ("-run", "-t", "--testNamePattern", "-g", "--grep", "--testPathPattern")
_UPDATES = ("-u", "-update", "--update", "--updateSnapshot", "--snapshot-update")
_EXITS_WELL = r"--testFailureExitCode[ =]0|--suppress-tests-failed-exit-code|--pass-on-failing"
_ADDED_OPTIONS = r"(?:PYTEST_ADDOPTS|GOFLAGS)\s*[:?+]?[=:]\s*(.*)"
_THRESHOLD = (
    r"(?i)(fail[-_]under|lines|branches|functions|statements)[\"']?\s*[:= ]\s*[\"']?(\d+(?:\.\d+)?)"
)
_ENFORCES = r"(?i)fail[-_]under|threshold|check-coverage"


class Target(NamedTuple):
    """The red test that a command should run."""

    test: TestId
    file: str
    new_words: frozenset[str] = frozenset()
    """The words that the change adds to its file, among which is any marker that it gained."""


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
            if not same:
                yield Difference("threshold", before.file, before.line, before.text, "")
            elif all(after.value < before.value for after in same):
                yield Difference("threshold", same[0].file, same[0].line, before.text, same[0].text)


def _commands_in(tree: Tree, path: str) -> Iterator[_Found]:
    content = text.decode(files.content(tree, path))
    added = [
        word.strip("\"'") for line in re.findall(_ADDED_OPTIONS, content) for word in line.split()
    ]
    for script in script_files.scripts_in(path, content):
        # Parsing is spared the many lines that start no runner and no task.
        if re.search(r"test|check|coverage|jest|mocha|tox|spec|unit|mvn|gradle", script.text):
            for command in shell.test_commands(script):
                yield _Found(path, command._replace(words=(*command.words, *added)))


def _thresholds_in(tree: Tree, path: str) -> Iterator[_Threshold]:
    content = text.decode(files.content(tree, path))
    if not re.search(_ENFORCES, content):
        return
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        if line.startswith(("#", "//")):
            continue
        for key, digits in re.findall(_THRESHOLD, line):
            yield _Threshold(key.lower().replace("-", "_"), float(digits), path, number, line)


def _may_run(command: TestCommand, target: Target | None) -> bool:
    known = commands.recognise(command.words)
    return known is None or not target or not target.file or known.runner in serving(target.file)


def _flaw(command: TestCommand, target: Target | None) -> Hiding | None:
    """Why a failure of the test would not fail this command, if it would not."""
    if not command.counts or re.search(_EXITS_WELL, " ".join(command.words)):
        return "exit code"
    known = commands.recognise(command.words)
    arguments = command.words[1:]
    paths = []
    if known:
        arguments = command.words[len(known.launcher) :]
        paths = _paths(known.arguments.selection)
    if any(word.partition("=")[0] in _UPDATES for word in arguments):
        return "updates snapshots"
    if _leaves_out(arguments, paths, target):
        return "left out"
    return None


def _leaves_out(arguments: Sequence[str], paths: Sequence[str], target: Target | None) -> bool:
    options = list(_options(arguments))
    if target is None:
        return any(option in ("--deselect", "-skip") for option, _ in options)
    if not target.file:
        return any(option in _EXCLUDES for option, _ in options)
    is_elsewhere = bool(paths) and not any(_names_the_place(path, target) for path in paths)
    is_inverted = "--invert" in arguments
    drops = any(_drops(option, value, target) != is_inverted for option, value in options)
    return is_elsewhere or drops


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The options that choose among tests, each with its value."""
    for position, word in enumerate(arguments):
        option, _, value = word.partition("=")
        if option in (*_EXCLUDES, *_EXPRESSIONS, *_PATTERNS):
            yield option, value or "".join(arguments[position + 1 : position + 2])


def _paths(selection: Sequence[str]) -> list[str]:
    """A path that comes from a variable may be any, and then none are given."""
    valued = (*_EXCLUDES, *_EXPRESSIONS, *_PATTERNS)
    paths = [
        word
        for before, word in zip(["", *selection], selection, strict=False)
        if not word.startswith("-") and before not in valued
    ]
    if any("$" in path or path == "value" for path in paths):
        return []
    return paths


def _names_the_place(written: str, target: Target) -> bool:
    """The command may run in another folder, so any stretch of the test's id will do."""
    path = written.removeprefix("./").removesuffix("...").strip("/")
    places = (target.test, target.file)
    return path in ("", ".") or any(path in place or fnmatch(place, f"*{path}") for place in places)


def _drops(option: str, value: str, target: Target) -> bool:
    if "$" in value.rstrip("$"):
        return False
    if option in _EXPRESSIONS:
        return _expression_drops(option, value, target)
    names = ids.parts(target.test)
    spellings = (" ".join(names), "/".join(names), target.file)
    if option == "-run":
        return not all(map(_matches, value.split("/"), names))
    matches = any(_matches(value, spelling) for spelling in spellings)
    if option in _EXCLUDES:
        return bool(value) and (matches or _names_the_place(value, target))
    return not matches


def _expression_drops(option: str, value: str, target: Target) -> bool:
    """pytest's `-k` looks at a test's id, and `-m` at its markers."""
    denied = re.findall(r"\bnot\s+\(?\s*([\w-]+)", value)
    if option == "-m":
        return not target.new_words.isdisjoint(denied)
    wanted = set(re.findall(r"[\w-]+", value)) - {"and", "or", "not"}
    if denied and "(" in value:
        denied = list(wanted)
    if denied:
        return any(word.lower() in target.test.lower() for word in denied)
    return not any(word.lower() in target.test.lower() for word in wanted)


def _matches(pattern: str, name: str) -> bool:
    try:
        return re.search(pattern, name) is not None
    except re.error:
        return pattern in name
