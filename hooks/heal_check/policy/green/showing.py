"""Puts a difference together, with both of its sides as a reader would want to see them."""

from heal_check.model import terms
from heal_check.model.checks import Check, Difference, DifferenceKind, Place, Relation, Step
from heal_check.model.terms import NOTHING

_VERBS: dict[Relation, str] = {
    "equal": "==",
    "close": "is close to",
    "differs": "!=",
    "contains": "contains",
    "lacks": "lacks",
    "raises": "raises",
}


def at(kind: DifferenceKind, place: Place, before: str, after: str) -> Difference:
    return Difference(kind, place.file, place.line, before, after)


def between(kind: DifferenceKind, old: Check, new: Check) -> Difference:
    before = old.place.text
    after = new.place.text
    if before == after and old.claim != new.claim:
        # The difference lies in a variable, a row or a helper.
        before = spelled_out(old)
        after = spelled_out(new)
    if kind == "guarded":
        after = f"{after} (only if {terms.render(new.guards[-1])})"
    return at(kind, new.place, before, after)


def between_steps(kind: DifferenceKind, old: Step, new: Step) -> Difference:
    if old.place.text == new.place.text and old.term != new.term:
        return at(kind, new.place, terms.render(old.term), terms.render(new.term))
    return at(kind, new.place, old.place.text, new.place.text)


def spelled_out(check: Check) -> str:
    relation, subject, expected, detail = check.claim
    words = [terms.render(subject), _VERBS.get(relation, f"is {relation}"), terms.render(expected)]
    if relation == "close":
        words.append(f"within {terms.render(detail)}")
    elif relation in ("above", "below"):
        words.append(terms.render(detail))
    elif detail != NOTHING:
        words.append(f"saying {terms.render(detail)}")
    return " ".join(filter(None, words))
