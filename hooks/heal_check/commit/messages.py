"""The commit gate's findings in words, for a terminal or an agent."""

from collections.abc import Sequence

from heal_check import text
from heal_check.model.source import Finding

_SHOWN = {"error": 20, "warning": 8}


def describe_findings(findings: Sequence[Finding]) -> str:
    """Errors first. One marker on a whole suite is told once."""
    groups: dict[tuple[str, str, int, str], list[Finding]] = {}
    for finding in findings:
        line = 0 if finding.rule in ("deleted", "dropped-by-config") else finding.line
        groups.setdefault((finding.level, finding.file, line, finding.rule), []).append(finding)
    lines = []
    for level, limit in _SHOWN.items():
        chosen = [group for key, group in groups.items() if key[0] == level]
        for first, *rest in chosen[:limit]:
            subject = text.name(first.test or "") + (f" and {len(rest)} more" if rest else "")
            lines.append(
                f"heal: {level}: {text.name(first.file)}:{first.line}: {subject}".rstrip(": ")
            )
            lines.append(f"  {text.name(first.message[0].upper() + first.message[1:])}")
        if len(chosen) > limit:
            lines.append(
                f"heal: and {text.count(len(chosen) - limit, f'more {level}')}. Add --json to see them all."
            )
    return "\n".join(lines)
