"""All that `heal verify`, `heal quarantine` and `heal recheck` say, as pure functions of data.

`heal` is how to call heal in a command that must run as printed.
"""

from collections.abc import Sequence

from heal_check import text
from heal_check.attempts.next_steps import Step, argument, layout
from heal_check.model.entries import Answer, Entry, Verdict
from heal_check.model.ids import TestId
from heal_check.model.source import Record

PASSES = "the test passes."
LIFTED = "the test passes, and its marker was lifted."
ONLY_A_PERSON_APPROVES = (
    "refused: only a person at a terminal can use --approve. "
    "Run it without, or stop and ask a person."
)

_ADVICE: dict[Verdict, str] = {
    "fails-clean": "Fix it, or stop and report it.",
    "dirty-database": "Then make the test that left those rows clean up after itself.",
    "order-dependent": "It may inherit an earlier test's state. Mend that, or stop and report it.",
    "flaky": "Fix the cause, or stop and report it.",
}


# Verifying


def does_not_parse(test: TestId, line: int, error: str) -> str:
    return f"the file of {text.name(test)} does not parse at line {line}: {error}. Fix that first."


def not_a_single_test(test: TestId) -> str:
    return (
        f"{text.name(test)} is not a single test that this working tree declares, "
        "so it cannot be run alone."
    )


def no_result(why: str, saved: str) -> str:
    return f"{why} Its output is in {saved}."


def verified(
    heal: str, test: TestId, entry: Entry, *, dirt: Sequence[str], reused: bool, saved: str | None
) -> str:
    verdict = entry["verdict"]
    lines = [f"{verdict}: {text.name(test)}: {_meaning(entry)}"]
    if entry.get("error"):
        lines.append(entry["error"])
    lines += dirt
    if reused:
        lines.append("Nothing changed since it was last verified, so it was not run again.")
    elif entry.get("clears"):
        lines.append("Its streak is cleared.")
    elif entry.get("rule") == "last chance":
        lines.append("That was its last check.")
    steps = []
    if saved and entry["result"] != "passed":
        steps.append(("Saved output", saved))
    steps += _steps_after(heal, test, verdict)
    advice = _ADVICE.get(verdict, "")
    if verdict == "fails-clean" and entry.get("rule") == "last chance":
        advice = "Stop now, and report this to a person."
    return layout(lines, steps, advice)


def _meaning(entry: Entry) -> str:
    where = "alone on a clean database"
    if entry.get("database") == "none":
        where = "alone"
    if entry.get("junit"):
        where = where.replace("alone", "with the rest of its command")
    runs = entry.get("runs", 1)
    match entry["verdict"]:
        case "fails-clean":
            return f"it fails {where}, so the fault is in the code or the test."
        case "dirty-database":
            return "it passes on a clean database, so the test is not at fault."
        case "order-dependent":
            return f"it passes {where}, and failed in a wider run."
        case "flaky":
            return f"it passed {entry.get('passes')} of {text.count(runs, 'run')} at the first try."
    if runs > 1:
        return f"it passes {where}, {runs} times in a row."
    return f"it passes {where}."


def _steps_after(heal: str, test: TestId, verdict: Verdict) -> list[Step]:
    name = argument(test)
    if verdict == "dirty-database":
        return [("Reset it", f"{heal} db reset"), ("Find the leak", f"{heal} why {name}")]
    if verdict == "flaky":
        return [("To skip it", f'{heal} quarantine {name} --reason "what makes it flaky"')]
    if verdict in ("fails-clean", "order-dependent"):
        return [("Find the cause", f"{heal} why {name}")]
    return []


def at_the_cap(test: TestId, steps: Sequence[Step]) -> str:
    line = f"refused: {text.name(test)} has used all its attempts, and verifying is one more."
    return layout([line], steps, "Stop now, and report this to a person.")


def already_running(test: TestId, steps: Sequence[Step]) -> str:
    line = f"refused: {text.name(test)} is already running on this very state."
    return layout([line], steps, "Wait for it, or stop and report it.")


def already_measured(heal: str, test: TestId, steps: Sequence[Step]) -> str:
    line = f"refused: the flakiness of {text.name(test)} was already measured in this streak."
    once = ("Verify it once", f"{heal} verify {argument(test)}")
    return layout([line], [*steps, once], "Or stop and report it.")


def would_refuse(test: TestId) -> str:
    return f"this verification of {text.name(test)} would have been refused, but enforce = false."


# Quarantining


def only_people_quarantine(heal: str, test: TestId, reason: str) -> str:
    return (
        "refused: in this project only a person may quarantine a test. "
        f"Stop, and ask one to run: {_approval(heal, test, reason)}"
    )


def _approval(heal: str, test: TestId, reason: str) -> str:
    return f"{heal} quarantine {argument(test)} --reason {text.shell([reason])} --approve"


def nowhere_to_mark(test: TestId) -> str:
    return (
        f"refused: the file of {text.name(test)} does not declare it, so there is nowhere to put a "
        "marker. If it is inherited from another file, override it in this class and try again. "
        "Otherwise fix it, or stop and report it."
    )


def in_an_unread_language(test: TestId) -> str:
    return (
        f"refused: heal cannot read the source of {text.name(test)}, so it cannot write a marker "
        "there. Fix it, or stop and report it."
    )


def already_quarantined(test: TestId, record: Record) -> str:
    return (
        f"{text.name(test)} is already quarantined until {record.expires}. "
        f"Its record is {record.path}."
    )


def no_attempt(
    heal: str,
    test: TestId,
    needed: int,
    failures: Sequence[Entry],
    dirt: Sequence[str],
    further_steps: Sequence[Step],
) -> str:
    seen = "has no failure in the log"
    if any(failure.get("look") == "old" for failure in failures):
        seen = "is an old failure, and has not been run on its own after a new change to the code"
    elif failures:
        seen = "has not failed again after a change to the code"
    attempts = text.count(needed, "real attempt")
    lines = [
        f"refused: {text.name(test)} {seen}. A skip needs {attempts} at a fix.",
        "Markers, comments, docs, debug output, options, the environment and code that the test "
        "does not use do not count.",
    ]
    steps = []
    if dirt:
        lines += ["The shared database may be the real cause.", *dirt]
        steps.append(("Reset it", f"{heal} db reset"))
    steps.append(("Check it on its own", f"{heal} verify {argument(test)}"))
    steps.append(("Flaky?", f"{heal} verify {argument(test)} -n 20"))
    return layout(lines, [*steps, *further_steps], "Otherwise try a fix, or stop and report it.")


def not_needed(explanation: str) -> str:
    advice = "Remove any marker that you typed, and run the tests again."
    return layout(["refused: no quarantine is needed.", explanation], [], advice)


def mend_the_cause(heal: str, test: TestId, reason: str, answer: Answer) -> str:
    name = text.name(test)
    if answer.get("cause") == "regression":
        line = f"refused: {name} is a regression, and your own uncommitted change caused it."
        advice = "Mend or undo that change, or stop and report it."
    else:
        line = f"refused: {name} is order-dependent, so a skip would hide the fault."
        advice = "Mend the state that those tests share, or stop and report it."
    steps = [
        ("See the evidence", f"{heal} why {argument(test)}"),
        ("Only a person can", _approval(heal, test, reason)),
    ]
    return layout([line, text.line(answer.get("summary", ""), 1000)], steps, advice)


def another_environment(test: TestId, error: str) -> str:
    return (
        f"refused: {text.name(test)} now fails in a new way, and in another environment than "
        f"before ({error}). Give this command the variables that the tests were run with, or stop "
        "and report it."
    )


def seems_to_use_a_database(sign: str) -> str:
    lines = [
        f"refused: this project seems to use a database ({sign}), "
        "so heal cannot rule out leftover rows.",
        "Add a [databases.main] table to heal.toml or, if the tests use none, "
        'commit databases = "none".',
    ]
    return layout(lines, [], "Or stop and report it.")


def ticket_opening(test: TestId, reason: str, record_path: str) -> str:
    return (
        f"{text.code(test)} is quarantined: {text.code(reason)}. "
        f"Its record is {text.code(record_path)}."
    )


def quarantined(record: Record, heirs: Sequence[TestId], paths: Sequence[str]) -> str:
    lines = [f"quarantined {text.name(record.test)} until {record.expires} ({record.verdict})."]
    if record.marks != record.test:
        lines.append(f"The marker is on {text.name(record.marks)}, so it covers all of its cases.")
    if heirs:
        lines.append(f"Subclasses inherit the marker, so it also disables {text.some(heirs)}.")
    steps = [("Ticket", record.ticket), ("Commit both", f"git add {text.shell(paths)}")]
    return layout(lines, steps, "Tell a person about the ticket.")


# Rechecking


def rechecked(test: TestId, verdict: Verdict | None, passes: bool, note: str) -> str:
    label: str = verdict or "no result"
    if passes:
        label = "passes"
    line = f"{label:<12}{text.name(test)}"
    if note:
        return f"{line}\n  {note}"
    return line


def recheck_summary(
    heal: str,
    total: int,
    *,
    liftable: Sequence[TestId] = (),
    lifted: Sequence[TestId] = (),
    shared: Sequence[TestId] = (),
    edited: Sequence[TestId] = (),
    overdue: Sequence[TestId] = (),
) -> str:
    lines = [f"{text.count(total, 'disabled test')} rechecked."]
    if liftable:
        lines.append(f"To re-enable those that pass: {heal} recheck --lift")
    if lifted:
        lines.append(f"Lifted {text.some(lifted, 10)}. Commit the change.")
    if shared:
        lines.append(
            "Not lifted, since a test that does not pass shares the marker: "
            f"{text.some(shared)}. Split it by hand."
        )
    if edited:
        lines.append(
            f"Not lifted, since the file was edited during the run: {text.some(edited)}. "
            f"Try again with: {heal} recheck --lift"
        )
    if overdue:
        lines.append(
            f"The quarantine of {text.some(overdue, 10)} has expired. "
            "Fix it, quarantine it again, or report it."
        )
    return "\n".join(lines)
