"""The hunks of a change to one text file, and the file with some of them undone."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from heal_check import text

_STRINGS_AND_COMMENTS = rb"""(?m)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?://|#|^\s*/?\*).*"""

_MAX_LINE_PAIRS = 250_000
_CONTEXT = 2
_NO_NEWLINE = "\n\\ No newline at end of file\n"


class Hunk(NamedTuple):
    """Lines that were replaced, as ranges in the old and the new file, counted from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def between(old: bytes, new: bytes) -> list[Hunk]:
    old_lines = old.splitlines(True)
    new_lines = new.splitlines(True)
    whole = Hunk(0, len(old_lines), 0, len(new_lines))
    found = []
    # For speed, difflib passes over a long file's common lines, such as `try:`. Two edits with only
    # such lines between them come out as one, so each hunk is compared again, exactly.
    for rough in _split(whole, old_lines, new_lines, autojunk=True):
        pairs = (rough.old_end - rough.old_start) * (rough.new_end - rough.new_start)
        if pairs > _MAX_LINE_PAIRS:
            found.append(rough)
        else:
            found += _split(rough, old_lines, new_lines, autojunk=False)
    return found


def _split(hunk: Hunk, old: list[bytes], new: list[bytes], *, autojunk: bool) -> list[Hunk]:
    before = old[hunk.old_start : hunk.old_end]
    after = new[hunk.new_start : hunk.new_end]
    opcodes = difflib.SequenceMatcher(None, before, after, autojunk).get_opcodes()
    return [
        Hunk(
            hunk.old_start + old_start,
            hunk.old_start + old_end,
            hunk.new_start + new_start,
            hunk.new_start + new_end,
        )
        for kind, old_start, old_end, new_start, new_end in opcodes
        if kind != "equal"
    ]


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
    sections: list[list[Hunk]] = []
    for hunk in between(old or b"", new or b""):
        if sections and hunk.old_start - sections[-1][-1].old_end <= 2 * _CONTEXT:
            sections[-1].append(hunk)
        else:
            sections.append([hunk])
    if not sections:
        return ""
    lines = [f"--- {_header('a', path, old)}\n", f"+++ {_header('b', path, new)}\n"]
    for section in sections:
        lines += _section(section, _lines(old), _lines(new))
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def _header(side: str, path: str, content: bytes | None) -> str:
    if content is None:
        return "/dev/null"
    return f"{side}/{path}"


def _section(hunks: list[Hunk], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Hunks that lie close together, with the lines around them."""
    first = hunks[0]
    last = hunks[-1]
    above = min(_CONTEXT, first.old_start)
    below = min(_CONTEXT, len(old) - last.old_end)
    old_range = _range(first.old_start - above, last.old_end + below)
    new_range = _range(first.new_start - above, last.new_end + below)
    lines = [f"@@ -{old_range} +{new_range} @@\n"]
    shown = first.old_start - above
    for hunk in hunks:
        lines += [f" {line}" for line in old[shown : hunk.old_start]]
        lines += [f"-{line}" for line in old[hunk.old_start : hunk.old_end]]
        lines += [f"+{line}" for line in new[hunk.new_start : hunk.new_end]]
        shown = hunk.old_end
    return lines + [f" {line}" for line in old[shown : shown + below]]


def _range(start: int, end: int) -> str:
    if start == end:
        return f"{start},0"  # An empty range is named by the line above it.
    return f"{start + 1},{end - start}"


def _lines(content: bytes | None) -> Sequence[str]:
    return [text.decode(line) for line in (content or b"").splitlines(True)]
