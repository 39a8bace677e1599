"""Lines and byte ranges of a source file."""

import re
from bisect import bisect_right
from itertools import accumulate

from heal_check.model.source import Edit

BOM = b"\xef\xbb\xbf"
_MAX_CITED = 4000


class Source:
    def __init__(self, data: bytes, comment: bytes) -> None:
        """`comment` is what starts a comment that runs to the end of its line."""
        self.data = data
        self.lines = data.splitlines(keepends=True)
        self._comment = comment
        self._starts = [0, *accumulate(map(len, self.lines))]
        uses_crlf = bool(self.lines) and self.lines[0].endswith(b"\r\n")
        self.newline = b"\r\n" if uses_crlf else b"\n"

    def start(self, line: int) -> int:
        """The offset of a line, counting from 1."""
        return self._starts[min(line - 1, len(self.lines))]

    def start_of_text(self, line: int) -> int:
        """The same, but after any byte-order mark."""
        if line == 1 and self.data.startswith(BOM):
            return len(BOM)
        return self.start(line)

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self.lines))

    def indent(self, line: int) -> bytes:
        content = self.lines[line - 1]
        return content[: len(content) - len(content.lstrip(b" \t"))]

    def with_comments(self, first: int, last: int) -> str:
        """Some lines, with the comment lines directly above them."""
        openings = [self._comment]
        if self._comment == b"//":
            openings += [b"/*", b"*"]
        while first > 1 and self.lines[first - 2].lstrip().startswith(tuple(openings)):
            first -= 1
        return b"".join(self.lines[first - 1 : last]).decode(errors="replace")[:_MAX_CITED]

    def removal(self, start: int, end: int, filler: bytes = b"") -> Edit:
        """The edit that removes a statement.

        It takes the whole lines where only a comment shares them. Otherwise `filler` is left.
        """
        first = self.line_at(start)
        last = self.line_at(end - 1)
        before = self.data[self.start_of_text(first) : start]
        after = self.data[end : self.start(last + 1)]
        following = after.strip().lstrip(b";").lstrip()
        if not before.strip() and (not following or following.startswith(self._comment)):
            return self.start_of_text(first), self.start(last + 1), b""
        if filler or not after.startswith(b";"):
            return start, end, filler
        if before.endswith(b" "):
            start -= 1
        return start, end + 1, b""


def applied(source: bytes, edit: Edit) -> bytes:
    start, end, replacement = edit
    return source[:start] + replacement + source[end:]


def slash_comments(source: bytes) -> list[bytes]:
    """The `/* */` comments that start a line, and each run of `//` lines."""
    return re.findall(rb"(?ms)^[ \t]*/\*.*?\*/|(?:^[ \t]*//[^\n]*\n?)+", source)
