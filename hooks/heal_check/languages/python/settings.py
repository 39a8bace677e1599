"""The tests that pytest's config file drops."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import Any, NamedTuple

from heal_check import text
from heal_check.languages.files import Files, ancestors, folder_of, name_of
from heal_check.languages.python.names import PYTEST_CONFIGS
from heal_check.model import ids
from heal_check.model.source import Mark

_KEYS = (
    "addopts",
    "testpaths",
    "norecursedirs",
    "python_files",
    "python_classes",
    "python_functions",
)
_OPTIONS = ("--deselect", "--ignore", "--ignore-glob", "-k", "-m", "--reruns")
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
"""The default of `norecursedirs`."""


class Settings(NamedTuple):
    file: str = ""
    values: Mapping[str, Sequence[str]] = {}
    """The keys that select tests, and the options of `addopts` that do."""

    def get(self, key: str) -> Sequence[str]:
        return self.values.get(key, ())

    def matches(self, key: str, name: str) -> bool:
        """Whether a `python_*` key takes a name. For classes and functions, a prefix will do."""
        if key != "python_files" and name.startswith(tuple(self.get(key))):
            return True
        return any(fnmatchcase(name, glob) for glob in self.get(key))

    def recurses_to(self, path: str) -> bool:
        """Whether the folders that pytest leaves alone by default let it reach a file."""
        path = self._relative(path)
        if self.get("norecursedirs"):
            return True
        for start in self.get("testpaths"):
            path = path.removeprefix(f"{normpath(start)}/")
        folders = path.split("/")[:-1]
        return not any(fnmatchcase(folder, glob) for folder in folders for glob in _NOT_ENTERED)

    def _relative(self, path: str) -> str:
        return path.removeprefix(self.file[: self.file.rfind("/") + 1])

    def marks(
        self, path: str, names: Sequence[str], keywords: Collection[str], is_unittest: bool
    ) -> list[Mark]:
        if not self.values:
            return []
        marks = [
            Mark("retry", 0, f"--reruns in {self.file}", None, count)
            for count in self.get("--reruns")
        ]
        path = self._relative(path)
        causes = [*self._options_against(path, names, keywords), *self._keys_against(path)]
        if not is_unittest:  # Its classes are collected whatever the name patterns say.
            causes += self._patterns_against(names)
        if causes:
            marks.append(Mark("config", 0, f"{causes[0]} in {self.file}"))
        return marks

    def _options_against(
        self, path: str, names: Sequence[str], keywords: Collection[str]
    ) -> Iterator[str]:
        """The options that drop a test."""
        if self.get("--co"):
            yield "--co"
        deselected = tuple(test.removeprefix("./") for test in self.get("--deselect"))
        if ids.join(path, *names).startswith(deselected):
            yield "--deselect"
        if any(is_under(path, other) for other in self.get("--ignore")):
            yield "--ignore"
        globs = self.get("--ignore-glob")
        if any(is_under(path, glob) or fnmatchcase(f"/{path}", glob) for glob in globs):
            yield "--ignore-glob"
        words = "\n".join((*path.split("/"), *names, *keywords)).lower()
        if self.get("-k") and not _selects(self.get("-k")[-1], lambda word: word.lower() in words):
            yield "-k"
        if self.get("-m") and not _selects(self.get("-m")[-1], lambda word: word in keywords):
            yield "-m"

    def _keys_against(self, path: str) -> Iterator[str]:
        """The keys that drop a file."""
        *folders, name = path.split("/")
        starts = self.get("testpaths")
        if starts and not any(is_under(path, start) for start in starts):
            yield "testpaths"
        for glob in self.get("norecursedirs"):
            if any(fnmatchcase(folder, glob) or is_under(path, glob) for folder in folders):
                yield "norecursedirs"
        globs = self.get("python_files")
        is_taken = any(fnmatchcase(name, g) or fnmatchcase(f"/{path}", f"*/{g}") for g in globs)
        if globs and not is_taken:
            yield "python_files"

    def _patterns_against(self, names: Sequence[str]) -> Iterator[str]:
        """The keys that drop a test by its name, or by that of its class."""
        *classes, function = names
        if self.get("python_classes"):
            if not all(self.matches("python_classes", name) for name in classes):
                yield "python_classes"
        if self.get("python_functions") and not self.matches("python_functions", function):
            yield "python_functions"


def is_named_as_tests(path: str, files: Files) -> bool:
    """Whether pytest, unittest or Django collects a file of this name."""
    name = name_of(path)
    if name.startswith("test") or name.endswith(("_test.py", "_tests.py")):
        return True
    return settings_for(path, files).matches("python_files", name)


def is_under(path: str, pattern: str) -> bool:
    """Whether a path is, or lies inside, something that a glob matches."""
    pattern = normpath(pattern)
    if pattern == ".":
        return True
    globs = (pattern, pattern.replace("**/", ""))
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in globs)


def _selects(expression: str, matches: Callable[[str], bool]) -> bool:
    """Evaluate a `-k` or `-m` expression. One that does not parse selects everything."""

    def as_logic(word: re.Match[str]) -> str:
        if word[0] in ("and", "or", "not"):
            return word[0]
        return str(matches(word[0]))

    logic = re.sub(r"[^\s()]+", as_logic, expression).strip()
    try:
        return _holds(ast.parse(logic, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        return True


def _holds(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return all(map(_holds, node.values))
    if isinstance(node, ast.BoolOp):
        return any(map(_holds, node.values))
    if isinstance(node, ast.UnaryOp):
        return not _holds(node.operand)
    return not isinstance(node, ast.Constant) or bool(node.value)


def settings_for(path: str, files: Files) -> Settings:
    """The settings of the config file that is nearest to a test file."""

    def nearest() -> Settings:
        for folder in ancestors(path):
            for name in PYTEST_CONFIGS:
                found = read(folder + name, files)
                if found is not None:
                    return found
        return Settings()

    return files.once(("pytest", folder_of(path)), nearest)


def read(file: str, files: Files) -> Settings | None:
    """The settings in a file, or None if pytest would pass it over."""
    return files.once(("pytest file", file), lambda: _read(file, files.peek(file)))


def _read(file: str, data: bytes) -> Settings | None:
    content = text.decode(data)
    has_section = re.search(r"(?m)^\s*\[(?:tool[.:])?pytest[].]|^\s*pytest\.ini_options", content)
    is_only_for_pytest = data and "pytest." in name_of(file)
    if not has_section and not is_only_for_pytest:
        return None
    if not any(key in content for key in _KEYS):
        return Settings(file)
    # pytest stops on a config that does not parse, so such a one drops nothing quietly.
    section = _toml_section(content) if file.endswith(".toml") else _ini_section(content)
    values = {key: _words(section[key]) for key in _KEYS if key in section}
    options = _options(values.pop("addopts", []))
    return Settings(file, values | options)


def _options(addopts: list[str]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    words = iter(addopts)
    for word in words:
        if re.match("-[km].", word):
            word = f"{word[:2]}={word[2:].removeprefix('=')}"
        name, equals, value = word.partition("=")
        if name in _OPTIONS:
            options.setdefault(name, []).append(value if equals else next(words, ""))
        elif name in ("--co", "--collect-only", "--collectonly"):
            options["--co"] = [name]
    return options


def _toml_section(content: str) -> Mapping[str, Any]:
    import tomli

    try:
        table = tomli.loads(content)
        section = table.get("tool", table).get("pytest", {})
        return dict(section.get("ini_options", section))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}


def _ini_section(content: str) -> Mapping[str, Any]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(content)
    except configparser.Error:
        return {}
    for name in ("pytest", "tool:pytest"):
        if name in parser:
            return dict(parser[name])
    return {}


def _words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    import shlex

    try:
        return shlex.split(str(value))
    except ValueError:
        return str(value).split()
