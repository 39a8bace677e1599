"""What an edit to Rust did, apart from debug output."""

import re
from collections.abc import Collection

from tree_sitter import Node

from heal_check.languages.rust import syntax
from heal_check.languages.tokens import tokens
from heal_check.languages.treesitter import field, parts, text_of

_OUTPUT = re.compile(r"(?:(?:std|log|tracing)::)?(?:e?print(?:ln)?|dbg|trace|debug|info|warn)")


def behaviour(path: str, source: bytes, ran: Collection[str] | None = None) -> object:
    found = tokens(syntax.parse(source), drop=_is_dropped, whole=syntax.LITERALS)
    return _without_dbg(found)


def _is_dropped(node: Node) -> bool:
    return node.type in syntax.COMMENTS or _is_debug_output(node)


def _is_debug_output(node: Node) -> bool:
    if node.type != "expression_statement":
        return False
    inner = parts(node)[0]
    if inner.type == "macro_invocation":
        return _OUTPUT.fullmatch(text_of(field(inner, "macro"))) is not None
    block = None
    if inner.type == "for_expression":
        block = field(inner, "body")
    elif inner.type == "if_expression" and not field(inner, "alternative"):
        block = field(inner, "consequence")
    return bool(parts(block)) and all(map(_is_debug_output, parts(block)))


def _without_dbg(found: list[bytes]) -> list[bytes]:
    """`dbg!(x)` is `x` in the middle of an expression too."""
    kept: list[bytes] = []
    opens_dbg = []
    for token in found:
        if token == b"(":
            opens_dbg.append(kept[-2:] == [b"dbg", b"!"])
            if opens_dbg[-1]:
                del kept[-2:]
                continue
        elif token == b")" and opens_dbg and opens_dbg.pop():
            continue
        kept.append(token)
    return kept
