"""A Python module's names, and the project's modules that it imports them from."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.files import Files, ancestors, folder_of
from heal_check.languages.python import syntax
from heal_check.languages.python.positions import Text
from heal_check.languages.unparsed import Unparsed

_MAX_ALIASES = 12
_MAX_REEXPORTS = 3
_SHORT_DEFINITION = 400
_NEVER_OURS = ("pytest", "unittest", "self", "mock", "os", "sys", "typing", "abc")
_STARRED = (
    "mark",
    "skip",
    "xfail",
    "param",
    "skipIf",
    "skipUnless",
    "expectedFailure",
    "SkipTest",
)
"""What matters of `from pytest import *` and `from unittest import *`."""


class Origin(NamedTuple):
    """Where a name is defined."""

    module: Module
    name: str


class Method(NamedTuple):
    """A method, with the module of the class that defines it."""

    module: Module
    node: syntax.Function


Methods = Mapping[str, Method]


class _Written(NamedTuple):
    """A top-level definition, found without parsing its file."""

    path: str
    name: str
    statement: bytes


class Module(Text):
    def __init__(self, path: str, data: bytes, files: Files) -> None:
        super().__init__(data)
        self.path = path
        self.files = files
        self.imports: dict[str, str] = {}
        """The full name of each imported one."""
        self.variables: dict[str, ast.expr | None] = {}
        """Each name's value, or None if it has several."""
        self.definitions: dict[str, syntax.Definition] = {}
        self._starred: list[str] = []
        for node in syntax.statements(self.tree.body):
            if isinstance(node, syntax.Definition):
                self.definitions[node.name] = node
            self.learn_imports(node)
            self._learn_variables(node)

    def learn_imports(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                self.imports[alias.asname or alias.name] = alias.name
        elif isinstance(node, ast.ImportFrom):
            prefix = _prefix("." * node.level + (node.module or ""))
            for alias in node.names:
                self.imports[alias.asname or alias.name] = prefix + alias.name
            if node.names[0].name != "*":
                return
            if node.module in ("pytest", "unittest"):
                self.imports.update((name, prefix + name) for name in _STARRED)
            else:
                self._starred.append(prefix)

    def _learn_variables(self, node: ast.stmt) -> None:
        names = syntax.assigned(node)
        value = None
        if isinstance(node, ast.Assign | ast.AnnAssign) and len(names) == 1:
            value = node.value
        for name in names:
            if name in self.variables:
                self.variables[name] = None
            else:
                self.variables[name] = value

    def variable(self, node: ast.expr) -> ast.expr | None:
        """The one value that a module-level name has."""
        if isinstance(node, ast.Name) and node.id not in self.imports:
            return self.variables.get(node.id)
        return None

    def dotted(self, node: ast.expr, depth: int = 0) -> str:
        """The full name of what an expression refers to, through imports and aliases."""
        if depth > _MAX_ALIASES:
            return ""
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value, depth + 1)}.{node.attr}"
        if isinstance(node, ast.Name):
            alias = self.variable(node)
            aliased = alias and self.dotted(alias, depth + 1)
            return aliased or self.imports.get(node.id, node.id)
        if isinstance(node, ast.Call) and node.args:
            return self._looked_up(node, depth + 1)
        return ""

    def _looked_up(self, call: ast.Call, depth: int) -> str:
        """What `getattr` or a dynamic import returns."""
        name = syntax.string_of(self.variable(call.args[-1]) or call.args[-1])
        if name is None:
            return ""
        function = self.dotted(call.func, depth)
        if function == "getattr":
            return f"{self.dotted(call.args[0], depth)}.{name}"
        if function in ("__import__", "importlib.import_module"):
            return name
        return ""

    def origin(self, dotted: str, is_wanted: Wanted) -> Origin | None:
        """Where the project defines a name that this module uses.

        Parsing is slow, so another file is opened only if `is_wanted` takes the definition's text.
        """
        if dotted in self.definitions or dotted in self.variables:
            return Origin(self, dotted)
        candidates = [dotted]
        if "." not in dotted:
            candidates = [prefix + dotted for prefix in self._starred]
        for candidate in candidates:
            found = _imported(self.path, candidate, is_wanted, self.files)
            if found:
                return found
        return None


Wanted = Callable[[str, bytes, Files], bool]
"""Given the path and the text of a definition, whether it is worth parsing."""


def load(path: str, files: Files) -> Module | None:
    """A helper module or conftest, or None if it does not parse."""

    def parse() -> Module | None:
        try:
            return Module(path, files.peek(path), files)
        except Unparsed:
            return None

    return files.once(("module", path), parse)


def mentions_skipping(data: bytes) -> bool:
    return any(word in data for word in (b"skip", b"Skip", b"xfail", b"expectedFailure"))


def may_skip(path: str, statement: bytes, files: Files) -> bool:
    """Whether a definition mentions skipping, or is short and hands on to one that does."""
    if mentions_skipping(statement):
        return True
    if len(statement) > _SHORT_DEFINITION or not looks_like_tests(path):
        return False
    data = files.peek_once(path)
    used = set(re.findall(rb"(?:= |return |  )(\w+)(?=\(|\s*$)", statement))
    return any(mentions_skipping(_statement(data, name)) for name in used)


def locate(importer: str, module_name: str, files: Files) -> str | None:
    """The file of a module that another imports, if it is the project's."""
    if module_name.partition(".")[0] in _NEVER_OURS:
        return None
    level = len(module_name) - len(module_name.lstrip("."))
    folders = [*ancestors(importer), "src/"]
    if level:
        folders = ancestors(importer)[level - 1 : level]
    stem = module_name.lstrip(".").replace(".", "/")
    names = ["__init__.py"]
    if stem:
        names = [f"{stem}.py", f"{stem}/__init__.py"]
    for folder in folders:
        for name in names:
            if files.peek_once(folder + name):
                return folder + name
    return None


def _imported(importer: str, dotted: str, is_wanted: Wanted, files: Files) -> Origin | None:
    def follow() -> Origin | None:
        written = _written(importer, dotted, files)
        if written is None or not is_wanted(written.path, written.statement, files):
            return None
        module = load(written.path, files)
        if module:
            return Origin(module, written.name)
        return None

    return files.once((folder_of(importer), dotted, is_wanted), follow)


def _written(importer: str, dotted: str, files: Files, depth: int = 0) -> _Written | None:
    module_name, dot, name = dotted.rpartition(".")
    if not module_name.strip("."):
        module_name += dot  # As in `from . import name`.
    if not module_name:
        return None
    path = locate(importer, module_name, files)
    if path is None:
        return None
    data = files.peek_once(path)
    statement = _statement(data, name.encode())
    if statement:
        return _Written(path, name, statement)
    is_promising = files.trusts_constants_of(path) or mentions_skipping(name.encode())
    if depth < _MAX_REEXPORTS and is_promising:
        for candidate in _reexports(data, name):
            written = _written(path, candidate, files, depth + 1)
            if written:
                return written
    return None


def _statement(data: bytes, name: bytes) -> bytes:
    """The text of the top-level statement that defines a name."""
    data = b"\n" + data
    for opening in (b"\n%s =", b"\n%s=", b"\n%s:", b"\ndef %s(", b"\nclass %s(", b"\nclass %s:"):
        start = data.find(opening % name)
        if start >= 0:
            end = re.compile(rb"\n[^\s)\]}]|\Z").search(data, start + 1)
            assert end
            return data[start + 1 : end.start()]
    return b""


def _reexports(data: bytes, name: str) -> list[str]:
    """The full names that a name may have, where a module only imports it."""
    found = []
    imports = re.findall(r"(?m)^from (\S+) import (\([^)]*\)|.*)", data.decode(errors="replace"))
    for module_name, listed in imports:
        for original, alias in re.findall(r"([\w*]+)(?: as (\w+))?", listed):
            if original == "*":
                found.append(_prefix(module_name) + name)
            elif name == (alias or original):
                found.append(_prefix(module_name) + original)
    return found


def _prefix(module_name: str) -> str:
    """What goes before a name to say that it is in this module."""
    if module_name.endswith("."):
        return module_name
    return f"{module_name}."
