"""Compares what two readings of one test do, apart from their checks."""

from collections.abc import Collection, Hashable, Iterator
from itertools import chain, islice

from heal_check.model import terms
from heal_check.model.checks import Claim, Difference, DifferenceKind, Reading, Step
from heal_check.model.terms import Term
from heal_check.policy.green import golden
from heal_check.policy.green.code import Code, calls_of_the_code
from heal_check.policy.green.matching import shape
from heal_check.policy.green.showing import at, between_steps

_MAX_CANDIDATES = 10
_RESETS = ("reset_mock", "mockClear", "mockReset")


def differences(
    old: Reading, new: Reading, code: Code, cases: Collection[str]
) -> Iterator[Difference]:
    """`cases` are the labels of the new rows that continue those which were asked about."""
    kept = {(step.term, step.guards): step for step in new.steps}
    known = {(step.term, step.guards) for step in old.steps}
    added = [step for key, step in kept.items() if key not in known and step.case in ("", *cases)]
    for step in added:
        yield from _tampering(step, old, new)
    unclaimed = _Unclaimed(added, code)
    lost = []
    for before in old.steps:
        if not old.concerns(before.case):
            continue
        after = kept.get((before.term, before.guards)) or unclaimed.take_the_like(before)
        if after is None:
            lost.append(before)
        elif after.is_swallowed and not before.is_swallowed and _is_the_action(before):
            yield between_steps("swallowed", before, after)
        elif before.guards != after.guards or not code.is_used_alike(before.term, after.term):
            yield between_steps("input", before, after)
    yield from _of_lost(lost, old, new, code)
    checked = _all_within([check.claim.subject for check in new.checks])
    for step in unclaimed.steps:
        if _feeds_in_a_value(step, new, checked):
            yield at("input", step.place, "", step.place.text)


class _Unclaimed:
    """The added steps that continue no old one yet, filed by what they may share with one."""

    def __init__(self, added: list[Step], code: Code) -> None:
        self._code = code
        self.steps = dict.fromkeys(added)
        self._filed: dict[Hashable, list[Step]] = {}
        for step in added:
            for key in (shape(step.term), tuple(step.term.literals()), step.term.name):
                self._filed.setdefault(key, []).append(step)

    def take_the_like(self, old: Step) -> Step | None:
        term = old.term
        same_values = self._waiting(tuple(term.literals()))
        mended = (step for step in same_values if self._code.is_mended(term, step.term))
        namesakes = self._waiting(term.name or None)
        found = next(chain(self._waiting(shape(term)), mended, namesakes), None)
        if found:
            del self.steps[found]
        return found

    def _waiting(self, key: Hashable) -> Iterator[Step]:
        waiting = (step for step in self._filed.get(key, ()) if step in self.steps)
        return islice(waiting, _MAX_CANDIDATES)


def _tampering(step: Step, old: Reading, new: Reading) -> Iterator[Difference]:
    """An added step that brings about what a check then finds."""
    for check in new.checks:
        if step.case in ("", check.case) and golden.updates(step, check.claim):
            yield at("self-updating", step.place, check.place.text, step.place.text)
    for check in old.checks:
        if step.in_callback or step.case not in ("", check.case):
            continue
        if kind := _effect_on(check.claim, step.term):
            yield at(kind, step.place, check.place.text, step.place.text)


def _effect_on(claim: Claim, step: Term) -> DifferenceKind | None:
    subject = claim.subject
    if subject.name in ("call_count", "call_args") and step.kind == "call":
        mock = subject.parts[0]
        if step.parts[0] == mock:
            return "vacuous"  # The test calls the mock itself.
        if step.receiver == mock and step.name in _RESETS and claim.expected == terms.number(0):
            return "input"
    if not _edited_keys(step, subject).isdisjoint(claim.expected.entries):
        return "looser"
    return None


def _edited_keys(step: Term, result: Term) -> set[Term]:
    """The keys that a step takes out of a result, or overwrites in it."""
    if step.name == "pop" and step.receiver == result:
        return {step.argument(0)}
    if step.name == "update" and step.receiver == result:
        return {*step.argument(0).entries, *map(terms.text, step.keywords)}
    if step.dotted == "Object.assign" and step.argument(0) == result:
        return set(step.argument(1).entries)
    if step.kind != "assign" and not step.is_operator("delete"):
        return set()
    target = step.parts[0]
    if target.kind == "member" and target.parts[0] == result:
        return {terms.text(target.value)}
    if target.kind == "index" and target.parts[0] == result:
        return {target.parts[1]}
    return set()


def _all_within(outer: list[Term]) -> set[Term]:
    return {part for term in outer for part in term.walk()}


def _of_lost(lost: list[Step], old: Reading, new: Reading, code: Code) -> Iterator[Difference]:
    still_done = _all_within(new.terms())
    # A test with no assertion checks that its calls raise nothing.
    checks_nothing = not old.checks and not calls_of_the_code(new.terms())
    for step in lost:
        if not _is_the_action(step) or step.term in still_done:
            continue
        is_still_there = step.term.name in code.words
        if is_still_there and checks_nothing:
            yield at("removed", step.place, step.place.text, "")
        elif is_still_there or _gives_a_value(step.term):
            yield at("input", step.place, step.place.text, "")


def _feeds_in_a_value(step: Step, new: Reading, checked: set[Term]) -> bool:
    """Most added set-up only mends the test. A mock that gives the expected value does more."""
    replaced = {stand_in.name for stand_in in new.stand_ins if stand_in.place == step.place}
    if replaced:
        actions = [other.term for other in new.steps if _is_the_action(other)]
        if not replaced.isdisjoint(calls_of_the_code(actions)):
            return True  # It takes the place of something that the test itself calls.
        expected = {value for check in new.checks for value in check.claim.expected.literals()}
        shared = expected.intersection(step.term.literals())
        return any(len(value.value) > 1 and value.kind != "constant" for value in shared)
    acts_on_the_code = step.term.root.kind == "code" or step.term.kind in ("assign", "operator")
    if not acts_on_the_code or not step.term.code_names() or not _gives_a_value(step.term):
        return False
    return step.term not in checked


def _is_the_action(step: Step) -> bool:
    return not step.is_setup and bool(step.term.code_names())


def _gives_a_value(term: Term) -> bool:
    """Whether a step has literals of its own, apart from those that built what it acts on."""
    return term.kind == "operator" or any(part.literals() for part in term.parts[1:])
