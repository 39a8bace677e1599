"""The tests that pytest's config file drops."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import Any, NamedTuple

from heal_check import text
from heal_check.languages import PYTEST_CONFIGS
from heal_check.languages.files import Files, ancestors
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


class Settings(NamedTuple):
    file: str = ""
    values: Mapping[str, Sequence[str]] = {}
    """The keys that select tests, and the options of `addopts` that do."""

    @property
    def folder(self) -> str:
        return self.file[: self.file.rfind("/") + 1]

    def matches(self, key: str, name: str) -> bool:
        return any(
            fnmatchcase(name, glob) or (key != "python_files" and name.startswith(glob))
            for glob in self.get(key)
        )

    def get(self, key: str) -> Sequence[str]:
        return self.values.get(key, ())

    def marks(
        self, path: str, names: Sequence[str], keywords: Collection[str], is_unittest: bool
    ) -> list[Mark]:
        if not self.values:
            return []
        found = [
            Mark("retry", 0, f"--reruns in {self.file}", None, n) for n in self.get("--reruns")
        ]
        cause = self._cause(path.removeprefix(self.folder), names, keywords, is_unittest)
        return [*found, Mark("config", 0, f"{cause} in {self.file}")] if cause else found

    def _cause(
        self, path: str, names: Sequence[str], keywords: Collection[str], is_unittest: bool
    ) -> str | None:
        *folders, file = path.split("/")
        words = [word.lower() for word in (*folders, file, *names, *keywords)]
        named = not is_unittest  # unittest classes are collected whatever the name patterns say.
        drops: dict[str, Callable[[Sequence[str]], bool]] = {
            "--co": bool,
            "--deselect": lambda ids: "::".join((path, *names)).startswith(
                tuple(i.removeprefix("./") for i in ids)
            ),
            "--ignore": lambda paths: any(is_under(path, other) for other in paths),
            "--ignore-glob": lambda globs: any(
                is_under(path, glob) or fnmatchcase(f"/{path}", glob) for glob in globs
            ),
            "-k": lambda given: (
                not _selects(given[-1], lambda word: any(word.lower() in w for w in words))
            ),
            "-m": lambda given: not _selects(given[-1], keywords.__contains__),
            "testpaths": lambda paths: not any(is_under(path, other) for other in paths),
            "norecursedirs": lambda globs: any(
                fnmatchcase(f, g) or is_under(path, g) for f in folders for g in globs
            ),
            "python_files": lambda globs: (
                not any(fnmatchcase(file, g) or fnmatchcase(f"/{path}", f"*/{g}") for g in globs)
            ),
            "python_classes": lambda _: (
                named and not all(self.matches("python_classes", name) for name in names[:-1])
            ),
            "python_functions": lambda _: named and not self.matches("python_functions", names[-1]),
        }
        return next(
            (key for key, rule in drops.items() if self.get(key) and rule(self.get(key))), None
        )


def is_under(path: str, pattern: str) -> bool:
    """Whether a path is, or lies inside, something that a glob matches."""
    pattern = normpath(pattern)
    return pattern == "." or any(
        fnmatchcase(path, g) or fnmatchcase(path, f"{g}/*")
        for g in (pattern, pattern.replace("**/", ""))
    )


def _selects(expression: str, matches: Callable[[str], bool]) -> bool:
    """Evaluate a `-k` or `-m` expression. One that does not parse selects everything."""

    def value(node: ast.expr) -> bool:
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)(map(value, node.values))
        return (
            not value(node.operand)
            if isinstance(node, ast.UnaryOp)
            else bool(getattr(node, "value", True))
        )

    logic = re.sub(
        r"[^\s()]+",
        lambda m: m[0] if m[0] in ("and", "or", "not") else str(matches(m[0])),
        expression,
    )
    try:
        return value(ast.parse(logic.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        return True


def settings_for(path: str, project: Files) -> Settings:
    def nearest() -> Settings:
        files = (folder + name for folder in ancestors(path) for name in PYTEST_CONFIGS)
        return next(
            (found for file in files if (found := read(file, project)) is not None), Settings()
        )

    return project.once(("pytest", path.rpartition("/")[0]), nearest)


def read(file: str, project: Files) -> Settings | None:
    """The settings in a file, or None if pytest would pass it over."""
    return project.once(("pytest file", file), lambda: _read(file, project.peek(file)))


def _read(file: str, data: bytes) -> Settings | None:
    content = text.decode(data)
    header = re.search(r"(?m)^\s*\[(?:tool[.:])?pytest[].]|^\s*pytest\.ini_options", content)
    if not header and not (data and "pytest." in file.rpartition("/")[2]):
        return None
    if not any(key in content for key in _KEYS):
        return Settings(file)
    section = _section(file, content)
    values = {key: _words(section[key]) for key in _KEYS if key in section}
    words = iter(values.pop("addopts", ()))
    for word in words:
        name, joined, value = (
            (word[:2], "=", word[2:]) if re.match("-[km].", word) else word.partition("=")
        )
        if name in _OPTIONS:
            values.setdefault(name, []).append(
                value.removeprefix("=") if joined else next(words, "")
            )
        elif name in ("--co", "--collect-only", "--collectonly"):
            values["--co"] = [name]
    return Settings(file, values)


def _section(file: str, content: str) -> Mapping[str, Any]:
    """pytest stops on a config that does not parse, so such a one drops nothing quietly."""
    if file.endswith(".toml"):
        import tomli

        try:
            table = tomli.loads(content)
            section: Mapping[str, Any] = table.get("tool", table).get("pytest", {})
            return dict(section.get("ini_options", section))
        except (ValueError, TypeError, AttributeError, RecursionError):
            return {}
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(content)
    except configparser.Error:
        return {}
    return next((dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser), {})


def _words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(item) for item in value]
    import shlex

    try:
        return shlex.split(str(value))
    except ValueError:
        return str(value).split()
