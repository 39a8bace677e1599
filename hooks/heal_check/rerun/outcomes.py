"""Decides what a finished run's results are, so that no misleading one becomes evidence."""

from typing import NamedTuple

from heal_check import text
from heal_check.errors import Refused
from heal_check.model.entries import FAILURES
from heal_check.model.ids import covers
from heal_check.model.outcomes import Outcome
from heal_check.rerun.gate import Gate
from heal_check.runners import signature
from heal_check.runners.channel import Channel
from heal_check.runners.process import Finished


class Collected(NamedTuple):
    outcomes: list[Outcome]
    notes: list[str]
    incomplete: bool
    """The run must not exit 0, whatever the runner says."""


def collect(
    gate: Gate, channel: Channel, finished: Finished, stamps: dict[str, tuple[int, int, int]]
) -> Collected:
    context, notes, incomplete = gate.context, [], False
    called_off = finished.interrupted and context.person
    found = channel.outcomes("timeout" if finished.timed_out else None if called_off else "error")
    if gate.options.junit and not channel.sessions:
        from heal_check.runners import junit

        try:
            found = junit.read(gate.options.junit, stamps, context.root)
        except Refused as error:
            notes.append(
                f"{error}. It counts as no result, so the command is tracked as a whole. Check the --junit path."
            )
            incomplete = True
    elif gate.known and not channel.sessions and not finished.interrupted:
        notes.append(
            f"{gate.known.runner} gave no per-test results, so heal is tracking the command as a whole."
        )
    held = [test for test, decision in gate.decisions.items() if decision.verdict.code]
    found = [
        o for o in found if o.result in FAILURES or not any(covers(o.test, test) for test in held)
    ]
    found = list(map(context.hide_secrets, found))
    failing = {outcome.test for outcome in found if outcome.result in FAILURES}
    if (
        not found
        and not held
        and not finished.code
        and any(hello.get("filtered") for hello in channel.sessions.values())
    ):
        notes.append("the filter matched no test, so this is no pass. Check the test's name.")
        incomplete = True
    found += [
        Outcome(test, "passed", session=s)
        for test, s in channel.loaded.items()
        if test not in failing and s not in channel.faults
    ]
    if failing or (held and not channel.faults and not finished.timed_out):
        found += [Outcome(gate.command_test, "passed")] * (
            not finished.timed_out and any("::" in o.test for o in found)
        )
    elif finished.code and not called_off:
        message, summary = signature.from_output(finished.output, finished.code)
        message = context.redact(next(iter(channel.faults.values()), message))
        if finished.timed_out:
            message = summary = "timed out"
        result = "timeout" if finished.timed_out else "failed"
        found.append(
            Outcome(
                gate.command_test,
                result,
                message,
                summary,
                finished.seconds,
                signature.is_about_text(finished.output),
            )
        )
    elif not finished.code and not incomplete:
        found.append(Outcome(gate.command_test, "passed"))
    if failing and not finished.code:
        notes.append(f"the command exited 0, but {text.some(sorted(failing))} did not pass.")
    return Collected(found, notes, incomplete or bool(failing))
