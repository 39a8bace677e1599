"""What a failure comes down to: its signature, and what can be read from a command's output.

A signature is the error's type and the statement that raised it, without values or line numbers.
"""

import re

from heal_check import system, text

_VALUES = "|".join(
    [
        r'"(?:\\.|[^"\\])*"',
        r"'(?:\\.|[^'\\])*'",
        r"`[^`]*`",
        r"\b0x[0-9a-f]+\b",
        r"\b[0-9a-f]{8,}\b",
        r"\b\d[\w.]*",
        r"/tmp/\S+",
    ]
)
_TROUBLE = r"(?i)error|fail|assert|exception|panic|fatal|expected|not ok"
_FROM_A_LAUNCHER = r"make(\[\d+\])?: \*\*\*|npm "
_ABOUT_TEXT = (
    r"(?i)syntax ?error|indentation ?error|taberror|parse error|error TS\d+"
    r"|\berror(?:\[E\d+\]|: expected)|compilation (?:error|fail)|could not compile"
    r"|would reformat|would be reformatted|\b[EWFDI]\d{3}\b|prettier|gofmt|eslint"
)

_FAILED = r"(?:failed|failing|failures?|fail|errors?)"
_PASSED = r"(?:passed|passing|pass)"
_RAN = r"(?im)^Ran (\d+) tests?\b|\bTests(?: run)?: (\d+),|\b(\d+) (?:examples?|tests?|runs?), \d"
_OTHER_THAN_TESTS = r"(?i)\s*(?:Test Suites|Test Files|Snapshots|Tasks)\b"
_COVERAGE = (
    r"(?im)^TOTAL\b.*?(\d+(?:\.\d+)?)%"
    r"|^All files\s*\|\s*(\d+(?:\.\d+)?)"
    r"|coverage:?(?: is| of)? +(\d+(?:\.\d+)?)%(?! not reached)"
    r"|^total:.*?(\d+(?:\.\d+)?)%"
    r"|(\d+(?:\.\d+)?)% coverage"
)


def of(error_type: str, statement: str) -> str:
    without_values = re.sub(_VALUES, "_", statement[:2000], flags=re.S)
    without_comments = re.sub(r"(?:#|//).*", "", without_values)
    squeezed = re.sub(r" ?([^\w ]) ?", r"\1", " ".join(without_comments.split()))
    without_trailers = re.sub(r",(?=[])}])|;$", "", squeezed)
    return text.line(f"{error_type}: {without_trailers}".rstrip(": "), 200)


def statement_at(path: str, line: int) -> str:
    lines = (system.read_file(path) or b"").splitlines()
    if not 0 < line <= len(lines):
        return ""
    return lines[line - 1].decode(errors="replace")


def from_output(output: str, code: int) -> tuple[str, str]:
    """A message and a signature for a command that gives no per-test results."""
    lines = [line.strip() for line in output[-20_000:].splitlines() if line.strip()]
    troubled = [
        line for line in lines if re.search(_TROUBLE, line) and not re.match(_FROM_A_LAUNCHER, line)
    ]
    telling = troubled[-3:] or lines[-1:]
    message = text.line(" | ".join(telling)) or f"exit code {code}"
    return message, of(f"exit {code}", "\n".join(telling))


def is_about_text(output: str) -> bool:
    """Whether a compiler, linter or formatter complained, so that layout may be the fix."""
    return re.search(_ABOUT_TEXT, output[-50_000:]) is not None


def totals(output: str) -> dict[str, float]:
    """Those of `failed`, `passed` and `coverage` (a percentage) that a command's summary gives.

    The last line that gives a number counts, since a total comes after its parts.
    """
    lines = [line[:500] for line in output[-50_000:].splitlines()]
    lines = [line for line in lines if not re.match(_OTHER_THAN_TESTS, line)]
    tail = "\n".join(lines)
    found = {
        "failed": _last_count(_FAILED, lines),
        "passed": _last_count(_PASSED, lines),
        "coverage": _last_number(_COVERAGE, tail),
    }
    if found["failed"] is None:
        found["failed"] = len(re.findall(r"(?m)^\s*(?:--- FAIL: |not ok \d)", tail)) or None
    ran = _last_number(_RAN, tail)
    if found["passed"] is None and ran is not None:
        found["passed"] = max(int(ran - (found["failed"] or 0)), 0)
    return {name: number for name, number in found.items() if number is not None}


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
