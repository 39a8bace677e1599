"""The tests that a class inherits from other files of the project."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from heal_check.languages import looks_like_tests
from heal_check.languages.python import syntax
from heal_check.languages.python.marks import decorator_marks
from heal_check.languages.python.module import Module, load

_MAX_DEPTH = 4


def inherited_tests(module: Module, node: ast.ClassDef, depth: int = 0) -> Iterator[str]:
    """The names of the test methods in a class's imported bases, and in theirs, that no decorator disables."""
    for base in node.bases if depth < _MAX_DEPTH else ():
        origin, _, name = module.dotted(base).rpartition(".")
        home = _home(module, origin, name) if origin else module if depth else None
        found = home.definitions.get(name) if home else None
        if home and isinstance(found, ast.ClassDef) and not _is_disabled(home, found):
            methods = {item.name: item for item in found.body if isinstance(item, syntax.Function)}
            yield from (
                key
                for key, item in methods.items()
                if key.startswith("test") and not _is_disabled(home, item)
            )
            yield from (
                key for key in inherited_tests(home, found, depth + 1) if key not in methods
            )


def _home(module: Module, origin: str, name: str) -> Module | None:
    if origin.partition(".")[0] in ("unittest", "typing", "abc"):
        return None
    path, data = module.locate(origin)
    promising = b"class %s" % name.encode() in data and (
        looks_like_tests(path) or b"def test" in data
    )
    return load(path, module.project) if promising else None


def _is_disabled(module: Module, node: syntax.Function | ast.ClassDef) -> bool:
    return any(mark.kind in ("skip", "ci") for mark in decorator_marks(module, node))
