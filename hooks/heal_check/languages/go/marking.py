"""Adds `t.Skip` to a Go test, laid out as gofmt would."""

import json
import re

from tree_sitter import Node

from heal_check.errors import Refused
from heal_check.languages.files import Files
from heal_check.languages.go import syntax
from heal_check.languages.go.collector import Collector, Declared
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, last_line_of, line_of, parts, raw
from heal_check.model import ids
from heal_check.model.source import TestCase

_UNFOLDED = b" // heal: unfolded"
"""Stands after the brace of a body that was on one line, which it returns to with the lift."""


def add_marker(source: bytes, test: TestCase, note: str, files: Files) -> bytes:
    declared = list(Collector(test.file, source, files).collect())
    function = next(other.function for other in declared if _is_same(other, test))
    if sum(other.function == function for other in declared) > 1:
        raise Refused(
            f"other subtests run the function at line {test.line} of {test.file}, so a marker "
            "would stop them too. Give this one a function literal that calls it, and try again. "
            "Otherwise fix it, or stop and report it."
        )
    handle = _handle(function)
    body = field(function, "body")
    if body is None or handle is None:
        raise Refused(
            f"the test at line {test.line} of {test.file} has no named *testing.T to skip with. "
            "Fix it, or stop and report it."
        )
    reason = json.dumps(note, ensure_ascii=False).encode(errors="replace")
    call = b"%s.Skip(%s)" % (handle, reason)
    if "%" in note:
        # `go vet`, which `go test` runs, rejects what looks like a format in a call of Skip.
        call = b"%s.Skipf(%s)" % (handle, reason.replace(b"%", b"%%"))
    return _with_first_statement(Source(source, b"//"), body, call)


def _is_same(declared: Declared, test: TestCase) -> bool:
    """Here the tests are not numbered yet."""
    other = declared.test
    is_as_deep = len(ids.parts(other.id)) == len(ids.parts(test.id))
    return other.line == test.line and is_as_deep and test.id.startswith(ids.unnumbered(other.id))


def _handle(function: Node) -> bytes | None:
    """The expression for the test's `*testing.T`. A testify suite has a method for it."""
    parameters = parts(field(function, "parameters"))
    declared = parameters or parts(field(function, "receiver"))
    name = raw(field(declared[0], "name")) if declared else b""
    if name in (b"", b"_"):
        return None
    if parameters:
        return name
    return name + b".T()"


def _with_first_statement(source: Source, body: Node, statement: bytes) -> bytes:
    data = source.data
    indent = source.indent(line_of(body))
    opening = body.start_byte + 1
    next_line = source.start(line_of(body) + 1)
    if re.fullmatch(rb"\s*(?://.*)?\s*", data[opening:next_line]):
        return data[:next_line] + indent + b"\t" + statement + source.newline + data[next_line:]
    statements = [raw(node) for node in syntax.statements(body)]
    if last_line_of(body) > line_of(body) or raw(body) != _on_one_line(statements):
        return data[:opening] + b" " + statement + b";" + data[opening:]
    # gofmt keeps only a short body on one line.
    lines = [_UNFOLDED, *(indent + b"\t" + line for line in (statement, *statements)), indent]
    return data[:opening] + source.newline.join(lines) + data[body.end_byte - 1 :]


def _on_one_line(statements: list[bytes]) -> bytes:
    if not statements:
        return b"{}"
    return b"{ " + b"; ".join(statements) + b" }"


def tidy(source: bytes, before: bytes) -> bytes:
    source = re.sub(rb"\{%s\r?\n((?:[^\n]*\n)*?)\t*\}" % _UNFOLDED, _folded, source)
    # An import that only the lifted condition used would no longer compile.
    for package in (b"os", b"runtime", b"strings"):
        use = rb"\b%s\.\w" % package
        if re.search(use, before) and not re.search(use, source):
            line = rb'(?m)^(?:import)?[ \t]*"%s"[ \t]*\r?\n' % package
            source = re.sub(line, b"", source, count=1)
    return source


def _folded(body: re.Match[bytes]) -> bytes:
    """A body that was unfolded for a marker. It stays so if it has one, or has grown since."""
    statements = [line.strip() for line in body[1].splitlines()]
    if re.search(rb"\.Skipf?\(|//|[{(,`]\r?\n", body[1]) or not all(statements):
        return body[0]
    return _on_one_line(statements)
