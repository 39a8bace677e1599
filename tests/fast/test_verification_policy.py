"""The tables of docs/quarantine.md."""

import pytest

from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import verification
from heal_check.policy.state import Request


def entry(tree, kind="attempt", result="failed", **fields):
    logged = {"kind": kind, "result": result, "worktree": "here", "run": f"run {tree}"}
    return logged | State(tree, tree).fields() | fields


def verified(tree, **fields):
    return entry(tree, "verify", verdict="fails-clean", **fields)


def last_check(purpose):
    return verified("checked", rule="last chance", purpose=purpose)


def reserved(tree, **fields):
    return entry(tree, "reserve", None, **fields)


def request(tree, **facts):
    return Request(State(tree, tree), "here", **facts)


FAILED = [entry("a")]
CAPPED = [*FAILED, *(entry(tree, charged=True) for tree in "bcd")]
RELEASE = {"kind": "release"}

# The streak's entries, what is asked, by which command, how many repeats, and the deciding rule.
RULINGS = [
    ([], request("a"), "verify", 1, "first"),
    ([*FAILED, verified("a")], request("a"), "verify", 1, "reuse"),
    (
        [*FAILED, verified("a"), entry("a", "retry", "passed")],
        request("a"),
        "verify",
        1,
        "same state",
    ),
    ([*FAILED, reserved("b")], request("b", live={"run b"}), "verify", 1, "running"),
    ([*FAILED, reserved("b")], request("b"), "verify", 1, "attempt"),
    ([*CAPPED, {"kind": "quarantine"}], request("e"), "recheck", 1, "quarantined"),
    ([*FAILED, verified("a")], request("a"), "verify", 5, "same state"),
    ([*FAILED, verified("a", repeats=2)], request("a"), "verify", 5, "measured"),
    (CAPPED, request("d"), "verify", 1, "same state"),
    ([*CAPPED, last_check("verify")], request("e", visit=True), "verify", 1, "look"),
    (CAPPED, request("e", person=True), "verify", 1, "attempt"),
    (CAPPED, request("e"), "verify", 1, "last chance"),
    (CAPPED, request("e"), "quarantine", 1, "last chance"),
    (CAPPED, request("e"), "recheck", 1, "cap"),
    ([*CAPPED, last_check("verify")], request("e"), "verify", 1, "cap"),
    ([*CAPPED, last_check("verify")], request("e"), "quarantine", 1, "last chance"),
    ([*CAPPED, last_check("quarantine")], request("e"), "verify", 1, "cap"),
    ([*CAPPED, last_check("quarantine")], request("e"), "quarantine", 1, "cap"),
    ([*CAPPED, last_check("verify"), RELEASE], request("e"), "verify", 1, "attempt"),
    ([*CAPPED, reserved("e", rule="last chance")], request("f"), "verify", 1, "last chance"),
    (
        [*CAPPED, reserved("e", rule="last chance")],
        request("f", live={"run e"}),
        "verify",
        1,
        "cap",
    ),
]


@pytest.mark.parametrize(("entries", "asked", "purpose", "repeats", "rule"), RULINGS)
def test_when_a_test_may_be_verified(entries, asked, purpose, repeats, rule):
    streak = Streak("a.py::test", entries, []) if entries else None
    ruling = verification.judge(streak, asked, Limits(), purpose=purpose, repeats=repeats)
    assert ruling.rule == rule
    assert bool(ruling.code) == (rule in ("running", "measured", "cap"))


@pytest.mark.parametrize(
    ("results", "earlier", "verdict"),
    [
        (["failed", "timeout"], entry("a"), "fails-clean"),
        (["passed", "failed"], entry("a"), "flaky"),
        (["flaky"], entry("a"), "flaky"),
        (["passed"], entry("a", database="dirty"), "dirty-database"),
        (["passed"], entry("a", width=2), "order-dependent"),
        (["passed"], entry("a", width=1), "passes"),
        (["passed"], entry("before the fix", width=2), "passes"),
    ],
)
def test_verdicts(results, earlier, verdict):
    streak = Streak("a.py::test", [earlier], [])
    assert verification.conclude(results, streak, request("a")) == verdict


@pytest.mark.parametrize(
    ("answer", "refused"),
    [
        ({"cause": "regression", "uncommitted": True}, True),
        ({"cause": "order-dependent"}, True),
        ({"cause": "regression", "uncommitted": False}, False),
        ({"cause": "old"}, False),
        ({"cause": "new"}, False),
        ({"cause": "unknown"}, False),
    ],
)
def test_which_causes_rule_a_quarantine_out(answer, refused):
    assert verification.rules_out_quarantine(answer) == refused
