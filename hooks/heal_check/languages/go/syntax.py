"""Parses Go, also where the language is newer than its grammar, and reads its plain shapes."""

import re

from tree_sitter import Node
from tree_sitter_go import language

from heal_check.languages import treesitter
from heal_check.languages.treesitter import field, parts, text_of
from heal_check.languages.unparsed import Unparsed

_NEW_VALUE = re.compile(rb"new\((?!(?:\[\w*\]|map\[\w+\])[\w.*]+\))")
_ESCAPES = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_STAND_IN = "ñw".encode()
"""It has as many bytes as `new`, and is nobody's function."""


def parse(source: bytes) -> Node:
    """Raises Unparsed."""
    try:
        return treesitter.parse(language, source)
    except Unparsed:
        renamed = _with_new_renamed(source)
        if renamed == source:
            raise
    return parse(renamed)  # One such call may hide another.


def _with_new_renamed(source: bytes) -> bytes:
    """Since Go 1.26 `new` takes a value, but the grammar insists on a type."""
    renamed = bytearray(source)
    broken = treesitter.parse(language, source, lambda node: True)
    for node in treesitter.descendants(broken, lambda node: node.has_error):
        is_one_word = node.end_byte - node.start_byte == len(_STAND_IN)
        if is_one_word and _NEW_VALUE.match(source, node.start_byte):
            renamed[node.start_byte : node.end_byte] = _STAND_IN
    return bytes(renamed)


def statements(block: Node | None) -> list[Node]:
    found = []
    for child in parts(block):
        found += parts(child) if child.type == "statement_list" else [child]
    return found


def string(node: Node | None) -> str | None:
    """The text of a string literal. The escapes of control characters stay as written."""
    if node is None or "string_literal" not in node.type:
        return None
    written = text_of(node)[1:-1]
    if node.type == "raw_string_literal":
        return written
    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, written)


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) > 1:
        return chr(int(escape[1][1:], 16))
    return _ESCAPES.get(escape[1], escape[0])


def parameter_names(function: Node) -> list[str]:
    declared = parts(field(function, "parameters"))
    return [text_of(name) for item in declared for name in item.children_by_field_name("name")]


def header(source: bytes) -> bytes:
    """What stands above the package clause."""
    return re.split(rb"(?m)^package ", source, maxsplit=1)[0]


def build_constraint(source: bytes) -> re.Match[bytes] | None:
    """The `go:build` line, or else the first `+build` line. Its group is the expression."""
    above = header(source)
    return re.search(rb"(?m)^//go:build (.*)", above) or re.search(
        rb"(?m)^//\s*\+build (.*)", above
    )
