"""What a `with` block expects of its body: an error, a warning, no warning, or nothing."""

from heal_check.languages.checks.catching import catches_assertions
from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.notes import Mark, Notes
from heal_check.languages.checks.statements import own_error
from heal_check.languages.checks.walk import Walk
from heal_check.languages.python.checks import assertions
from heal_check.model import terms
from heal_check.model.checks import WARNINGS, Claim
from heal_check.model.terms import NOTHING, Term


def walk_through(walk: Walk, statement: Term, scope: Scope) -> None:
    notes = walk.notes
    items, body = statement.parts
    place = notes.place
    managers = [(item.parts[0], _enter(walk, item, scope)) for item in items.parts]
    start = notes.mark()
    walk.block(body, scope)
    notes.place = place
    for target, manager in managers:
        claim = assertions.expected_error(manager, _action_since(notes, start))
        if assertions.only_records_warnings(manager):
            _expect_no_warning(notes, start)
        elif claim and assertions.is_about_warnings(manager):
            notes.check(claim, walk.broader_types(claim))
        elif claim:
            walk.bind(target, terms.operator("error of", claim.subject), scope)
            _expect_an_error(walk, claim, start)
            if own_error(body):
                notes.disarm(start, "vacuous")
        elif manager.name == "suppress":
            notes.swallow(start, assertions=catches_assertions(manager.arguments))


def _enter(walk: Walk, item: Term, scope: Scope) -> Term:
    """Bind the name after `as`, and give the manager."""
    target, source = item.parts
    manager = walk.link(source, scope)
    if assertions.is_about_warnings(manager):
        walk.bind(target, WARNINGS, scope)
        return manager
    if not assertions.expected_error(manager, NOTHING) and not walk.recognise(manager):
        walk.notes.step(manager)
    walk.bind(target, manager, scope)
    return manager


def _action_since(notes: Notes, start: Mark) -> Term:
    """What a block does, which may stand in an assertion."""
    inside = notes.checks[start[0] :]
    action = notes.last_action(start[1])
    if inside and action == NOTHING:
        return inside[-1].claim.subject
    return action


def _expect_an_error(walk: Walk, claim: Claim, start: Mark) -> None:
    notes = walk.notes
    if notes.checks[start[0] :] and catches_assertions(list(claim.expected.parts)):
        notes.disarm(start, "swallowed")
        return
    # The block is meant to end in the error, so its own assertions are never decided.
    del notes.checks[start[0] :]
    notes.check(claim, walk.broader_types(claim))


def _expect_no_warning(notes: Notes, start: Mark) -> None:
    """A filter that makes errors of warnings allows none, unless the block wants that error."""
    is_strict = any(assertions.makes_warnings_fail(step.term) for step in notes.steps[start[1] :])
    wants_one = any(check.claim.relation == "raises" for check in notes.checks[start[0] :])
    if is_strict and not wants_one:
        notes.check(Claim("equal", terms.length(WARNINGS), terms.number(0)))
