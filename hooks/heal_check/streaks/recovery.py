"""Clears up after a heal process that was killed."""

from __future__ import annotations

import json

from heal_check import system
from heal_check.context import Context
from heal_check.model.outcomes import Outcome


def recover(context: Context) -> None:
    home = context.home
    if system.list_folder(f"{home.own}/lifted"):
        from heal_check.streaks import lifting

        lifting.restore_abandoned(context)
    if not any(not system.is_locked(home.run_lock(run)) for run in system.list_folder(home.runs)):
        return
    from heal_check.execution.command import remove_folder

    with system.Lock(f"{home.shared}/cache/runs.lock"):
        for run in system.list_folder(home.runs):
            if not system.is_locked(home.run_lock(run)):
                _settle(context, f"{home.runs}/{run}")
                remove_folder(f"{home.runs}/{run}")


def _settle(context: Context, folder: str) -> None:
    """A kill is a failure of the test that was running, or of the command if it has no tests of its own."""
    from heal_check.runners.channel import Channel
    from heal_check.streaks.recording import settle

    try:
        common, sessions, command = json.loads(system.read_file(f"{folder}/pending.json") or b"")
    except ValueError:
        return
    channel = Channel(folder)
    channel.poll()
    outcomes = channel.outcomes("error")
    if not channel.sessions and not common.get("launcher"):
        outcomes = [Outcome(command, "error", "it was killed", "it was killed")]
    outcomes = list(map(context.hide_secrets, outcomes))
    with context.ledger.transaction() as view:
        if not any(
            e.get("run") == common["run"]
            for streak in view.streaks.values()
            for e in streak.failures
        ):
            settle(
                view,
                common | {"width": len(outcomes)},
                sessions,
                outcomes,
                context.config.limits,
                {"killed": True},
            )
