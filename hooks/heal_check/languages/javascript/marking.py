"""Adds `.skip` to a JavaScript test, with a comment that links its record."""

import re
import textwrap

from tree_sitter import Node

from heal_check.errors import Refused
from heal_check.languages.declared import numbered
from heal_check.languages.files import Files
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips.collector import Collector
from heal_check.languages.source import BOM, Source
from heal_check.languages.treesitter import field, raw
from heal_check.model.source import TestCase

_WIDTH = 80
_NOTE = (
    rb"(?m)^[ \t]*// heal: (?:[^\n]*\n[ \t]*//   )*?[^\n]*\(\.heal/quarantine/[^\n]*\n"
    rb"(?:[ \t]*// prettier-ignore\r?\n)?"
)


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
    indent = lines.indent(test.line)
    comments = textwrap.wrap(
        note,
        _WIDTH - len(indent.expandtabs(4)),
        initial_indent="// ",
        subsequent_indent="//   ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    marked_line = lines.lines[lines.line_at(at) - 1].rstrip().expandtabs(4) + b".skip"
    if len(marked_line) > _WIDTH and not _stays_on_its_line(chain.root):
        # Prettier would lay the whole test out anew, and lifting could not undo that.
        comments.append("// prettier-ignore")
    above = b"".join(indent + line.encode(errors="replace") + lines.newline for line in comments)
    return source[:start] + above + source[start:at] + b".skip" + source[at:]


def _stays_on_its_line(callee: Node) -> bool:
    """Prettier never wraps the head of a plain `it.skip("title", () => {`, however long it is."""
    arguments = syntax.arguments(callee.parent)
    if raw(callee) not in (b"it", b"test", b"describe") or len(arguments) != 2:
        return False
    title, function = arguments
    has_block = raw(field(function, "body")).startswith(b"{")
    has_plain_parameters = all(item.type == "identifier" for item in syntax.parameters(function))
    return has_block and has_plain_parameters and title.type in ("string", "template_string")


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
