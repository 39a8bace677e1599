"""What a failure comes down to: its signature, from an error or from a command's output.

A signature is the error's type and the statement that raised it, without values or line numbers.
"""

import re
from functools import lru_cache

from heal_check import runners, system, text
from heal_check.languages import LANGUAGES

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
_ABOUT_TEXT = r"syntax ?error|parse error|\berror: expected|compilation (?:error|fail)"


@lru_cache(maxsize=1000)  # The cases of a function fail at the same statement.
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


def failed_in_set_up(output: str) -> bool:
    """Whether a runner says that it stopped before any test, as pytest does over a conftest.py."""
    return any(line.startswith(runners.SET_UP_ERRORS) for line in output[-50_000:].splitlines())


def is_about_text(output: str) -> bool:
    """Whether a compiler, linter or formatter complained, so that layout may be the fix."""
    complaints = [_ABOUT_TEXT, *(each for language in LANGUAGES for each in language.complaints)]
    return re.search("|".join(complaints), output[-50_000:], re.IGNORECASE) is not None
