"""Lays a marker out as Black and Ruff would, and folds its surroundings back once it is lifted."""

import ast
import json
import re
from itertools import pairwise

from heal_check.languages.files import ancestors
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module
from heal_check.languages.python.positions import Located, Text
from heal_check.languages.source import applied
from heal_check.languages.unparsed import Unparsed
from heal_check.model.source import Edit

INDENT = b"    "
_DEFAULT_WIDTH = 88
_NARROWEST = 30
_UNFOLDED = b"# heal: unfolded"
"""Stands after a bracket whose content was on that line, or below one whose content was."""


class Layout:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._newline = module.source.newline
        self._width = _line_length(module)

    def fits(self, line: bytes) -> bool:
        return len(line.decode(self._module.encoding, "replace").rstrip()) <= self._width

    def literal(self, words: str) -> bytes:
        """A string literal, in the quotes that need the fewest escapes."""
        written = json.dumps(words, ensure_ascii=False)
        if words.count('"') > words.count("'"):
            inner = re.sub(r'\\(["\\])|(\')', _requoted, written[1:-1])
            written = f"'{inner}'"
        return written.encode(self._module.encoding, "backslashreplace")

    def call(self, opening: bytes, keyword: bytes, reason: str, indent: bytes) -> bytes:
        """A call whose one argument is a reason. It starts after `indent`."""
        argument = keyword + self.literal(reason)
        ending = b"),"
        if opening.startswith(b"@"):
            ending = b")"
        if self.fits(indent + opening + argument + ending):
            return opening + argument + b")"
        inner = indent + INDENT
        lines = [inner + piece for piece in self._pieces(keyword, reason, inner)]
        return self._newline.join([opening, *lines, indent + b")"])

    def _pieces(self, keyword: bytes, reason: str, indent: bytes) -> list[bytes]:
        """The reason as adjacent literals. It breaks between words, and in a path if it must."""
        room = max(self._width - len(indent) - len(keyword) - len('""'), _NARROWEST)
        words = []
        for word in re.findall(r"\S+ *|\s", reason):
            if len(word) > room:
                words += re.findall(r"[^/]*/|[^/]+", word)
            else:
                words.append(word)
        pieces = [""]
        for word in words:
            prefix = keyword if len(pieces) == 1 else b""
            if pieces[-1] and not self.fits(indent + prefix + self.literal(pieces[-1] + word)):
                pieces.append("")
            pieces[-1] += word
        literals = [self.literal(piece) for piece in pieces]
        return [keyword + literals[0], *literals[1:]]

    def unfolding(self, decorator: ast.expr, marker: ast.Call) -> Edit | None:
        """The edit that gives a line to each item around a marker whose own line is too long."""
        module = self._module
        if self.fits(module.source.lines[marker.lineno - 1]):
            return None
        nodes = [node for node in ast.walk(decorator) if isinstance(node, ast.expr)]
        around = [node for node in nodes if _holds(node, marker)]
        crowded = [node for node in around if _items(node) and self._is_crowded(node)]
        if not crowded or any(self._has_comments(node) for node in crowded):
            return None
        outermost = crowded[0]
        indent = module.source.indent(outermost.lineno)
        unfolded = self._unfolded(outermost, marker, indent)
        opening, newline, rest = unfolded.partition(self._newline)
        items = _items(outermost)
        if outermost.lineno == outermost.end_lineno:
            opening += b"  " + _UNFOLDED
        elif items[0].lineno == items[-1].end_lineno:
            opening += newline + indent + INDENT + _UNFOLDED
        return module.start(outermost), module.end(outermost), opening + newline + rest

    def _is_crowded(self, node: ast.expr) -> bool:
        """Whether an item shares a line with another, or with the opening bracket."""
        items = _items(node)
        if items[0].lineno == node.lineno:
            return True
        return any(first.end_lineno == second.lineno for first, second in pairwise(items))

    def _has_comments(self, node: ast.expr) -> bool:
        between = self._module.content(node)
        for item in _items(node):
            between = between.replace(self._module.content(item), b"", 1)
        return b"#" in between

    def _unfolded(self, node: Located, marker: ast.Call, indent: bytes, lead: bytes = b"") -> bytes:
        module = self._module
        if node is marker:
            reason = syntax.string_of(marker.keywords[0].value) or ""
            return self.call(lead + module.content(marker.func) + b"(", b"reason=", reason, indent)
        if not _holds(node, marker):
            return lead + module.reindented(node, indent)
        if isinstance(node, ast.keyword):
            return self._unfolded(node.value, marker, indent, f"{node.arg}=".encode())
        content = module.content(node)
        opening = _opening(module, node)
        inner = indent + INDENT
        lines = [inner + self._unfolded(item, marker, inner) + b"," for item in _items(node)]
        return self._newline.join([lead + opening, *lines, indent + content[-1:]])


def folded(source: bytes) -> bytes:
    """The source with whatever was unfolded for a marker that is gone back on one line."""
    while _UNFOLDED in source:
        try:
            edit = _folding(Text(source))
        except Unparsed:
            break
        if edit is None:
            break
        source = applied(source, edit)
    return source


def _folding(module: Text) -> Edit | None:
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.expr) or not _items(node):
            continue
        content = module.content(node)
        opening = module.source.data[module.start(node) : module.start(_items(node)[0])]
        if _UNFOLDED not in opening or b"mark.skip" in content:
            continue
        line = _on_one_line(module, node)
        if line is None:
            continue
        if _UNFOLDED not in opening.splitlines()[0]:
            bracket = opening.splitlines()[0]
            below = module.source.newline + module.source.indent(node.lineno)
            line = bracket + below + INDENT + line[len(bracket) : -1] + below + line[-1:]
        return module.start(node), module.end(node), line
    return None


def _on_one_line(module: Text, node: Located) -> bytes | None:
    """None if somebody has since added what one line cannot hold."""
    content = module.content(node)
    if node.lineno == node.end_lineno:
        return content
    if isinstance(node, ast.keyword):
        value = _on_one_line(module, node.value)
        return value and f"{node.arg}=".encode() + value
    items = [_on_one_line(module, item) for item in _items(node)]
    lines = [item for item in items if item is not None]
    comments = content.count(b"#") - content.count(_UNFOLDED) - b"".join(lines).count(b"#")
    if not lines or len(lines) < len(items) or comments:
        return None
    if isinstance(node, ast.Tuple) and len(lines) == 1:
        lines[0] += b","
    return _opening(module, node) + b", ".join(lines) + content[-1:]


def _opening(module: Text, node: Located) -> bytes:
    if isinstance(node, ast.Call):
        return module.content(node.func) + b"("
    return module.content(node)[:1]


def _items(node: ast.AST) -> list[Located]:
    """What stands between the brackets of a call, a list or a tuple."""
    if isinstance(node, ast.Call):
        return [*node.args, *node.keywords]
    if isinstance(node, ast.List | ast.Tuple):
        return list(node.elts)
    return []


def _holds(node: ast.AST, marker: ast.Call) -> bool:
    return node is not marker and marker in ast.walk(node)


def _requoted(match: re.Match[str]) -> str:
    """An escape or a quote of a double-quoted literal, as it is in a single-quoted one."""
    return {'\\"': '"', "'": "\\'"}.get(match[0], match[0])


def _line_length(module: Module) -> int:
    for folder in ancestors(module.path):
        for name in (".ruff.toml", "ruff.toml", "pyproject.toml"):
            match = re.search(rb"(?m)^line[-_]length *= *(\d+)", module.files.peek(folder + name))
            if match:
                return int(match[1])
    return _DEFAULT_WIDTH
