"""What the assertions of Jest, Vitest, Playwright, Chai and node:assert claim."""

import re
from collections.abc import Iterator, Sequence

from heal_check.languages.checks import claims
from heal_check.model import terms
from heal_check.model.checks import Claim, Relation
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, UNDEFINED, Term

# Each library's words are first reduced to these: `toBeGreaterThan`, `isAbove` and `.to.be.above`
# differ only in their prefixes.
_PREFIXES = r"^(?:toHaveBeen|toHave|toBe|to|is)(?=[A-Z])"
_WITH_A_VALUE: dict[Relation, str] = {
    "identical": "toStrictEqual",
    "equal": "be equal equals eq eql eqls strictEqual deepStrictEqual deepEqual",
    "unordered": "members sameMembers sameDeepMembers",
    "contains": "contain contains containEqual include includes deepInclude match matches "
    "matchObject string partialDeepStrictEqual includeMembers containText keys satisfy",
    "type": "instanceOf instanceof typeOf a an",
}
_RELATIONS = {word: kind for kind, words in _WITH_A_VALUE.items() for word in words.split()}
_BOUNDS = {
    ">": "greaterThan above gt",
    ">=": "greaterThanOrEqual gte least atLeast",
    "<": "lessThan below lt",
    "<=": "lessThanOrEqual lte most atMost",
}
_SIGNS = {word: sign for sign, words in _BOUNDS.items() for word in words.split()}
_TYPE_TESTS = ("isNumber", "isString", "isBoolean", "isObject", "isArray", "isFunction")
_WITHOUT_A_VALUE: dict[str, tuple[Relation, Term]] = {
    "truthy": ("truthy", NOTHING),
    "ok": ("truthy", NOTHING),
    "falsy": ("falsy", NOTHING),
    "defined": ("defined", NOTHING),
    "exist": ("defined", NOTHING),
    "exists": ("defined", NOTHING),
    "null": ("equal", NULL),
    "undefined": ("equal", UNDEFINED),
    "naN": ("equal", terms.name("NaN")),
    "ifError": ("equal", NULL),
    "true": ("equal", TRUE),
    "false": ("equal", FALSE),
}
_THROWS = ("throw", "throws", "throwError", "reject", "rejects", "rejectedWith", "rejected")
_NOT_ASSERTIONS = ("assertions", "hasAssertions", "extend", "addSnapshotSerializer", "setState")
_BY_NAME = r"(?:assert|expect|verify|should)(?:[A-Z]\w*)?"
_AVA = ("is", "not", "deepEqual", "true", "false", "truthy", "falsy", "throws", "throwsAsync")
_PARTS = ("objectContaining", "arrayContaining", "stringContaining", "stringMatching")


def normal(term: Term) -> Term:
    """Conditions and matchers in the spelling that `claims` reads, and Vitest's mocks as Jest's."""
    if term.kind == "member" and term.value == "length":
        return _length(term.parts[0])
    if term.kind != "call":
        return term
    if term.receiver == terms.name("vi"):
        return terms.call(terms.member(terms.name("jest"), term.name), *term.arguments)
    if term.receiver == terms.name("expect"):
        return _matcher(term)
    if term.receiver is None or len(term.arguments) != 1:
        return term
    if term.name in ("includes", "startsWith", "endsWith"):
        return terms.operator("in", term.arguments[0], term.receiver)
    if term.name == "test" and term.receiver.kind == "text":
        return terms.operator("in", term.receiver, term.arguments[0])
    if term.dotted == "Number.isNaN":
        return terms.operator("==", term.arguments[0], terms.name("NaN"))
    if term.dotted == "Array.isArray":
        return terms.operator("instanceof", term.arguments[0], terms.name("Array"))
    return term


def _length(owner: Term) -> Term:
    if owner.kind == "member" and owner.value == "calls" and owner.parts[0].name == "mock":
        return terms.member(owner.parts[0].parts[0], "call_count")
    return terms.length(owner)


def _matcher(call: Term) -> Term:
    arguments = call.arguments
    if call.name in ("any", "anything"):
        return terms.ANYTHING
    if call.name in _PARTS and arguments:
        return Term("wildcard", "contains", arguments[:1])
    if call.name == "closeTo" and arguments:
        return Term("wildcard", "close", [arguments[0], _precision(arguments)])
    return call


def _precision(arguments: Sequence[Term]) -> Term:
    return claims.places(next(iter(arguments[1:]), terms.number(2)))


def claims_of(term: Term) -> list[Claim] | None:
    links = term.chain()
    if links[0] == terms.name("expect"):
        return _of_expect(links)
    names = [link.value for link in links]
    if "should" in names[1:]:
        start = names.index("should", 1)
        return list(_of_chain(links[start - 1], links[start + 1 :]))
    if term.kind != "call" or not term.arguments:
        return None
    if "assert" in names[:-1] and names[0] == "console":
        return None  # It only prints.
    if "assert" in names[:-1] and links[0].kind == "name" and term.name != "fail":
        return _of_assert(term, is_strict="strict" in names or "chai" in names)
    is_ava = links[0] == terms.name("t") and term.name in _AVA
    is_the_code_itself = links[0].kind == "code" and not re.match("assert|expect", term.name)
    if is_ava or (re.fullmatch(_BY_NAME, term.name) and not is_the_code_itself):
        return [claims.unknown(term.name, term.arguments)]
    return None


def _of_expect(links: list[Term]) -> list[Claim] | None:
    start = next((at for at, link in enumerate(links) if link.kind == "call"), None)
    if start is None or links[start].name not in ("expect", "soft", "poll", "element"):
        if links[-1].name in _NOT_ASSERTIONS:
            return []
        return None
    if start == len(links) - 1:
        return None  # With no matcher it asserts nothing, though it may be kept for later.
    return list(_of_chain(links[start].argument(0).result, links[start + 1 :]))


def _of_chain(subject: Term, links: list[Term]) -> Iterator[Claim]:
    """The claims along `.not.toBe(1)` or `.to.have.property("a").that.is.true`."""
    holds = True
    for link, following in zip(links, [*links[1:], NOTHING], strict=False):
        is_called = following.kind == "call"
        if link.kind != "member":
            continue
        if link.value == "not":
            holds = False
        elif link.value == "rejects":
            if not following.name.startswith("toThrow"):
                yield claims.raises(subject, [])
                subject = terms.operator("error of", subject)
        elif is_called or _is_chai_property(link.value):
            found = _of_word(_in_context(link), subject, following.arguments)
            if not holds:
                # Of a denied `toHaveBeenCalledWith`, only the arguments are denied.
                found = [_denied(claim) for claim in found[-1:]]
            yield from found
            if link.value == "property" and following.arguments:
                subject = terms.member(subject, following.arguments[0].value)


def _in_context(link: Term) -> str:
    """Chai's `include.members` asks for less than `members`, and `any.keys` than `keys`."""
    earlier = set(link.dotted.split("."))
    if link.value == "members" and not earlier.isdisjoint(("include", "contain")):
        return "includeMembers"
    if link.value == "keys" and "any" in earlier:
        return "oneOf"
    return link.value


def _is_chai_property(word: str) -> bool:
    """Chai asserts as a property is read. A Jest matcher that is not called does nothing."""
    return word in _WITHOUT_A_VALUE or word in ("empty", "NaN", "called", "calledOnce", "rejected")


def _denied(claim: Claim) -> Claim:
    if claim.relation == "above" and claim.subject.name == "call_count":
        return Claim("equal", claim.subject, terms.number(0))
    return claims.negated(claim)


def _of_assert(call: Term, *, is_strict: bool) -> list[Claim]:
    subject, *rest = call.arguments
    word = re.sub(r"^(?:doesNot|isNot|not)(?=[A-Z])", "", call.name)
    holds = word == call.name
    word = _lowered(word)
    if word in ("ok", "assert", "strict"):
        return claims.condition(subject, holds)
    found = _of_word(word, subject.result, rest)
    if call.name in _TYPE_TESTS:
        found = [Claim("type", subject, terms.text(word.removeprefix("is").lower()))]
    if word in ("equal", "deepEqual") and rest and not is_strict:
        found = [claims.equality(subject, rest[0], "coerced")]
    return claims.stated(found, holds)


def _lowered(word: str) -> str:
    return word[:1].lower() + word[1:]


def _of_word(written: str, subject: Term, arguments: list[Term]) -> list[Claim]:
    word = _lowered(re.sub(_PREFIXES, "", written))
    if word in _WITHOUT_A_VALUE:
        relation, expected = _WITHOUT_A_VALUE[word]
        if relation in ("truthy", "falsy"):
            return claims.condition(subject, relation == "truthy")
        return [claims.equality(subject, expected, relation)]
    if word in _THROWS:
        return [_throwing(subject, arguments)]
    if "alled" in word:
        return _of_a_mock(word, subject, arguments)
    if word == "empty":
        return [Claim("equal", _length(subject), terms.number(0))]
    if "Snapshot" in word:
        return [_of_a_snapshot(subject, arguments)]
    if word == "within" and len(arguments) > 1:
        return list(map(claims.bound, (">=", "<="), (subject, subject), arguments))
    if arguments and (known := _with_a_value(written, word, subject, arguments)):
        return [known]
    return [claims.unknown(written, [subject, *arguments])]


def _of_a_snapshot(subject: Term, arguments: list[Term]) -> Claim:
    """Matchers for some of its properties leave those out of the comparison."""
    is_partial = any(term.kind == "wildcard" for part in arguments for term in part.walk())
    relation: Relation = "contains" if is_partial else "equal"
    return Claim(relation, subject, terms.call(terms.name("snapshot"), *arguments))


def _with_a_value(written: str, word: str, subject: Term, arguments: list[Term]) -> Claim | None:
    expected = arguments[0]
    relation = _RELATIONS.get(written) or _RELATIONS.get(word)
    if relation in ("identical", "equal", "unordered"):
        return claims.equality(subject, expected, relation)
    if word in _SIGNS:
        return claims.bound(_SIGNS[word], subject, expected)
    if relation == "contains":
        return claims.membership(expected, subject)
    if relation:
        return Claim(relation, subject, expected)
    return _of_a_part(written, word, subject, arguments)


def _of_a_part(written: str, word: str, subject: Term, arguments: list[Term]) -> Claim | None:
    """Claims about a length, a property, a distance or a choice."""
    expected = arguments[0]
    if word in ("length", "lengthOf"):
        return Claim("equal", _length(subject), expected)
    if word == "property":
        part = terms.member(subject, expected.value)
        if arguments[1:]:
            return claims.equality(part, arguments[1])
        return Claim("defined", part)
    if written == "toBeCloseTo":
        return claims.close(subject, expected, _precision(arguments))
    if word in ("closeTo", "approximately") and arguments[1:]:
        return claims.close(subject, expected, arguments[1])
    if word == "oneOf":
        return Claim("either", terms.listing([subject]), terms.packed(arguments))
    return None


def _throwing(subject: Term, arguments: list[Term]) -> Claim:
    types = []
    message = NOTHING
    for argument in arguments[:2]:
        if argument.kind == "call":
            types.append(argument.parts[0])
            message = next(iter(argument.arguments), message)
        elif argument.name:
            types.append(argument)
        elif message == NOTHING and argument.result != TRUE:
            message = argument
    return claims.raises(subject, types, message)


def _of_a_mock(word: str, mock: Term, arguments: list[Term]) -> list[Claim]:
    count = terms.member(mock, "call_count")
    found = [Claim("above", count, terms.number(0))]
    if word.endswith("Times") and arguments:
        found = [Claim("equal", count, arguments[0])]
    elif "Once" in word:
        found = [Claim("equal", count, terms.number(1))]
    given = terms.member(mock, "call_args")
    # Naming the call that had these arguments says more than that some call had them.
    if word.startswith("nth"):
        found.append(Claim("identical", given, terms.listing(arguments[1:]), *arguments[:1]))
    elif word.startswith("last"):
        found.append(Claim("identical", given, terms.listing(arguments)))
    elif "With" in word:
        found.append(Claim("equal", given, terms.listing(arguments)))
    return found
