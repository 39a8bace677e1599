"""For a test file that does not parse: the new lines that look like markers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from heal_check import text
from heal_check.home import RECORDS
from heal_check.languages.project import scanner

_NO_CODE = r"\s*(?:#(?!\[)|// |import |from )"
_GUARD = r"(?s)\s*(?:if|elif|except)\b(?!.*\b(?:CI|True)\b).*:\s*$"
"""The opening of a block whose condition is neither CI nor a constant."""
_LONGEST_OPENING = 30


def added(path: str, old: bytes, new: bytes, markers: Collection[str]) -> list[tuple[int, str]]:
    """Each such line, with its number. There are none if as many have been removed."""
    own = [rf"\b{re.escape(marker)}\b" for marker in sorted(markers)]
    suspect = re.compile("|".join([scanner(path).SUSPECT, *own]))
    before = _suspect_lines(old, suspect)
    after = _suspect_lines(new, suspect)
    if len(after) <= len(before):
        return []
    known = Counter(line for _, line in before)
    lines = text.decode(new).split("\n")
    found = []
    for number, line in after:
        known[line] -= 1
        if known[line] < 0 and not _links_record(lines, number):
            found.append((number, text.line(line, 100)))
    return found


def _links_record(lines: Sequence[str], number: int) -> bool:
    """heal's own markers name their record, in a call that may be wrapped or a comment above."""
    first = number - 1
    while first > 0 and lines[first - 1].lstrip().startswith("//"):
        first -= 1
    marker = lines[max(min(first, number - 2), 0) : number]
    if lines[number - 1].rstrip().endswith("("):
        for line in lines[number : number + _LONGEST_OPENING]:
            marker = [*marker, line]
            if line.strip().startswith(")"):
                break
    return any(f"{RECORDS}/" in line for line in marker)


def _suspect_lines(source: bytes, suspect: re.Pattern[str]) -> list[tuple[int, str]]:
    lines = text.decode(source).split("\n")
    found = []
    for index, line in enumerate(lines):
        if suspect.search(line) and not re.match(_NO_CODE, line):
            if not re.match(_GUARD, _opening(lines, index)):
                found.append((index + 1, line.strip()))
    return found


def _opening(lines: Sequence[str], index: int) -> str:
    """The statement whose block holds a line, going by indentation."""
    depth = _indent(lines[index])
    opening = ""
    for line in reversed(lines[max(index - _LONGEST_OPENING, 0) : index]):
        content = line.lstrip()
        is_outside = content and _indent(line) < depth and not content.startswith("#")
        if is_outside or opening:
            opening = f"{line}\n{opening}"
        # A closing bracket ends a condition that began further up.
        if is_outside and not content.startswith((")", "]")):
            break
    return opening


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
