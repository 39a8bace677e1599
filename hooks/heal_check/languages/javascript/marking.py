"""Adds `.skip` to a JavaScript test, with a comment that links its record."""

import re

from heal_check.errors import Refused
from heal_check.languages.declared import numbered
from heal_check.languages.files import Files
from heal_check.languages.javascript.skips.collector import Collector
from heal_check.languages.source import BOM, Source
from heal_check.model.source import TestCase

_NOTE = rb"(?m)^[ \t]*// heal: [^\n]*\(\.heal/quarantine/[^\n]*\n"


def add_marker(source: bytes, test: TestCase, note: str, files: Files) -> bytes:
    found = Collector(test.file, source, files).collect()
    names = [case.id for case in numbered(declared.test for declared in found)]
    chain = found[names.index(test.id)].chain
    if chain.root.type == "parenthesized_expression" or chain.guessed:
        raise Refused(
            f"line {test.line} of {test.file} declares it through a wrapper that may have no "
            ".skip. Declare it with it() or test(), then try again."
        )
    lines = Source(source, b"//")
    start = lines.start_of_text(test.line)
    at = chain.root.end_byte
    comment = lines.indent(test.line) + b"// " + note.encode(errors="replace") + lines.newline
    return source[:start] + comment + source[start:at] + b".skip" + source[at:]


def tidy(source: bytes, before: bytes) -> bytes:
    """Drop heal's comments that no longer stand above a skip."""
    if source.startswith(BOM):
        return BOM + tidy(source.removeprefix(BOM), before)

    def kept(note: re.Match[bytes]) -> bytes:
        callee = source[note.end() :].partition(b"(")[0]
        if b".skip" in callee:
            return note[0]
        return b""

    return re.sub(_NOTE, kept, source)
