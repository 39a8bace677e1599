"""Collects the tests of a Rust file, each with all its marks."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, When, some
from heal_check.languages.files import Files
from heal_check.languages.rust import attributes, cases, crate, returns, syntax
from heal_check.languages.rust.attributes import Applied, Configuration
from heal_check.languages.rust.syntax import Attribute, Item
from heal_check.languages.source import Source
from heal_check.languages.treesitter import last_line_of, line_of, raw
from heal_check.model import ids
from heal_check.model.source import Mark, TestCase


class Function(NamedTuple):
    item: Item
    test: TestCase | None
    """It is None for a function that is no test. A case with a mark of its own is listed too."""


class Collector:
    def __init__(self, path: str, data: bytes, files: Files) -> None:
        self._path = path
        self._files = files
        self._root = syntax.parse(data, lenient=True)
        self._source = Source(data, b"//")
        self._configuration = Configuration(path, files)

    def collect(self) -> list[Function]:
        return list(self._module(self._root, (), crate.file_marks(self._path, self._files)))

    def _module(self, block: Node, names: tuple[str, ...], outer: list[Mark]) -> Iterator[Function]:
        marks = [*outer, *self._marks(syntax.inner_attributes(block))]
        for item in syntax.items(block):
            if item.is_function:
                test = self._test(item, names, marks)
                yield Function(item, test)
                if test and test.rows:
                    yield from (Function(item, case) for case in self._marked_cases(item, test))
            elif item.body and b"fn " in raw(item.body):
                inner = names
                if item.name:  # A macro adds nothing to the names inside it.
                    inner = (*names, item.name)
                yield from self._module(item.body, inner, marks + self._marks(item.attributes))

    def _applied(self, attribute: Attribute) -> list[Applied]:
        return self._configuration.applied(attributes.parse(attribute.text))

    def _test(self, item: Item, names: tuple[str, ...], outer: list[Mark]) -> TestCase | None:
        applied = [found for own in item.attributes for found in self._applied(own)]
        declaring = [when for meta, when in applied if attributes.is_test(meta)]
        if not declaring or item.body is None:
            return None
        line = self._source.line_at(item.start)
        shared, listed = cases.split(item.attributes)
        shared += syntax.inner_attributes(item.body)
        marks = [*outer, *self._marks(shared), *self._exits(item.body)]
        kind = some(declaring).negated().kind
        if kind:
            cause = "the cfg_attr around its test attribute"
            marks.append(Mark(attributes.left_out(kind), line, cause, None, cause))
        return TestCase(
            id=ids.join(self._path, *names, item.name),
            file=self._path,
            line=line,
            marks=tuple(marks),
            body=raw(item.body),
            cases=tuple(case.label for case in listed),
            rows=tuple(case.row.text.encode() for case in listed),
        )

    def _marked_cases(self, item: Item, test: TestCase) -> Iterator[TestCase]:
        for case in cases.split(item.attributes)[1]:
            line = self._source.line_at(case.row.start)
            marks = self._marks(case.attributes)
            if case.is_ignored:
                marks.append(Mark("skip", line, self._source.with_comments(line, line)))
            if marks:
                name = ids.with_label(test.id, case.label)
                body = test.body + case.label.encode()
                yield TestCase(name, test.file, line, tuple(marks), body, case_of=test.id)

    def _marks(self, listed: list[Attribute]) -> list[Mark]:
        marks = []
        for attribute in listed:
            for meta, when in self._applied(attribute):
                mark = self._mark(attribute, meta, when)
                if mark:
                    marks.append(mark)
        return marks

    def _mark(self, attribute: Attribute, meta: attributes.Meta, when: When) -> Mark | None:
        line = self._source.line_at(attribute.start)
        if meta.name == "cfg":
            kind = when.both(self._configuration.holds(meta).negated()).kind
            cause = f"#[{attribute.text}]"
            return kind and Mark(attributes.left_out(kind), line, cause, None, attribute.text)
        kind = when.kind
        if kind and meta.name == "should_panic":
            # An honest test may expect a panic, but a failed assertion is one too.
            return Mark("swallow", line, attribute.text)
        if not kind or (meta.name != "ignore" and meta.name not in self._files.markers):
            return None
        cited = self._source.with_comments(line, self._source.line_at(attribute.end - 1))
        edit = self._source.removal(attribute.start, attribute.end)
        if self._source.data[edit[1] : edit[1] + 1] == b" " and edit[1] == attribute.end:
            edit = (edit[0], edit[1] + 1, b"")  # It shares its line, so its space goes too.
        if when == ALWAYS:
            return Mark(kind, line, cited, edit)
        return Mark(kind, line, cited, edit, attribute.text)

    def _exits(self, body: Node) -> Iterator[Mark]:
        for statement, when, condition in returns.exits(body, self._configuration, self._files):
            kind = when.kind
            if kind:
                cited = self._source.with_comments(line_of(statement), last_line_of(statement))
                edit = None
                if statement.type != "let_declaration":
                    edit = self._source.removal(statement.start_byte, statement.end_byte)
                yield Mark(kind, line_of(statement), cited, edit, condition)
