"""What the assertions of pytest, unittest, mock and NumPy claim."""

import re
from itertools import chain

from heal_check.languages.checks import claims
from heal_check.model import terms
from heal_check.model.checks import Claim
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, Term, as_number

_SIGNS = {
    "Equal": "==",
    "Equals": "==",
    "Is": "==",
    "ListEqual": "==",
    "TupleEqual": "==",
    "DictEqual": "==",
    "SetEqual": "==",
    "SequenceEqual": "==",
    "MultiLineEqual": "==",
    "Greater": ">",
    "GreaterEqual": ">=",
    "Less": "<",
    "LessEqual": "<=",
    "In": "in",
    "IsInstance": "instanceof",
}
_TYPES = {
    "text": ("str", "bytes"),
    "number": ("int", "float"),
    "list": ("list", "tuple", "set"),
    "map": ("dict",),
}
"""The built-in types that each kind of term may have been written as."""
_HOLD_A_PART = ("Regex", "RegexpMatches", "Contains", "StartsWith", "EndsWith")
_EXPECT_AN_ERROR = r"raises|warns|deprecated_call|assert_?(?:Raises|Warns|raises|warns)\w*"
_WATCH_WARNINGS = r"warns|deprecated_call|catch_warnings|assert_?[Ww]arns\w*"
_BY_NAME = r"_?(?:assert|expect|verify|must_|should_|check_(?!output|call))\w*"
_MOCK_MAKERS = ("Mock", "MagicMock", "AsyncMock", "create_autospec")
_MOCK = r"assert_(not_|any_|has_)?(?:call|await)(?:ed|s)?(_once)?(_with)?"


def normal(term: Term) -> Term:
    """Conditions and matchers in the spelling that `claims` reads."""
    if term.kind == "member" and term.value == "ANY":
        return terms.ANYTHING
    if term.is_operator("<=", ">=") and all(map(_is_items, term.parts)):
        return _subset(term)
    if term.kind != "call":
        return term
    if term.dotted == "pytest.approx" and term.arguments:
        return Term("wildcard", "close", [term.arguments[0], _tolerance(term, 0)])
    if term.name in _MOCK_MAKERS and term.root.kind == "name":
        return _without_its_spec(term)
    if len(term.arguments) == 1 and term.dotted in ("len", "type", "bool"):
        inner = term.arguments[0]
        if term.dotted == "bool":
            return terms.operator("not", terms.operator("not", inner))
        return terms.operator({"len": "length", "type": "typeof"}[term.dotted], inner)
    if term.name == "issubset" and term.receiver and term.arguments:
        return terms.operator("in", term.receiver, term.arguments[0])
    return _condition(term) or term


def _is_items(term: Term) -> bool:
    return term.name == "items" and term.receiver is not None


def _subset(comparison: Term) -> Term:
    """`part.items() <= whole.items()` is how Python matches a dictionary in part."""
    sides = [side.receiver or side for side in comparison.parts]
    if comparison.value == ">=":
        sides.reverse()
    return terms.operator("in", *sides)


def _without_its_spec(mock: Term) -> Term:
    """A mock that is shaped like a class of the code runs none of it."""
    kept = [part for part in mock.parts if part.kind == "keyword" and "spec" not in part.value]
    return terms.call(mock.parts[0], *kept)


def _condition(call: Term) -> Term | None:
    arguments = call.arguments
    if call.name in ("startswith", "endswith") and call.receiver and arguments:
        return terms.operator("in", arguments[0], call.receiver)
    if call.name == "all":
        # NumPy and pandas compare item by item, as in `(a == b).all()` or `numpy.all(a == b)`.
        compared = next(iter(arguments), call.receiver)
        if compared and compared.is_operator("==", "close"):
            return compared
    if call.name == "isnan" and arguments:
        return terms.operator("==", arguments[0], terms.name("nan"))
    if len(arguments) < 2:
        return None
    if call.dotted == "isinstance":
        return _is_instance(arguments[0], arguments[1])
    if call.dotted in ("re.search", "re.match"):
        return terms.operator("in", *arguments[:2])
    if call.dotted == "numpy.array_equal":
        return terms.operator("==", *arguments[:2])
    if call.name in ("isclose", "allclose"):
        return terms.operator("close", arguments[0], arguments[1], _tolerance(call, 1))
    return None


def _is_instance(value: Term, types: Term) -> Term:
    """A test may ask of a row's value whether it is a result, or the class of an error."""
    wanted = {term.name for term in types.items}
    if value.kind not in _TYPES or not wanted <= {"type", "Exception", *chain(*_TYPES.values())}:
        return terms.operator("instanceof", value, types)
    possible = set(_TYPES[value.kind])
    if possible <= wanted:
        return TRUE
    if possible.isdisjoint(wanted):
        return FALSE
    return terms.operator("instanceof", value, types)


def _tolerance(call: Term, expected_at: int) -> Term:
    """The widest absolute tolerance that a call's relative and absolute ones allow."""
    positional = call.arguments[expected_at + 1 :]
    given = dict(zip(("rel", "abs"), positional, strict=False)) | call.keywords
    size = abs(as_number(call.arguments[expected_at]) or 1)
    allowed = []
    for word, value in given.items():
        amount = as_number(value)
        if word not in ("rel", "rel_tol", "rtol", "abs", "abs_tol", "atol") or value == NULL:
            continue
        if amount is None:
            return value
        if word.startswith("r"):
            amount *= size
        allowed.append(amount)
    return terms.number(max(allowed, default=1e-6 * size))


def expected_error(call: Term, subject: Term) -> Claim | None:
    """The claim of `raises(...)` as a context manager, about what its block does."""
    if call.kind != "call" or not re.fullmatch(_EXPECT_AN_ERROR, call.name):
        return None
    message = call.keywords.get("match", NOTHING)
    if _takes_a_message(call) and len(call.arguments) > 1:
        message = call.arguments[1]
    if message == NULL:
        message = NOTHING
    types = call.keywords.get("expected_exception", terms.listing(call.arguments[:1]))
    if call.name == "deprecated_call":
        types = terms.name("DeprecationWarning")
    elif call.name == "warns" and not types.items:
        types = terms.name("Warning")
    return claims.raises(subject, list(types.items), message)


def is_about_warnings(call: Term) -> bool:
    """Unlike an error, a warning lets the block run to its end."""
    return call.kind == "call" and re.fullmatch(_WATCH_WARNINGS, call.name) is not None


def only_records_warnings(call: Term) -> bool:
    """`pytest.warns(None)`, which pytest 8 rejects, never asked for a warning."""
    return call.name == "catch_warnings" or (call.name == "warns" and call.arguments == [NULL])


def makes_warnings_fail(step: Term) -> bool:
    is_a_filter = step.name in ("simplefilter", "filterwarnings")
    return is_a_filter and step.argument(0) == terms.text("error")


def _takes_a_message(call: Term) -> bool:
    return call.name.endswith(("Regex", "Regexp", "Message", "_regex"))


def claims_of(term: Term) -> list[Claim] | None:
    if term.kind != "call":
        return None
    name = term.name
    if re.fullmatch(_EXPECT_AN_ERROR, name):
        return _of_a_raising_call(term)
    if name == "match" and term.receiver and term.receiver.is_operator("error of"):
        return [Claim("contains", term.receiver, term.argument(0))]
    if (mock := re.fullmatch(_MOCK, name)) and term.receiver:
        return _of_a_mock(term, term.receiver, mock)
    if not re.fullmatch(_BY_NAME, name) or _is_the_code_itself(term):
        return None
    return _of_a_method(term) or [claims.unknown(name, list(term.parts[1:]))]


def _of_a_raising_call(call: Term) -> list[Claim] | None:
    """`raises(KeyError, function, argument)`. With no function, it is a context manager."""
    action = call.arguments[1:]
    if _takes_a_message(call):
        action = action[1:]
    if not action:
        return None
    subject = terms.call(*action)
    if action[0].is_operator("callback"):
        subject = action[0].result
    return list(filter(None, [expected_error(call, subject)]))


def _is_the_code_itself(call: Term) -> bool:
    """`verify_token` is more likely a function under test than an assertion."""
    return call.root.kind == "code" and "assert" not in call.name


def _of_a_mock(call: Term, mock: Term, match: re.Match[str]) -> list[Claim]:
    prefix, once, with_arguments = match.groups()
    count = terms.member(mock, "call_count")
    if prefix == "not_":
        return [Claim("equal", count, terms.number(0))]
    found = [Claim("above", count, terms.number(0))]
    if once:
        found = [Claim("equal", count, terms.number(1))]
    given = terms.member(mock, "call_args")
    if with_arguments:
        found.append(Claim("equal", given, terms.listing(call.parts[1:])))
    elif prefix:
        found.append(Claim("contains", given, terms.listing(call.parts[1:])))
    return found


def _of_a_method(call: Term) -> list[Claim] | None:
    """`assertNotIn` is read as `In`, denied. NumPy's `assert_array_equal` is read as `Equal`."""
    words = re.findall(r"[A-Z]?[a-z]+", call.name.replace("_array", ""))[1:]
    holds = "Not" not in words and "not" not in words
    kind = "".join(word.capitalize() for word in words if word.lower() != "not")
    arguments = call.arguments
    if arguments and kind in ("True", "False", ""):
        return claims.condition(arguments[0], kind != "False")
    if arguments and kind == "IsNone":
        return claims.condition(terms.operator("==", arguments[0], NULL), holds)
    if len(arguments) < 2:
        return None
    if kind == "CountEqual":
        return [claims.equality(arguments[0], arguments[1], "unordered")]
    condition = _of_two(kind, call)
    if not condition:
        return None
    return claims.condition(condition, holds)


def _of_two(kind: str, call: Term) -> Term | None:
    first, second, *rest = call.arguments
    if kind in _SIGNS:
        return terms.operator(_SIGNS[kind], first, second)
    if kind in _HOLD_A_PART:
        return terms.operator("in", second, first)
    if kind == "Allclose":
        return terms.operator("close", first, second, _tolerance(call, 1))
    if kind in ("AlmostEqual", "AlmostEquals"):
        given = call.keywords
        digits = given.get("places") or given.get("decimal") or next(iter(rest), terms.number(7))
        return terms.operator("close", first, second, given.get("delta") or claims.places(digits))
    return None
