"""Adds `.skip` to a JavaScript test, with a comment that links its record."""

from __future__ import annotations

import re

from heal_check.errors import Refused
from heal_check.languages.declared import numbered
from heal_check.languages.files import Files
from heal_check.languages.javascript.scan import declarations
from heal_check.languages.source import Source
from heal_check.model.source import TestCase

_NOTE = rb"(?m)^[ \t]*// heal: [^\n]*\(\.heal/quarantine/[^\n]*\n"


def add_marker(source: bytes, test: TestCase, note: str, project: Files) -> bytes:
    found = declarations(test.file, source, project)
    chain = next(
        chain
        for case, (_, chain) in zip(numbered(case for case, _ in found), found, strict=True)
        if case.id == test.id
    )
    if chain.root.type == "parenthesized_expression" or chain.guessed:
        raise Refused(
            f"line {test.line} of {test.file} declares it through a wrapper that may have no .skip. "
            "Declare it with it() or test(), then try again."
        )
    lines, at = Source(source, b"//"), chain.root.end_byte
    start = max(lines.start(test.line), 3 * source.startswith(b"\xef\xbb\xbf"))
    comment = lines.indent(test.line) + b"// " + note.encode(errors="replace") + lines.newline
    return source[:start] + comment + source[start:at] + b".skip" + source[at:]


def tidy(source: bytes, before: bytes) -> bytes:
    """Drop heal's comments that no longer stand above a skip."""

    def keep(match: re.Match[bytes]) -> bytes:
        return match[0] if b".skip" in source[match.end() :].partition(b"(")[0] else b""

    bom = source[:3] if source.startswith(b"\xef\xbb\xbf") else b""
    source = source.removeprefix(bom)
    return bom + re.sub(_NOTE, keep, source)
