"""The commit gate's findings as text, JSON, GitHub annotations and SARIF."""

from collections.abc import Callable, Sequence

from heal_check import text
from heal_check.commit.check import has_errors
from heal_check.commit.messages import describe_findings
from heal_check.model.source import Finding


def as_json(findings: Sequence[Finding]) -> str:
    import json

    return json.dumps({"findings": [finding.to_json() for finding in findings]}, indent=2)


def as_annotations(findings: Sequence[Finding]) -> str:
    return "\n".join(map(_annotation, findings))


def _annotation(finding: Finding) -> str:
    file = _escaped(finding.file, also=":,")
    properties = f"file={file},line={finding.line},title=heal-check {finding.rule}"
    return f"::{finding.level} {properties}::{_escaped(_message(finding))}"


def _escaped(value: str, also: str = "") -> str:
    """As GitHub's workflow commands want it."""
    for character in f"%\r\n{also}":
        value = value.replace(character, f"%{ord(character):02X}")
    return value


def as_sarif(findings: Sequence[Finding]) -> str:
    import json

    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    run = {
        "tool": {"driver": {"name": "heal-check", "rules": rules}},
        "results": [_sarif_result(finding) for finding in findings],
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return json.dumps(log, indent=2)


def _sarif_result(finding: Finding) -> dict[str, object]:
    from urllib.parse import quote

    location = {
        "artifactLocation": {"uri": quote(text.raw(finding.file))},
        "region": {"startLine": max(finding.line, 1)},
    }
    # In SARIF, a single brace starts a placeholder.
    message = _message(finding).replace("{", "{{").replace("}", "}}")
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": {"text": message},
        "locations": [{"physicalLocation": location}],
    }


def _message(finding: Finding) -> str:
    if finding.test:
        return text.name(f"{finding.test}: {finding.message}")
    return text.name(finding.message)


FORMATS: dict[str, Callable[[Sequence[Finding]], str]] = {
    "text": describe_findings,
    "json": as_json,
    "github": as_annotations,
    "sarif": as_sarif,
}


def report(findings: Sequence[Finding], form: str = "text") -> int:
    """Print the findings, and return the exit code."""
    content = FORMATS[form](findings)
    if content:
        print(content)
    return exit_code(findings)


def exit_code(findings: Sequence[Finding]) -> int:
    if has_errors(findings):
        return 1
    return 0
