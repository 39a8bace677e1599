"""The copy of a command's output that heal keeps: both ends of it, in whole lines, by stream."""

from collections import deque
from itertools import groupby

from heal_check import text

KEEP_BYTES = 1 << 20
"""How much of the start of the output is kept, and as much again of its end."""

Part = tuple[int, str]
"""The stream that some lines were written to (1 or 2), and those lines."""

_LONG_LINE = 1 << 16
"""A line that grows past this is kept in pieces, and may be cut in the middle."""

_Piece = tuple[int, bytes]


class Transcript:
    def __init__(self) -> None:
        self._head: list[_Piece] = []
        self._head_size = 0
        self._tail: deque[_Piece] = deque()
        self._tail_size = 0
        self._dropped = 0
        self._tail_starts_mid_line = False
        self._unfinished = {1: b"", 2: b""}

    def add(self, stream: int, chunk: bytes) -> None:
        # A line waits for its end, so that the other stream never lands in the middle of it.
        data = self._unfinished[stream] + chunk
        end = data.rfind(b"\n") + 1
        if len(data) - end > _LONG_LINE:
            end = len(data)
        self._unfinished[stream] = data[end:]
        if end:
            self._keep(stream, data[:end])

    def parts(self) -> list[Part]:
        """What was kept, in order, as plain text."""
        pieces = [*self._head, *self._gap(), *self._tail]
        pieces += [(stream, data) for stream, data in self._unfinished.items() if data]
        parts = []
        for stream, run in groupby(pieces, key=lambda piece: piece[0]):
            data = b"".join(data for _, data in run)
            parts.append((stream, text.plain(data.decode(errors="replace"))))
        ended = [(stream, lines.removesuffix("\n") + "\n") for stream, lines in parts[:-1]]
        return ended + parts[-1:]

    def _keep(self, stream: int, data: bytes) -> None:
        if self._head_size < KEEP_BYTES:
            self._head.append((stream, data))
            self._head_size += len(data)
            return
        self._tail.append((stream, data))
        self._tail_size += len(data)
        while self._tail_size - len(self._tail[0][1]) >= KEEP_BYTES:
            _, oldest = self._tail.popleft()
            self._tail_size -= len(oldest)
            self._dropped += len(oldest)
            self._tail_starts_mid_line = not oldest.endswith(b"\n")

    def _gap(self) -> list[_Piece]:
        """A cut line gets an ellipsis, which also tells redaction to look for half of a secret."""
        if not self._dropped:
            return []
        stream, last = self._head[-1]
        note = b"[heal: about %d bytes left out]\n" % self._dropped
        if not last.endswith(b"\n"):
            note = b"...\n" + note
        gap = [(stream, note)]
        if self._tail_starts_mid_line:
            gap.append((self._tail[0][0], b"..."))
        return gap
