"""The log entries for the gate's decisions: a reservation for each test, or its refusal."""

from collections.abc import Sequence
from functools import cache

from heal_check.model.entries import Entry
from heal_check.model.state import State
from heal_check.rerun.gate import Decision, Gate

_LOGGED_REFUSALS = 10
"""Further tests are only counted, since a refusal of thousands would flood the log."""


def entries(gate: Gate, decisions: Sequence[Decision], *, whole: bool = False) -> list[Entry]:
    """A refusal of the `whole` command saves the time of all of it."""
    refused = [decision for decision in decisions if decision.is_refused]
    allowed = [decision for decision in decisions if not decision.is_refused]
    fields_of = cache(State.fields)  # Thousands of reservations may be for one state.
    reservations = [
        _reservation(gate, decision) | fields_of(decision.request.state) for decision in allowed
    ]
    if not refused:
        return reservations
    return reservations + _refusals(gate, refused, whole=whole) + _old_failures(gate, refused)


def _reservation(gate: Gate, decision: Decision) -> Entry:
    request = decision.request
    entry: Entry = {
        "kind": "reserve",
        "run": gate.invocation.run,
        "test": decision.streak.test,
        "worktree": request.worktree,
        "clone": request.clone,
        "rule": decision.ruling.rule,
    }
    if request.preceded_by is not None:
        # A probe has asked, so this is known and not taken from the last run.
        entry["preceded_by"] = request.preceded_by
        entry["alone"] = request.alone
    if decision.ruling.look:
        entry["look"] = decision.ruling.look
    if decision.observed:
        entry["observed"] = decision.observed.rule
    return entry


def _refusals(gate: Gate, refused: Sequence[Decision], *, whole: bool) -> list[Entry]:
    common = gate.invocation.fields(gate.states, refused[0].ruling.earlier)
    logged: list[Entry] = []
    for decision in refused:
        earlier = decision.ruling.earlier or {}
        # A refusal is also how a failure from another worktree comes to count in this one.
        is_news = not decision.streak.failing_in(decision.request.worktree)
        if len(logged) >= _LOGGED_REFUSALS and not is_news:
            logged[0]["more"] = logged[0].get("more", 0) + 1
            continue
        logged.append(
            {
                **common,
                "kind": "attempt",
                "test": decision.streak.test,
                "rule": decision.ruling.rule,
                **decision.request.state.fields(),
                "result": "refused",
                "exit": decision.ruling.code,
                "saved": 0 if whole else earlier.get("seconds") or 0,
                "attempt": earlier.get("attempt"),
                "signature": earlier.get("signature"),
                "log": earlier.get("log"),
            }
        )
    if whole:
        logged[0]["saved"] = (refused[0].ruling.earlier or {}).get("run_seconds") or 0
    return logged


def _old_failures(gate: Gate, refused: Sequence[Decision]) -> list[Entry]:
    """A look back at the base counts as one even where the log already had the answer."""
    found: list[Entry] = []
    for streak, ruling, request, _ in refused:
        earlier = ruling.earlier
        if not earlier or not request.visit or streak.is_old or not request.matches(earlier):
            continue
        if "signature_id" in earlier and gate.states.visits.shows_old(streak):
            entry = Entry(kind="old", test=streak.test, worktree=request.worktree, old=True)
            found.append(entry | {"signature_id": earlier["signature_id"]})
    return found
