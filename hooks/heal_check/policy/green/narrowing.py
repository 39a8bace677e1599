"""Whether a claim has come to look at less of a result, or to ask for less of it."""

import re

from heal_check.model import terms
from heal_check.model.checks import Claim
from heal_check.model.terms import FALSE, TRUE, Term, as_number
from heal_check.policy.green import tolerances

_FORGETFUL_OPERATORS = ("length", "typeof", "slice", "each", "not", "FloorDiv", "Mod", "%")
_ROUNDS = ("round", "tofixed")
_FORGETFUL_CALLS = (
    *(*_ROUNDS, "floor", "ceil", "trunc", "abs", "int", "sign", "keys", "boolean", "typeof"),
    *("count", "zip", "lower", "upper", "casefold", "tolowercase", "touppercase", "tolower"),
    "equalfold",
)
_CUTS = ("slice", "substring")
"""With no arguments these only copy."""
_FINE_DIGITS = 2
_ANY_TEXT = r"(?:\.|\\[dwsS]|\[[^\]]*\])[*+]\??"
"""The parts of a pattern that match a run of characters, such as `.*` or `[a-z]+`."""


def forgets(before: Claim, after: Claim) -> bool:
    """Whether the new claim looks at only a length, a rounding or the like of the old subject."""
    if _rounds_more(before.subject, after.subject) or _overwrites_a_field(before, after):
        return True
    return any(
        _loses_detail(term, before.expected, after.expected)
        for term in after.subject.walk()
        if before.subject in (*term.parts, term.receiver)
    )


def _loses_detail(view: Term, expected: Term, now_expected: Term) -> bool:
    if view.is_operator(*_FORGETFUL_OPERATORS):
        return bool(expected.parts) or expected.is_literal
    if view.kind != "call":
        return False
    if view.name in _CUTS:
        return bool(view.arguments)
    if _keeps_the_meaning(view.name, expected, now_expected):
        return False
    digits = _digits(view)
    if digits == 1:
        return tolerances.is_wide(terms.number(0.05), expected)
    return view.name.lower() in _FORGETFUL_CALLS and (digits or 0) < _FINE_DIGITS


def _keeps_the_meaning(function: str, expected: Term, now_expected: Term) -> bool:
    """Whether a call that could drop detail only brings a result into the expected form."""
    if function in ("int", "count"):
        # `int` converts a text or a Decimal far more often than it cuts off a fraction.
        return expected == now_expected
    if function == "abs":
        return expected == terms.number(0)  # It only makes -0 the same as 0.
    # A list has become a map, whose keys are the old items.
    return function == "keys" and expected.kind == "list"


def _overwrites_a_field(before: Claim, after: Claim) -> bool:
    """As in `{...result, count: 2}`, `result | {"count": 2}` or `dict(result, count=2)`."""
    copy = after.subject
    if copy.kind == "map" and copy.parts[:1] == (terms.operator("spread", before.subject),):
        written = set(copy.entries)
    elif copy.is_operator("BitOr") and copy.parts[0] == before.subject:
        written = set(copy.parts[1].entries)
    elif copy.dotted == "dict" and copy.arguments == [before.subject]:
        written = set(map(terms.text, copy.keywords))
    else:
        return False
    return not written.isdisjoint(before.expected.entries)


def _digits(call: Term) -> float | None:
    """How many decimal places a call rounds to, if it says so."""
    if call.kind != "call" or call.name.lower() not in _ROUNDS:
        return None
    return as_number(call.parts[-1])


def _rounds_more(old: Term, new: Term) -> bool:
    digits = _digits(old)
    if digits is None or old.parts[:2] != new.parts[:2]:
        return False
    return (_digits(new) or 0) < digits


def takes_a_part(before: Claim, after: Claim) -> bool:
    """Whether the new claim is about a piece of the old subject, or a yes or no about it."""
    if before.subject == after.subject or not after.subject.holds(before.subject):
        return False
    old = before.expected
    new = after.expected
    if new in (TRUE, FALSE) and after.subject.kind == "call":
        return old.kind != "constant" and not after.subject.holds(old)
    if old.kind == new.kind == "text":
        return new.value in old.value and new.value.strip() != old.value.strip()
    if old.kind not in ("list", "map") or len(old.parts) < 2:
        return False
    if new.kind in ("list", "map"):
        return set(new.literals()) < set(old.literals())
    return any(
        term.kind in ("member", "index") and term.parts[0] == before.subject
        for term in after.subject.walk()
    )


def gains_a_wildcard(old: Term, new: Term, subject: Term) -> bool:
    """Whether a matcher for many values, or the result itself, stands where one value did."""
    if new.kind == "wildcard" and old.kind != "wildcard":
        return new.value != "close" or tolerances.is_wide(new.parts[1], new.parts[0])
    if new.kind == old.kind == "wildcard" and new.value == old.value == "contains":
        return is_less_of(new.parts[0], old.parts[0])
    if old.is_literal and new.kind in ("member", "index"):
        return subject in new.chain()
    if old.kind == new.kind == "map":
        return _has_a_wild_entry(old, new, subject)
    if old.kind != new.kind or len(old.parts) != len(new.parts):
        return False
    pairs = zip(old.parts, new.parts, strict=True)
    return any(gains_a_wildcard(first, second, subject) for first, second in pairs)


def _has_a_wild_entry(old: Term, new: Term, subject: Term) -> bool:
    before = old.entries
    after = new.entries
    copies_the_rest = any(
        part.is_operator("spread") and subject in part.parts for part in new.parts
    )
    if copies_the_rest and before.keys() - after.keys():
        return True
    shared = before.keys() & after.keys()
    return any(gains_a_wildcard(before[key], after[key], subject) for key in shared)


def is_less_of(new: Term, old: Term) -> bool:
    """Whether a part that is looked for has shrunk, or a pattern has come to match more."""
    if old == new or old.kind != new.kind:
        return False
    if old.kind == "text":
        return _is_less_text(new.value, old.value)
    if old.kind == "map":
        before = old.entries
        return all(
            key in before and (value == before[key] or _is_less_inside(value, before[key]))
            for key, value in new.entries.items()
        )
    return old.kind == "list" and set(new.parts) < set(old.parts)


def _is_less_inside(new: Term, old: Term) -> bool:
    """Inside a partial match, only an object is itself matched in part."""
    return new.kind == "map" and is_less_of(new, old)


def _is_less_text(new: str, old: str) -> bool:
    if new == "." or old in new.strip("()").split("|"):
        return True
    is_a_typo = len(new) > 2 and new == old[:-1] and not old[-1].isdigit()
    return not is_a_typo and all(piece in old for piece in re.split(_ANY_TEXT, new))
