"""The tokens of a tree-sitter syntax tree."""

from collections.abc import Callable, Collection

from tree_sitter import Node

from heal_check.languages.treesitter import descendants, raw


def tokens(root: Node, *, drop: Callable[[Node], bool], whole: Collection[str]) -> list[bytes]:
    """Every token, but for comments and the nodes to `drop`. A `whole` type is one token."""

    def is_opened(node: Node) -> bool:
        return node.type not in whole and not drop(node)

    found = []
    for node in descendants(root, is_opened):
        is_token = node.type in whole or not node.child_count
        if (
            is_token
            and node.type != "comment"
            and not drop(node)
            and raw(node).strip(b" \r\n\t\0;")
        ):
            found.append(raw(node))
    return found
