"""The evidence that a person gets: in a ticket, and in a quarantine record. All that came from a test stays text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from heal_check import system, text
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.model.entries import EXECUTIONS, Entry
from heal_check.model.streak import Streak

_OUTPUT_LINES = 60
_MAX_STEPS = 15


def ensure_ticket(context: Context, streak: Streak) -> str:
    try:
        context.tickets.flush()
        return context.tickets.address(streak.test) or file_ticket(context, streak)
    except OSError as error:
        return f"not written: {error}"


def file_ticket(context: Context, streak: Streak, opening: str = "") -> str:
    limits = context.config.limits
    standing = f"{streak.charged} of {text.count(limits.max_attempts, 'charged attempt')} used"
    opening = opening or f"{text.code(streak.test)} keeps failing, and needs a person ({standing})."
    address = context.tickets.file(streak.test, [opening, *evidence(context, streak)])
    with context.ledger.transaction() as view:
        view.append(
            [
                {
                    "kind": "ticket",
                    "test": streak.test,
                    "ticket": address,
                    "worktree": context.worktree,
                }
            ]
        )
    return address


def evidence(context: Context, streak: Streak) -> list[str]:
    """Markdown sections: the attempts with their diffs, the database verdict and the failure."""
    steps = list(timeline(context, streak.entries))
    sections = [
        _step(entry, patch)
        for entry, patch in (
            steps if len(steps) <= _MAX_STEPS else steps[:1] + steps[1 - _MAX_STEPS :]
        )
    ]
    verdicts = [entry for entry in streak.events("verify") if entry.get("verdict")]
    if verdicts:
        last = verdicts[-1]
        where = (
            "with no database configured"
            if last.get("database") == "none"
            else "on a clean database"
        )
        sections.append(
            f"## Database\n\nVerified {where} at {last['time']}: **{last['verdict']}**."
        )
    elif streak.failures:
        began = streak.failures[-1].get("database", "none")
        sections.append(
            f"## Database\n\nNot verified on a clean copy. When the last run began it was: {began}."
        )
    if streak.failures:
        sections.append(f"## Failure\n\n{text.fenced(excerpt(context, streak.failures[-1]))}")
    return [context.redact(section).replace(context.root, ".") for section in sections]


def timeline(context: Context, entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """Each execution and release, with the diff from the execution before it in the same worktree."""
    trees: dict[object, str] = {}
    for entry in entries:
        if entry["kind"] == "release":
            yield entry, ""
        elif entry["kind"] in EXECUTIONS and entry.get("result") != "refused":
            tree: str = entry.get("tree") or ""
            before, trees[entry.get("worktree")] = trees.get(entry.get("worktree"), tree), tree
            yield entry, context.differ.patch(before, tree, 80) if before != tree else ""


def excerpt(context: Context, failure: Entry) -> str:
    path = output.locate(context.home, failure.get("log"))
    lines = text.decode(system.read_file(path) or b"").splitlines() if path else []
    name = failure["test"].rpartition("::")[2]
    heading = next(
        (
            i
            for i, line in enumerate(lines)
            if name in line and line.strip().startswith(("__", "●", "FAIL ", "--- FAIL"))
        ),
        None,
    )
    chosen = lines[-_OUTPUT_LINES:] if heading is None else lines[heading : heading + _OUTPUT_LINES]
    return (
        "\n".join(line[:300] for line in chosen) or failure.get("error") or "No output was saved."
    )


def heading(entry: Entry) -> str:
    if entry["kind"] == "release":
        return "Released"
    if entry["kind"] != "attempt":
        return f"{entry['kind'].capitalize()}: {entry.get('result')}"
    return (
        f"Attempt {entry['attempt']}: {entry.get('result')}"
        if entry.get("attempt")
        else "First failure"
    )


def _step(entry: Entry, patch: str) -> str:
    if entry["kind"] == "release":
        who = "a person" if entry.get("person") else text.code(entry.get("agent") or "an agent")
        return (
            f"## Released\n\nAt {entry['time']}, by {who}: {text.code(entry.get('reason') or '')}"
        )
    facts = {
        key: entry.get(key)
        for key in ("time", "agent", "command", "hypothesis", "cause", "error", "progress")
    }
    rows = "\n".join(
        f"- {key.capitalize()}: {text.code(str(value))}" for key, value in facts.items() if value
    )
    return f"## {heading(entry)}\n\n{rows}" + (f"\n\n{text.fenced(patch, 'diff')}" if patch else "")
