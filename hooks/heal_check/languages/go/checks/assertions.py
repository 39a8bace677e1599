"""What testify's assertions claim, and the standard library's comparisons."""

import re

from heal_check.languages.checks import claims
from heal_check.model import terms
from heal_check.model.checks import Claim
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, ZERO, Term, as_number

HANDLE = terms.name("t")
"""Stands for the `*testing.T`, whatever a test calls it."""
DUMMY_HANDLE = Term("other", "a new testing.T")
"""One that the test has made itself. The runner never hears of its failures."""

_EQUAL = (
    *("reflect.DeepEqual", "bytes.Equal", "slices.Equal", "maps.Equal", "errors.Is", "errors.As"),
    *("assert.ObjectsAreEqual", "assert.ObjectsAreEqualValues"),
)
_CONVERSIONS = r"u?int\d*|float64"
_CONTAINS = ("Contains", "HasPrefix", "HasSuffix")
_SIGNS = {"Greater": ">", "GreaterOrEqual": ">=", "Less": "<", "LessOrEqual": "<="}
_SAME = ("Equal", "EqualValues", "Exactly", "Same", "JSONEq", "YAMLEq", "DeepEqual")
_BY_NAME = r"(?i:assert|require|expect|check|verify|must|should|test|diff|golden|equal|ok)\w*"


def normal(term: Term) -> Term:
    """Conditions and matchers in the spelling that `claims` reads."""
    if term.dotted in ("mock.Anything", "mock.AnythingOfType", "gomock.Any"):
        return terms.ANYTHING
    if term.is_operator("==", "!=") and term.parts[0].dotted == "cmp.Diff":
        is_same = _compared(term.parts[0].arguments)
        if term.value == "==":
            return is_same
        return terms.operator("not", is_same)
    arguments = term.arguments
    if term.dotted == "cmp.Equal" and arguments:
        return _compared(arguments)
    if term.dotted == "flag.Bool" and term.argument(1) == TRUE:
        return TRUE  # Nobody passes a flag to switch off what a test does by default.
    if len(arguments) == 1:
        return _of_one_argument(term, arguments[0])
    if len(arguments) != 2:
        return term
    if term.dotted in _EQUAL:
        return terms.operator("==", *arguments)
    if term.name in _CONTAINS and term.root.value in ("strings", "bytes", "slices"):
        return terms.operator("in", arguments[1], arguments[0])
    return term


def _of_one_argument(call: Term, argument: Term) -> Term:
    if call.dotted == "new" and argument.dotted == "testing.T":
        return DUMMY_HANDLE
    if call.dotted == "math.IsNaN":
        return terms.operator("==", argument, terms.call(terms.member(terms.name("math"), "NaN")))
    if call.dotted == "len":
        return terms.length(argument)
    if re.fullmatch(_CONVERSIONS, call.dotted):
        return argument
    if call.name == "Equal" and call.receiver:
        return terms.operator("==", call.receiver, argument)
    return call


def _compared(arguments: list[Term]) -> Term:
    """What go-cmp compares, once its options have left out fields or allowed a margin."""
    if len(arguments) < 2:
        return NOTHING
    wanted, got, *options = arguments
    for option in options:
        if option.name == "EquateApprox":
            amounts = [as_number(amount) or 0 for amount in option.arguments]
            return terms.operator("close", got, wanted, terms.number(max(amounts, default=0)))
        if option.name == "IgnoreFields":
            wanted = _ignoring(wanted, option.arguments[1:])
            got = _ignoring(got, option.arguments[1:])
    return terms.operator("==", got, wanted)


def _ignoring(value: Term, fields: list[Term]) -> Term:
    if value.kind == "pair" and value.parts[0] in fields:
        return terms.pair(value.parts[0], terms.ANYTHING)
    if value.kind not in ("list", "map", "pair"):
        return value
    return Term(value.kind, value.value, [_ignoring(part, fields) for part in value.parts])


def claims_of(term: Term, suite: Term) -> list[Claim] | None:
    """`suite` is the receiver of the test's method, which has testify's assertions too."""
    if term.kind != "call":
        return None
    arguments = term.arguments
    takes_handle = bool(arguments) and _is_handle(arguments[0])
    is_library = term.root.kind == "name" and term.root.value in ("assert", "require")
    if takes_handle:
        arguments = arguments[1:]
    if (is_library or term.root == suite) and term.receiver and arguments:
        # Each has a twin that takes a format for its message, such as `Equalf`.
        if found := _of_testify(term.name.removesuffix("f"), arguments):
            return found
        if is_library:
            return [claims.unknown(term.name, arguments)]
    if takes_handle and re.fullmatch(_BY_NAME, term.name) and (arguments or term.receiver):
        return [claims.unknown(term.name, arguments)]
    return None


def _is_handle(term: Term) -> bool:
    return term in (HANDLE, DUMMY_HANDLE) or (term.kind == "call" and term.name == "T")


def _of_testify(name: str, arguments: list[Term]) -> list[Claim] | None:
    word = re.sub(r"^Not?(?=[A-Z])", "", name)
    holds = word == name
    if word in ("True", "False"):
        return _of_a_bool(arguments[0], word == "True")
    claim = _of_one(word, arguments[0])
    if claim is None and len(arguments) > 1:
        claim = _of_two(word, arguments) or _of_an_error(word, arguments)
    if claim is None:
        return None
    return claims.stated([claim], holds)


def _of_a_bool(subject: Term, holds: bool) -> list[Claim]:
    """Only a bool can be true in Go, so `True(ok)` says as much as `Equal(true, ok)`."""
    if subject.kind == "operator" or subject.is_literal:
        return claims.condition(subject, holds)
    if holds:
        return [Claim("equal", subject, TRUE)]
    return [Claim("equal", subject, FALSE)]


def _of_one(word: str, subject: Term) -> Claim | None:
    if word in ("Nil", "NilError"):
        return Claim("equal", subject, NULL)
    if word == "Error":
        return Claim("defined", subject)
    if word in ("Empty", "Zero"):
        return Claim("falsy", subject, detail=ZERO)
    if word == "Positive":
        return Claim("above", subject, terms.number(0))
    if word == "Negative":
        return Claim("below", subject, terms.number(0))
    if word == "Panics":
        return claims.raises(subject.result, [])
    return None


def _of_two(word: str, arguments: list[Term]) -> Claim | None:
    first, second, *rest = arguments
    if word in _SAME:
        return claims.equality(second, first)
    if word in _SIGNS:
        return claims.condition(terms.operator(_SIGNS[word], first, second))[0]
    if word in ("InDelta", "InEpsilon") and rest:
        return claims.close(second, first, _tolerance(word, first, rest[0]))
    if word == "Contains":
        return claims.membership(second, first)
    others = {
        "ElementsMatch": claims.equality(second, first, "unordered"),
        "Len": Claim("equal", terms.length(first), second),
        "Subset": Claim("contains", first, second),
        "Regexp": Claim("contains", second, first),
        "IsType": Claim("type", second, first),
    }
    return others.get(word)


def _tolerance(word: str, expected: Term, amount: Term) -> Term:
    share = as_number(amount)
    if word == "InDelta" or share is None:
        return amount
    return terms.number(share * abs(as_number(expected) or 1))


def _of_an_error(word: str, arguments: list[Term]) -> Claim | None:
    first, second = arguments[:2]
    message = terms.call(terms.member(first, "Error"))
    claims_by_word = {
        "ErrorIs": Claim("equal", first, second),
        "ErrorAs": Claim("equal", first, second),
        "EqualError": Claim("equal", message, second),
        "ErrorContains": Claim("contains", message, second),
        "PanicsWithValue": claims.raises(second.result, [], first),
        "PanicsWithError": claims.raises(second.result, [], first),
    }
    return claims_by_word.get(word)


def recovers(function: Term) -> bool:
    return any(term.kind == "call" and term.dotted == "recover" for term in function.walk())
