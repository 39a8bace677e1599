"""Finds the skips, early returns and subtests of a Go function, through the module's helpers."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import (
    ALWAYS,
    CI_VALUE,
    NEVER,
    SOMETIMES,
    UNKNOWN,
    When,
    after_branches,
    narrowed,
)
from heal_check.languages.go import package, syntax
from heal_check.languages.go.package import File
from heal_check.languages.go.values import Known, Values
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, last_line_of, line_of, parts, raw, text_of
from heal_check.model.source import Mark, MarkKind

_SKIPS = ("Skip", "Skipf", "SkipNow")
_SIMPLE = ("expression_statement", "short_var_declaration", "assignment_statement")
_BRANCHES = (
    "for_statement",
    "type_switch_statement",
    "select_statement",
    "expression_case",
    "default_case",
    "type_case",
    "communication_case",
    "labeled_statement",
)
_MAX_HELPERS = 3
_CITED_LINES = 6


class Subtest(NamedTuple):
    name: Node | None
    """It is None where a helper runs it, under a name of its own."""
    function: Node
    """A function literal, or an expression that names a function."""
    loop: Node | None
    known: Known
    """The names around it."""


class _Place(NamedTuple):
    """Where a statement stands in the flow."""

    when: When
    condition: str
    whole: Node
    """What to remove in order to lift it: itself, or an `if` that holds nothing else."""


class Walk:
    def __init__(
        self, file: File, source: Source, known: Known | None = None, depth: int = 0
    ) -> None:
        """`depth` is 0 in a test's own body, the only place where an early return is a mark."""
        self._file = file
        self._source = source
        self._known = dict(known or {})
        self._depth = depth
        self.marks: list[Mark] = []
        self.subtests: list[Subtest] = []
        self.exits: dict[int, When] = {}
        """When the early exit on each line is taken."""
        self._handles: list[str] = []
        self._last: Node | None = None
        self._loop: Node | None = None

    def function(self, node: Node) -> Walk:
        receivers = [text_of(field(item, "name")) for item in parts(field(node, "receiver"))]
        self._handles = [*receivers, *syntax.parameter_names(node)]
        self._known = dict.fromkeys(self._handles, UNKNOWN) | self._known
        statements = syntax.statements(field(node, "body"))
        self._last = next(reversed(statements), None)
        self._block(statements, ALWAYS, "", None)
        return self

    def _values(self, *, follows: bool) -> Values:
        return Values(self._file, self._known, follows)

    def _block(self, body: list[Node], when: When, condition: str, whole: Node | None) -> When:
        """Returns when the block runs to its end. `whole` is an `if` that holds only this block."""
        if len(body) > 1:
            whole = None
        for node in body:
            place = _Place(when, condition, whole or node)
            if node.type == "return_statement":
                if node != self._last and not self._depth:
                    self._add("return", place)
                return NEVER
            when = self._statement(node, place)
        return when

    def _statement(self, node: Node, place: _Place) -> When:
        when = place.when
        if node.type == "if_statement":
            return self._if(node, place._replace(whole=node))
        if node.type == "expression_switch_statement":
            return self._switch(node, place)
        if node.type == "block":
            return self._block(syntax.statements(node), when, place.condition, None)
        if node.type in _BRANCHES:
            outer_loop = self._loop
            if node.type == "for_statement":
                self._loop = node
            self._block(syntax.statements(node), when.both(SOMETIMES), place.condition, None)
            self._loop = outer_loop
            if b"return" in raw(node):
                return when.both(SOMETIMES)
            return when
        if node.type in _SIMPLE:
            self._simple(node, place)
        elif node.type in ("range_clause", "var_declaration"):
            declared = re.split(r"=|range", text_of(node))[0]
            self._known |= dict.fromkeys(re.findall(r"\w+", declared), UNKNOWN)
        return when

    def _if(self, node: Node, place: _Place) -> When:
        initializer = field(node, "initializer")
        if initializer:
            self._simple(initializer, place)
        test = field(node, "condition")
        then = field(node, "consequence")
        other = field(node, "alternative")
        # Looking a name up reads the package, which only a condition around a skip is worth.
        holds = self._values(follows=_may_skip(node)).when(test)
        inner = place.condition + text_of(test)
        whole = None
        if other is None:
            whole = node
        then_ends = self._block(syntax.statements(then), place.when.both(holds), inner, whole)
        else_ends = place.when.both(holds.negated())
        if other:
            else_ends = self._block([other], else_ends, inner, None)
        return after_branches(place.when, holds, then_ends, else_ends)

    def _switch(self, node: Node, place: _Place) -> When:
        initializer = field(node, "initializer")
        if initializer:
            self._simple(initializer, place)
        values = self._values(follows=_may_skip(node))
        unmatched = place.when
        for case in (part for part in parts(node) if part.type == "expression_case"):
            matches = values.matches(field(node, "value"), parts(field(case, "value")))
            self._block(syntax.statements(case), unmatched.both(matches), place.condition, None)
            unmatched = unmatched.both(matches.negated())
        for case in (part for part in parts(node) if part.type == "default_case"):
            self._block(syntax.statements(case), unmatched, place.condition, None)
        if b"return" in raw(node):
            return place.when.both(SOMETIMES)
        return place.when

    def _simple(self, node: Node, place: _Place) -> None:
        targets = parts(field(node, "left"))
        values = parts(field(node, "right") or node)
        if targets:
            self._assign(node, targets, values)
        if values and values[0].type == "call_expression":
            self._call(values[0], place, assigns=bool(targets), is_last=node == self._last)

    def _assign(self, node: Node, targets: list[Node], values: list[Node]) -> None:
        """Only flags and what comes from the environment are kept, since others tend to change."""
        if raw(targets[0]) == raw(values[0]):
            return  # `tt := tt` only copies the variable of a loop.
        value = UNKNOWN
        if node.type == "short_var_declaration" and len(values) == 1:
            value = self._values(follows=False).value(values[0])
        for target in targets:
            self._known[text_of(target)] = UNKNOWN
        is_flag = isinstance(value, bool) and self._is_set_once(targets[-1])
        if value is CI_VALUE or is_flag or (value is not UNKNOWN and b"os." in raw(values[0])):
            self._known[text_of(targets[-1])] = value

    def _is_set_once(self, name: Node) -> bool:
        word = re.escape(raw(name))
        changes = rb"&%s\b|\b%s\b[\w, ]*[^:=!<>\n]=[^=]" % (word, word)
        return re.search(changes, self._source.data) is None

    def _call(self, call: Node, place: _Place, *, assigns: bool, is_last: bool) -> None:
        callee = field(call, "function")
        arguments = parts(field(call, "arguments"))
        owner = text_of(field(callee, "operand"))
        name = text_of(field(callee, "field") or callee)
        is_skip = self._is_handle(owner) and name in _SKIPS and not assigns
        if is_skip or not self._file.files.markers.isdisjoint((name, text_of(callee))):
            self._add("skip", place)
        elif raw(call) == b"os.Exit(0)" and not is_last:
            self._add("return", place)
        elif self._is_handle(owner) and name == "Run" and len(arguments) == 2:
            self._add_subtest(arguments[0], arguments[1])
        elif arguments and _is_test_body(arguments[-1]):
            self._add_subtest(None, arguments[-1])
        elif arguments and self._is_handle(text_of(arguments[0])) and self._depth < _MAX_HELPERS:
            for mark in self._helper_marks(owner, name, arguments, assigns):
                self._add(mark.kind, place._replace(condition=place.condition + name), mark.text)

    def _is_handle(self, expression: str) -> bool:
        return expression.removesuffix(".T()") in self._handles

    def _add_subtest(self, name: Node | None, function: Node) -> None:
        self.subtests.append(Subtest(name, function, self._loop, dict(self._known)))

    def _helper_marks(
        self, owner: str, name: str, arguments: list[Node], assigns: bool
    ) -> list[Mark]:
        # Most calls that are handed the test are assertions and set-up, and not worth a search.
        is_guard = not assigns and all(map(_is_literal, arguments[1:]))
        search = is_guard or "skip" in name.lower()
        found = None
        if owner.partition(".")[0] not in self._known:
            found = package.function(self._file, owner, name, search=search)
        if found is None:
            # Its name is all there is to go by.
            if owner and name.startswith("Skip"):
                return [Mark("conditional", 0, "")]
            return []
        if b"skip" not in found.text.lower():
            return []
        function = package.parsed_function(found.text)
        if function is None:
            return []
        given = map(self._values(follows=True).value, arguments)
        known = dict(zip(syntax.parameter_names(function), given, strict=False))
        if b"..." in raw(field(function, "parameters")):
            known = {}
        walk = Walk(found.file, Source(found.text, b"//"), known, self._depth + 1)
        marks = [mark for mark in walk.function(function).marks if mark.kind != "return"]
        if found.file.path != self._file.path and package.is_for_some_builds(found.file):
            return [mark._replace(kind="conditional") for mark in marks]
        return marks

    def _add(self, kind: MarkKind, place: _Place, cited: str = "") -> None:
        narrow = narrowed(kind, place.when)
        if narrow is None:
            return
        node = place.whole
        line = line_of(node)
        content = self._source.with_comments(line, min(last_line_of(node), line + _CITED_LINES))
        if kind == "return":
            self.exits[line] = place.when
        edit = None
        if node.type != "short_var_declaration":
            edit = self._source.removal(node.start_byte, node.end_byte)
        self.marks.append(Mark(narrow, line, content + cited, edit, place.condition))


def _may_skip(statement: Node) -> bool:
    return b"skip" in raw(statement).lower()


def _is_literal(node: Node) -> bool:
    return node.type in ("true", "false") or (
        "literal" in node.type and node.type != "func_literal"
    )


def _is_test_body(node: Node) -> bool:
    return node.type == "func_literal" and b"*testing.T" in raw(field(node, "parameters"))
