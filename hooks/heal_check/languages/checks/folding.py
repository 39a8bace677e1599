"""What can be known of a term without running it."""

import math
import operator
from collections.abc import Callable
from typing import Any

from heal_check.model import terms
from heal_check.model.terms import FALSE, NULL, TRUE, UNDEFINED, ZERO, Term, as_number

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EMPTY = (FALSE, NULL, UNDEFINED, ZERO, terms.number(0), terms.text(""))


def truth(term: Term) -> bool | None:
    """Whether a condition holds, or None if only a run can tell."""
    if term.is_literal:
        return term not in _EMPTY
    if term.kind in ("list", "map") and term.parts:
        return True
    if term.kind != "operator":
        return None
    if term.value == "not":
        inner = truth(term.parts[0])
        if inner is None:
            return None
        return not inner
    if term.value in ("and", "or"):
        return _combined(term)
    if len(term.parts) == 2:
        return _compared(term.value, term.parts[0], term.parts[1])
    return None


def _combined(term: Term) -> bool | None:
    deciding = term.value == "or"
    values = [truth(part) for part in term.parts]
    if deciding in values:
        return deciding
    if None in values:
        return None
    return not deciding


def _compared(sign: str, left: Term, right: Term) -> bool | None:
    is_a_table = right.kind == "list" and right.parts and all(row.is_literal for row in right.parts)
    if sign == "in" and left.is_literal and is_a_table:
        return left in right.parts
    if not left.is_literal or not right.is_literal or {left, right} == {NULL, UNDEFINED}:
        return None
    if sign in ("==", "!="):
        same = left == right or (ZERO in (left, right) and left in _EMPTY and right in _EMPTY)
        return same == (sign == "==")
    numbers = (as_number(left), as_number(right))
    if sign in _ORDERS and None not in numbers:
        return _ORDERS[sign](*numbers)
    return None


def fold(term: Term) -> Term:
    """The value of an operation on literals. Anything else is given back."""
    if term.is_operator("await", "&"):
        return term.parts[0]
    if term.is_operator("coerced") and term.parts[0].is_literal:
        return term.parts[0]
    if term.is_operator("?") and truth(term.parts[0]) is not None:
        if truth(term.parts[0]):
            return term.parts[1]
        return term.parts[2]
    if term.is_operator("template") and all(part.is_literal for part in term.parts):
        return terms.text("".join(part.value for part in term.parts))
    if term.is_operator("+") and all(part.kind == "text" for part in term.parts):
        return terms.text("".join(part.value for part in term.parts))
    if term.is_operator(*_ARITHMETIC):
        return _calculated(term)
    if term.is_operator("not", "==", "!=") and truth(term) is not None:
        if truth(term):
            return TRUE
        return FALSE
    return term


def _calculated(term: Term) -> Term:
    if any(part.kind != "number" for part in term.parts):
        return term
    numbers = [float(part.value) for part in term.parts]
    if len(numbers) == 1:
        numbers.insert(0, 0.0)
    try:
        return terms.number(_ARITHMETIC[term.value](*numbers))
    except (ArithmeticError, ValueError):
        return term


def item(owner: Term, key: Term) -> Term | None:
    """What a literal list or map holds under a key."""
    if owner.kind == "map":
        if owner.value == "struct":
            return owner.entries.get(key, ZERO)
        return owner.entries.get(key)
    if owner.kind == "list" and key.kind == "number" and key.value.isdigit():
        position = int(key.value)
        if position < len(owner.parts):
            return owner.parts[position]
    return None


def rows(term: Term) -> list[Term] | None:
    """What a loop over a literal table meets, or None if the table is not literal."""
    if term.kind == "list":
        return list(term.parts)
    table = None
    if term.is_operator("entries"):
        table = term.parts[0]
    if term.kind == "call" and term.name in ("items", "entries", "enumerate"):
        table = next(iter(term.arguments), term.receiver)
    if term.kind == "call" and term.dotted == "range" and term.arguments == [terms.number(0)]:
        return []
    if table is None or table.kind not in ("list", "map"):
        return _sliced(term)
    if table.kind == "map":
        return [terms.listing(entry) for entry in table.entries.items()]
    return [terms.listing([terms.number(index), row]) for index, row in enumerate(table.parts)]


def _sliced(term: Term) -> list[Term] | None:
    """The rows of `table[1:3]` or `table.slice(1, 3)`."""
    if term.is_operator("entries") and (inner := _sliced(term.parts[0])) is not None:
        return rows(terms.operator("entries", terms.listing(inner)))
    if term.is_operator("slice"):
        table, *limits = term.parts
    elif term.name == "slice" and term.receiver and term.arguments:
        table = term.receiver
        limits = term.arguments
    else:
        return None
    is_whole = [limit == NULL or limit.value.lstrip("-").isdigit() for limit in limits]
    if table.kind != "list" or not all(is_whole):
        return None
    start, end, *_ = map(_index, (*limits, NULL))
    return list(table.parts[start:end])


def _index(limit: Term) -> int | None:
    if limit == NULL:
        return None
    return int(limit.value)
