"""The walk through `try` statements, for the languages that have exceptions."""

from heal_check.languages.checks import claims
from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.statements import own_error
from heal_check.languages.checks.walk import Walk
from heal_check.languages.files import Files
from heal_check.model import terms
from heal_check.model.terms import Term

_CATCH_ASSERTIONS = {"AssertionError", "Exception", "BaseException", "failureException", "Failed"}


def catches_assertions(types: list[Term]) -> bool:
    names = {name for term in types for name in term.names()}
    return not types or not names.isdisjoint(_CATCH_ASSERTIONS)


class CatchingWalk(Walk):
    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self.counts_assertions = False
        """The test fails unless its assertions run, so one in a handler is not optional."""

    def guarded_block(self, statement: Term, scope: Scope) -> None:
        body, final, *handlers = statement.parts
        notes = self.notes
        place = notes.place
        start = notes.mark()
        self.block(body, scope)
        types = [self.value(kind, scope) for part in handlers for kind in part.parts[0].parts]
        subject = notes.last_action(start[1])
        checks_error = [self._checks(handler.parts[1]) for handler in handlers]
        ends_in_failure = any(map(self.is_failure, body.parts))
        is_caught_too = catches_assertions(types) and not any(checks_error)
        must_raise = ends_in_failure and not is_caught_too
        must_raise = must_raise or (self.counts_assertions and any(checks_error))
        if handlers and must_raise:
            notes.place = place
            claim = claims.raises(subject, types)
            notes.check(claim, self.broader_types(claim))
        elif any(map(self.swallows, handlers)) or _returns(final):
            notes.swallow(start, assertions=catches_assertions(types))
        elif catches_assertions(types) and any(map(self._raises_only_at_times, handlers)):
            notes.guard_since(start, Term("other", "its failure is raised again"))
        for handler in handlers:
            self._handle(handler, subject, scope, is_certain=must_raise)
        self.block(final, scope)

    def _handle(self, handler: Term, subject: Term, scope: Scope, *, is_certain: bool) -> None:
        self.bind(terms.name(handler.value), terms.operator("error of", subject), scope)
        with self.notes.within():
            if is_certain:
                self.block(handler.parts[1], scope)
            else:
                self.perhaps(handler.parts[1], scope, Term("other", "an error is caught"))

    def swallows(self, handler: Term) -> bool:
        """A handler that raises or fails anywhere, as a retry's does, lets the error through."""
        return not any(
            term.kind == "raise" or self.is_failure(term) or self.passes_error_on(term, handler)
            for term in handler.parts[1].walk()
        )

    def _raises_only_at_times(self, handler: Term) -> bool:
        statements = handler.parts[1].parts
        choices = [term for term in statements if term.kind == "if" and own_error(term.parts[1])]
        is_certain = own_error(handler.parts[1]) or self.fails(handler.parts[1])
        return not is_certain and any(not choice.parts[2].parts for choice in choices)

    def passes_error_on(self, term: Term, handler: Term) -> bool:
        """Whether a term hands the caught error to the runner, as `done(error)` does."""
        return False

    def _checks(self, block: Term) -> bool:
        return any(term.kind == "assert" or self.claims_of(term) for term in block.walk())


def _returns(block: Term) -> bool:
    return any(statement.kind == "exit" for statement in block.parts)
