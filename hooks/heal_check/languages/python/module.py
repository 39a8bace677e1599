"""A Python module's names, and what can be known of its expressions without running it."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from heal_check.languages import Unparsed
from heal_check.languages.conditions import (
    ON_CI,
    SOMETIMES,
    When,
    ci_equals,
    every,
    is_ci_name,
    is_ci_variable,
)
from heal_check.languages.files import Files, ancestors
from heal_check.languages.python import syntax
from heal_check.languages.source import Source

UNKNOWN: Any = object()
_CI_VALUE: Any = object()
_MAX_DEPTH = 12
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.eq, ast.IsNot: operator.ne, ast.Lt: operator.lt,
    ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda item, group: item in group, ast.NotIn: lambda item, group: item not in group,
}  # fmt: skip
Known = Mapping[str, Any]
"""Values for local names, and for attributes under keys such as `.nodeid`."""


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """A block's statements with those of its inner blocks, but not those of inner functions and classes."""
    for node in body:
        yield node
        if not isinstance(node, syntax.Function | ast.ClassDef):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from statements(getattr(node, field, ()))


def assigned(node: ast.stmt) -> list[str]:
    """The plain names that a statement assigns."""
    if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
        return [name.id for name in ast.walk(node.target) if isinstance(name, ast.Name)]
    targets = node.targets if isinstance(node, ast.Assign) else ()
    return [
        name.id
        for target in targets
        for name in getattr(target, "elts", [target])
        if isinstance(name, ast.Name)
    ]


class Module:
    def __init__(self, path: str, data: bytes, project: Files) -> None:
        self.path, self.project = path, project
        self.tree = syntax.parse(data)
        self.source = Source(data, b"#")
        self.encoding = syntax.encoding(data)
        self.imports: dict[str, str] = {}
        self.variables: dict[str, ast.expr | None] = {}
        """Each name's value, or None if it has several."""
        self.definitions: dict[str, syntax.Function | ast.ClassDef] = {}
        for node in statements(self.tree.body):
            if isinstance(node, syntax.Function | ast.ClassDef):
                self.definitions[node.name] = node
            self.learn_imports(node)
            for name in assigned(node):
                plain = isinstance(node, ast.AnnAssign) or (
                    isinstance(node, ast.Assign) and len(assigned(node)) == 1
                )
                self.variables[name] = (
                    getattr(node, "value", None) if plain and name not in self.variables else None
                )

    def learn_imports(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Import):
            self.imports.update((alias.asname, alias.name) for alias in node.names if alias.asname)
            self.imports.update(
                (alias.name, alias.name) for alias in node.names if not alias.asname
            )
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            self.imports.update(
                (alias.asname or alias.name, origin + alias.name) for alias in node.names
            )
            if node.names[0].name == "*" and node.module in ("pytest", "unittest"):
                names = (
                    "mark",
                    "skip",
                    "xfail",
                    "param",
                    "skipIf",
                    "skipUnless",
                    "expectedFailure",
                    "SkipTest",
                )
                self.imports.update((name, origin + name) for name in names)

    def offset(self, line: int, column: int) -> int:
        """The byte offset of a position. The parser counts columns in UTF-8, after any byte-order mark."""
        content = self.source.lines[line - 1]
        if self.encoding != "utf-8":
            column = len(
                content.decode(self.encoding).encode()[:column].decode().encode(self.encoding)
            )
        return (
            self.source.start(line)
            + column
            + 3 * (line == 1 and content.startswith(b"\xef\xbb\xbf"))
        )

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        return self.offset(node.lineno, node.col_offset), self.offset(
            node.end_lineno or 0, node.end_col_offset or 0
        )

    def variable(self, node: ast.expr) -> ast.expr | None:
        """The one value that a module-level name has."""
        return (
            self.variables.get(node.id)
            if isinstance(node, ast.Name) and node.id not in self.imports
            else None
        )

    def dotted(self, node: ast.expr, depth: int = 0) -> str:
        """The full name of what an expression refers to, through imports and aliases."""
        if depth > _MAX_DEPTH:
            return ""
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value, depth + 1)}.{node.attr}"
        if isinstance(node, ast.Name):
            alias = self.variable(node)
            return (self.dotted(alias, depth + 1) if alias else "") or self.imports.get(
                node.id, node.id
            )
        if isinstance(node, ast.Call) and node.args:
            function, last = (
                self.dotted(node.func, depth + 1),
                self.value(node.args[-1], {}, depth + 1),
            )
            if function == "getattr" and isinstance(last, str):
                return f"{self.dotted(node.args[0], depth + 1)}.{last}"
            if function in ("__import__", "importlib.import_module") and isinstance(last, str):
                return last
        return ""

    def follow(self, dotted: str) -> tuple[Module, str] | None:
        """The project's module that defines an imported name, if the definition has anything to do with skipping."""
        origin, _, name = dotted.rpartition(".")
        if not origin.strip(".") or origin.partition(".")[0] in (
            "pytest",
            "unittest",
            "self",
            "mock",
            "os",
            "sys",
        ):
            return None
        return self.project.once(
            (self.path.rpartition("/")[0], dotted), lambda: self._follow(origin, name)
        )

    def _follow(self, origin: str, name: str) -> tuple[Module, str] | None:
        path, data = self.locate(origin)
        starts = (data.find(b"\n%s%s" % (word, name.encode())) for word in (b"", b"def "))
        chunks = (_first_statement(data[start + 1 :]) for start in starts if start >= 0)
        module = load(path, self.project) if any(map(mentions_skipping, chunks)) else None
        return (module, name) if module else None

    def locate(self, origin: str) -> tuple[str, bytes]:
        """The path and content of a module that this one imports. Both are empty if it is not the project's."""
        level, folders = len(origin) - len(origin.lstrip(".")), ancestors(self.path)
        stem = origin.lstrip(".").replace(".", "/")
        for folder in folders[level - 1 : level] if level else (*folders, "src/"):
            for path in (f"{folder}{stem}.py", f"{folder}{stem}/__init__.py"):
                if data := self.project.once(
                    ("helper", path), lambda path=path: self.project.peek(path)
                ):  # type: ignore[misc]
                    return path, data
        return "", b""

    def when(self, node: ast.expr, known: Known, depth: int = 0) -> When:
        """Whether a condition holds."""
        if depth > _MAX_DEPTH:
            return SOMETIMES
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.when(node.operand, known, depth + 1).negated()
        if isinstance(node, ast.BoolOp):
            parts = [self.when(value, known, depth + 1) for value in node.values]
            return (
                every(parts)
                if isinstance(node.op, ast.And)
                else every(p.negated() for p in parts).negated()
            )
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._compare(node, known, depth + 1)
        if isinstance(node, ast.Call) and self.dotted(node.func) == "bool" and node.args:
            return self.when(node.args[0], known, depth + 1)
        if (inner := self._constant(node, known)) is not None:
            return self.when(inner, {}, depth + 1)
        value = self.value(node, known, depth + 1)
        return SOMETIMES if value is UNKNOWN else ON_CI if value is _CI_VALUE else When(bool(value))

    def _compare(self, node: ast.Compare, known: Known, depth: int) -> When:
        left, right = (
            self.value(node.left, known, depth),
            self.value(node.comparators[0], known, depth),
        )
        negative = isinstance(node.ops[0], ast.NotEq | ast.IsNot | ast.NotIn)
        if isinstance(left, str) and self.dotted(node.comparators[0]) == "os.environ":
            result = ON_CI if is_ci_variable(left) else SOMETIMES
        elif left is UNKNOWN or right is UNKNOWN:
            return SOMETIMES
        elif _CI_VALUE in (left, right):
            other = right if left is _CI_VALUE else left
            options = other if isinstance(other, list) else [other]
            result = every(ci_equals(item).negated() for item in options).negated()
        else:
            try:
                return When(bool(_COMPARISONS[type(node.ops[0])](left, right)))
            except TypeError:
                return SOMETIMES
        return result.negated() if negative else result

    def _constant(self, node: ast.expr, known: Known) -> ast.expr | None:
        """A module-level name's value, unless something may change it later."""
        inner = self.variable(node)
        if inner is None or not isinstance(node, ast.Name) or node.id in known:
            return None
        name = re.escape(node.id).encode()
        changes = rb"global [\w, ]*\b%s\b|\b%s\.(?:append|add|extend|update|remove|pop|clear)\(" % (
            name,
            name,
        )
        return None if re.search(changes, self.source.data) else inner

    def value(self, node: ast.expr, known: Known, depth: int = 0) -> Any:
        """An expression's value, or UNKNOWN."""
        if isinstance(node, ast.Constant):
            return node.value
        if depth > _MAX_DEPTH:
            return UNKNOWN
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            items = [self.value(item, known, depth + 1) for item in node.elts]
            return UNKNOWN if UNKNOWN in items else items
        if isinstance(node, ast.Dict) and node.keys and all(node.keys):
            return self.value(ast.List([key for key in node.keys if key]), known, depth + 1)
        if isinstance(node, ast.Name) and node.id in known:
            return known[node.id]
        if (inner := self._constant(node, known)) is not None:
            return self.value(inner, {}, depth + 1)
        if isinstance(node, ast.Attribute) and f".{node.attr}" in known:
            return known[f".{node.attr}"]
        if isinstance(node, ast.Subscript) and self.dotted(node.value, depth) == "os.environ":
            return _variable(self.value(node.slice, known, depth + 1))
        if isinstance(node, ast.Call):
            return self._call(node, known, depth + 1)
        if isinstance(node, ast.Name | ast.Attribute):
            return (
                _CI_VALUE
                if is_ci_name(node.id if isinstance(node, ast.Name) else node.attr)
                else UNKNOWN
            )
        return UNKNOWN

    def _call(self, node: ast.Call, known: Known, depth: int) -> Any:
        name = self.dotted(node.func, depth)
        method = name.rpartition(".")[2]
        first = self.value(node.args[0], known, depth) if node.args else UNKNOWN
        if name in ("os.getenv", "os.environ.get"):
            return _variable(first)
        if name in ("str", "set", "frozenset", "list", "tuple"):
            return first
        if method == "get_closest_marker" and ".keywords" in known and first is not UNKNOWN:
            return first in known[".keywords"] or None
        if isinstance(node.func, ast.Attribute) and method in (
            "lower",
            "upper",
            "strip",
            "startswith",
            "endswith",
        ):
            subject = self.value(node.func.value, known, depth)
            if not node.args and subject is _CI_VALUE:
                return subject
            if (
                isinstance(subject, str)
                and method.endswith("with")
                and isinstance(first, str | list)
            ):
                return getattr(subject, method)(
                    tuple(map(str, first)) if isinstance(first, list) else first
                )
        return _CI_VALUE if not node.args and is_ci_name(method) else UNKNOWN


def _variable(name: Any) -> Any:
    return _CI_VALUE if isinstance(name, str) and is_ci_variable(name) else UNKNOWN


def _first_statement(data: bytes) -> bytes:
    end = re.search(rb"\n[^\s)\]}]", data)
    return data[: end.start()] if end else data


def mentions_skipping(data: bytes) -> bool:
    return any(word in data for word in (b"skip", b"Skip", b"xfail", b"expectedFailure"))


def load(path: str, project: Files) -> Module | None:
    """A helper module or conftest, or None if it does not parse."""

    def parse() -> Module | None:
        try:
            return Module(path, project.peek(path), project)
        except Unparsed:
            return None

    return project.once(("module", path), parse)
