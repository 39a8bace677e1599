"""The tests that a class inherits, from its own file and from others of the project."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module, load, locate
from heal_check.languages.python.skips.marks import decorator_marks

_MAX_FILES = 4
_MAX_BASES = 8


class Ancestor(NamedTuple):
    module: Module
    node: ast.ClassDef


def ancestry(module: Module, node: ast.ClassDef, depth: int = 0) -> list[Ancestor]:
    """A class after its bases from anywhere in the project, so that later definitions win."""
    found: list[Ancestor] = []
    for expression in reversed(node.bases):
        base = _base(module, expression)
        is_earlier = base and (base.module is not module or base.node.lineno < node.lineno)
        if base and is_earlier and depth < _MAX_BASES:
            found += [other for other in ancestry(*base, depth + 1) if other not in found]
    return [*found, Ancestor(module, node)]


def _base(module: Module, expression: ast.expr) -> Ancestor | None:
    home: Module | None = module
    name = syntax.name_of(expression)
    if name not in module.definitions:
        module_name, _, name = module.dotted(expression).rpartition(".")
        if not module_name:
            return None
        home = _home(module, module_name, name)
    base = home and home.definitions.get(name)
    if home and isinstance(base, ast.ClassDef):
        return Ancestor(home, base)
    return None


def lineage(module: Module, node: ast.ClassDef, depth: int = 0) -> list[ast.ClassDef]:
    """A class after its bases from the same file, so that later definitions win."""
    found: list[ast.ClassDef] = []
    for expression in reversed(node.bases):
        base = module.definitions.get(syntax.name_of(expression))
        if isinstance(base, ast.ClassDef) and base.lineno < node.lineno and depth < _MAX_BASES:
            found += [other for other in lineage(module, base, depth + 1) if other not in found]
    return [*found, node]


def is_base(module: Module, node: ast.ClassDef) -> bool:
    """Whether another class of the file derives from this one."""
    return any(
        node in lineage(module, other)[:-1]
        for other in module.definitions.values()
        if isinstance(other, ast.ClassDef)
    )


def imported_tests(module: Module, node: ast.ClassDef, depth: int = 0) -> Iterator[str]:
    """The test methods of a class's imported bases, and of theirs, that no decorator disables."""
    if depth >= _MAX_FILES:
        return
    for expression in node.bases:
        base = _base(module, expression)
        is_imported = base and (depth or base.module is not module)
        if base and is_imported and not _is_disabled(*base):
            yield from _tests_of(*base, depth + 1)


def _tests_of(module: Module, node: ast.ClassDef, depth: int) -> list[str]:
    methods = {item.name: item for item in node.body if isinstance(item, syntax.Function)}
    own = [
        name
        for name, method in methods.items()
        if name.startswith("test") and not _is_disabled(module, method)
    ]
    return own + [name for name in imported_tests(module, node, depth) if name not in methods]


def _home(module: Module, module_name: str, name: str) -> Module | None:
    """The module that defines a base class, if it may hold tests."""
    path = locate(module.path, module_name, module.files)
    if path is None:
        return None
    data = module.files.peek_once(path)
    if b"class " + name.encode() in data and (looks_like_tests(path) or b"def test" in data):
        return load(path, module.files)
    return None


def _is_disabled(module: Module, node: syntax.Definition) -> bool:
    return any(mark.kind in ("skip", "ci") for mark in decorator_marks(module, node))
