"""Clears up after a heal process that was killed."""

import json
from collections.abc import Mapping

from heal_check import system
from heal_check.context import Context
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome

_PENDING = "pending.json"


def save_pending(
    folder: str, common: Entry, sessions: Mapping[str, Entry], command: TestId
) -> None:
    """Keep what a later command needs to log this run, should it be killed."""
    system.write_file(f"{folder}/{_PENDING}", json.dumps([common, sessions, command]).encode())


def drop_pending(folder: str) -> None:
    system.remove_file(f"{folder}/{_PENDING}")


def recover(context: Context) -> None:
    """Every command that reads streaks calls this, so it imports nothing until there is work."""
    home = context.home
    if system.list_folder(f"{home.own}/lifted"):
        from heal_check.attempts import lifting

        lifting.restore_abandoned(context)
    if not _abandoned_runs(context):
        return
    from heal_check.execution.command import remove_folder

    with system.Lock(f"{home.shared}/cache/runs.lock"):
        for run in _abandoned_runs(context):
            _record_kill(context, f"{home.runs}/{run}")
            remove_folder(f"{home.runs}/{run}")


def _abandoned_runs(context: Context) -> list[str]:
    home = context.home
    runs = system.list_folder(home.runs)
    return [run for run in runs if not system.is_locked(home.run_lock(run))]


def _record_kill(context: Context, folder: str) -> None:
    """A kill is a failure of the test that was running, or of a command that has no tests."""
    from heal_check.attempts import recording
    from heal_check.runners.channel import Channel

    try:
        common, sessions, command = json.loads(system.read_file(f"{folder}/{_PENDING}") or b"")
    except ValueError:
        return
    channel = Channel(folder)
    channel.poll()
    outcomes = [context.hide_secrets(outcome) for outcome in channel.outcomes("error")]
    if not channel.sessions and not common.get("launcher"):
        outcomes = [Outcome(command, "error", "it was killed", "it was killed")]
    common["width"] = len(outcomes)
    run = recording.EndedRun(common, sessions, command, outcomes, {"killed": True})
    with context.ledger.transaction() as view:
        logged = {entry.get("run") for streak in view.streaks.values() for entry in streak.failures}
        if common["run"] not in logged:
            recording.record(context, view, run, None)
