"""The re-run gate's two tables, row by row: who may run, and what a failure costs."""

import pytest

from heal_check.model.limits import Limits
from heal_check.model.streak import Streak
from heal_check.policy import charging, incidents
from heal_check.policy.charging import Failure
from support.codes import ESCALATE, NOT_RESET, OK, UNCHANGED, USAGE
from support.world import LIMITS, World

FAIL = [("run",)]
ALONE = [("run", True)]
CAP = [*FAIL, ("code", "1"), *FAIL, ("code", "2"), *FAIL]
EDIT = [("code", "new")]
RETRY = [("run", False, True)]
OLD = [("look_back",)]
VERBOSE = ("-v",)

RULINGS = {
    "an edit": (FAIL + EDIT, {}, "attempt", OK),
    "no edit": (FAIL, {}, "unchanged", UNCHANGED),
    "back to an earlier edit": (FAIL + EDIT + FAIL + [("code", "0")], {}, "unchanged", UNCHANGED),
    "the cap": (CAP + EDIT, {}, "cap", ESCALATE),
    "the cap, for a person": (CAP + EDIT, {"person": True}, "attempt", OK),
    "the cap, once the work is undone": (CAP + EDIT, {"set_aside": True}, "elsewhere", OK),
    "a release": (CAP + EDIT + [("release",)], {}, "attempt", OK),
    "a visit after the cap": ([*CAP, ("visiting", "v")], {}, "look", OK),
    "the same visit again": ([*FAIL, ("visiting", "v"), *FAIL], {}, "unchanged", UNCHANGED),
    "an old failure after the cap": (CAP + OLD + EDIT, {}, "look", OK),
    "an old failure, alone": (CAP + OLD + EDIT, {"alone": True}, "cap", ESCALATE),
    "an old failure, unchanged": (FAIL + OLD, {}, "unchanged", UNCHANGED),
    "an old failure, taken up": (FAIL + OLD + ALONE + EDIT, {}, "attempt", OK),
    "alone": (FAIL, {"alone": True}, "isolate", OK),
    "alone again": (FAIL + ALONE, {"alone": True}, "unchanged", UNCHANGED),
    "more detail": (FAIL, {"detail": VERBOSE}, "look", OK),
    "the same detail": (
        [("run", False, False, VERBOSE)],
        {"detail": VERBOSE},
        "unchanged",
        UNCHANGED,
    ),
    "less detail": ([("run", False, False, VERBOSE)], {}, "unchanged", UNCHANGED),
    "more detail after the cap": (CAP, {"detail": VERBOSE}, "cap", ESCALATE),
    "another order, though it fails alone": (
        FAIL + ALONE,
        {"preceded_by": "a"},
        "unchanged",
        UNCHANGED,
    ),
    "a cause": (FAIL, {"cause": True}, "retry", OK),
    "a cause that its incident has used": (
        FAIL,
        {"cause": True, "incident_retried": True},
        "unchanged",
        UNCHANGED,
    ),
    "a second cause": (FAIL + RETRY, {"cause": True}, "loop", ESCALATE),
    "a cause after a new error": (
        [*FAIL, ("error", "other"), *RETRY],
        {"cause": True},
        "retry",
        OK,
    ),
    "a cause on a later state": (
        FAIL + RETRY + EDIT + FAIL,
        {"cause": True},
        "unchanged",
        UNCHANGED,
    ),
    "a rebuilt file": (FAIL, {"changed_outside": lambda entry: ["dist/app.js"]}, "attempt", OK),
    "a dirty database": (FAIL + EDIT + [("dirty", True)], {}, "dirty", NOT_RESET),
}


@pytest.mark.parametrize(("steps", "facts", "rule", "code"), RULINGS.values(), ids=RULINGS)
def test_who_may_run(steps, facts, rule, code):
    _, ruling = World().play(steps).rule(**facts)
    assert (ruling.rule, ruling.code) == (rule, code)


@pytest.mark.parametrize(("given", "code"), [(False, USAGE), (True, OK)])
def test_a_project_may_ask_for_hypotheses(given, code):
    world = World(limits=Limits(require_hypothesis=True)).play(FAIL + EDIT)
    assert world.rule(hypothesis=given)[1].code == code


def test_other_runs_hold_their_state_and_the_last_attempt():
    world = World().play([*FAIL, ("code", "1"), *FAIL, ("code", "2")])
    world.log(kind="reserve", run="other", rule="attempt", **world.request("clean").state.fields())
    assert world.run(live={"other"}) == "running"
    world.code = "3"
    assert world.run(live={"other"}) == "reserved"
    assert world.run(live=set()) == "failed"


def test_a_test_that_passed_alone_may_try_so_many_orders():
    world = World(lambda code, dirty, alone: alone).play(FAIL + ALONE)
    answers = [world.run(preceded_by=order) for order in ("a", "a", "b", "c")]
    assert answers == ["failed", "unchanged", "failed", "unchanged"]
    assert world.streak.charged == 0


def test_a_pass_on_a_visit_clears_nothing():
    world = World(lambda code, dirty, alone: code == "base").play([*FAIL, ("visiting", "base")])
    assert world.run() == "passed"
    world.visiting = None
    assert world.run() == "unchanged"


FIRST = {
    "kind": "attempt",
    "result": "failed",
    "signature_id": "e",
    "position": [3],
    "totals": {"failed": 5, "passed": 10, "coverage": 80},
}
COSTS = {
    "the same failure": (Failure("e"), "charged"),
    "an edit outside its reach": (Failure("e", edit="outside reach"), "outside reach"),
    "the same, run alone": (Failure("e", edit="outside reach", alone=True), "charged"),
    "a print": (Failure("e", edit="debug output", alone=True), "debug output"),
    "an old failure": (Failure("e", look="old"), "old"),
    "an old failure with a new error": (Failure("other", look="old"), "new error"),
    "a new error": (Failure("other"), "new error"),
    "another test passed": (Failure("e", fixed=["u"]), "another test passed"),
    "further on": (Failure("e", position=[4], moved=True), "further on"),
    "the same statement, lower down": (Failure("e", position=[4]), "charged"),
    "less far": (Failure("e", position=[2], moved=True), "charged"),
    "fewer failures": (Failure("e", totals={"failed": 4}), "better totals"),
    "more passes": (Failure("e", totals={"passed": 11}), "better totals"),
    "higher coverage": (Failure("e", totals={"coverage": 80.5}), "better totals"),
    "worse totals": (Failure("e", totals={"failed": 6, "passed": 9}), "charged"),
    "five failing tests": (Failure("e", failing=5), "charged"),
    "six failing tests": (Failure("e", failing=6), "many failures"),
}


@pytest.mark.parametrize(("failure", "cost"), COSTS.values(), ids=COSTS)
def test_what_a_failure_costs(failure, cost):
    fields = charging.assess_failure(Streak("t", [FIRST], []), failure, LIMITS)
    assert (fields.get("look") or fields["progress"] or "charged") == cost
    assert fields["charged"] == (cost == "charged")


@pytest.mark.parametrize(
    ("failure", "charged"),
    [
        (Failure("e", failing=6), 3),
        (Failure("e", edit="debug output"), 3),
        (Failure("e", edit="outside reach"), 0),
    ],
)
def test_which_free_runs_are_limited(failure, charged):
    streak = Streak("t", [FIRST], [])
    for _ in range(LIMITS.free_attempts + 3):
        streak.entries.append(FIRST | charging.assess_failure(streak, failure, LIMITS))
    assert streak.charged == charged


def test_an_incident_is_one_signature_or_one_function():
    failures = [
        ("a.py::one", "a.py::one", "refused"),
        ("a.py::each[1]", "a.py::each", "index"),
        ("a.py::lone", "a.py::lone", "key"),
        ("a.py::each[2]", "a.py::each", "refused"),
        ("b.py::two", "b.py::two", "index"),
    ]
    groups = incidents.group(incidents.Failure(*failure) for failure in failures)
    assert sorted(map(len, groups)) == [1, 4]
    assert ["a.py::lone"] in groups
