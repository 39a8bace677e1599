"""The summary of a change for its reviewer.

All that a user wrote stands in a code span, where no link, mention, image or markup is live.
"""

import re
from collections.abc import Iterator, Sequence

from heal_check import config, text
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.green import loosening
from heal_check.green.accept import stored
from heal_check.green.files import Edits, content
from heal_check.ledger import records
from heal_check.model.source import Finding, Record

_MAY_RUN_HEAL = (".yml", ".yaml", "settings.json", "hooks.json")
"""The files of pre-commit, CI services and agents."""
_MAX_ITEMS = 100
"""GitHub drops a job's summary that is larger than 1 MiB."""


def summary(context: Context, base: Tree, head: Tree, findings: Sequence[Finding]) -> str:
    changed = base.changes(head)
    before = {record.test: record for record in records.load(base, changed)[0]}
    after = {record.test: record for record in records.load(head, changed)[0]}
    new = [
        record
        for test, record in after.items()
        if test not in before or before[test].run != record.run
    ]
    errors = [finding for finding in findings if finding.level == "error"]
    warnings = [finding for finding in findings if finding.level != "error"]
    sections = {
        "Errors": list(map(_finding, errors)),
        "Warnings": list(map(_finding, warnings)),
        "New quarantines": list(map(_quarantine, new)),
        "Lifted quarantines": [text.code(test) for test in before if test not in after],
        "Accepted changes": list(_accepted(Edits(base, head, changed))),
        "Looser policy": list(_looser(context, base, head, changed)),
    }
    lines = ["## heal-check", ""]
    if any(sections.values()):
        lines.append(f"{text.count(len(errors), 'error')}, {text.count(len(warnings), 'warning')}.")
    else:
        lines.append("Nothing to report.")
    for title, items in sections.items():
        if items:
            lines += ["", f"### {title}", "", *(f"- {item}" for item in items[:_MAX_ITEMS])]
        if len(items) > _MAX_ITEMS:
            lines.append(f"- and {len(items) - _MAX_ITEMS} more")
    return "\n".join(lines)


def _finding(finding: Finding) -> str:
    subject = text.code(f"{finding.file}:{finding.line}")
    if finding.test:
        subject = f"{text.code(finding.test)} at {subject}"
    return f"**{finding.rule}** {subject}: {text.code(finding.message)}"


def _quarantine(record: Record) -> str:
    facts = [f"verdict {text.code(record.verdict)}", f"expires {text.code(record.expires)}"]
    if record.approved_by:
        facts.append(f"approved by {text.code(record.approved_by)}")
    facts.append(f"ticket {text.code(record.ticket)}")
    return f"{text.code(record.test)}: {text.code(record.reason)} ({', '.join(facts)})"


def _accepted(edits: Edits) -> Iterator[str]:
    for acceptance in stored.added(edits.base, edits.head, edits.acceptances):
        who = text.code(acceptance.by or "unknown")
        yield f"{text.code(acceptance.test)}: {text.code(acceptance.reason)} (by {who})"


def _looser(context: Context, base: Tree, head: Tree, changed: Sequence[str]) -> Iterator[str]:
    if any(path in config.FILES for path in changed):
        for key, old, new in loosening.looser(context.config_of(base), context.config_of(head)):
            yield f"`{key}` was {text.code(old)}, and is now {text.code(new)}"
    for path in changed:
        if path.endswith(_MAY_RUN_HEAL) and not _mentions_heal(head, path):
            if _mentions_heal(base, path):
                yield f"{text.code(path)} no longer runs heal"


def _mentions_heal(tree: Tree, path: str) -> bool:
    return re.search(rb"(?m)^[^#\n]*\bheal\b", content(tree, path)) is not None
