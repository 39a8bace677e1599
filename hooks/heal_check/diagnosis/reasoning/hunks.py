"""The hunks of a change to one text file, and the file with some of them undone."""

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from heal_check import text


class Hunk(NamedTuple):
    """Lines that were replaced, as ranges in the old and the new file, counted from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def between(old: bytes, new: bytes) -> list[Hunk]:
    matcher = difflib.SequenceMatcher(None, old.splitlines(True), new.splitlines(True))
    return [Hunk(*ranges) for kind, *ranges in matcher.get_opcodes() if kind != "equal"]


def undo(old: bytes, new: bytes, hunks: Iterable[Hunk]) -> bytes:
    old_lines = old.splitlines(True)
    lines = new.splitlines(True)
    for hunk in sorted(hunks, reverse=True):
        lines[hunk.new_start : hunk.new_end] = old_lines[hunk.old_start : hunk.old_end]
    return b"".join(lines)


def unified(path: str, old: bytes | None, new: bytes | None) -> str:
    """A diff that `git apply` reads. None stands for a file that is not there."""
    lines = difflib.unified_diff(
        _lines(old),
        _lines(new),
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
        n=2,
    )
    ending = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + ending for line in lines)


def _lines(content: bytes | None) -> Sequence[str]:
    return [text.decode(line) for line in (content or b"").splitlines(True)]
