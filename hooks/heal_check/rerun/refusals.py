"""The words of the re-run gate. A refusal says which test, why, where its output is, and what to do next."""

from __future__ import annotations

import time
from collections.abc import Sequence

from heal_check import text
from heal_check.context import Context
from heal_check.errors import ESCALATE, NOT_RESET, UNCHANGED, USAGE
from heal_check.execution import databases
from heal_check.git.objects import Missing
from heal_check.model.entries import Entry
from heal_check.policy import rerun
from heal_check.rerun.gate import Decision, Gate
from heal_check.streaks.next_steps import escalation_steps, layout, reading
from heal_check.streaks.states import redact_words

_GRAVITY = (ESCALATE, NOT_RESET, UNCHANGED, USAGE)


def exit_code(refused: Sequence[Decision]) -> int:
    return min((decision.verdict.code for decision in refused), key=_GRAVITY.index)


def explain(gate: Gate, refused: Sequence[Decision], *, held_back: bool = False) -> str:
    context, code = gate.context, exit_code(refused)
    first = next(decision for decision in refused if decision.verdict.code == code)
    earlier, rule, test = (
        first.verdict.earlier or {},
        first.verdict.rule,
        text.name(first.streak.test),
    )
    ago, limits = text.duration(time.time() - earlier.get("at", 0)), context.config.limits
    reasons = {
        "unchanged": f"nothing changed since {test} failed {ago} ago.",
        "running": f"{test} is already running on this very state, in run {earlier.get('run')}.",
        "reserved": f"another run is using the last attempt at {test}.",
        "loop": f"{test} failed again on its one retry, and nothing has changed since. This is a loop.",
        "cap": f"{test} has used all {text.count(limits.max_attempts, 'attempt')}. Stop changing it.",
        "dirty": f"{test} is failing, and the database was not reset after the last run.",
        "hypothesis": f"{test} is failing, and this project asks for a hypothesis with each attempt.",
    }
    lines = [f"{'held back' if held_back else 'refused'}: {reasons[rule]}"]
    if others := [decision.streak.test for decision in refused if decision is not first]:
        lines.append(f"Also {'held back' if held_back else 'refused'}: {text.some(others)}.")
    if rule == "unchanged" and (cosmetic := _cosmetic(context, earlier, first.state.tree)):
        lines.append(f"Only formatting differs ({text.some(cosmetic)}).")
    if rule == "cap" and context.written.limits.max_attempts > limits.max_attempts:
        lines.append("The higher max_attempts is not committed, so it does not count.")
    lines += [text.line(earlier["error"])] if earlier.get("error") else []
    steps = reading(context, first.streak, earlier)
    if first.state.database == "dirty" and rule in ("unchanged", "dirty"):
        reports = databases.dirt(context)
        lines += databases.describe(reports)
        steps.append(("Reset and run", _again(gate, "--reset")))
        if not all(report.owned for report in reports):
            steps.append(
                (
                    "First, a person",
                    f"{context.heal} db adopt   # heal did not create this database",
                )
            )
    if code == ESCALATE and rule != "reserved":
        return layout(
            lines,
            steps + escalation_steps(context, first.streak),
            "Stop now, and report this to a person.",
        )
    if rule == "unchanged" and rerun.may_retry(first.streak):
        steps.append(("Outside cause?", _again(gate, "--cause", '"what was wrong"') + "   # once"))
    elif rule == "hypothesis":
        steps.append(
            (
                "Say why",
                _again(gate, "--hypothesis", '"what is wrong, and why this change fixes it"'),
            )
        )
    elif rule in ("running", "reserved"):
        return layout(
            lines,
            [*steps, ("See how it ends", f"{context.heal} status")],
            "Wait for it, or stop and report it.",
        )
    return layout(
        lines,
        steps,
        "Otherwise change the code, or stop and report it."
        if rule == "unchanged"
        else "Or stop and report it.",
    )


def _again(gate: Gate, *flags: str) -> str:
    options = gate.options
    kept = {
        "--timeout": options.timeout and f"{options.timeout:g}",
        "--junit": options.junit,
        "--hypothesis": options.hypothesis,
    }
    given = text.shell(word for flag, value in kept.items() if value for word in (flag, str(value)))
    command = text.shell(redact_words(gate.context, list(options.command)))
    return " ".join(filter(None, (gate.context.heal, "run", *flags, given, "--", command)))


def _cosmetic(context: Context, earlier: Entry, tree: str) -> list[str]:
    try:
        return (
            [change.name for change in context.differ.changes(earlier["tree"], tree)]
            if earlier["tree"] != tree
            else []
        )
    except Missing:
        return []
