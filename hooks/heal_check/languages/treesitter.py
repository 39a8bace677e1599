"""What the tree-sitter languages share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from tree_sitter import Language, Node, Parser

from heal_check.languages import Unparsed


@cache
def _parser(grammar: Callable[[], object]) -> Parser:
    return Parser(Language(grammar()))


def parse(
    grammar: Callable[[], object],
    source: bytes,
    tolerate: Callable[[Node], bool] = lambda node: False,
) -> Node:
    """Raises Unparsed at the first error that is not tolerated."""
    if source.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unparsed("it is saved as UTF-16")
    root = _parser(grammar).parse(source).root_node
    pending = [root] * root.has_error
    while pending:
        node = pending.pop()
        if (node.is_error or node.is_missing) and not tolerate(node):
            raise Unparsed("syntax error", line_of(node))
        pending += (child for child in reversed(node.children) if child.has_error)
    return root


def raw(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def text_of(node: Node | None) -> str:
    return raw(node).decode(errors="replace")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts(node: Node | None) -> list[Node]:
    """A node's named children, comments and tolerated errors aside."""
    return (
        [child for child in node.named_children if child.type not in ("comment", "ERROR")]
        if node
        else []
    )


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def descendants(node: Node, descend: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children) if descend(node) else ()
