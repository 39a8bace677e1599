"""Collects the tests of a JavaScript file, each with all its marks."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, When, narrowed
from heal_check.languages.files import Files
from heal_check.languages.javascript import settings, syntax
from heal_check.languages.javascript.skips import bodies, chains, flow, options, tables, values
from heal_check.languages.javascript.skips.chains import Chain, Modifier
from heal_check.languages.javascript.skips.scope import Scope
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, last_line_of, line_of, parts, raw, text_of
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, TestCase

_MAY_DECLARE = re.compile(rb"\(\s*['\"`]|\b[xf]?(?:it|test|describe|suite|context|specify)\b")
_TYPE_ASSERTION = (
    rb"\b(?:expectTypeOf|assertType|expectType|expect(?:Not)?Assignable)\b|@ts-expect-error"
)
_RUN_TIME_ASSERTION = rb"\b(?:expect|assert)(?:\.\w+)*\(|\.should\b"
_LONGEST_PLACEHOLDER = 60


class Declared(NamedTuple):
    test: TestCase
    chain: Chain


class _Suite(NamedTuple):
    """What the suites around a statement hand down to it."""

    names: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    rows: tuple[bytes, ...] = ()
    function: Node | None = None
    """The function around the statement, if it is not a suite's."""
    parent: TestId | None = None
    """The test around the statement, which makes a test there its subtest."""


class _Call(NamedTuple):
    """A call that declares a test or a suite."""

    node: Node
    chain: Chain
    title: str
    function: Node | None
    has_body: bool


class Collector:
    def __init__(self, path: str, data: bytes, files: Files) -> None:
        self._path = path
        self._files = files
        self._root = syntax.parse(path, data, lenient=True)
        self._source = Source(data, b"//")
        self._scope = Scope(path, files)
        self._found: list[Declared] = []

    def collect(self) -> list[Declared]:
        self._suite(self._root, None, _Suite())
        return self._found

    def _marks(self, found: Iterable[bodies.Found]) -> tuple[Mark, ...]:
        marks = []
        for node, modifier in found:
            kind = narrowed(modifier.kind, modifier.when)
            if kind:
                first = line_of(node)
                # A declaration runs on into the test's body, which cites nothing for its marker.
                more_lines = 1 if field(node, "arguments") else 4
                cited = self._source.with_comments(
                    first, min(last_line_of(node), first + more_lines)
                )
                marks.append(Mark(kind, first, cited, modifier.edit, modifier.condition))
        return tuple(marks)

    def _suite(self, block: Node, function: Node | None, suite: _Suite) -> None:
        outer = self._enter(function)
        own = self._marks(bodies.of_suite(block, function, self._scope, self._source))
        self._scope.constants = outer
        self._block(block, function, suite._replace(marks=suite.marks + own))

    def _enter(self, function: Node | None) -> dict[str, Node | None]:
        """Open the scope of a function. Returns the names to restore at its end."""
        outer = self._scope.constants
        self._scope.constants = dict(outer)
        for name in syntax.parameter_names(function):
            if name in outer or name == "pending":
                self._scope.constants[name] = None
        return outer

    def _block(self, block: Node, function: Node | None, suite: _Suite) -> None:
        outer = self._enter(function)
        for node, when, condition, _ in flow.reach(block, self._scope):
            if node.type == "function_declaration":
                self._visit(node, suite)  # It is hoisted, so no condition holds it back.
            elif node.type not in ("try_statement", "import_statement"):
                self._visit(node, self._guarded(suite, node, when, condition))
        self._scope.constants = outer

    def _guarded(self, suite: _Suite, node: Node, when: When, condition: str) -> _Suite:
        """A test that is declared only under a condition is skipped under the opposite one."""
        if when == ALWAYS:
            return suite
        skip = Modifier("skip", when.negated(), None, condition)
        return suite._replace(marks=suite.marks + self._marks([(node, skip)]))

    def _visit(self, node: Node, suite: _Suite) -> None:
        if not node.named_child_count or node.type in ("string", "template_string"):
            return
        if not _MAY_DECLARE.search(raw(node)):
            return
        call = self._as_declaration(node)
        body = field(node, "body")
        if call:
            if not _defines_wrapper(call, suite):
                self._declare(call, suite)
        elif body and node.type in syntax.FUNCTIONS:
            marks = (*suite.marks, *self._if_never_called(node))
            self._block(body, node, suite._replace(function=node, marks=marks))
        elif node.type == "binary_expression" and syntax.operator(node) == "&&":
            test, guarded = parts(node)
            when = values.when(test, self._scope)
            self._visit(guarded, self._guarded(suite, node, when, text_of(test)))
        else:
            for child in parts(node):
                self._visit(child, suite)

    def _if_never_called(self, function: Node) -> list[Mark]:
        name = syntax.private_name(function)
        if not name or syntax.count_of(name, self._source.data) > 1:
            return []
        return [Mark("hidden", line_of(function), f"nothing calls {name}")]

    def _as_declaration(self, node: Node) -> _Call | None:
        if node.type != "call_expression":
            return None
        callee = field(node, "function")
        arguments = syntax.arguments(node)
        if callee is None or not arguments:
            return None
        access = syntax.member(callee)
        if access and access[1] in chains.FACTORIES:
            return None
        title = syntax.string(arguments[0])
        rest = arguments[1:]
        has_body = any(item.type not in ("object", "number", "string") for item in rest)
        if title is None and not has_body:
            return None
        chain = chains.read(callee, self._scope)
        functions = [item for item in map(syntax.bare, rest) if item.type in syntax.FUNCTIONS]
        if chain is None or (chain.guessed and (title is None or not functions)):
            return None
        if title is None:
            title = syntax.placeholder(text_of(arguments[0])[:_LONGEST_PLACEHOLDER])
        return _Call(node, chain, title, next(iter(functions), None), has_body)

    def _declare(self, call: _Call, outer: _Suite) -> None:
        body = field(call.function, "body")
        table = _table_of(call)
        suite = _Suite(
            names=(*outer.names, call.title),
            marks=outer.marks + self._own_marks(call, self._scope),
            rows=tables.rows(table, self._scope) or outer.rows,
            parent=outer.parent,
        )
        if syntax.is_typescript(self._path):
            suite = suite._replace(marks=_as_type_tests(call, suite.marks))
        count = len(self._found)
        if body and call.chain.is_suite:
            self._suite(body, call.function, suite)
        elif body:
            constants = self._enter(call.function)
            marks = suite.marks + self._body_marks(call, self._scope)
            self._scope.constants = constants
            if table and any(mark.kind == "conditional" for mark in marks):
                marks += tuple(self._singled_out(call, table, marks))
            suite = suite._replace(marks=marks)
        # A suite stands for its tests when they come from a helper.
        if len(self._found) == count:
            self._add(call, suite)
        if body and not call.chain.is_suite:
            self._subtests(call, body, suite)

    def _subtests(self, call: _Call, body: Node, suite: _Suite) -> None:
        """Those of node:test, which a test declares through its context."""
        context = tuple(syntax.parameter_names(call.function)[:1])
        if not context or f"{context[0]}.test(".encode() not in raw(body):
            return
        outer = self._scope.contexts
        self._scope.contexts = (*outer, *context)
        parent = suite.parent or ids.join(self._path, *suite.names)
        self._block(body, call.function, _Suite(suite.names, parent=parent))
        self._scope.contexts = outer

    def _singled_out(
        self, call: _Call, table: tables.Table, marks: tuple[Mark, ...]
    ) -> Iterator[Mark]:
        """The skips that the values of a row alone decide."""
        if any(mark.kind in ("skip", "ci") for mark in marks):
            return
        for label, scope in tables.row_scopes(table, call.node, self._scope):
            chain = chains.read(field(call.node, "function") or call.node, scope) or call.chain
            found = self._own_marks(call._replace(chain=chain), scope)
            for mark in found + self._body_marks(call, scope):
                if mark.kind in ("skip", "ci"):
                    yield mark._replace(kind="case", edit=None, condition=label)
                    break

    def _body_marks(self, call: _Call, scope: Scope) -> tuple[Mark, ...]:
        body = field(call.function, "body") or call.node
        return self._marks(bodies.of_test(body, call.function, scope, self._source))

    def _own_marks(self, call: _Call, scope: Scope) -> tuple[Mark, ...]:
        modifiers = []
        for modifier in call.chain.modifiers:
            # A todo that keeps its body is a skip. One without gets its mark in `_add`.
            if modifier.kind == "todo":
                modifier = modifier._replace(kind="skip")
            modifiers.append(modifier)
        modifiers += options.modifiers(call.node, scope)
        return self._marks((call.node, modifier) for modifier in modifiers)

    def _add(self, call: _Call, suite: _Suite) -> None:
        body = field(call.function, "body")
        line = line_of(call.node)
        marks = list(suite.marks)
        is_empty_suite = call.chain.is_suite and body and not parts(body)
        if is_empty_suite or not call.has_body:
            marks = [Mark("todo", line, ""), *(mark for mark in marks if mark.kind == "only")]
        marks += settings.marks(self._path, suite.names, self._files)
        test = TestCase(
            id=ids.join(self._path, *suite.names),
            file=self._path,
            line=line,
            marks=tuple(marks),
            body=raw(body or syntax.arguments(call.node)[-1]),
            cases=tuple(map(tables.label, suite.rows)),
            case_of=suite.parent,
            rows=suite.rows,
        )
        self._found.append(Declared(test, call.chain))


def _table_of(call: _Call) -> tables.Table | None:
    if call.chain.table:
        return tables.given_to(call.node, call.chain.table, call.function)
    if "${" in call.title:
        return tables.looped_over(call.node)
    return None


def _defines_wrapper(call: _Call, suite: _Suite) -> bool:
    """Whether a declaration is the inside of a wrapper, whose callers are the tests."""
    function = suite.function
    if function is None or function.parent is None or function.parent.type == "arguments":
        return False
    return chains.passes_title_on(call.node, function)


def _as_type_tests(call: _Call, marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """The compiler checks types in a skipped test too, so one that asserts nothing else loses
    nothing by the skip. Like a todo, it may start out so.
    """
    if not any(mark.kind == "skip" for mark in marks):
        return marks
    content = raw(call.function)
    if re.search(_RUN_TIME_ASSERTION, content):
        return marks
    is_skipped_from_outside = not call.chain.modifiers
    is_empty = is_skipped_from_outside and not parts(field(call.function, "body"))
    if not is_empty and not re.search(_TYPE_ASSERTION, content):
        return marks
    return tuple(mark._replace(kind="todo") if mark.kind == "skip" else mark for mark in marks)
