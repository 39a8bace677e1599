"""The hunks of a change to one text file, and the file with some of them undone."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from heal_check import text

_STRINGS_AND_COMMENTS = rb"""(?m)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?://|#|^\s*/?\*).*"""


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


def one_sided_names(old: bytes, new: bytes, hunks: Iterable[Hunk]) -> list[set[bytes]]:
    """For each hunk, its names that only one version of the file has.

    Hunks that share such a name, as a definition and its use do, seldom build without each other.
    """
    one_sided = _names(old) ^ _names(new)
    old_lines = old.splitlines(True)
    new_lines = new.splitlines(True)
    found = []
    for hunk in hunks:
        lines = old_lines[hunk.old_start : hunk.old_end] + new_lines[hunk.new_start : hunk.new_end]
        found.append(_names(b"".join(lines)) & one_sided)
    return found


def is_named_in(error: str, old: bytes, new: bytes, hunk: Hunk) -> bool:
    """Whether a compiler's error mentions a word that the hunk adds or removes."""
    before = _words(b"".join(old.splitlines(True)[hunk.old_start : hunk.old_end]))
    after = _words(b"".join(new.splitlines(True)[hunk.new_start : hunk.new_end]))
    # The name follows a colon, as in `undefined: math`, or stands in quotes.
    named = re.findall(r"""(?:[a-z]: |['"`])([A-Za-z_]\w*)""", error)
    return not (before ^ after).isdisjoint(name.encode() for name in named)


def tied(names: Sequence[set[bytes]]) -> list[list[int]]:
    """The places in a list of hunks' names, grouped so that no two groups share a name."""
    groups: list[tuple[set[bytes], list[int]]] = []
    for place, own in enumerate(names):
        joined = [group for group in groups if group[0] & own]
        groups = [group for group in groups if not group[0] & own]
        all_names = own.union(*(their_names for their_names, _ in joined))
        places = [other for _, their_places in joined for other in their_places]
        groups.append((all_names, sorted([*places, place])))
    return [places for _, places in groups]


def _names(source: bytes) -> set[bytes]:
    return _words(re.sub(_STRINGS_AND_COMMENTS, b"", source))


def _words(source: bytes) -> set[bytes]:
    return set(re.findall(rb"[A-Za-z_]\w*", source))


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
