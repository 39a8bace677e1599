"""The names that are in scope at a point of a JavaScript file, and where imported ones lead."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.files import Files, folder_of
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips.imports import resolve
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of
from heal_check.languages.unparsed import Unparsed

_MAX_FILES = 3
_SHORT_DEFINITION = 1500
_SHORT_FILE = 6000
_MAY_DECIDE = (
    rb"\.(?:skip|todo|fixme|fails|failing|runIf)|\bx(?:it|test|describe)\b"
    rb"|(?:=|=>|return) (?:true|false)\b|\.env\b"
)


class Imported(NamedTuple):
    module: str
    name: str
    """It is `*` for the module as a whole."""


class Binding(NamedTuple):
    """The value of a name, with the scope in which to read it."""

    value: Node
    scope: Scope


class Scope:
    def __init__(self, path: str, files: Files) -> None:
        self.path = path
        self.files = files
        self.constants: dict[str, Node | None] = {}
        """The value of each declared name, or None if it has several. Functions count."""
        self.imports: dict[str, Imported] = {}
        self.members: dict[str, str] = {}
        """What each destructured name stands for, such as `process.env.CI`."""
        self.contexts: tuple[str, ...] = ()
        """The names under which the tests around this point have their contexts."""
        self._given: dict[str, Binding] = {}
        self._handed_on: list[str] = []
        """The modules of `export * from`."""

    def given(self, values: Mapping[str, Binding]) -> Scope:
        """A copy in which some names have the values of one call, or of one row of a table."""
        inner = copy.copy(self)
        inner.constants = dict(self.constants)
        inner._given = self._given | dict(values)
        return inner

    def declares(self, name: str) -> bool:
        return name in self.constants or name in self.imports

    def original(self, name: str) -> str:
        """The name under which something was exported, if it is imported under another."""
        imported = self.imports.get(name)
        if imported and imported.name not in ("*", "default"):
            return imported.name
        return name

    def learn(self, statement: Node) -> None:
        if statement.type == "export_statement":
            statement = field(statement, "declaration") or statement
        if statement.type in ("import_statement", "export_statement"):
            self._learn_imports(statement)
        elif statement.type == "function_declaration":
            self.constants[text_of(field(statement, "name"))] = statement
        elif statement.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(statement):
                self._learn_variable(declarator, is_const=raw(statement).startswith(b"const"))

    def _learn_imports(self, statement: Node) -> None:
        module = syntax.string(field(statement, "source"))
        if module is None:
            return
        if raw(statement).startswith(b"export * from"):
            self._handed_on.append(module)
        for node in descendants(statement):
            name = text_of(field(node, "name"))
            if node.type in ("import_specifier", "export_specifier"):
                self.imports[text_of(field(node, "alias")) or name] = Imported(module, name)
            elif node.type == "namespace_import":
                self.imports[text_of(parts(node)[0])] = Imported(module, "*")
            elif node.type == "import_clause" and parts(node)[0].type == "identifier":
                self.imports[text_of(parts(node)[0])] = Imported(module, "default")

    def _learn_variable(self, declarator: Node, *, is_const: bool) -> None:
        target = field(declarator, "name")
        value = field(declarator, "value")
        module = _required(value)
        if target and target.type == "object_pattern":
            for item in parts(target):
                local = text_of(field(item, "value") or item)
                self.constants[local] = None
                self._given.pop(local, None)
                key = text_of(field(item, "key") or item)
                if module:
                    self.imports[local] = Imported(module, key)
                elif is_const:
                    self.members[local] = f"{text_of(value)}.{key}"
            return
        name = text_of(target)
        self._given.pop(name, None)
        if module:
            self.imports[name] = Imported(module, "*")
        # A literal that is not `const` is there to be changed.
        may_change = not is_const and value is not None and not value.named_children
        if module or may_change or name in self.constants:
            value = None
        self.constants[name] = value

    def lookup(self, node: Node) -> Binding | None:
        """The one value of a name or of `module.name`, here or in another file of the project."""
        if self._given and text_of(node) in self._given:
            return self._given[text_of(node)]
        access = syntax.member(node)
        if access is None:
            return self._named(text_of(node), 0)
        owner, name = access
        imported = self.imports.get(text_of(owner))
        if imported and imported.name == "*":
            return self._exported(imported.module, name, 0)
        return None

    def _named(self, name: str, depth: int) -> Binding | None:
        value = self.constants.get(name)
        if value:
            return Binding(value, self)
        imported = self.imports.get(name)
        if imported:
            return self._exported(imported.module, imported.name, depth)
        if depth == 0:
            return None
        found = (self._exported(module, name, depth) for module in self._handed_on)
        return next(filter(None, found), None)

    def _exported(self, module: str, name: str, depth: int) -> Binding | None:
        def follow() -> Binding | None:
            path = resolve(self.path, module, self.files)
            if path is None or not _is_worth_parsing(path, name, self.files):
                return None
            scope = self.files.once(("js module", path), lambda: _load(path, self.files))
            return scope._named(name, depth + 1)

        if depth >= _MAX_FILES:
            return None
        return self.files.once(("js export", folder_of(self.path), module, name), follow)


def _is_worth_parsing(path: str, name: str, files: Files) -> bool:
    """Whether the text of a definition suggests a skip or a condition that can be decided."""
    data = files.peek_once(path)
    word = re.escape(name).encode()
    opening = rb"(?:(?:const|function) |exports\.)%s\b" % word
    definition = re.search(opening + rb"(?s:.*?)(?=\n[^\s)\]}]|\Z)", data)
    if definition is None:
        is_listed = name == "default" or re.search(rb"\b%s\b" % word, data)
        if is_listed and len(data) < _SHORT_FILE and re.search(_MAY_DECIDE, data):
            return True
        return re.search(rb"export (?:\*|\{[^}]*\b%s\b[^}]*\}) from" % word, data) is not None
    if len(definition[0]) > _SHORT_DEFINITION:
        return False
    return files.machine is not None or re.search(_MAY_DECIDE, definition[0]) is not None


def _load(path: str, files: Files) -> Scope:
    scope = Scope(path, files)
    try:
        statements = parts(syntax.parse(path, files.peek(path), lenient=True))
    except Unparsed:
        return scope
    for statement in statements:
        scope.learn(statement)
        for name, value in _exports(statement).items():
            if text_of(value) != name:
                scope.constants.setdefault(name, value)
    return scope


def _exports(statement: Node) -> dict[str, Node | None]:
    """What a statement exports, other than by declaring it."""
    if statement.type == "export_statement":
        if raw(statement).startswith(b"export default"):
            return {"default": field(statement, "value") or field(statement, "declaration")}
        if field(statement, "source") or field(statement, "declaration"):
            return {}
        renamed = [node for node in descendants(statement) if field(node, "alias")]
        return {text_of(field(node, "alias")): field(node, "name") for node in renamed}
    assignment = next(iter(parts(statement)), None)
    target = text_of(field(assignment, "left"))
    value = field(assignment, "right")
    owner, _, name = target.rpartition(".")
    if owner in ("exports", "module.exports"):
        return {name: value}
    if value and target == "module.exports":
        return {"default": value, **syntax.pairs(value)}
    return {}


def _required(value: Node | None) -> str | None:
    """The module, if a value is a call of `require`."""
    if raw(field(value, "function")) != b"require":
        return None
    return syntax.string(next(iter(syntax.arguments(value)), None))
