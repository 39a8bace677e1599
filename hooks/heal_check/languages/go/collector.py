"""Collects the tests of a Go file, each with all its marks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import UNKNOWN
from heal_check.languages.files import Files, folder_of
from heal_check.languages.go import constraints, suites, syntax, tables
from heal_check.languages.go.flow import Subtest, Walk
from heal_check.languages.go.package import File
from heal_check.languages.go.values import Known, Values
from heal_check.languages.source import Source
from heal_check.languages.treesitter import descendants, field, line_of, parts, raw, text_of
from heal_check.model import ids
from heal_check.model.source import COMPUTED_NAME, Mark, TestCase

TEST_NAME = r"(?:Test|Fuzz|Example)(?:[^a-z]\w*)?"
_SUITE_PARAMETERS = rb"\(\s*(?:(?:\w+ )?\*(?:testing\.T|(?:\w+\.)?C))?\s*\)"
"""None in testify, a `*testing.T` under a runner of the project's own, a `*C` in gocheck."""
_SKIP_FLAG = r'(?i)\b\w*skip\w*: +(?:true|"[^"])'


class Declared(NamedTuple):
    test: TestCase
    function: Node


class Collector:
    def __init__(self, path: str, data: bytes, files: Files) -> None:
        self._file = File(path, data, files)
        self._source = Source(data, b"//")
        self._package = folder_of(path) or "."
        kinds = ("function_declaration", "method_declaration")
        self._functions = [node for node in parts(syntax.parse(data)) if node.type in kinds]

    def collect(self) -> Iterator[Declared]:
        path, _, files = self._file
        of_file = constraints.file_marks(path, self._source, files)
        for node in self._functions:
            name = text_of(field(node, "name"))
            if not re.fullmatch(TEST_NAME, name) or not field(node, "body"):
                continue
            parameters = raw(field(node, "parameters"))
            test = TestCase(ids.join(self._package, name), path, line_of(node))
            if name == "TestMain" and b"testing.M" in parameters:
                yield Declared(test._replace(marks=self._main_marks(node)), node)
                continue
            marks = (*of_file, *constraints.flag_marks(path, name, files), *_own_marks(name, node))
            if node.type == "function_declaration":
                yield from self._test(test._replace(marks=marks), node, {}, ())
            elif name.startswith("Test") and re.fullmatch(_SUITE_PARAMETERS, parameters):
                yield from self._method(test._replace(marks=marks), node)

    def _walk(self, function: Node, known: Known | None = None, depth: int = 0) -> Walk:
        return Walk(self._file, self._source, known, depth).function(function)

    def _method(self, test: TestCase, node: Node) -> Iterator[Declared]:
        suite = re.findall(r"\w+", text_of(field(node, "receiver")))[-1]
        marks = list(test.marks)
        for other in self._functions:
            if re.match(rb"func \((?:\w+ )?\*?%s\) Set[Uu]p" % suite.encode(), raw(other)):
                marks += self._walk(other, depth=1).marks
        names = suites.method_names(self._file.path, suite, node, self._file.files)
        test = test._replace(id=ids.join(self._package, *names), marks=tuple(marks))
        yield from self._test(test, node, {}, ())

    def _test(
        self, outline: TestCase, function: Node, known: Known, callers: tuple[Node, ...]
    ) -> Iterator[Declared]:
        """A test and its subtests. `outline` has the marks that reach it from outside."""
        walk = self._walk(function, known)
        marks = (*outline.marks, *walk.marks)
        body = raw(field(function, "body"))
        yield Declared(outline._replace(line=line_of(function), marks=marks, body=body), function)
        callers = (*callers, function)
        handed_down = [mark for mark in outline.marks if mark.kind != "case"]
        for subtest in walk.subtests:
            inner = self._function_of(subtest.function)
            if inner is None or inner in callers:
                continue
            earlier = [mark for mark in walk.marks if mark.line <= line_of(subtest.function)]
            name = ids.join(outline.id, *_reported(syntax.string(subtest.name)))
            test = TestCase(name, outline.file, 0, (*handed_down, *earlier))
            if subtest.loop and syntax.string(subtest.name) is None:
                test = self._with_rows(test, subtest, tables.rows(subtest.loop), inner)
            around = dict.fromkeys(subtest.known, UNKNOWN) if inner == subtest.function else {}
            yield from self._test(test, inner, around, callers)

    def _with_rows(
        self, test: TestCase, subtest: Subtest, rows: list[tables.Row], function: Node
    ) -> TestCase:
        """A subtest with its table, and a mark for each row that a skip in its body singles out."""
        labels = []
        marks = list(test.marks)
        for row in rows:
            title = syntax.string(row.cells.get(text_of(subtest.name)))
            if title is None:
                continue
            label = ids.join(*_reported(title))
            labels.append(label)
            if b"skip" in raw(function).lower():
                values = Values(self._file, subtest.known, follows=False)
                cells = {name: values.value(cell) for name, cell in row.cells.items()}
                known = dict.fromkeys(subtest.known, UNKNOWN) | cells
                skips = [m for m in self._walk(function, known).marks if m.kind in ("skip", "ci")]
                marks += [m._replace(kind="case", edit=None, condition=label) for m in skips[:1]]
        sources = tuple(row.source for row in rows)
        return test._replace(marks=tuple(marks), cases=tuple(labels), rows=sources)

    def _function_of(self, given: Node) -> Node | None:
        """What `t.Run` runs: a literal, a function of this file, or a literal that one returns."""
        if given.type == "func_literal":
            return given
        name = text_of(field(given, "function") or given)
        if re.fullmatch(TEST_NAME, name):
            return None
        for node in self._functions:
            if node.type == "function_declaration" and text_of(field(node, "name")) == name:
                if given.type == "call_expression":
                    return _returned_literal(node)
                return node
        return None

    def _main_marks(self, node: Node) -> tuple[Mark, ...]:
        """A TestMain that never runs the tests, or leaves first, skips its whole package."""
        handles = syntax.parameter_names(node)
        inside = descendants(field(node, "body") or node)
        uses = [part for part in inside if part.type == "identifier" and text_of(part) in handles]
        if not uses:
            return (Mark("skip", line_of(node), "TestMain never runs the tests"),)
        walk = self._walk(node)
        exits = [mark for mark in walk.marks if mark.line in walk.exits]
        return tuple(
            mark._replace(kind=walk.exits[mark.line].kind or "return")
            for mark in exits
            if mark.edit and mark.edit[1] <= uses[0].start_byte
        )


def _own_marks(name: str, node: Node) -> list[Mark]:
    line = line_of(node)
    flags_in_rows = re.findall(_SKIP_FLAG, text_of(node))
    marks = [Mark("conditional", line, flag, None, flag) for flag in flags_in_rows]
    has_output = re.search(rb"(?i)//\s*(?:unordered )?output:", raw(node))
    if name.startswith("Example") and not has_output:
        marks.append(Mark("hidden", line, "an example with no output comment is never run"))
    return marks


def _reported(title: str | None) -> list[str]:
    """The parts of a subtest's name, as `go test` reports them."""
    if title is None:
        return [COMPUTED_NAME]
    return re.sub(r"\s", "_", title).split("/")


def _returned_literal(function: Node) -> Node | None:
    own = descendants(function, lambda part: part.type != "func_literal")
    returns = [part for part in own if part.type == "return_statement"]
    results = [value for node in returns for listed in parts(node) for value in parts(listed)]
    if len(results) == 1 and results[0].type == "func_literal":
        return results[0]
    return None
