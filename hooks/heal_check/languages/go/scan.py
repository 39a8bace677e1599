"""Lists the tests of a Go file, with their marks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from heal_check.languages import treesitter
from heal_check.languages.declared import numbered
from heal_check.languages.files import Files
from heal_check.languages.go import constraints, suites, syntax
from heal_check.languages.go.flow import Walk, uses
from heal_check.languages.source import Source, trim_shared
from heal_check.languages.treesitter import field, line_of, parts, raw, text_of
from heal_check.model.source import Mark, TestCase

SUSPECT = r"^\t(?:\w+\.Skip(?:f|Now)?|skip\w*)\(|^//go:build ignore"
_TEST = r"(?:Test|Fuzz|Example)(?:[^a-z]\w*)?"
_SUITE_PARAMETERS = rb"\(\s*(?:(?:\w+ )?\*(?:testing\.T|(?:\w+\.)?C))?\s*\)"
"""None in testify, a `*testing.T` under a runner of the project's own, a `*C` in gocheck."""
_SPLIT = rb"\n\}\r?\n(?=\r?\n)"


def is_test_file(path: str, project: Files) -> bool:
    return path.endswith("_test.go") and not re.search(r"(?:^|/)[_.]", path)


def scan(path: str, source: bytes, project: Files) -> list[TestCase]:
    return numbered(test for test, _ in declarations(path, source, project))


def declarations(path: str, data: bytes, project: Files) -> Iterator[tuple[TestCase, Node]]:
    source, package = Source(data, b"//"), path.rpartition("/")[0] or "."
    inherited = constraints.file_marks(path, source, project)
    functions = [
        node
        for node in parts(syntax.parse(data))
        if node.type in ("function_declaration", "method_declaration")
    ]

    def walk(
        test: str, node: Node, outer: tuple[Mark, ...], callers: tuple[Node, ...] = ()
    ) -> Iterator[tuple[TestCase, Node]]:
        found = Walk(path, source, project).function(node)
        yield (
            TestCase(test, path, line_of(node), (*outer, *found.marks), raw(field(node, "body"))),
            node,
        )
        for name, given in found.subtests:
            if (function := _subtest_function(given, functions)) and function not in (
                *callers,
                node,
            ):
                earlier = (mark for mark in found.marks if mark.line <= line_of(given))
                yield from walk(f"{test}::{name}", function, (*outer, *earlier), (*callers, node))

    for node in functions:
        name = text_of(field(node, "name"))
        if not re.fullmatch(_TEST, name) or not field(node, "body"):
            continue
        if name == "TestMain" and b"testing.M" in raw(field(node, "parameters")):
            yield (
                TestCase(
                    f"{package}::{name}",
                    path,
                    line_of(node),
                    _main_marks(node, Walk(path, source, project)),
                ),
                node,
            )
            continue
        marks = (*inherited, *constraints.flag_marks(path, name, project))
        flags = re.findall(
            r'(?i)\b\w*skip\w*: +(?:true|"[^"])', text_of(node)
        )  # In the rows of a table.
        marks += tuple(Mark("conditional", line_of(node), flag, None, flag) for flag in flags)
        if name.startswith("Example") and not re.search(
            rb"(?i)//\s*(?:unordered )?output:", raw(node)
        ):
            marks += (
                Mark("hidden", line_of(node), "an example with no output comment is never run"),
            )
        if node.type == "function_declaration":
            yield from walk(f"{package}::{name}", node, marks)
        elif name.startswith("Test") and re.fullmatch(
            _SUITE_PARAMETERS, raw(field(node, "parameters"))
        ):
            suite = re.findall(r"\w+", text_of(field(node, "receiver")))[-1]
            setup = [
                other
                for other in functions
                if re.match(rb"func \((?:\w+ )?\*?%s\) Set[Uu]p" % suite.encode(), raw(other))
            ]
            marks += tuple(
                mark
                for other in setup
                for mark in Walk(path, source, project, 1).function(other).marks
            )
            yield from walk(
                f"{package}::{suites.method_name(path, suite, node, project)}", node, marks
            )


def _subtest_function(given: Node, functions: list[Node]) -> Node | None:
    """What `t.Run` runs: a literal, a function of this file, or the literal that one returns."""
    if given.type == "func_literal":
        return given
    name = raw(field(given, "function") or given)
    node = next(
        (
            n
            for n in functions
            if n.type == "function_declaration" and raw(field(n, "name")) == name
        ),
        None,
    )
    if node is None or re.fullmatch(_TEST.encode(), name):
        return None
    if given.type != "call_expression":
        return node
    inner = treesitter.descendants(node, lambda part: part.type != "func_literal")
    results = [
        value
        for part in inner
        if part.type == "return_statement"
        for row in parts(part)
        for value in parts(row)
    ]
    return results[0] if len(results) == 1 and results[0].type == "func_literal" else None


def _main_marks(node: Node, walk: Walk) -> tuple[Mark, ...]:
    """A TestMain that never runs the tests, or leaves first, skips its whole package."""
    handle, body = (
        text_of(field(next(iter(parts(field(node, "parameters")))), "name")),
        field(node, "body"),
    )
    if body is None or not uses(body, handle):
        return (Mark("skip", line_of(node), "TestMain never runs the tests"),)
    run = next(
        (line_of(part) for part in treesitter.descendants(body) if text_of(part) == handle), 0
    )
    exits = [
        mark for mark in walk.function(node).marks if mark.line in walk.exits and mark.line < run
    ]
    return tuple(mark._replace(kind=walk.exits[mark.line].kind or "return") for mark in exits)


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    folder = path.rpartition("/")[0]
    if not path.endswith(".go"):
        changed = constraints.skip_patterns(path, base) != constraints.skip_patterns(path, head)
        return [test for test in base.below(folder) if test.endswith(".go")] if changed else ()
    old, new = (_skip_helpers(side.peek(path)) for side in (base, head))
    names = [name for name, content in new.items() if old.get(name) != content]
    calls = re.compile(rb"\b(?:%s)\(" % b"|".join(names)).search
    return (
        [
            other
            for other in head.folder(folder)
            if is_test_file(other, head) and calls(head.peek(other))
        ]
        if names
        else ()
    )


def _skip_helpers(source: bytes) -> dict[bytes, bytes]:
    """The functions other than tests that take a test's handle and mention skipping."""
    found = {}
    for match in re.finditer(
        rb"\n(?:func |var )(?!Test|Benchmark|Fuzz)(\w+)(?: = func)?\(\w+ \*?testing\.", source
    ):
        content = source[match.start() : source.find(b"\n}", match.start())]
        if re.search(rb"\.Skip(?:f|Now)?\(|\b[Ss]kip\w*\(", content):
            found[match[1]] = content
    return found


def is_commented_out(test: TestCase, source: bytes) -> bool:
    name = re.escape(test.id.rpartition("::")[2].encode(errors="replace"))
    method = name.rpartition(b"\\.")[2] if "::Test::" in test.id else name
    pattern = rb'func (?:%s|\([^)]*\) (?:Test)?%s)\(|\.Run\("%s"' % (
        name,
        method,
        name.replace(b"_", b"[_ ]"),
    )
    blocks = re.findall(rb"(?ms)^[ \t]*/\*.*?\*/|(?:^[ \t]*//[^\n]*\n?)+", source)
    return any(re.search(pattern, block) for block in blocks)


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    if (
        old.partition(b"\npackage ")[0] != new.partition(b"\npackage ")[0]
        and b"build " in old[:4000] + new[:4000]
    ):
        return old, new
    # One function and nothing else. A column-0 line inside it, as in a raw string, disqualifies it.
    test = rb"\A\s*(?://[^\n]*\n)*func (?:\([\w *]+\) )?(Test\w*)\(\w+ \*testing\.T\) \{\r?\n"
    test += rb"(?:(?:[\t ][^\n]*|\r?)\n)*\}\r?\n\Z"
    risky = rb"\bconst \w+(?: bool)? = (?:true|false)|/\*|\*/|\) Set[Uu]p"
    return trim_shared(old, new, split=_SPLIT, test=test, risky=risky)
