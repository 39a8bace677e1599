"""`heal log --html`: one page, with no scripts or outside resources, for whoever gets a ticket."""

import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from html import escape
from importlib import resources

from heal_check import text
from heal_check.attempts import evidence, overview
from heal_check.attempts.overview import OpenStreak
from heal_check.context import Context
from heal_check.ledger import lines
from heal_check.model.entries import Entry, is_failure, is_refusal
from heal_check.model.ids import TestId
from heal_check.model.source import Record

_MAX_TESTS = 50
_MAX_STEPS = 30
_MAX_ENTRIES = 300
"""How many of a test's latest entries are kept while the log is read."""
_DIFF_CLASSES = {"+": "add", "-": "del"}
_HEAD = """\
<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""


def render(context: Context, entries: Iterable[Entry]) -> str:
    streaks = {streak.test: streak for streak in overview.open_streaks(context)}
    records, _ = overview.quarantines(context)
    parts = [
        *_top(context, list(streaks.values()), records),
        "<h2>Open quarantines</h2>",
        _quarantines(records),
        "<h2>Tests</h2>",
        *_tests(context, _by_test(entries), streaks),
        "</html>\n",
    ]
    return "\n".join(parts)


def _by_test(entries: Iterable[Entry]) -> dict[TestId, list[Entry]]:
    found: dict[TestId, list[Entry]] = {}
    for entry in entries:
        if entry.get("test") and entry["kind"] != "reserve":
            history = found.setdefault(entry["test"], [])
            history.append(entry)
            del history[:-_MAX_ENTRIES]
    return found


def _top(context: Context, streaks: list[OpenStreak], records: list[Record]) -> Iterator[str]:
    title = _text(f"heal-check: {os.path.basename(context.root)}")
    style = resources.files("heal_check.cli").joinpath("page.css").read_text()
    counts = [
        f"{sum(streak.stopped for streak in streaks)} stopped",
        text.count(len(streaks), "open streak"),
        text.count(len(records), "quarantine"),
        f"at {_time(lines.timestamp(time.time()))}",
    ]
    yield f"{_HEAD}<title>{title}</title><style>{style}</style>"
    yield f'<h1>{title}</h1><p class="quiet">{", ".join(counts)}</p>'


def _quarantines(records: list[Record]) -> str:
    if not records:
        return "<p>None.</p>"
    rows = [_row("th", ["Age", "Test", "Reason", "Verdict", "Expires"])]
    for record in records:
        expiry = _text(record.expires)
        if overview.is_expired(record):
            expiry = _tag("bad", f"expired {record.expires}")
        test = f"<code>{_text(record.test)}</code>"
        cells = [_age(record), test, _text(record.reason), _text(record.verdict), expiry]
        rows.append(_row("td", cells))
    return f"<table>{''.join(rows)}</table>"


def _age(record: Record) -> str:
    try:
        created = datetime.fromisoformat(record.created).timestamp()
    except ValueError:
        return "unknown"
    return text.count(int((time.time() - created) // 86400), "day")


def _tests(
    context: Context, histories: dict[TestId, list[Entry]], streaks: dict[TestId, OpenStreak]
) -> Iterator[str]:
    def urgency(test: TestId) -> tuple[bool, bool, float]:
        is_stopped = test in streaks and streaks[test].stopped
        return is_stopped, test in streaks, histories[test][-1]["at"]

    if not histories:
        yield "<p>No test has failed under heal here.</p>"
    for test in sorted(histories, key=urgency, reverse=True)[:_MAX_TESTS]:
        yield "".join(_test(context, test, histories[test], streaks.get(test)))
    if len(histories) > _MAX_TESTS:
        left_out = text.count(len(histories) - _MAX_TESTS, "older test")
        yield f"<p>{left_out} left out. Name one to see it.</p>"


def _test(
    context: Context, test: TestId, entries: list[Entry], streak: OpenStreak | None
) -> Iterator[str]:
    facts = [f"{text.count(sum(map(is_refusal, entries)), 're-run')} refused"]
    if streak:
        facts.insert(0, f"{streak.charged} of {streak.max_attempts} attempts used")
        if streak.ticket:
            facts.append(f"ticket: {streak.ticket}")
    yield f"<section><h3>{_text(test)} {_standing(entries[-1], streak)}</h3>"
    yield f'<div class="quiet">{_text("; ".join(facts))}</div>'

    answers = [entry["answer"] for entry in entries if entry.get("answer")]
    if answers:
        cause = _text(answers[-1].get("cause", "unknown"))
        summary = _text(context.redact(answers[-1].get("summary", "")))
        yield f"<p><code>heal why</code> found: <b>{cause}</b>. {summary}</p>"

    yield "<ol>"
    shown = [entry for entry in entries if not is_refusal(entry)][-_MAX_STEPS:]
    for entry, patch in evidence.timeline(context, shown):
        yield from _step(entry, context.redact(patch), unfolded=streak is not None)
    yield "</ol>"

    failures = [entry for entry in entries if is_failure(entry)]
    if failures:
        output = _text(evidence.excerpt(context, failures[-1]))
        yield _folded("The last failure's output", output, unfolded=False)
    yield "</section>"


def _standing(last: Entry, streak: OpenStreak | None) -> str:
    if streak and streak.stopped:
        return _tag("bad", "stopped")
    if streak:
        return _tag("open", "failing")
    if last["kind"] == "quarantine":
        return _tag("open", "quarantined")
    return _tag("good", "closed")


def _step(entry: Entry, patch: str, *, unfolded: bool) -> Iterator[str]:
    tone = "open"
    if is_failure(entry):
        tone = "bad"
    elif entry.get("result"):
        tone = "good"
    yield f'<li class="{tone}"><p><b>{_text(evidence.heading(entry))}</b> '
    yield f'<span class="quiet">{_time(entry["time"])} {_text(entry.get("agent") or "")}</span></p>'
    for key in ("hypothesis", "cause", "reason", "verdict", "error"):
        if entry.get(key):
            yield f"<p>{key.capitalize()}: <code>{_text(entry.get(key))}</code></p>"
    if patch:
        diff = "".join(map(_diff_line, patch.split("\n")))
        yield _folded("What changed", diff, unfolded=unfolded)
    yield "</li>"


def _diff_line(line: str) -> str:
    return f'<span class="{_DIFF_CLASSES.get(line[:1], "")}">{_text(line) or " "}</span>'


def _folded(summary: str, markup: str, *, unfolded: bool) -> str:
    opening = "<details open>" if unfolded else "<details>"
    return f"{opening}<summary>{summary}</summary><pre>{markup}</pre></details>"


def _row(element: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{element}>{cell}</{element}>" for cell in cells) + "</tr>"


def _tag(tone: str, label: str) -> str:
    return f'<span class="tag {tone}">{_text(label)}</span>'


def _time(stamp: str) -> str:
    return _text(f"{stamp[:19].replace('T', ' ')} UTC")


def _text(value: object) -> str:
    return escape(text.plain(str(value)))
