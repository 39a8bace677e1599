"""Adds `t.Skip` to a Go test."""

from __future__ import annotations

import json
import re

from heal_check.errors import Refused
from heal_check.languages.files import Files
from heal_check.languages.go.scan import declarations
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, line_of, parts, raw
from heal_check.model.source import TestCase


def add_marker(source: bytes, test: TestCase, note: str, project: Files) -> bytes:
    declared = list(declarations(test.file, source, project))
    node = next(
        node
        for case, node in declared
        if case.line == test.line
        and test.id.startswith(case.id.partition("#")[0])
        and case.id.count("::") == test.id.count("::")
    )
    if sum(other == node for _, other in declared) > 1:
        raise Refused(
            f"other subtests run the function at line {test.line} of {test.file}, so a marker would stop them too. "
            "Give this one a function literal that calls it, and try again. Otherwise fix it, or stop and report it."
        )
    receiver, parameters, body = (
        parts(field(node, "receiver")),
        parts(field(node, "parameters")),
        field(node, "body"),
    )
    handle = raw(field(next(iter(parameters or receiver), None), "name"))
    if body is None or handle in (b"", b"_"):
        raise Refused(
            f"the test at line {test.line} of {test.file} has no named *testing.T to skip with. "
            "Fix it, or stop and report it."
        )
    lines = Source(source, b"//")
    call = b"%s%s.Skip(%s)" % (
        handle,
        b"" if parameters else b".T()",
        json.dumps(note, ensure_ascii=False).encode(errors="replace"),
    )
    opening = body.start_byte + 1
    end_of_line = lines.start(line_of(body) + 1)
    if re.fullmatch(rb"\s*(?://.*)?\s*", source[opening:end_of_line]):
        return (
            source[:end_of_line]
            + lines.indent(line_of(body))
            + b"\t"
            + call
            + lines.newline
            + source[end_of_line:]
        )
    return source[:opening] + b" " + call + b";" + source[opening:]


def tidy(source: bytes, before: bytes) -> bytes:
    """An import that only the lifted condition used would no longer compile."""
    for package in (b"os", b"runtime", b"strings"):
        use = rb"\b%s\.\w" % package
        match = re.search(rb'(?m)^(?:import)?[ \t]*"%s"[ \t]*\r?\n' % package, source)
        if match and re.search(use, before) and not re.search(use, source):
            source = source[: match.start()] + source[match.end() :]
    return source
