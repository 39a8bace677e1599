"""Whether the arguments of a test command leave a test out."""

import ast
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from heal_check.green import files
from heal_check.green.files import Edits
from heal_check.languages.files import ancestors
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.commands import Command

_EXCLUDED_PATHS = ("--deselect", "--ignore", "--ignore-glob", "--exclude")
_EXCLUDED_FILES = ("--testPathIgnorePatterns", "--modulePathIgnorePatterns")
_EXCLUDED_NAMES = ("-skip", "--skip", "--grep-invert", "--test-skip-pattern")
_EXCLUDES = (*_EXCLUDED_PATHS, *_EXCLUDED_FILES, *_EXCLUDED_NAMES)
_WANTED_FILES = ("--testPathPattern", "--testPathPatterns")
_WANTED_NAMES = ("-run", "-t", "--testNamePattern", "--test-name-pattern", "-g", "--grep")
_CHOOSING = (*_EXCLUDES, *_WANTED_FILES, *_WANTED_NAMES, "-k", "-m", "-count")


class Target(NamedTuple):
    """The red test that a command should run."""

    test: TestId
    file: str
    new_words: frozenset[str] = frozenset()
    """The words that the change adds to its file, among which is any marker that it gained."""
    words: frozenset[str] = frozenset()
    """Those of its file and of each conftest.py above, among which is any marker that it has."""


def target_for(edits: Edits, test: TestId, file: str) -> Target:
    """`file` declares the test. It is empty for a command."""
    new_words = files.words(edits.lines(file).added_text)
    words: set[str] = set()
    for path in (file, *(f"{folder}conftest.py" for folder in ancestors(file))):
        words |= files.words(files.content(edits.head, path))
    return Target(test, file, frozenset(new_words), frozenset(words))


def leaves_out(arguments: Sequence[str], known: Command | None, target: Target | None) -> bool:
    """`known` is the same command, if it starts a runner itself. No target means any test."""
    options = list(_options(arguments, known))
    if target is None:
        return any(option in ("--deselect", "-skip") for option, _ in options)
    if not target.file:
        return any(option in _EXCLUDES for option, _ in options)
    if known and _selects_other_places(known, target):
        return True
    is_inverted = "--invert" in arguments
    return any(_drops(option, value, target) != is_inverted for option, value in options)


def _options(arguments: Sequence[str], known: Command | None) -> Iterator[tuple[str, str]]:
    """The options that choose among tests, each with its value."""
    runner = known.runner if known else ""
    for position, word in enumerate(arguments):
        option, _, value = word.partition("=")
        if runner == "pytest" and word.startswith("-k") and option != "-k":
            yield "-k", word.removeprefix("-k")
        elif runner == "mocha" and option == "-t":
            continue  # There it is the timeout.
        elif runner != "pytest" and option == "-m" and "not" not in " ".join(arguments):
            continue  # It may be a launcher's own option, as it is of tox.
        elif option in _CHOOSING:
            yield option, value or "".join(arguments[position + 1 : position + 2])


def _selects_other_places(known: Command, target: Target) -> bool:
    selection = known.arguments.selection
    paths = [
        word
        for before, word in zip(["", *selection], selection, strict=False)
        if not word.startswith("-") and before not in _CHOOSING
    ]
    return bool(paths) and not any(_may_select(path, known.runner, target) for path in paths)


def _may_select(written: str, runner: str, target: Target) -> bool:
    """The command may run in another folder, so any stretch of the test's id will do."""
    path = written.removeprefix("./").removesuffix("...").strip("/")
    is_unknown = "$" in path or path == "value"  # It comes from a variable.
    is_an_import_path = runner == "go" and "." in path.partition("/")[0] and "/" in path
    if is_unknown or is_an_import_path or path in ("", "."):
        return True
    if runner == "jest" and _matches(path, target.file):
        return True
    return path in target.test or path in target.file or _lies_in(path, target)


def _lies_in(written: str, target: Target) -> bool:
    """Whether a path or a glob, from whichever folder, takes in the test's file."""
    path = written.removeprefix("./").strip("/")
    globs = {glob for whole in _alternatives(path) for glob in (whole, whole.replace("**/", ""))}
    return any(fnmatchcase(f"/{target.file}/", f"*/{glob}/*") for glob in globs)


def _alternatives(glob: str) -> list[str]:
    """The globs that one with braces stands for, as in `*.{test,spec}.js`."""
    braces = re.search(r"\{([^{}]*)\}", glob)
    if braces is None:
        return [glob]
    start = glob[: braces.start()]
    endings = _alternatives(glob[braces.end() :])
    return [start + choice + ending for choice in braces[1].split(",") for ending in endings]


def _drops(option: str, value: str, target: Target) -> bool:
    if not value or "$" in value.rstrip("$"):
        return False
    if option == "-m":
        return _drops_by_marker(value, target)
    if option == "-count":
        return value == "0"
    if option == "-k":
        return not _keywords_hold(value, target.test)
    if option in _EXCLUDED_PATHS:
        is_its_prefix = option == "--deselect" and f"/{value}" in f"/{target.test}"
        return is_its_prefix or _lies_in(value, target)
    if option in (*_EXCLUDED_FILES, *_WANTED_FILES):
        return _matches(value, f"/{target.file}") == (option in _EXCLUDES)
    return _drops_by_name(option, value, target)


def _drops_by_marker(expression: str, target: Target) -> bool:
    """pytest's `-m` denies a marker that the test has gained, or asks for some that it lacks."""
    denied = re.findall(r"\bnot\s+\(?\s*([\w-]+)", expression)
    if denied:
        return not target.new_words.isdisjoint(denied)
    wanted = set(re.findall(r"\w+", expression)) - {"and", "or"}
    return target.words.isdisjoint(wanted)


def _drops_by_name(option: str, pattern: str, target: Target) -> bool:
    names = ids.parts(target.test)
    if option == "-run":
        return not all(map(_matches, pattern.split("/"), names))
    spellings = [" ".join(names), "/".join(names), "::".join(names)]
    if option in ("-g", "--grep", "--grep-invert"):
        spellings.append(target.file)  # Playwright's full title starts with it.
    matches = any(_matches(pattern, spelling) for spelling in spellings)
    return matches == (option in _EXCLUDES)


def _keywords_hold(expression: str, test: TestId) -> bool:
    """Whether pytest's `-k` keeps a test. Each of its words asks for a piece of the id."""

    def as_constant(word: re.Match[str]) -> str:
        if word[0] in ("and", "or", "not"):
            return word[0]
        return str(word[0].lower() in test.lower())

    try:
        tree = ast.parse(re.sub(r"[^\s()]+", as_constant, expression).strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        return True  # pytest refuses it, so the command fails.
    return _holds(tree.body)


def _holds(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return not _holds(node.operand)
    if isinstance(node, ast.BoolOp):
        if isinstance(node.op, ast.And):
            return all(map(_holds, node.values))
        return any(map(_holds, node.values))
    return not isinstance(node, ast.Constant) or bool(node.value)


def _matches(pattern: str, name: str) -> bool:
    try:
        return re.search(pattern, name) is not None
    except re.error:
        return pattern in name
