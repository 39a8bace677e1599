"""What a command's summary says, where no probe or report gives a result for each test.

The usual wording, as in `2 failed, 5 passed`, is known here. Any other is in its runner's row.
"""

import re

from heal_check import runners
from heal_check.languages import LANGUAGES

_FAILED = r"(?:failed|failing|failures?|fail|errors?)"
_PASSED = r"(?:passed|passing|pass)"
_SOME_PASSED = r"\b[1-9]\d* (?:passed|passing)\b"
_SOME_FAILED = r"\b[1-9]\d* (?:failed|failing)\b"
_TOTALS = (r"\bTests(?: run)?: (\d+),", r"\b(\d+) (?:examples?|tests?|runs?), \d")
_COVERAGE = r"coverage:?(?: is| of)? +(\d+(?:\.\d+)?)%(?! not reached)"
_TASKS = "Tasks"
"""Task runners count their tasks in the same words as tests."""

_SUMMARIES = [row.summary for row in runners.RUNNERS.values()]


def shows_a_pass(output: str) -> bool:
    patterns = _any_of(_SOME_PASSED, *(summary.passed for summary in _SUMMARIES))
    return re.search(patterns, output) is not None


def shows_a_failure(output: str) -> bool:
    patterns = _any_of(_SOME_FAILED, *(summary.failed for summary in _SUMMARIES))
    return re.search(patterns, output) is not None


def totals(output: str) -> dict[str, float]:
    """Those of `failed`, `passed` and `coverage` (a percentage) that a command's summary gives.

    The last line that gives a number counts, since a total comes after its parts.
    """
    other_counts = (_TASKS, *(label for summary in _SUMMARIES for label in summary.other_counts))
    lines = [line[:500] for line in output[-50_000:].splitlines()]
    lines = [line for line in lines if not line.lstrip().startswith(other_counts)]
    tail = "\n".join(lines)
    coverage = _any_of(_COVERAGE, *(each for language in LANGUAGES for each in language.coverage))
    found = {
        "failed": _last_count(_FAILED, lines),
        "passed": _last_count(_PASSED, lines),
        "coverage": _last_number(coverage, tail),
    }
    if found["failed"] is None:
        one_failure = _any_of(*(summary.one_failure for summary in _SUMMARIES))
        found["failed"] = len(re.findall(one_failure, tail)) or None
    ran = _last_number(_any_of(*_TOTALS, *(summary.total for summary in _SUMMARIES)), tail)
    if found["passed"] is None and ran is not None:
        found["passed"] = max(int(ran - (found["failed"] or 0)), 0)
    return {name: number for name, number in found.items() if number is not None}


def _any_of(*patterns: str) -> str:
    return "(?im)" + "|".join(dict.fromkeys(filter(None, patterns)))


def _last_count(word: str, lines: list[str]) -> float | None:
    """A line counts either as in `2 failed, 1 error` or as in `Failures: 2, Errors: 1`."""
    for line in reversed(lines):
        numbers = (
            re.findall(rf"(?i)(?:^|[,(!-])\s*{word}(?::\s*|=)(\d+)(?=[,.)]|\s*$)", line)
            or re.findall(rf"(?i)^\W*{word} (\d+)$", line)
            or re.findall(rf"(?i)(?<![\w.:])(\d+) (?:tests? )?{word}\b(?!:)", line)
        )
        if numbers:
            return sum(int(number) for number in numbers)
    return None


def _last_number(pattern: str, content: str) -> float | None:
    matches = re.findall(pattern, content)
    if not matches:
        return None
    return float("".join(matches[-1]))
