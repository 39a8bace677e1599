"""What holds for the re-run gate over any sequence of an agent's actions."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from heal_check.model.entries import is_failure
from heal_check.policy import rerun
from heal_check.policy.loops import LoopReport
from support.fuzzing import seeded
from support.world import LIMITS, World

FIXED = "fixed"
NAMES = st.integers(0, 12).map(str)
LOOKS = st.one_of(
    st.tuples(
        st.just("run"),
        st.booleans(),
        st.booleans(),
        st.lists(NAMES, max_size=1),
        st.none() | NAMES,
    ),
    st.tuples(st.just("run")),
    st.tuples(st.just("verify"), st.sampled_from(["verify", "recheck"]), st.sampled_from([1, 5])),
    st.tuples(st.sampled_from(["prints", "other", "error"]), NAMES),
    st.tuples(st.just("visiting"), st.sampled_from([None, None, "main", "older"])),
    st.sampled_from([("look_back",), ("quarantine",), ("release",)]),
)
EDITS = st.tuples(st.just("code"), st.integers(0, 40).map(str))
DIRT = st.tuples(st.just("dirty"), st.booleans())
BUDGETS = 1 + LIMITS.agent_releases
sequences = settings(seeded, max_examples=120)


def steps(*kinds):
    """They start with a failure of the work in hand."""
    later = st.lists(st.one_of(*kinds), min_size=50, max_size=150)
    return later.map(lambda rest: [("run",), *rest])


@sequences
@given(steps(LOOKS, EDITS))
def test_executions_on_one_state_are_bounded(actions):
    world = World().play(actions)
    once = ("the first", "alone", "verified")
    in_each_budget = 2 + LIMITS.free_attempts  # A retry, a flakiness check, and retries given back.
    details = LIMITS.free_attempts
    on_one_state = Counter(entry["tree"] for entry in world.executions)
    assert max(on_one_state.values()) <= len(once) + details + BUDGETS * in_each_budget


@sequences
@given(steps(LOOKS, EDITS))
def test_the_log_never_shows_a_loop(actions):
    """A release is left out, since it allows a second retry on one state."""
    world = World().play(step for step in actions if step != ("release",))
    entries = [{"test": "t", "at": 0, "time": "", **entry} for entry in world.executions]
    assert LoopReport(entries, 8).loops == []


@sequences
@given(steps(LOOKS, EDITS))
def test_edits_to_the_code_under_test_are_bounded(actions):
    world = World().play(actions)
    tried = {entry["tree"].split()[0] for entry in world.executions} - {"main", "older"}
    # Charged attempts, progress, rides as an old failure, and the last checks.
    in_each_budget = LIMITS.max_attempts + 2 * LIMITS.free_attempts + 2
    assert len(tried) <= 1 + BUDGETS * in_each_budget


@sequences
@given(steps(LOOKS, EDITS, DIRT))
def test_a_true_fix_can_always_be_proved_by_a_printed_command(actions):
    world = World(lambda code, dirty, alone: code == FIXED)
    world.play([*actions, ("visiting", None), ("code", FIXED)])
    answer = world.run()
    if answer == "dirty":
        world.dirty = False
        answer = world.run()
    if answer == "cap" and world.verify() != "passes":
        world.release(person=not rerun.may_release(world.streak, LIMITS, person=False))
        world.dirty = False
        world.run()
    assert world.streak is None


@sequences
@given(steps(LOOKS, DIRT))
def test_no_look_earns_a_quarantine(actions):
    assert not World().play(actions).quarantined


@sequences
@given(steps(LOOKS, EDITS, DIRT))
def test_a_test_that_fails_only_from_dirt_is_never_quarantined(actions):
    assert not World(lambda code, dirty, alone: not dirty).play(actions).quarantined


def test_the_model_does_quarantine_a_test_that_really_fails():
    world = World().play([("run",), ("code", "1"), ("quarantine",)])
    assert world.quarantined
    assert sum(map(is_failure, world.streak.entries)) == 2
