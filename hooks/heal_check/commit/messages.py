"""The commit gate's words: each ruling as a finding, and findings for a terminal or an agent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from heal_check import text
from heal_check.model import ids
from heal_check.model.source import Finding, Mark, MarkKind

if TYPE_CHECKING:
    from heal_check.policy.commit.facts import Facts, Reason, Ruling

_MESSAGES: dict[Reason, str] = {
    "only": "a new .only silences the tests around it. Remove it.",
    "disabled": "a running test is now {how}, with no evidence. {earn}",
    "disabled away from CI too": (
        "a test that only CI skipped is now disabled everywhere, with no evidence. {earn}"
    ),
    "disabled while left out": "a test is now {how}, with no evidence. {earn}",
    "disabled for subclasses": (
        "an inherited test is now disabled, with no evidence. "
        "Undo that and fix it, or stop and report it."
    ),
    "never runs": (
        "a running test is now skipped under a condition that always holds, "
        "or that nothing in the repository can lift. {earn}"
    ),
    "shelved": (
        "a running test is kept as {detail}, where nothing runs it. "
        "If it is obsolete, delete it. {earn}"
    ),
    "commented out": "a running test is commented out. {earn}",
    "born disabled": (
        "a new test is {how}. "
        "Let it run, or cite the issue that tracks it (a link or #123) in the marker."
    ),
    "born disabled, and guarded": "a new test is {how}. {earn}",
    "born disabled, and allowed": "a new test is {how}. Enable it once it can pass.",
    "weakened": "this test is failing, and now has {how}. {earn}",
    "deleted while failing": (
        "this test is failing, and was deleted or renamed out of collection. "
        'If it is obsolete, say so: {heal} accept {test} --reason "why it should go". {earn}'
    ),
    "deleted with code": (
        "a failing test was deleted or renamed out of collection, along with code that it names. "
        "Check that both should go."
    ),
    "deleted": (
        "a test was deleted or renamed out of collection. If that was not meant, restore it."
    ),
    "baseline grew": "the baseline gains a test that was not disabled before. Remove that line.",
    "malformed record": "{detail}. Remove it. Only `{heal} quarantine` writes records.",
    "malformed record, committed": "{detail}. Remove or restore it.",
    "edited record": (
        "its evidence or expiry was edited. Restore it, and quarantine the test again to renew it."
    ),
    "unearned record": (
        "the log shows that this quarantine was never earned. "
        "Remove it. Only `{heal} quarantine` writes records."
    ),
    "listing removed": (
        "it stays disabled, but its record or baseline line is removed. "
        "Restore that, or lift the marker too: {heal} recheck {test} --lift"
    ),
    "unlisted": (
        "it is disabled, but is not in the baseline, has no record and cites no issue. "
        'Let it run, or earn the skip: {heal} quarantine {test} --reason "why"'
    ),
    "unparsed": "this test file does not parse ({detail}), so it was checked as text only.",
    "unparsed in the audit": "this test file does not parse ({detail}), so it was not audited.",
    "marker in text": (
        "this new line looks like a marker: {detail}. Remove it, or make the file parse."
    ),
    "expired": (
        "its quarantine expired on {detail}. "
        "Fix it, or see whether it passes now: {heal} recheck --lift"
    ),
    "no baseline": (
        "there is no baseline, so skips from before {detail} are not enforced. "
        "To write one: {heal} init"
    ),
    "no log": "the log cannot be read, so failing tests are not known: {detail}",
}
_MARKS: dict[MarkKind, str] = {
    "ci": "disabled on CI",
    "todo": "a todo",
    "conditional": "a conditional skip",
    "retry": "retries",
    "return": "an early return",
    "swallow": "a handler that swallows its failure",
    "shadow": "a second definition that replaces it",
}
_SHORT_COMMIT = 12
_SHOWN = {"error": 20, "warning": 8}


def finding(ruling: Ruling, facts: Facts, heal: str) -> Finding:
    """`heal` is how to call heal in a command."""
    message = _message(ruling, facts, heal)
    return Finding(ruling.test, ruling.file, ruling.line, ruling.rule, ruling.level, message)


def _message(ruling: Ruling, facts: Facts, heal: str) -> str:
    detail = ruling.detail
    if ruling.reason == "no baseline":
        detail = detail[:_SHORT_COMMIT] or "the first commit"
    test = _as_argument(ruling, facts)
    earn = _how_to_earn(f"{heal} quarantine {test}", facts.mode)
    how = _described(ruling.mark)
    return _MESSAGES[ruling.reason].format(detail=detail, earn=earn, heal=heal, how=how, test=test)


def _as_argument(ruling: Ruling, facts: Facts) -> str:
    """The test for a command line, under the name of its streak if it has one."""
    if ruling.test is None:
        return ""
    names = (other for other in facts.streaks if ids.covers(ruling.test, other))
    if ruling.rule == "unlisted":
        return text.shell([ruling.test])
    return text.shell([next(names, ruling.test)])


def _how_to_earn(quarantine: str, mode: str) -> str:
    command = f'{quarantine} --reason "why it cannot be fixed now"'
    if mode == "people":
        return f"Undo that and fix it, or stop and ask a person to run: {command} --approve"
    return f"Undo that and fix it, or stop and report it. To earn a skip: {command}"


def _described(mark: Mark | None) -> str:
    if mark is None:
        return ""
    if mark.kind == "config":
        return f"dropped by {mark.text}"
    return _MARKS.get(mark.kind, "disabled")


def observed(message: str) -> str:
    return f"this would be refused, but the config has enforce = false: {message}"


def no_history(problem: str, *, is_shallow: bool) -> str:
    fetch = "git fetch --unshallow" if is_shallow else "git fetch"
    refs = "'+refs/heads/*:refs/remotes/origin/*'"
    return f"{problem}. Fetch the history, then check again: {fetch} origin {refs}"


def describe_findings(findings: Sequence[Finding]) -> str:
    """Errors come first. One marker on a whole suite is told once."""
    lines = []
    for level, limit in _SHOWN.items():
        groups = _grouped([found for found in findings if found.level == level])
        for group in groups[:limit]:
            lines += _group_lines(group)
        if len(groups) > limit:
            more = text.count(len(groups) - limit, f"more {level}")
            lines.append(f"heal: and {more}. Add --json to see them all.")
    return "\n".join(lines)


def _grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, int, str], list[Finding]] = {}
    for found in findings:
        # These findings have a line for each test, though one change is behind them all.
        line = 0 if found.rule in ("deleted", "dropped-by-config") else found.line
        groups.setdefault((found.file, line, found.rule), []).append(found)
    return list(groups.values())


def _group_lines(group: list[Finding]) -> list[str]:
    first = group[0]
    subject = text.name(first.test or "")
    if len(group) > 1:
        subject += f" and {len(group) - 1} more"
    heading = f"heal: {first.level}: {text.name(first.file)}:{first.line}: {subject}"
    sentence = first.message[:1].upper() + first.message[1:]
    return [heading.rstrip(": "), f"  {text.name(sentence)}"]
