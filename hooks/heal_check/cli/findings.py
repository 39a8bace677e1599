"""The commit gate's findings as text, JSON, GitHub annotations and SARIF."""

from collections.abc import Callable, Sequence

from heal_check import text
from heal_check.commit.messages import describe_findings
from heal_check.model.source import Finding


def as_json(findings: Sequence[Finding]) -> str:
    import json

    return json.dumps({"findings": [finding._asdict() for finding in findings]}, indent=2)


def as_annotations(findings: Sequence[Finding]) -> str:
    def escaped(value: str, also: str = "") -> str:
        return "".join(
            f"%{ord(character):02X}" if character in f"%\r\n{also}" else character
            for character in value
        )

    return "\n".join(
        f"::{f.level} file={escaped(f.file, ':,')},line={f.line},title=heal-check {f.rule}::{escaped(_message(f))}"
        for f in findings
    )


def as_sarif(findings: Sequence[Finding]) -> str:
    import json
    from urllib.parse import quote

    results = [
        {
            "ruleId": finding.rule,
            "level": finding.level,
            "message": {"text": _message(finding).replace("{", "{{").replace("}", "}}")},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(text.raw(finding.file))},
                        "region": {"startLine": max(finding.line, 1)},
                    }
                }
            ],
        }
        for finding in findings
    ]
    driver = {
        "name": "heal-check",
        "rules": [{"id": rule} for rule in sorted({finding.rule for finding in findings})],
    }
    run = {"tool": {"driver": driver}, "results": results}
    return json.dumps(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [run],
        },
        indent=2,
    )


def _message(finding: Finding) -> str:
    return text.name(f"{finding.test}: {finding.message}" if finding.test else finding.message)


FORMATS: dict[str, Callable[[Sequence[Finding]], str]] = {
    "text": describe_findings,
    "json": as_json,
    "github": as_annotations,
    "sarif": as_sarif,
}


def report(findings: Sequence[Finding], form: str = "text") -> int:
    """Print the findings, and return the exit code."""
    if content := FORMATS[form](findings):
        print(content)
    return int(any(finding.level == "error" for finding in findings))
