"""Tells a mock of a test's subject from a fresh place for the code to put its results.

A check may read what the code has left somewhere: in a cache, a counter, a fake database or a
mock's list of calls. Replacing that place before the code runs is set-up, and hides nothing.
"""

from heal_check.model.checks import Check, Reading, StandIn, Step
from heal_check.model.terms import Term

_RECORDS_OF_CALLS = ("call_count", "call_args", "call_args_list", "mock_calls", "calls")


def added(old: Reading, new: Reading) -> list[StandIn]:
    """The new ones, apart from those of a tear-down, which come after the last check."""
    known = {(stand_in.name, stand_in.owner) for stand_in in old.stand_ins}
    return [
        stand_in
        for stand_in in new.stand_ins
        if (stand_in.name, stand_in.owner) not in known
        if not new.checks or stand_in.checks_before < len(new.checks)
    ]


def concerns(stand_in: StandIn, check: Check) -> bool:
    return {stand_in.name, stand_in.owner or stand_in.name} <= check.subjects


def is_for_the_code_to_fill(stand_in: StandIn, check: Check, old: Reading, new: Reading) -> bool:
    """`check` is the old test's, and `stand_in` is the new one's."""
    subject = check.claim.subject
    if not any(_may_fill(action, stand_in, subject) for action in _later(stand_in, old, new)):
        return False
    uses = [term for term in subject.walk() if term.name == stand_in.name]
    if any(term.kind == "call" for term in uses):
        return False
    if not subject.names().isdisjoint(_RECORDS_OF_CALLS):
        # Whatever a mock is told to answer, only a call adds to its record. One that the test
        # imports may come from a module that is mocked as a whole.
        is_imported = all(link.kind in ("code", "member") for link in subject.chain())
        return bool(uses) or is_imported
    known = {step.term for step in old.steps}
    set_up = [
        step.term for step in new.steps if step.term not in known and not _calls_the_code(step)
    ]
    return bool(uses) and not any(_may_give_the_answer(term, stand_in, check) for term in set_up)


def is_asked_for_a_result(stand_in: StandIn, check: Check) -> bool:
    """The check calls a method of the stand-in, which may answer without the code's help."""
    receivers = (term.receiver for term in check.claim.subject.walk())
    return any(receiver and receiver.name == stand_in.name for receiver in receivers)


def _calls_the_code(step: Step) -> bool:
    return step.term.kind == "call" and step.term.root.kind == "code"


def _later(stand_in: StandIn, old: Reading, new: Reading) -> list[Term]:
    """The calls that may run the code once the stand-in is in place, as a test client's do."""
    own_steps = {step.term for step in old.steps if not step.is_setup}
    steps = new.steps[stand_in.steps_before :]
    found = [step.term for step in steps if _calls_the_code(step) or step.term in own_steps]
    for check in new.checks[stand_in.checks_before :]:
        found += (term for term in check.claim.subject.walk() if term.root.kind == "code")
    return [term for term in found if term.kind == "call"]


def _may_fill(call: Term, stand_in: StandIn, subject: Term) -> bool:
    """A call that only builds the subject, or goes to the stand-in itself, does not count."""
    return stand_in.name not in call.dotted.split(".") and not subject.holds(call)


def _may_give_the_answer(set_up: Term, stand_in: StandIn, check: Check) -> bool:
    """It is handed an expected value, or a function that could work one out."""
    given = set_up
    if set_up.kind == "assign":
        given = set_up.parts[1]
    if not set(check.claim.expected.literals()).isdisjoint(given.literals()):
        return True
    is_about_it = any(term.value.rpartition(".")[2] == stand_in.name for term in set_up.walk())
    return is_about_it and any(map(_gives_results, given.walk()))


def _gives_results(term: Term) -> bool:
    """A function that only assigns something, as a clean-up does, gives none."""
    return term.kind == "function" or (
        term.is_operator("callback") and term.result.kind != "assign"
    )
