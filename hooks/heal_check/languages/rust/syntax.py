"""Parses Rust, and lists its functions and modules with their attributes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node
from tree_sitter_rust import language

from heal_check.languages import treesitter
from heal_check.languages.treesitter import field, parts, raw, text_of
from heal_check.model.source import COMPUTED_NAME

COMMENTS = ("line_comment", "block_comment")
LITERALS = ("string_literal", "raw_string_literal", "char_literal")
_SMALL_ERROR = 200


class Attribute(NamedTuple):
    text: str
    """What stands between its brackets."""
    start: int
    end: int


class Item(NamedTuple):
    """A function, a module, or a macro that may hold either."""

    name: str
    """It is empty for a macro."""
    is_function: bool
    attributes: list[Attribute]
    start: int
    """Where it starts, after its attributes."""
    body: Node | None


def parse(source: bytes, *, lenient: bool = False) -> Node:
    """Raises Unparsed. `lenient` passes over a small error that leaves the nesting sound."""
    return treesitter.parse(language, source, lambda node: lenient and _is_small(node))


def _is_small(error: Node) -> bool:
    content = treesitter.error_text(error)
    return len(content) < _SMALL_ERROR and not re.search(rb"[{}()\"]|#\[|\bfn\b", content)


def inner_attributes(block: Node) -> list[Attribute]:
    """The `#![...]` attributes of a file or a module."""
    return [_attribute(node) for node in parts(block) if node.type == "inner_attribute_item"]


def items(block: Node) -> Iterator[Item]:
    """What stands directly in a file, a module, or the braces of a macro."""
    if block.type in ("token_tree", "token_repetition"):
        yield from _items_among_tokens(block)
        return
    attributes = []
    for node in parts(block):
        if node.type == "attribute_item":
            attributes.append(_attribute(node))
            continue
        if node.type in ("function_item", "mod_item"):
            name = text_of(field(node, "name")).removeprefix("r#")
            is_function = node.type == "function_item"
            yield Item(name, is_function, attributes, node.start_byte, field(node, "body"))
        else:
            for body in _macro_bodies(node):
                yield Item("", False, attributes, node.start_byte, body)
        attributes = []


def _attribute(node: Node) -> Attribute:
    text = text_of(node).partition("[")[2].removesuffix("]")
    return Attribute(text, node.start_byte, node.end_byte)


def _macro_bodies(node: Node) -> list[Node]:
    if node.type == "expression_statement":
        node = parts(node)[0]
    if node.type == "macro_invocation":
        return parts(node)[-1:]
    if node.type == "macro_definition":
        return [body for rule in parts(node) if (body := field(rule, "right"))]
    return []


def _items_among_tokens(tree: Node) -> Iterator[Item]:
    """The grammar leaves a macro's content as tokens. An item there ends with its braces."""
    attributes = []
    heading: list[Node] = []
    for token in tree.children[1:-1]:
        content = raw(token)
        if token.type in COMMENTS:
            continue
        if content.startswith(b"[") and b"".join(map(raw, heading[-2:])) in (b"#", b"#!"):
            start = heading[0].start_byte
            attributes.append(Attribute(text_of(token)[1:-1], start, token.end_byte))
            heading = []
        elif content.startswith(b"{") or (token.type == "token_repetition" and b"fn " in content):
            yield _token_item(heading, attributes, token)
            attributes = []
            heading = []
        elif content == b";" or content == b"(" or token.type == "token_repetition":
            heading = []
        else:
            heading.append(token)


def _token_item(heading: list[Node], attributes: list[Attribute], body: Node) -> Item:
    start = heading[0].start_byte if heading else body.start_byte
    words = " ".join(map(text_of, heading))
    declared = re.search(r"\b(fn|mod) (\$? ?\w+)", words)
    if declared is None:
        return Item("", False, attributes, start, body)
    name = declared[2]
    if name.startswith("$"):
        name = COMPUTED_NAME
    return Item(name, declared[1] == "fn", attributes, start, body)
