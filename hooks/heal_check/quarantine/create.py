"""`heal quarantine`: a skip that is paid for with evidence."""

from __future__ import annotations

import time

from heal_check import hashing, languages, system, text
from heal_check.context import Context
from heal_check.errors import Refused
from heal_check.execution import databases
from heal_check.execution.command import new_run_id
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.project import editor, lift
from heal_check.ledger import lines, records
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId, covers
from heal_check.model.source import Mark, Record, TestCase
from heal_check.model.streak import Streak
from heal_check.policy import rerun, verification
from heal_check.quarantine import verify
from heal_check.stores import detection
from heal_check.streaks import escalation, evidence, lifting, next_steps, overview
from heal_check.streaks.real_attempts import CodeChanges


def quarantine(
    context: Context, test: TestId, reason: str, *, approve: bool = False, whole: bool = False
) -> str:
    """`whole` marks the test's function, with all its cases. Returns what was done. Raises Refused."""
    reason = text.line(context.redact(reason), 300)
    if approve and not context.person:
        raise Refused(
            "refused: only a person at a terminal can use --approve. Run it without, or stop and ask a person."
        )
    if context.config.quarantine == "people" and not approve:
        command = f"{context.heal} quarantine {next_steps.argument(test)} --reason {text.shell([reason])} --approve"
        raise Refused(
            f"refused: in this project only a person may quarantine a test. Stop, and ask one to run: {command}"
        )
    context.ledger.connect()
    file, _, marks = _marked(
        context, test, "", whole=whole
    )  # Before anything is run, in case no marker fits.
    if done := _already(context, test, marks, approve):
        return done
    entry = {"run": new_run_id(), "verdict": "approved"} if approve else _earn(context, test).entry
    path, approver = records.path_for(marks), _name(context) if approve else ""
    streak = context.streaks().get(test, Streak(test, [], []))
    opening = (
        f"{text.code(test)} is quarantined: {text.code(reason)}. Its record is {text.code(path)}."
    )
    ticket, now = escalation.file_ticket(context, streak, opening), time.time()
    expires = lines.timestamp(now + context.config.limits.expires_days * 86400)[:10]
    record = Record(
        path,
        test,
        marks,
        entry["verdict"],
        reason,
        lines.timestamp(now),
        expires,
        entry["run"],
        ticket,
        approver,
    )
    with lifting.lock(context):
        content = _marked(context, test, f"heal: {reason} ({path})", whole=whole)[1]
        with context.ledger.transaction() as view:
            event = {
                "kind": "quarantine",
                "test": test,
                "run": record.run,
                "record": path,
                "verdict": record.verdict,
                "marks": marks,
            }
            cases = [
                other
                for other in view.streaks
                if other.startswith((f"{marks}[", f"{marks}::")) and other != test
            ]
            common = {"reason": reason, "agent": context.agent, "worktree": context.worktree}
            view.append([event | common | {"test": name} for name in (test, *cases)])
        records.write(
            context.root,
            record,
            "\n\n".join([f"# {text.code(test)}", *evidence.sections(context, streak)]),
        )
        system.write_file(f"{context.root}/{file}", content)
    notes = [f"quarantined {text.name(test)} until {expires} ({record.verdict})."]
    notes += [f"The marker is on {text.name(marks)}, so it covers all of its cases."] * (
        marks != test
    )
    others = [
        case.id
        for case in context.project().tests(file)
        if case.id != marks and case.disabled and path in case.disabled.text
    ]
    notes += [f"Subclasses inherit the marker, so it also disables {text.some(others)}."] * any(
        not covers(marks, other) for other in others
    )
    paths = text.shell(context.shown(f"{context.root}/{name}") for name in (file, path))
    return next_steps.layout(
        notes,
        [("Ticket", ticket), ("Commit both", f"git add {paths}")],
        "Tell a person about the ticket.",
    )


def _already(context: Context, test: TestId, marks: TestId, approve: bool) -> str | None:
    """A record that was not earned here, or that has expired, is no reason to stop."""
    tree, path = Tree.working(context.objects), records.path_for(marks)
    for record in records.load(tree, [path])[0]:
        linked = any(
            path in mark.text for case in verify.declarations(context, test) for mark in case.marks
        )
        if linked and not overview.is_expired(record) and (record.approved_by or not approve):
            return f"{text.name(test)} is already quarantined until {record.expires}. Its record is {path}."
    return None


def _earn(context: Context, test: TestId) -> verify.Verification:
    limits, changes = context.config.limits, CodeChanges(context)
    streak = context.streaks().get(test)
    failures = streak.failures if streak else []
    if not any(entry.get("verdict") == "flaky" for entry in failures):
        # The verification that follows is one more failure, if it fails.
        coming: Entry = {"worktree": context.worktree, "tree": hashing.take(context.repo).tree}
        if (
            verification.real_attempts([*failures, coming], changes.between)
            < limits.min_real_attempts
        ):
            raise _no_attempt(context, test, streak)
        if not (
            streak and rerun.is_stopped(streak, limits)
        ):  # Then this is the only way to show a fix.
            _require_store(context, failures, flaky=False)
    result = verify.verify(context, test, purpose="quarantine")
    if result.passed:
        advice = "Remove any marker that you typed, and run the tests again."
        raise Refused(
            f"refused: no quarantine is needed.\n  {verify.explain(context, result)}\n  {advice}"
        )
    streak = context.streaks().get(test)
    failures = streak.failures if streak else []
    if not verification.earns_quarantine(
        result.verdict, verification.real_attempts(failures, changes.between), limits
    ):
        raise _no_attempt(context, test, streak)
    if verification.fails_for_its_environment(result.entry, failures):
        raise Refused(
            f"refused: {text.name(test)} now fails in a new way, and in another environment than before "
            f"({result.entry['error']}). "
            "Give this command the variables that the tests were run with, or stop and report it."
        )
    _require_store(context, failures, flaky=result.verdict == "flaky")
    return result


def _no_attempt(context: Context, test: TestId, streak: Streak | None) -> Refused:
    needed, name = context.config.limits.min_real_attempts, next_steps.argument(test)
    seen = (
        "has not failed again after a change to the code" if streak else "has no failure in the log"
    )
    notes = [
        f"refused: {text.name(test)} {seen}. A skip needs {text.count(needed, 'real attempt')} at a fix.",
        "Markers, comments, docs, options and the environment do not count.",
    ]
    steps = [
        ("Check it on its own", f"{context.heal} verify {name}"),
        ("Flaky?", f"{context.heal} verify {name} -n 20"),
    ]
    if dirt := databases.describe(databases.dirt(context)):
        notes += ["The shared database may be the real cause.", *dirt]
        steps.insert(0, ("Reset it", f"{context.heal} db reset"))
    if streak:
        steps.append(
            ("Ticket", escalation.ensure_ticket(context, streak))
            if not dirt
            else next_steps.reading(context, streak, streak.failures[-1])[0]
        )
    return Refused(next_steps.layout(notes, steps, "Otherwise try a fix, or stop and report it."))


def _require_store(context: Context, failures: list[Entry], *, flaky: bool) -> None:
    """A pass and then failures is just how leftover rows look, so what the failures show counts against `flaky` too."""
    if context.config.databases or context.config.no_databases:
        return
    sign = detection.in_failures(context.root, failures, hashing.take(context.repo).leftovers)
    if sign := sign or (None if flaky else detection.in_project(Tree.working(context.objects))):
        raise Refused(
            f"refused: this project seems to use a database ({sign}), so heal cannot rule out leftover rows.\n"
            '  Add a [databases.main] table to heal.toml or, if the tests use none, commit databases = "none".\n'
            "  Or stop and report it."
        )


def _marked(context: Context, test: TestId, note: str, *, whole: bool) -> tuple[str, bytes, TestId]:
    """The test's file, its content with heal's marker in place of any typed one, and what carries the marker."""
    cases = verify.declarations(context, test)
    if not cases:
        raise Refused(
            f"refused: the file of {text.name(test)} does not declare it, so there is nowhere to put a marker. "
            "If it is inherited from another file, override it in this class and try again. "
            "Otherwise fix it, or stop and report it."
        )
    file, project = cases[0].file, context.project()
    source = project.edited[file] = lift(file, project.peek(file), _own_marks(context, cases, test))
    targets = project.declarations(test)
    function = next(
        case for case in targets if not (file.endswith(".py") and case.id.endswith("]"))
    )
    if function.id != test and file.endswith(".py") and not whole:
        try:
            return (
                file,
                editor(file).add_marker(source, function._replace(id=test), note, project),
                test,
            )
        except Refused:
            pass
    return file, editor(file).add_marker(source, function, note, project), function.id


def _own_marks(context: Context, cases: list[TestCase], test: TestId) -> list[Mark]:
    """The typed markers that heal's replaces. One that HEAD has on other tests too is not this test's to remove."""
    marks, file = verify.blocking_marks(cases, test, failing=False), cases[0].file
    try:
        committed = context.project(Tree(context.objects, context.head)).tests(file)
    except (languages.Unparsed, Missing):
        committed = []
    others = {
        mark.text
        for case in committed
        if all(case.id != own.id for own in cases)
        for mark in case.marks
    }
    shared = {
        mark.edit
        for case in context.project().tests(file)
        if case not in cases
        for mark in case.marks
    }
    return [mark for mark in marks if not (mark.edit in shared and mark.text in others)]


def _name(context: Context) -> str:
    return text.line(
        context.repo.ask("config", "user.name") or context.repo.env.get("USER") or "a person", 100
    )
