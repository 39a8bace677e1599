"""Finds the skips and early returns in a Go function, through the helpers of its package."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages import Unparsed
from heal_check.languages.conditions import (
    ALWAYS,
    NEVER,
    ON_CI,
    SOMETIMES,
    When,
    ci_equals,
    is_ci_query,
    is_ci_variable,
    narrowed,
)
from heal_check.languages.files import Files
from heal_check.languages.go import syntax
from heal_check.languages.source import Source
from heal_check.languages.treesitter import descendants, field, line_of, parts, raw, text_of
from heal_check.model.source import Mark

_SKIPS = ("Skip", "Skipf", "SkipNow")
_BRANCHES = (
    "for_statement",
    "expression_switch_statement",
    "type_switch_statement",
    "select_statement",
    "expression_case",
    "default_case",
    "type_case",
    "communication_case",
    "labeled_statement",
)


class Subtest(NamedTuple):
    name: str
    function: Node
    """A function literal, or an expression that names a function."""


class Walk:
    def __init__(self, path: str, source: Source, project: Files, depth: int = 0) -> None:
        self._path, self._source, self._project, self._depth = path, source, project, depth
        self.marks: list[Mark] = []
        self.subtests: list[Subtest] = []
        self.exits: dict[int, When] = {}
        """When the early exit on each line is taken."""
        self._locals: dict[str, When] = {}
        self._handles: list[str] = []
        self._last: Node | None = None

    def function(self, node: Node) -> Walk:
        declared = [*parts(field(node, "receiver")), *parts(field(node, "parameters"))]
        self._handles = [text_of(field(parameter, "name")) for parameter in declared]
        self._locals = dict.fromkeys(self._handles, SOMETIMES)
        statements = _statements(field(node, "body"))
        self._last = statements[-1] if statements else None
        self._block(statements, ALWAYS, "", None)
        return self

    def _block(
        self, statements: list[Node], when: When, condition: str, whole: Node | None
    ) -> When:
        """Returns when the block runs to its end. `whole` is an `if` that holds nothing but this block."""
        for node in statements:
            outer = whole if whole and len(statements) == 1 else node
            if node.type == "if_statement":
                when = self._if(node, when, condition)
            elif node.type == "block":
                when = self._block(_statements(node), when, condition, None)
            elif node.type in _BRANCHES:
                self._block(_statements(node), when.both(SOMETIMES), condition, None)
                when = when.both(SOMETIMES) if b"return" in raw(node) else when
            elif node.type == "return_statement":
                if node != self._last and not self._depth:
                    self._add(outer, "return", when, condition)
                return NEVER
            elif node.type in (
                "expression_statement",
                "short_var_declaration",
                "assignment_statement",
            ):
                self._simple(node, when, condition, outer)
        return when

    def _if(self, node: Node, when: When, condition: str) -> When:
        if initializer := field(node, "initializer"):
            self._simple(initializer, when, condition, node)
        test, other = field(node, "condition"), field(node, "alternative")
        holds, inner = self._when(test), condition + text_of(test)
        entries = when.both(holds), when.both(holds.negated())
        ends = (
            self._block(
                _statements(field(node, "consequence")), entries[0], inner, None if other else node
            ),
            self._block([other] if other else [], entries[1], inner, None),
        )
        return when if ends == entries else ends[0].either(ends[1])

    def _simple(self, node: Node, when: When, condition: str, whole: Node) -> None:
        names, values = parts(field(node, "left")), parts(field(node, "right") or node)
        for target in names:
            known = (
                node.type == "short_var_declaration" and target == names[-1] and len(values) == 1
            )
            self._locals[text_of(target)] = (
                self._when(values[0]) if known and self._when(values[0]).ci else SOMETIMES
            )
        call = values[0] if values and values[0].type == "call_expression" else None
        callee, arguments = field(call, "function"), parts(field(call, "arguments"))
        owner, name = text_of(field(callee, "operand")), text_of(field(callee, "field") or callee)
        ours = owner.removesuffix(".T()") in self._handles
        if (
            (ours and name in _SKIPS and not names)
            or name in self._project.markers
            or text_of(callee) in self._project.markers
        ):
            self._add(whole, "skip", when, condition)
        elif (
            name == "Exit"
            and owner == "os"
            and raw(field(call, "arguments")) == b"(0)"
            and node != self._last
        ):
            self._add(whole, "return", when, condition)
        elif ours and name == "Run" and len(arguments) == 2:
            title = (
                text_of(arguments[0])[1:-1] if "string_literal" in arguments[0].type else "${name}"
            )
            self.subtests.append(
                Subtest(re.sub(r"\s", "_", title).replace("/", "::"), arguments[1])
            )
        elif (
            arguments
            and arguments[-1].type == "func_literal"
            and b"*testing.T" in raw(field(arguments[-1], "parameters"))
        ):
            self.subtests.append(
                Subtest("${name}", arguments[-1])
            )  # A helper runs it, under a name of its own.
        elif (
            call
            and arguments
            and text_of(arguments[0]).removesuffix(".T()") in self._handles
            and self._depth < 3
        ):
            for mark in self._helper_marks(owner, name, arguments, bool(names)):
                self._add(whole, mark.kind, when, condition + name, mark.text)

    def _helper_marks(
        self, owner: str, name: str, arguments: list[Node], assigns: bool
    ) -> Iterator[Mark]:
        if owner:  # Another package's. Its name is all there is to go by.
            yield from [Mark("conditional", 0, "")] * name.startswith("Skip")
            return
        plain = not assigns and all(
            "literal" in argument.type and argument.type != "func_literal"
            for argument in arguments[1:]
        )
        found = definition(self._source.data, name)
        if found is None and (plain or "skip" in name.lower()):
            found = self._project.once(
                ("go helper", self._path.rpartition("/")[0], name), lambda: self._in_package(name)
            )
        if found is None or not re.search(rb"[Ss]kip", found):
            return
        try:
            function = parts(syntax.parse(found))[0]
        except Unparsed:
            return
        walk = Walk(self._path, Source(found, b"//"), self._project, self._depth + 1).function(
            function
        )
        yield from (mark for mark in walk.marks if mark.kind != "return")

    def _in_package(self, name: str) -> bytes | None:
        files = [
            path
            for path in self._project.folder(self._path.rpartition("/")[0])
            if path.endswith(".go")
        ]
        files.sort(
            key=lambda path: (
                not path.endswith("_test.go"),
                not re.search(r"help|util|common|main|/test_", path),
            )
        )
        return next(
            filter(None, (definition(self._project.peek(path), name) for path in files)), None
        )

    def _when(self, node: Node | None) -> When:
        if node is None:
            return SOMETIMES
        operator, inner, spelled = text_of(field(node, "operator")), parts(node), text_of(node)
        if node.type == "parenthesized_expression" or (
            node.type == "unary_expression" and operator == "!"
        ):
            return self._when(inner[0]).negated() if operator else self._when(inner[0])
        if operator in ("&&", "||"):
            left, right = map(self._when, inner)
            return left.both(right) if operator == "&&" else left.either(right)
        if operator in ("==", "!=", ">"):
            for variable, literal in (inner, inner[::-1]):
                if "literal" in literal.type and self._when(variable) == ON_CI:
                    equal = ci_equals(text_of(literal).strip('"`'))
                    return equal if operator == "==" else equal.negated()
            return SOMETIMES
        if spelled in ("true", "false"):
            return When(spelled == "true")
        if match := re.fullmatch(r'(?:[\w.]+\()*os\.(?:Getenv|LookupEnv)\("(\w+)"\)+', spelled):
            return ON_CI if is_ci_variable(match[1]) else SOMETIMES
        if spelled in self._locals:
            return self._locals[spelled]
        if node.type == "identifier" and (
            constant := re.search(
                rb"\bconst %s(?: bool)? = (true|false)\b" % raw(node), self._source.data
            )
        ):
            return When(constant[1] == b"true")
        name = spelled.removesuffix("()")
        name = name.rpartition(".")[2] if name.partition(".")[0] in self._locals else name
        return ON_CI if re.fullmatch(r"[\w.]+", name) and is_ci_query(name) else SOMETIMES

    def _add(self, node: Node, kind: str, when: When, condition: str, cited: str = "") -> None:
        if narrow := narrowed(kind, when):
            line = line_of(node)
            content = self._source.with_comments(line, min(node.end_point[0] + 1, line + 6))
            self.exits |= {line: when} if kind == "return" else {}
            edit = (
                self._source.removal(node.start_byte, node.end_byte)
                if node.type != "short_var_declaration"
                else None
            )
            self.marks.append(Mark(narrow, line, content + cited, edit, condition))


def _statements(node: Node | None) -> list[Node]:
    return [
        inner
        for child in parts(node)
        for inner in (parts(child) if child.type == "statement_list" else [child])
    ]


def definition(source: bytes, name: str) -> bytes | None:
    """A top-level function's text, or that of a variable which holds one, found without parsing the file."""
    for opening in (b"\nfunc %s(", b"\nvar %s = func("):
        if (start := source.find(opening % name.encode())) >= 0:
            rest = source[start + len(opening % name.encode()) :][:50_000]
            first = rest.partition(b"\n")[0]
            return (
                b"func helper("
                + (first if first.rstrip().endswith(b"}") else rest[: rest.find(b"\n}") + 2])
                + b"\n"
            )
    return None


def uses(node: Node, name: str) -> bool:
    return any(inner.type == "identifier" and text_of(inner) == name for inner in descendants(node))
