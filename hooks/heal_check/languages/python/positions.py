"""Where the nodes of a Python syntax tree lie in the bytes of its file."""

import ast

from heal_check.languages.python import syntax
from heal_check.languages.source import Source

Located = ast.expr | ast.stmt | ast.keyword


class Text:
    def __init__(self, data: bytes) -> None:
        """Raises Unparsed."""
        self.tree = syntax.shared_tree(data)
        self.source = Source(data, b"#")
        self.encoding = syntax.encoding(data)

    def offset(self, line: int, column: int) -> int:
        """The byte offset of a position. The parser counts columns in UTF-8."""
        if self.encoding != "utf-8":
            as_utf8 = self.source.lines[line - 1].decode(self.encoding).encode()
            column = len(as_utf8[:column].decode().encode(self.encoding))
        return self.source.start_of_text(line) + column

    def start(self, node: Located) -> int:
        return self.offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self.offset(node.end_lineno or 0, node.end_col_offset or 0)

    def content(self, node: Located) -> bytes:
        return self.source.data[self.start(node) : self.end(node)]

    def body_of(self, function: syntax.Function) -> bytes:
        return self.source.data[self.source.start(function.body[0].lineno) : self.end(function)]

    def with_comments(self, node: Located) -> str:
        return self.source.with_comments(node.lineno, node.end_lineno or node.lineno)

    def reindented(self, node: Located, indent: bytes) -> bytes:
        """A node's source, for a line with another indent. Long strings keep it as it is."""
        content = self.content(node)
        if b'"""' in content or b"'''" in content or b"\\\n" in content:
            return content
        return content.replace(b"\n" + self.source.indent(node.lineno), b"\n" + indent)
