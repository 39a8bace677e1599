"""Edits a JSON file as text, so that its comments and layout stay."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

import tree_sitter_javascript
from tree_sitter import Node

from heal_check import text
from heal_check.errors import UsageError
from heal_check.languages import treesitter

Path = Sequence[str | int]
"""The keys and indexes that lead to a value."""

_STRING = r'"(?:[^"\\]|\\.)*"'


def load(name: str, data: bytes | None) -> dict[str, Any]:
    """The object in a file, which may be missing or empty, and may have comments."""
    content = re.sub(
        rf"(?s)({_STRING})|//[^\n]*|/\*.*?\*/", _only_strings, text.decode(data or b"")
    )
    content = re.sub(rf"({_STRING})|,(?=\s*[]}}])", _only_strings, content)
    try:
        value = json.loads(content.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid JSON ({error}). Fix it, then try again.") from None
    if not isinstance(value, dict):
        raise UsageError(f"{name} must hold a JSON object. Fix it, then try again.")
    return value


class Document:
    """A file that `load` accepts."""

    def __init__(self, data: bytes | None) -> None:
        self._has_crlf = b"\r\n" in (data or b"")
        content = text.decode(data or b"")
        if not re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", content).strip():
            content = f"{content.strip()}\n{{}}\n".lstrip()
        # In brackets it is an expression of JavaScript, whose grammar allows the comments.
        self._source = f"({content}\n)".encode()
        step = re.search(r'\n([ \t]+)"', content)
        self._step = step[1] if step else "  "

    def data(self) -> bytes:
        content = self._source[1:-2]
        if self._has_crlf:
            return content.replace(b"\n", b"\r\n")
        return content

    def set(self, path: Path, value: object) -> None:
        """Give a member a value. The object that holds it must be there."""
        parent = self._find(path[:-1])
        member = _child(parent, path[-1])
        if member is None:
            self._add(parent, f"{json.dumps(path[-1])}: ", value)
            return
        old = _value(member)
        self._replace(old.start_byte, old.end_byte, self._dump(value, self._indent(member)))

    def append(self, path: Path, value: object) -> None:
        self._add(self._find(path), "", value)

    def remove(self, path: Path) -> None:
        parent = self._find(path[:-1])
        node = _child(parent, path[-1])
        assert node is not None
        commas = [child for child in parent.children if child.type == ","]
        later = [comma for comma in commas if comma.start_byte >= node.end_byte]
        start = len(self._source[: node.start_byte].rstrip())
        rest = self._source[node.end_byte :].lstrip(b" ,")
        if node.prev_sibling and node.prev_sibling.type == "comment" and rest[:1] != b"\n":
            start = node.start_byte  # What follows would become part of the comment.
        spans = [(start, node.end_byte)]
        spans += [(comma.start_byte, comma.end_byte) for comma in later[:1] or commas[-1:]]
        for span in sorted(spans, reverse=True):
            self._replace(*span, "")

    def _find(self, path: Path) -> Node:
        root = treesitter.parse(tree_sitter_javascript.language, self._source, lambda _: True)
        node = root
        while node.type != "object":
            node = _items(node)[0]
        for key in path:
            child = _child(node, key)
            assert child is not None
            node = _value(child)
        return node

    def _add(self, container: Node, label: str, value: object) -> None:
        items = _items(container)
        outer = self._indent(container)
        indent = outer + self._step
        if items and items[-1].start_point.row > container.start_point.row:
            indent = self._indent(items[-1])
        last, closing = container.children[-2:]
        addition = f"\n{indent}{label}{self._dump(value, indent)}"
        commas = sum(1 for child in container.children if child.type == ",")
        if items and commas == len(items):  # The file ends its last items with a comma too.
            addition += ","
        if last.end_point.row == closing.start_point.row:
            addition += f"\n{outer}"
        self._replace(last.end_byte, last.end_byte, addition)
        if commas < len(items):
            self._replace(items[-1].end_byte, items[-1].end_byte, ",")

    def _indent(self, node: Node) -> str:
        line = self._source[: node.start_byte].rpartition(b"\n")[2].decode()
        return line[: len(line) - len(line.lstrip())]

    def _dump(self, value: object, indent: str) -> str:
        content = json.dumps(value, indent=self._step, ensure_ascii=False)
        return content.replace("\n", f"\n{indent}")

    def _replace(self, start: int, end: int, content: str) -> None:
        self._source = self._source[:start] + content.encode() + self._source[end:]


def _only_strings(match: re.Match[str]) -> str:
    """Anything else becomes its line breaks, so that an error names the right line."""
    return match[1] or "\n" * match[0].count("\n")


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _child(container: Node, key: str | int) -> Node | None:
    """An item of an array, or a member of an object. Of two with one key, the last counts."""
    if isinstance(key, int):
        return _items(container)[key]
    for member in reversed(_items(container)):
        if json.loads(treesitter.raw(_items(member)[0])) == key:
            return member
    return None


def _value(node: Node) -> Node:
    if node.type == "pair":
        return _items(node)[-1]
    return node
