"""Whether a bound, or a comparison of numbers that need only be close, has become wider."""

import math

from heal_check.model.checks import OR_EQUAL, Claim
from heal_check.model.terms import Term, as_number

_ROUNDING = 1e-6
"""A relative tolerance this small only allows for floating-point arithmetic."""
_CUSTOMARY = 0.01
"""The tolerance that people give a float when they have no other in mind."""
_CUSTOMARY_SHARE = 0.001
"""The same, as a share of an expected value that is no whole number."""
_SMALL_SHARE = 0.1
"""Any tolerance is wide if it is more than this share of the expected value."""
_SLACK = 1.001
"""Tolerances are worked out in floats themselves, so two that differ by less are the same."""


def is_only_rounding(before: Claim, after: Claim) -> bool:
    """Whether a comparison of floats has only come to allow for their arithmetic."""
    tolerance = _amount(after.detail)
    is_new = after.relation == "close" and before.relation != "close"
    return is_new and tolerance is not None and _is_rounding(tolerance, after.expected)


def is_wide(tolerance: Term, expected: Term) -> bool:
    """Whether a tolerance that stands where equality did lets a wrong result through."""
    amount = _amount(tolerance)
    if amount is None or _is_rounding(amount, expected):
        return False
    size = abs(_amount(expected) or 1)
    allowed = _CUSTOMARY
    if math.isfinite(size) and size != int(size):
        allowed = max(allowed, size * _CUSTOMARY_SHARE, _half_of_the_last_digit(size))
    return amount > min(allowed, size * _SMALL_SHARE) * _SLACK


def _half_of_the_last_digit(value: float) -> float:
    """How far a result may be from a value that was rounded from it, as 37.8 is from 37.78."""
    decimals = f"{value:.12f}".rstrip("0").partition(".")[2]
    return 10.0 ** -len(decimals) / 2


def is_less_close(before: Claim, after: Claim) -> bool:
    """A tolerance may grow along with the expected value."""
    if before.relation != "close":
        return is_wide(after.detail, after.expected)
    old = _amount(before.detail)
    new = _amount(after.detail)
    if old is None or new is None or _is_rounding(new, after.expected):
        return False
    growth = max(_size(after.expected) / _size(before.expected), 1)
    return new > old * growth * _SLACK


def is_a_wider_bound(before: Claim, after: Claim) -> bool:
    """Both claims are `above`, or both are `below`."""
    if before.expected == after.expected:
        return after.detail == OR_EQUAL and before.detail != OR_EQUAL
    old = _amount(before.expected)
    new = _amount(after.expected)
    if old is None or new is None:
        return False
    outward = new - old
    if after.relation == "above":
        outward = -outward
    # Of whole numbers, `>= 1` and `> 0` say the same.
    is_respelled = outward == 1 and before.detail == OR_EQUAL and after.detail != OR_EQUAL
    return outward > 0 and not is_respelled


def _is_rounding(tolerance: float, expected: Term) -> bool:
    return tolerance <= _ROUNDING * _size(expected) * _SLACK


def _size(expected: Term) -> float:
    return max(abs(_amount(expected) or 1), 1)


def _amount(term: Term) -> float | None:
    """A number, which may also be written as in `Decimal("0.05")` or `math.inf`."""
    if term.name in ("inf", "Inf", "Infinity"):
        return math.inf
    if term.name not in ("Decimal", "Fraction", "float"):
        return as_number(term)
    try:
        return float(term.argument(0).value)
    except ValueError:
        return None
