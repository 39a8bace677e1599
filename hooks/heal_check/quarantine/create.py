"""`heal quarantine`: a skip that is paid for with evidence."""

import time

from heal_check import system, text
from heal_check.attempts import escalation, evidence, lifting, overview
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.execution.command import new_run_id
from heal_check.ledger import lines, records
from heal_check.model import ids
from heal_check.model.entries import Entry, Verdict
from heal_check.model.ids import TestId
from heal_check.model.source import Record
from heal_check.model.streak import Streak
from heal_check.quarantine import earning, markers, messages

_DAY = 86400


def quarantine(
    context: Context, test: TestId, reason: str, *, approve: bool = False, whole: bool = False
) -> str:
    """Write a test's marker, record and ticket, and say what was done. Raises Refused.

    `whole` marks the test's function, with all of its cases.
    """
    reason = text.line(context.redact(reason), 300)
    if approve and not context.person:
        raise Refused(messages.ONLY_A_PERSON_APPROVES)
    if context.config.quarantine == "people" and not approve:
        raise Refused(messages.only_people_quarantine(context.heal, test, reason))
    context.ledger.connect()
    # This comes before anything is run, in case no marker fits.
    carrier = markers.marked(context, test, "", whole=whole).carrier
    existing = _record_in_force(context, test, carrier)
    if existing and (existing.approved_by or not approve):
        return messages.already_quarantined(test, existing)

    grounds = Entry(run=new_run_id(), verdict="approved")
    if not approve:
        grounds = earning.earn(context, test, reason)
    streak = context.streaks().get(test, Streak(test, [], []))
    record = _new_record(context, streak, carrier, reason, grounds)
    with lifting.lock(context):
        marked = markers.marked(context, test, f"heal: {reason} ({record.path})", whole=whole)
        # In this order, a kill leaves no marker without its record, and no record without its log.
        _log(context, record, grounds["verdict"])
        sections = [f"# {text.code(test)}", *evidence.sections(context, streak)]
        records.write(context.root, record, "\n\n".join(sections))
        system.write_file(f"{context.root}/{marked.file}", marked.content)
    paths = [context.shown(f"{context.root}/{path}") for path in (marked.file, record.path)]
    return messages.quarantined(record, _heirs(context, marked.file, record), paths)


def _record_in_force(context: Context, test: TestId, carrier: TestId) -> Record | None:
    """The test's record, if its marker cites it and it has not expired."""
    project = context.project()
    path = records.path_for(carrier)
    found, _ = records.load(project.tree, [path])
    marks = [mark for case in markers.declarations(project, test) for mark in case.marks]
    if found and any(path in mark.text for mark in marks) and not overview.is_expired(found[0]):
        return found[0]
    return None


def _new_record(
    context: Context, streak: Streak, carrier: TestId, reason: str, grounds: Entry
) -> Record:
    """The record, with the address of the ticket that is filed for it now."""
    path = records.path_for(carrier)
    opening = messages.ticket_opening(streak.test, reason, path)
    now = time.time()
    return Record(
        path=path,
        test=streak.test,
        marks=carrier,
        verdict=grounds["verdict"],
        reason=reason,
        created=lines.timestamp(now),
        expires=lines.timestamp(now + context.config.limits.expires_days * _DAY)[:10],
        run=grounds["run"],
        ticket=escalation.file_ticket(context, streak, opening),
        approved_by=_approver(context) if grounds["verdict"] == "approved" else "",
    )


def _log(context: Context, record: Record, verdict: Verdict) -> None:
    """The quarantine ends the streak's failing, and that of each case which the marker covers."""
    event: Entry = {
        "kind": "quarantine",
        "run": record.run,
        "record": record.path,
        "verdict": verdict,
        "marks": record.marks,
        "reason": record.reason,
        "agent": context.agent,
        "worktree": context.worktree,
    }
    with context.ledger.transaction() as view:
        covered = [test for test in view.streaks if ids.covers(record.marks, test)]
        tests = dict.fromkeys([record.test, *covered])
        view.append([{**event, "test": test} for test in tests])


def _heirs(context: Context, file: str, record: Record) -> list[TestId]:
    """The other tests that the new marker disables, because their classes inherit it."""
    return [
        case.id
        for case in context.project().tests(file)
        if case.disabled
        and record.path in case.disabled.text
        and not ids.covers(record.marks, case.id)
    ]


def _approver(context: Context) -> str:
    name = context.repo.ask("config", "user.name") or context.repo.env.get("USER")
    return text.line(name or "a person", 100)
