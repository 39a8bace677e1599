"""Lines and byte ranges of a source file."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from itertools import accumulate, pairwise


class Source:
    def __init__(self, data: bytes, comment: bytes) -> None:
        self.data, self._comment = data, comment
        self.lines = data.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self.newline = b"\r\n" if self.lines and self.lines[0].endswith(b"\r\n") else b"\n"

    def start(self, line: int) -> int:
        """The offset of a line, counting from 1."""
        return self._starts[min(line - 1, len(self.lines))]

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self.lines))

    def indent(self, line: int) -> bytes:
        content = self.lines[line - 1]
        return content[: len(content) - len(content.lstrip(b" \t"))]

    def with_comments(self, first: int, last: int) -> str:
        """Some lines, with the comment lines directly above them."""
        starts = (self._comment, b"/*", b"*") if self._comment == b"//" else (self._comment,)
        while first > 1 and self.lines[first - 2].lstrip().startswith(starts):
            first -= 1
        return b"".join(self.lines[first - 1 : last]).decode(errors="replace")[:4000]

    def removal(self, start: int, end: int, filler: bytes = b"") -> tuple[int, int, bytes]:
        """The edit that removes a range: its whole lines where only a comment shares them, else `filler` for it."""
        first, last = self.line_at(start), self.line_at(end - 1)
        before, after = self.data[self.start(first) : start], self.data[end : self.start(last + 1)]
        terminated, after = after.startswith(b";"), after.strip().lstrip(b";").lstrip()
        if before.lstrip(b"\xef\xbb\xbf").strip() or (
            after and not after.startswith(self._comment)
        ):
            return (
                (start - before.endswith(b" "), end + 1, b"")
                if terminated and not filler
                else (start, end, filler)
            )
        return self.start(first) + 3 * before.startswith(b"\xef\xbb\xbf"), self.start(last + 1), b""


def trim_shared(
    old: bytes, new: bytes, *, split: bytes, test: bytes, risky: bytes
) -> tuple[bytes, bytes]:
    """Blank the top-level tests that both versions share, so that only the rest is parsed.

    `split` finds where top-level definitions start, and `test` those that are tests. A test is kept if it matches
    `risky`, and all are kept if anything else that changed does.
    """
    sides = [_chunks(source, split) for source in (old, new)]
    counts = [Counter(side) for side in sides]
    is_test, is_risky = re.compile(test).search, re.compile(risky).search
    shared = {chunk for chunk, count in counts[0].items() if counts[1][chunk] == count}
    changed = [chunk for side in sides for chunk in side if chunk not in shared]
    if any(is_risky(chunk) for chunk in changed if not is_test(chunk)):
        return old, new
    touched = {match[1] for chunk in changed if (match := is_test(chunk))}
    idle = {
        chunk
        for chunk in shared
        if (match := is_test(chunk)) and match[1] not in touched and not is_risky(chunk)
    }
    trimmed = [
        b"".join(b"\n" * chunk.count(b"\n") if chunk in idle else chunk for chunk in side)
        for side in sides
    ]
    return trimmed[0], trimmed[1]


def _chunks(source: bytes, split: bytes) -> list[bytes]:
    cuts = [0, *(match.end() for match in re.finditer(split, source)), len(source)]
    return [source[start:end] for start, end in pairwise(cuts)]
