"""The names that are in scope at a point of a JavaScript file, and where imported ones lead."""

from __future__ import annotations

import re
from posixpath import normpath
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.files import Files, folder_of
from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import descendants, field, parts, raw, text_of
from heal_check.languages.unparsed import Unparsed

_ENDINGS = (".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_MAX_FILES = 3
_SHORT_DEFINITION = 1500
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
        self._handed_on: list[str] = []
        """The modules of `export * from`."""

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
                if module:
                    self.imports[local] = Imported(module, text_of(field(item, "key") or item))
            return
        name = text_of(target)
        if module:
            self.imports[name] = Imported(module, "*")
        # A literal that is not `const` is there to be changed.
        may_change = not is_const and value is not None and not value.named_children
        if module or may_change or name in self.constants:
            value = None
        self.constants[name] = value

    def lookup(self, node: Node) -> Binding | None:
        """The one value of a name or of `module.name`, here or in another file of the project."""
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

        if depth >= _MAX_FILES or not module.startswith("."):
            return None
        return self.files.once(("js export", folder_of(self.path), module, name), follow)


def resolve(importer: str, module: str, files: Files) -> str | None:
    """The file that a relative import names, if its constants are to be trusted."""
    written = normpath(f"{folder_of(importer) or '.'}/{module}")
    if not files.trusts_constants_of(written):
        return None
    # TypeScript imports `a.ts` as `./a.js`.
    stem = re.sub(r"\.[cm]?[jt]sx?$", "", written)
    for start in (stem, f"{stem}/index"):
        listed = files.folder(folder_of(start))
        for ending in _ENDINGS:
            if start + ending in listed:
                return start + ending
    return None


def _is_worth_parsing(path: str, name: str, files: Files) -> bool:
    """Whether the text of a definition suggests a skip or a condition that can be decided."""
    data = files.peek_once(path)
    word = re.escape(name).encode()
    opening = rb"(?:(?:const|function) |exports\.)%s\b" % word
    definition = re.search(opening + rb"(?s:.*?)(?=\n[^\s)\]}]|\Z)", data)
    if definition is None:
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
        for assignment in parts(statement)[:1]:
            owner, _, name = text_of(field(assignment, "left")).rpartition(".")
            if owner in ("exports", "module.exports"):
                scope.constants.setdefault(name, field(assignment, "right"))
    return scope


def _required(value: Node | None) -> str | None:
    """The module, if a value is a call of `require`."""
    if raw(field(value, "function")) != b"require":
        return None
    return syntax.string(next(iter(syntax.arguments(value)), None))
