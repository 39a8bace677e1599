"""A failure's signature: the error's type and the statement that raised it, without values or line numbers."""

import re

from heal_check import system, text

_VALUES = r"""(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|\b0x[0-9a-f]+\b|\b[0-9a-f]{8,}\b|\b\d[\w.]*|/tmp/\S+"""
_TROUBLE = r"(?i)error|fail|assert|exception|panic|fatal|expected|not ok"
_ABOUT_TEXT = (
    r"(?i)syntax ?error|indentation ?error|taberror|parse error|error TS\d+|\berror(?:\[E\d+\]|: expected)"
    r"|would reformat"
    r"|\b[EWFDI]\d{3}\b|prettier|gofmt|eslint|compilation (?:error|fail)|could not compile|would be reformatted"
)


def of(error_type: str, statement: str) -> str:
    bare = re.sub(r"(?:#|//).*", "", re.sub(_VALUES, "_", statement[:2000]))
    squeezed = re.sub(r" ?([^\w ]) ?", r"\1", " ".join(bare.split()))
    return text.line(f"{error_type}: {re.sub(r',(?=[])}])|;$', '', squeezed)}".rstrip(": "), 200)


def statement_at(path: str, line: int) -> str:
    lines = (system.read_file(path) or b"").splitlines()
    return lines[line - 1].decode(errors="replace") if 0 < line <= len(lines) else ""


def from_output(output: str, code: int) -> tuple[str, str]:
    """A message and a signature for a command that gives no per-test results."""
    lines = [line.strip() for line in output[-20_000:].splitlines() if line.strip()]
    telling = [
        line
        for line in lines
        if re.search(_TROUBLE, line) and not re.match(r"make(\[\d+\])?: \*\*\*|npm ", line)
    ][-3:] or lines[-1:]
    return text.line(" | ".join(telling)) or f"exit code {code}", of(
        f"exit {code}", "\n".join(telling)
    )


def is_about_text(output: str) -> bool:
    """Whether a compiler, linter or formatter complained, in which case layout and comments may be the fix."""
    return re.search(_ABOUT_TEXT, output[-50_000:]) is not None
