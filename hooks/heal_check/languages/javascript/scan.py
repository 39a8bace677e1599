"""Lists the Jest, Vitest, Mocha and Playwright tests of a file, with their marks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, When, narrowed
from heal_check.languages.declared import numbered
from heal_check.languages.files import Files
from heal_check.languages.javascript import flow, settings, syntax
from heal_check.languages.javascript.chains import Chain, Chains, Modifier, passes_title_on
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, line_of, parts, raw, text_of
from heal_check.model.source import Mark, TestCase

SUSPECT = r"^\s*(?:\w[\w.]*\.(?:skip|only|failing|fails|fixme)(?:\.\w+)*|x(?:it|test|describe|context)|fit|fdescribe)\s*[(`]"
_TEST_FILE = r"(?:^|/)(?:__tests__|tests?|specs?|e2e)/|[._-](?:test|spec|cy|e2e)(?:-d)?\.\w+$|(?:^|/)test(?:-[^/]*)?\.\w+$"
_MAY_DECLARE = rb"\(\s*['\"`]|\b[xf]?(?:it|test|describe|suite|context|specify)\b"
_TYPE_TESTS = r"(?i)^types? (?:tests?|checks?)$"
"""A suite of this name is skipped because it is for the type checker. Like a todo, it may start out so."""
_OPTIONS = {"skip": "skip", "todo": "skip", "fails": "skip", "only": "only", "retry": "retry"}


def is_test_file(path: str, project: Files) -> bool:
    return (
        re.search(_TEST_FILE, path) is not None
        and not path.endswith(".d.ts")
        and not re.search(r"(?:^|/)fixtures?/", path)
    )


def scan(path: str, source: bytes, project: Files) -> list[TestCase]:
    return numbered(test for test, _ in declarations(path, source, project))


def declarations(path: str, source: bytes, project: Files) -> list[tuple[TestCase, Chain]]:
    return _Collector(path, source, project).collect()


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    if settings.is_config(path) and settings.units(path, base) != settings.units(path, head):
        tests = base.below(path.rpartition("/")[0])
        by_title = any(
            key in unit
            for unit in settings.units(path, head)
            for key in ("testNamePattern", "grep", "grepInvert")
        )
        return [
            test
            for test in tests
            if test.endswith(("js", "jsx", "ts", "tsx")) and is_test_file(test, base)
            and (by_title or settings.marks(test, (), base) != settings.marks(test, (), head))
        ]
    return ()


def is_commented_out(test: TestCase, source: bytes) -> bool:
    title = re.escape(re.sub(r"#\d+$", "", test.id.rpartition("::")[2]).encode(errors="replace"))
    blocks = re.findall(rb"(?ms)^[ \t]*/\*.*?\*/|(?:^[ \t]*//[^\n]*\n?)+", source)
    return any(
        re.search(
            rb"\([\s/*]*['\"`]%s['\"`]," % title, block.replace(b"\\'", b"'").replace(b'\\"', b'"')
        )
        for block in blocks
    )


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    return old, new  # Tests nest in suites, so text alone cannot tell where one ends.


class _Scope(NamedTuple):
    names: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    function: Node | None = None
    """The enclosing function, if it is not a suite's."""


class _Collector:
    def __init__(self, path: str, data: bytes, project: Files) -> None:
        self._path, self._project = path, project
        self._root = syntax.parse(path, data, lenient=True)
        self._source, self._chains = Source(data, b"//"), Chains(project.markers)
        self._found: list[tuple[TestCase, Chain]] = []
        self._may_declare = re.compile(_MAY_DECLARE).search

    def collect(self) -> list[tuple[TestCase, Chain]]:
        self._suite(self._root, None, _Scope())
        return self._found

    def _marks(self, found: Iterable[tuple[Node, Modifier]]) -> Iterator[Mark]:
        for node, modifier in found:
            if kind := narrowed(modifier.kind, modifier.when):
                first = line_of(node)
                last = min(node.end_point[0] + 1, first + (1 if field(node, "arguments") else 4))
                yield Mark(
                    kind,
                    first,
                    self._source.with_comments(first, last),
                    modifier.edit,
                    modifier.condition,
                )

    def _suite(self, block: Node, function: Node | None, scope: _Scope) -> None:
        outer = dict(self._chains.constants)
        own = self._marks(
            flow.modifiers(block, function, self._chains, self._source, is_test=False)
        )
        self._block(block, scope._replace(marks=(*scope.marks, *own)), outer)

    def _block(self, block: Node, scope: _Scope, outer: dict[str, Node | None]) -> None:
        self._chains.constants = dict(outer)
        for node, when, condition, _ in flow.reach(block, self._chains):
            if node.type not in ("try_statement", "import_statement"):
                hoisted = node.type == "function_declaration"
                self._visit(node, scope if hoisted else self._guarded(scope, node, when, condition))
        self._chains.constants = outer

    def _guarded(self, scope: _Scope, node: Node, when: When, condition: str) -> _Scope:
        """A test that is declared only under a condition is skipped under the opposite one."""
        if when == ALWAYS:
            return scope
        return scope._replace(
            marks=(
                *scope.marks,
                *self._marks([(node, Modifier("skip", when.negated(), None, condition))]),
            )
        )

    def _visit(self, node: Node, scope: _Scope) -> None:
        if (
            not node.named_child_count
            or node.type in ("string", "template_string")
            or not self._may_declare(raw(node))
        ):
            return
        if node.type == "call_expression" and self._declaration(node, scope):
            return
        if node.type in syntax.FUNCTIONS and (body := field(node, "body")):
            self._block(body, scope._replace(function=node), dict(self._chains.constants))
            return
        inner = parts(node)
        if node.type == "binary_expression" and text_of(field(node, "operator")) == "&&":
            self._visit(
                inner[1], self._guarded(scope, node, self._chains.when(inner[0]), text_of(inner[0]))
            )
            return
        for child in inner:
            self._visit(child, scope)

    def _declaration(self, call: Node, scope: _Scope) -> bool:
        callee, arguments = field(call, "function"), parts(field(call, "arguments"))
        chain = self._chains.read(callee) if callee and arguments else None
        if (
            chain is None
            or callee is None
            or (
                (access := syntax.member(callee))
                and access[1] in ("each", "for", "skipIf", "runIf", "extend")
            )
        ):
            return False
        title = syntax.string(arguments[0])
        function = next(
            (node for node in map(syntax.bare, arguments[1:]) if node.type in syntax.FUNCTIONS),
            None,
        )
        has_body = any(node.type not in ("object", "number", "string") for node in arguments[1:])
        if (title is None and not has_body) or (
            chain.guessed and (title is None or function is None)
        ):
            return False
        if (
            scope.function
            and passes_title_on(call, scope.function)
            and scope.function.parent
            and scope.function.parent.type != "arguments"
        ):
            return True  # A wrapper's definition. Its callers are the tests.
        names = (*scope.names, f"${{{text_of(arguments[0])[:60]}}}" if title is None else title)
        modifiers = [
            m._replace(kind="skip") if m.kind == "todo" else m for m in chain.modifiers
        ] + self._options(arguments[1:])
        marks = (*scope.marks, *self._marks((call, modifier) for modifier in modifiers))
        if self._path.endswith(("ts", "tsx")) and re.search(_TYPE_TESTS, names[-1]):
            marks = tuple(
                mark._replace(kind="todo") if mark.kind == "skip" else mark for mark in marks
            )
        body, count = field(function, "body"), len(self._found)
        if chain.is_suite and body:
            self._suite(body, function, _Scope(names, marks))
        elif body and re.search(flow.NOTABLE, raw(body)):
            outer = dict(self._chains.constants)
            marks += tuple(
                self._marks(
                    flow.modifiers(body, function, self._chains, self._source, is_test=True)
                )
            )
            self._chains.constants = outer
        if not has_body or (chain.is_suite and body and not parts(body)):
            marks = (
                Mark("todo", line_of(call), ""),
                *(mark for mark in marks if mark.kind == "only"),
            )
        if len(self._found) == count:  # A suite stands for its tests when they come from a helper.
            marks += tuple(settings.marks(self._path, names, self._project))
            self._found.append(
                (
                    TestCase(
                        "::".join((self._path, *names)),
                        self._path,
                        line_of(call),
                        marks,
                        raw(body or arguments[-1]),
                    ),
                    chain,
                )
            )
        return True

    def _options(self, arguments: list[Node]) -> list[Modifier]:
        found = []
        for options in arguments:
            for key, value in syntax.pairs(options).items():
                if key in _OPTIONS and value.parent:
                    edit = value.start_byte, value.end_byte, b"false"
                    when = ALWAYS if key == "retry" else self._chains.when(value)
                    found.append(
                        Modifier(
                            _OPTIONS[key], when, None if key == "retry" else edit, text_of(value)
                        )
                    )
        return found
