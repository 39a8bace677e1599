"""`heal log --html`: one page with no scripts and no outside resources, for the person who gets an escalation."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from html import escape

from heal_check import text
from heal_check.context import Context
from heal_check.ledger import lines
from heal_check.model.entries import Entry, is_failure
from heal_check.model.source import Record
from heal_check.streaks import evidence, overview

_MAX_TESTS, _MAX_STEPS = 50, 30
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --red: #d1242f; --green: #1a7f37; --amber: #9a6700; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; } h3 { font: 600 15px ui-monospace, monospace; margin: 0; overflow-wrap: anywhere; }
code, pre { font: 13px/1.45 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { background: #8881; padding: .6rem; overflow-x: auto; border-radius: 6px; }
pre span { display: block; } .add { background: #2da44e26; } .del { background: #cf222e26; }
section { border: 1px solid var(--line); border-radius: 8px; padding: 1rem; margin: 1rem 0; }
ol { list-style: none; border-left: 2px solid var(--line); margin: 1rem 0 0 .4rem; padding-left: 1.2rem; }
li { position: relative; margin-bottom: .9rem; } li p { margin: 0; }
li::before { content: ""; position: absolute; left: -1.65rem; top: .35rem; width: .75rem; height: .75rem;
  border-radius: 50%; background: var(--tone); }
.bad { --tone: var(--red); } .good { --tone: var(--green); } .open { --tone: var(--amber); }
.tag { background: var(--tone); color: white; border-radius: 1rem; padding: 0 .6rem; font-size: 13px;
  white-space: nowrap; }
.quiet { opacity: .7; } summary { cursor: pointer; }
table { border-collapse: collapse; width: 100%; } td, th { text-align: left; padding: .4rem;
  border-bottom: 1px solid var(--line); }
"""


def render(context: Context, entries: Iterable[Entry]) -> str:
    by_test: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.get("test") and entry["kind"] != "reserve":
            by_test.setdefault(entry["test"], []).append(entry)
            del by_test[entry["test"]][: -10 * _MAX_STEPS]
    streaks, records = (
        {streak.test: streak for streak in overview.open_streaks(context)},
        overview.quarantines(context)[0],
    )
    order = sorted(
        by_test,
        key=lambda test: (
            test not in streaks or not streaks[test].stopped,
            test not in streaks,
            -by_test[test][-1]["at"],
        ),
    )
    title = _text(f"heal-check: {os.path.basename(context.root)}")
    counts = (
        f"{sum(s.stopped for s in streaks.values())} stopped, {text.count(len(streaks), 'open streak')}, "
        f"{text.count(len(records), 'quarantine')}"
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><p class="quiet">{counts}, at '
        f"{_time(lines.timestamp(time.time()))}</p>",
        "<h2>Open quarantines</h2>",
        _quarantines(records) if records else "<p>None.</p>",
        "<h2>Tests</h2>" + "<p>No test has failed under heal here.</p>" * (not order),
        *(
            "".join(_test(context, test, by_test[test], streaks.get(test)))
            for test in order[:_MAX_TESTS]
        ),
        f"<p>{text.count(len(order) - _MAX_TESTS, 'older test')} left out. Name one to see it.</p>"
        * (len(order) > _MAX_TESTS),
    ]
    return "\n".join(parts) + "</html>\n"


def _text(value: object) -> str:
    return escape(text.plain(str(value)))


def _time(stamp: str) -> str:
    return _text(f"{stamp[:19].replace('T', ' ')} UTC")


def _quarantines(records: list[Record]) -> str:
    rows = []
    for record in records:
        try:
            age = text.count(
                int((time.time() - datetime.fromisoformat(record.created).timestamp()) // 86400),
                "day",
            )
        except ValueError:
            age = "unknown"
        expiry = (
            f'<span class="tag bad">expired {record.expires}</span>'
            if overview.is_expired(record)
            else record.expires
        )
        cells = (
            age,
            f"<code>{_text(record.test)}</code>",
            _text(record.reason),
            _text(record.verdict),
            expiry,
        )
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    heading = "".join(
        f"<th>{name}</th>" for name in ("Age", "Test", "Reason", "Verdict", "Expires")
    )
    return f"<table><tr>{heading}</tr>{''.join(rows)}</table>"


def _test(
    context: Context, test: str, entries: list[Entry], streak: overview.OpenStreak | None
) -> Iterator[str]:
    refusals = sum(entry.get("result") == "refused" for entry in entries)
    last = entries[-1]
    tone, label = ("open", "quarantined") if last["kind"] == "quarantine" else ("good", "closed")
    if streak:
        tone, label = ("bad", "stopped") if streak.stopped else ("open", "failing")
    facts = [f"{streak.charged} of {streak.max_attempts} attempts used"] if streak else []
    facts += [
        text.count(refusals, "re-run") + " refused",
        *([f"ticket: {streak.ticket}"] if streak and streak.ticket else []),
    ]
    yield (
        f'<section><h3>{_text(test)} <span class="tag {tone}">{label}</span></h3><div '
        f'class="quiet">{_text("; ".join(facts))}</div><ol>'
    )
    shown = [entry for entry in entries if entry.get("result") != "refused"][-_MAX_STEPS:]
    for entry, patch in evidence.timeline(context, shown):
        tone = "bad" if is_failure(entry) else "good" if entry.get("result") else "open"
        yield f'<li class="{tone}"><p><b>{_text(evidence.heading(entry))}</b> '
        yield f'<span class="quiet">{_time(entry["time"])} {_text(entry.get("agent") or "")}</span></p>'
        for key in ("hypothesis", "cause", "reason", "verdict", "error"):
            yield (
                f"<p>{key.capitalize()}: <code>{_text(entry[key])}</code></p>"
                if entry.get(key)
                else ""
            )
        rows = (
            (row, {"+": "add", "-": "del"}.get(row[:1], ""))
            for row in context.redact(patch).split("\n")
        )
        diff = "".join(f'<span class="{kind}">{_text(row) or " "}</span>' for row, kind in rows)
        yield (
            f"<details{' open' * bool(streak)}><summary>What changed</summary><pre>{diff}</pre></details>"
            if patch
            else ""
        ) + "</li>"
    failures = [entry for entry in entries if is_failure(entry)]
    output = _text(evidence.excerpt(context, failures[-1])) if failures else ""
    yield (
        "</ol>"
        + f"<details><summary>The last failure's output</summary><pre>{output}</pre></details>"
        * bool(output)
        + "</section>"
    )
