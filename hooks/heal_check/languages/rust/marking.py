"""Adds `#[ignore]` to a Rust test."""

import re

from heal_check.errors import Refused
from heal_check.languages.files import Files
from heal_check.languages.rust.collector import Collector
from heal_check.languages.source import Source, applied
from heal_check.model import ids
from heal_check.model.source import COMPUTED_NAME, TestCase


def add_marker(source: bytes, test: TestCase, note: str, files: Files) -> bytes:
    if COMPUTED_NAME in test.id:
        raise Refused(
            f"a macro at line {test.line} of {test.file} declares it, so a marker would stop the "
            "macro's other tests too. Write it out as a function of its own, then try again."
        )
    item = next(
        item
        for item, declared in Collector(test.file, source, files).collect()
        if declared and (declared.id, declared.line) == (ids.unnumbered(test.id), test.line)
    )
    # It goes last, since rstest applies an attribute that stands above a case to that case alone.
    attribute = b'#[ignore = "%s"]' % _escaped(note).encode(errors="replace")
    lines = Source(source, b"//")
    if source[lines.start_of_text(test.line) : item.start].strip():
        return applied(source, (item.start, item.start, attribute + b" "))
    return applied(
        source, (item.start, item.start, attribute + lines.newline + lines.indent(test.line))
    )


def _escaped(words: str) -> str:
    quoted = re.sub(r'["\\]', r"\\\g<0>", words)
    return "".join(
        character if character.isprintable() else f"\\u{{{ord(character):x}}}"
        for character in quoted
    )


def tidy(source: bytes, before: bytes) -> bytes:
    return source  # An attribute needs no import.
