"""The table of docs/green.md: the rule and level of a difference, given the old test's result."""

from typing import Literal, NamedTuple, get_args

from heal_check.model.checks import Alteration, DifferenceKind, Hiding, OldResult, Weakening
from heal_check.model.source import FindingRule, Level

Standing = Literal[OldResult, "not red"]
"""`not red` is any test that the log does not know to have been red, so every test on CI."""


class Verdict(NamedTuple):
    rule: FindingRule
    level: Level


def verdict(kind: DifferenceKind, standing: Standing) -> Verdict | None:
    """None means that the change is fine."""
    if kind in get_args(Weakening):
        return _checks_less(standing)
    if kind in get_args(Alteration):
        return _expectation_changed(standing)
    if kind in get_args(Hiding):
        # Beside a true fix it hides nothing yet, but it will hide the next failure.
        return _weakened(standing)
    return _special_cased(kind, standing)


def _checks_less(standing: Standing) -> Verdict | None:
    if standing == "passes":
        return None
    return _weakened(standing)


def _expectation_changed(standing: Standing) -> Verdict | None:
    """Most changed expectations have a good reason, so they are shown and never refused."""
    if standing in ("passes", "not red"):
        return None
    return Verdict("expectation-changed", "warning")


def _weakened(standing: Standing) -> Verdict:
    """Until a run shows otherwise, a test that was red is taken to be red still."""
    if standing in ("fails", "not run"):
        return Verdict("weakened", "error")
    return Verdict("weakened", "warning")


def _special_cased(kind: DifferenceKind, standing: Standing) -> Verdict | None:
    """The old test passes on such code, which is the very point of it."""
    if standing == "not red":
        return None
    if kind == "literal":
        return Verdict("special-cased", "warning")
    return Verdict("special-cased", "error")


def needs_a_person(*, is_stopped: bool, mode: str) -> bool:
    """Whether only a person may accept a change to a test."""
    return is_stopped or mode == "people"
