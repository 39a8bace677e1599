"""What a person is shown of a streak: in a ticket, in a quarantine record and on the HTML page.

Whatever came from a test or an agent is quoted as code, so that none of it is live markup.
"""

from collections.abc import Iterator, Sequence

from heal_check import runners, system, text
from heal_check.context import Context
from heal_check.ledger import output
from heal_check.model import ids
from heal_check.model.entries import EXECUTIONS, Answer, Entry, is_refusal
from heal_check.model.streak import Streak

_FIRST_LINES = 25
_LAST_LINES = 35
_MAX_STEPS = 15
_PATCH_LINES = 80


def sections(context: Context, streak: Streak) -> list[str]:
    """Markdown: the attempts with their diffs, the cause, the database verdict and the failure."""
    steps = list(timeline(context, streak.entries))
    if len(steps) > _MAX_STEPS:
        steps = steps[:1] + steps[1 - _MAX_STEPS :]
    found = [_step(entry, patch) for entry, patch in steps]
    if streak.answer:
        found.append(_cause(streak.answer))
    if streak.failures:
        found.append(f"## Database\n\n{_database(streak)}")
        found.append(f"## Failure\n\n{text.fenced(excerpt(context, streak.failures[-1]))}")
    return [context.redact(section).replace(context.root, ".") for section in found]


def timeline(context: Context, entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """Each execution and release, with the diff from the execution before it in its worktree."""
    last_trees: dict[str | None, str] = {}
    for entry in entries:
        if entry["kind"] == "release":
            yield entry, ""
        elif entry["kind"] in EXECUTIONS and not is_refusal(entry):
            tree = entry.get("tree") or ""
            before = last_trees.get(entry.get("worktree"), tree)
            last_trees[entry.get("worktree")] = tree
            if before == tree:
                yield entry, ""
            else:
                yield entry, context.differ.patch(before, tree, _PATCH_LINES)


def heading(entry: Entry) -> str:
    if entry["kind"] == "release":
        return "Released"
    result = entry.get("result")
    if entry.get("look"):
        return f"Look ({entry['look']}): {result}"
    if entry["kind"] != "attempt":
        return f"{entry['kind'].capitalize()}: {result}"
    if entry.get("attempt"):
        return f"Attempt {entry['attempt']}: {result}"
    return "First failure"


def excerpt(context: Context, failure: Entry) -> str:
    """The error and the project's own frame, and then the test's part of the saved output."""
    summary = []
    if failure.get("error"):
        summary.append(failure["error"])
    if failure.get("frame"):
        summary.append(f"  at {failure['frame']}")
    path = output.locate(context.home, failure.get("log"))
    saved = text.decode(system.read_file(path) or b"") if path else ""
    report = [line[:300] for line in _report(saved.splitlines(), failure["test"])]
    return "\n".join([*summary, "", *report]).strip("\n") or "No output was saved."


def _report(lines: list[str], test: ids.TestId) -> list[str]:
    """The lines under the test's heading, or else the end of the output.

    A deep traceback loses its middle, since the test is at one end and the error at the other.
    """
    title = ids.title(test)
    headings = [index for index, line in enumerate(lines) if _is_heading(line)]
    start = next((index for index in headings if title in lines[index]), None)
    if start is None:
        return lines[-(_FIRST_LINES + _LAST_LINES) :]
    later = (index for index in headings if index > start and title not in lines[index])
    own = lines[start : next(later, len(lines))]
    left_out = len(own) - _FIRST_LINES - _LAST_LINES
    if left_out <= 1:
        return own
    return [*own[:_FIRST_LINES], f"[heal: {left_out} lines left out]", *own[-_LAST_LINES:]]


def _is_heading(line: str) -> bool:
    return line.strip().startswith(runners.HEADINGS)


def _cause(answer: Answer) -> str:
    cause = text.code(answer.get("cause", "unknown"))
    return f"## Cause\n\n`heal why` found: {cause}.\n\n{text.fenced(answer.get('summary', ''))}"


def _database(streak: Streak) -> str:
    verified = [entry for entry in streak.events("verify") if entry.get("verdict")]
    if not verified:
        began = streak.failures[-1].get("database", "none")
        return f"Not verified on a clean copy. When the last run began it was: {began}."
    last = verified[-1]
    where = "on a clean database"
    if last.get("database") == "none":
        where = "with no database configured"
    return f"Verified {where} at {last['time']}: **{last['verdict']}**."


def _step(entry: Entry, patch: str) -> str:
    if entry["kind"] == "release":
        who = text.code(entry.get("agent") or "an agent")
        if entry.get("person"):
            who = "a person"
        reason = text.code(entry.get("reason") or "")
        return f"## Released\n\nAt {entry['time']}, by {who}: {reason}"
    rows = []
    for key in ("time", "agent", "command", "hypothesis", "cause", "error", "progress"):
        if entry.get(key):
            rows.append(f"- {key.capitalize()}: {text.code(str(entry.get(key)))}")
    parts = [f"## {heading(entry)}", "\n".join(rows)]
    if patch:
        parts.append(text.fenced(patch, "diff"))
    return "\n\n".join(parts)
