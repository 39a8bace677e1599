"""Parses Go, also where the language is newer than its grammar."""

from __future__ import annotations

import re

from tree_sitter import Node
from tree_sitter_go import language

from heal_check.languages import Unparsed, treesitter

_NEW_VALUE = re.compile(rb"new\((?!(?:\[\w*\]|map\[\w+\])[\w.*]+\))")


def parse(source: bytes) -> Node:
    """Since Go 1.26 `new` takes a value. The grammar insists on a type, so such a call is read under another name."""
    try:
        return treesitter.parse(language, source)
    except Unparsed:
        renamed = bytearray(source)
        broken = treesitter.parse(language, source, lambda node: True)
        for node in treesitter.descendants(broken, lambda node: node.has_error):
            if node.end_byte - node.start_byte == 3 and _NEW_VALUE.match(source, node.start_byte):
                renamed[node.start_byte : node.end_byte] = (
                    "ñw".encode()
                )  # As many bytes, and nobody's function.
        if renamed == source:
            raise
    return parse(bytes(renamed))  # One such call may hide another.
