"""What the languages that are parsed by tree-sitter share."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

from heal_check.languages.unparsed import Unparsed


@cache
def _parser(grammar: Callable[[], object]) -> Parser:
    return Parser(Language(grammar()))


@lru_cache(maxsize=8)
def _root(grammar: Callable[[], object], source: bytes) -> Node:
    """One check reads a file for its skips, and again for its assertions."""
    return _parser(grammar).parse(source).root_node


def parse(
    grammar: Callable[[], object],
    source: bytes,
    tolerate: Callable[[Node], bool] = lambda node: False,
) -> Node:
    """Raises Unparsed at the first error that is not tolerated."""
    if source.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Unparsed("it is saved as UTF-16")
    root = _root(grammar, source)
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        if (node.is_error or node.is_missing) and not tolerate(node):
            raise Unparsed("syntax error", line_of(node))
        pending += [child for child in reversed(node.children) if child.has_error]
    return root


def raw(node: Node | None) -> bytes:
    if node is None:
        return b""
    return node.text or b""


def error_text(error: Node) -> bytes:
    """The text that did not parse, or the token that the parser missed."""
    if error.is_missing:
        return error.type.encode()
    return raw(error)


def text_of(node: Node | None) -> str:
    return raw(node).decode(errors="replace")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    return node.end_point[0] + 1


def parts(node: Node | None) -> list[Node]:
    """A node's named children, without comments and tolerated errors."""
    if node is None:
        return []
    return [child for child in node.named_children if not (child.is_extra or child.is_error)]


def field(node: Node | None, name: str) -> Node | None:
    if node is None:
        return None
    return node.child_by_field_name(name)


def descendants(node: Node, descend: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """A node and all below it, in the order of the source. It enters those that `descend` takes."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if descend(node):
            pending += reversed(node.children)
