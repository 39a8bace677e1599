"""Walks through a test's statements, and notes what it does and what it checks."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress, takewhile

from heal_check.languages.checks import claims, folding
from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.notes import Flow, Notes
from heal_check.languages.checks.sides import is_test_side
from heal_check.languages.checks.statements import failing_otherwise, own_error, owner_name
from heal_check.languages.checks.values import Values
from heal_check.languages.files import Files
from heal_check.languages.unparsed import Unparsed
from heal_check.model import terms
from heal_check.model.checks import Claim, Reading
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import NOTHING, Term

_MAX_DEPTH = 6
_MAX_EFFORT = 100_000
_ADD_A_LISTENER = ("on", "once", "addListener", "addEventListener", "subscribe", "register")


class Walk(Values):
    """Each language has a subclass, which knows its runners and assertion libraries."""

    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self.notes = Notes(self.origins)
        self._returned: list[Term] = []

    @abstractmethod
    def run_test(self, test: TestCase) -> None:
        """Walk through a test as its runner would: set-up first, and once for each row."""

    @abstractmethod
    def is_case(self, reported: TestId, label: str) -> bool:
        """Whether the id that a runner reported is that of the row with this label."""

    @abstractmethod
    def claims_of(self, term: Term) -> list[Claim] | None:
        """What an assertion claims, or None if the term is no assertion."""

    @abstractmethod
    def is_failure(self, statement: Term) -> bool:
        """Whether a statement fails the test outright."""

    def note_stand_in(self, call: Term, scope: Scope) -> None:
        """Take note of a call if it puts a mock in the place of something."""

    def may_never_call(self, callee: Term) -> bool:
        """Whether a function that is handed to this one need not run before the test ends."""
        return callee.kind == "member" and callee.value in _ADD_A_LISTENER

    def broader_types(self, claim: Claim) -> frozenset[str]:
        """The base classes of the exceptions that a claim expects."""
        return frozenset()

    def guarded_block(self, statement: Term, scope: Scope) -> None:
        """Walk through a `try` or `with` statement, in a language that has them."""

    def read(self, test: TestCase, reported: TestId) -> Reading:
        try:
            self.run_test(test)
        except RecursionError:
            raise Unparsed("it is nested too deeply") from None
        notes = self.notes
        labels = {check.case for check in notes.checks if check.case}
        return Reading(
            checks=tuple(notes.checks),
            steps=tuple(notes.steps),
            stand_ins=tuple(notes.stand_ins),
            files=frozenset({test.file, *self.loaded}),
            code_files=frozenset(self.origins.values()),
            focus=frozenset(label for label in labels if self.is_case(reported, label)),
            effort=self.effort,
        )

    def load(self, path: str) -> Scope:
        if path not in self.loaded:
            scope = Scope(self.module(path), {})
            self.loaded[path] = scope
            place = self.notes.place
            with self.notes.within(**Flow(is_setup=True)._asdict()):
                self.block(scope.module.body, scope)
            self.notes.place = place
        return self.loaded[path]

    def block(self, block: Term, scope: Scope) -> None:
        for statement in block.parts:
            # In JavaScript and Go, a function may be used above its definition.
            if statement.kind == "function" and statement.value not in scope.names:
                self.statement(statement, scope)
        for statement, following in zip(block.parts, (*block.parts[1:], NOTHING), strict=False):
            if statement.kind in ("if", "try") and self.is_failure(following):
                statement = failing_otherwise(statement, following)
            self.statement(statement, scope)

    def statement(self, statement: Term, scope: Scope) -> None:
        self.effort += 1
        if self.effort > _MAX_EFFORT:
            raise Unparsed("the test is too long to follow")
        if statement.line and statement.kind not in ("function", "class", "import", "block"):
            self.notes.place = scope.module.place(statement)
        actions = {
            "block": self.block,
            "function": self._define,
            "class": self._define,
            "import": self._define,
            "assign": self._assign,
            "assert": self._assert,
            "if": self._branch,
            "loop": self._loop,
            "try": self.guarded_block,
            "with": self.guarded_block,
            "exit": self._exit,
        }
        actions.get(statement.kind, self.expression)(statement, scope)

    def expression(self, statement: Term, scope: Scope) -> None:
        if not self.is_failure(statement):
            self.act(statement, scope)

    def act(self, term: Term, scope: Scope) -> Term:
        """The value of a term, which is noted as a step if it calls anything."""
        value = self.value(term, scope)
        if not value.parts or value.kind in ("function", "class"):
            return value
        if term.is_operator("delete") or any(part.kind == "call" for part in term.walk()):
            if not self.notes.steps or self.notes.steps[-1].term is not value:
                self.notes.step(value)
        return value

    def recognise(self, term: Term) -> bool:
        found = self.claims_of(term)
        for claim in found or ():
            self.notes.check(claim, self.broader_types(claim))
        return found is not None

    def _define(self, statement: Term, scope: Scope) -> None:
        self.homes[id(statement)] = scope
        scope.names[statement.value] = statement

    def _assign(self, statement: Term, scope: Scope) -> None:
        target, source = statement.parts
        # A module's variables matter only to the tests that use them.
        if self.loaded.get(scope.module.path) is scope:
            value = self.value(source, scope)
        else:
            value = self.act(source, scope)
        if self.notes.flow.exit:
            return
        self.notes.binding(value)
        if target.kind in ("member", "index"):
            self._assign_part(target, value, scope)
            return
        if target.kind == "name" and statement.value == "again" and value.kind == "function":
            if self.lookup(target.value, scope).kind == "code":
                self.notes.stand_in(target.value)
        self.bind(target, value, scope)

    def _assign_part(self, target: Term, value: Term, scope: Scope) -> None:
        owner = self.link(target.parts[0], scope)
        keys = [self.value(key, scope) for key in target.parts[1:]]
        field = Term(target.kind, target.value, [owner, *keys])
        if value.keywords.get("wraps") == field:
            return  # A spy hands each call on to what it replaces.
        is_empty = value.kind in ("list", "map") and not value.parts
        self.fields[field] = value
        if is_empty:  # It is there to be filled, so its name says more than its value.
            self.fields[field] = field
        if owner.kind != "name" or owner.value not in ("self", "this", "cls"):
            self.notes.step(terms.assign(field, value))
        if target.kind == "member" and not value.is_literal:
            self.notes.stand_in(target.value, owner_name(owner))
        if keys and owner.dotted == "sys.modules":
            self.notes.stand_in(keys[0].value.rpartition(".")[2])
        self.notes.binding(value)

    def _assert(self, statement: Term, scope: Scope) -> None:
        place = self.notes.place
        condition = self.value(statement.parts[0], scope)
        self.notes.place = place
        for claim in claims.condition(condition):
            self.notes.check(claim)

    def _exit(self, statement: Term, scope: Scope) -> None:
        for part in statement.parts:
            value = self.act(part, scope)
            if not self.notes.flow.exit:
                self._returned.append(value)
        if statement.value != "yield":
            self.notes.flow = self.notes.flow._replace(exit=self.notes.flow.exit or statement.value)

    def _branch(self, statement: Term, scope: Scope) -> None:
        test, then, otherwise = statement.parts
        place = self.notes.place
        condition = self.value(test, scope)
        self.notes.place = place
        for failing, rest, holds in ((then, otherwise, False), (otherwise, then, True)):
            if self.fails(failing):
                self._require(condition, holds)
                self.block(rest, scope)
                return
        known = folding.truth(condition)
        if known is None and self.notes.is_established(condition):
            known = True
        if known is None:
            self.perhaps(then, scope, condition)
            self.perhaps(otherwise, scope, terms.operator("not", condition))
            return
        sides = {True: then, False: otherwise}
        with self.notes.within(exit="never"):
            self.block(sides[not known], scope.inner())
        self.block(sides[known], scope)

    def fails(self, block: Term) -> bool:
        """Whether a block fails the test before anything leaves it."""
        reached = takewhile(lambda statement: statement.kind != "exit", block.parts)
        return any(map(self.is_failure, reached))

    def _require(self, condition: Term, holds: bool) -> None:
        """An `if` that fails the test is an assertion of the opposite."""
        for claim in claims.condition(condition, holds):
            self.notes.check(claim)

    def perhaps(self, block: Term, scope: Scope, condition: Term) -> None:
        """Walk through a block that runs only under a condition."""
        inner = scope.inner()
        was_reached = not self.notes.flow.exit
        with self.notes.within():
            self.notes.guard(condition)
            self.block(block, inner)
            leaves = bool(self.notes.flow.exit)
        opposite = terms.operator("not", condition)
        if leaves and was_reached and not self.notes.is_established(opposite):
            self.notes.guard(opposite)
        if not leaves:
            scope.merge(inner)

    def _loop(self, statement: Term, scope: Scope) -> None:
        target, source, body = statement.parts
        table = self.value(source, scope)
        rows = folding.rows(table)
        if rows is None:
            is_a_result = bool(table.code_names()) and table.kind == "call"
            if is_a_result and source.kind == "call":
                self.notes.step(table)
            inner = scope.inner()
            self.bind(target, terms.operator("each", table), inner)
            with self.notes.within(is_optional=self.notes.flow.is_optional or is_a_result):
                self.block(body, inner)
            scope.merge(inner)
            return
        ended = self.notes.flow.exit
        if not rows:
            ended = "never"
        for row in rows or [NOTHING]:
            self.bind(target, row, scope)
            with self.notes.within(exit=ended):
                self.block(body, scope)
                if self.notes.flow.exit != "continue":
                    ended = self.notes.flow.exit

    def invoke(self, callee: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        if callee.kind == "function":
            # A helper that calls itself is followed once, or its branches would multiply.
            if self.notes.flow.depth < _MAX_DEPTH and id(callee) not in self.notes.flow.inside:
                return self.inline(callee, arguments, scope)
            callee = terms.name(callee.value)
        if callee.kind == "class":
            if any(map(terms.equals_anything, callee.parts[1].parts)):
                return terms.ANYTHING
            callee = self._instance_of(callee, scope)
        if kept := self._filtered(callee, arguments, scope):
            return kept
        is_optional = self.notes.flow.is_optional or self.may_never_call(callee)
        with self.notes.within(is_optional=is_optional):
            given = [self._handed_over(argument, scope) for argument in arguments]
        result = self.normal(terms.call(callee, *given))
        if result.kind == "call":
            self.note_stand_in(result, scope)
        return result

    def _filtered(self, callee: Term, arguments: Sequence[Term], scope: Scope) -> Term | None:
        """The rows that `table.filter(keeps)` leaves, if that can be known of each."""
        if callee.kind != "member" or callee.value != "filter" or callee.parts[0].kind != "list":
            return None
        if len(arguments) != 1 or arguments[0].kind != "function":
            return None
        rows = callee.parts[0].parts
        answers = [folding.truth(self.invoke(arguments[0], [row], scope)) for row in rows]
        if None in answers:
            return None
        return terms.listing(list(compress(rows, answers)))

    def inline(self, function: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        """Walk through a helper as if it were written where it is called."""
        inner = self.homes.get(id(function), scope).inner()
        self.bind_parameters(function, arguments, inner)
        returned = self.body(function, inner)
        if len(returned) == 1:
            return returned[0]
        if not returned:
            return NOTHING
        return terms.operator("one of", *returned)

    def body(self, function: Term, scope: Scope) -> list[Term]:
        """Walk through a function, and give the values that it may return."""
        outer = self._returned
        place = self.notes.place
        self._returned = []
        with self.notes.within(inside=(*self.notes.flow.inside, id(function))):
            self.block(function.parts[1], scope)
        returned = list(dict.fromkeys(self._returned))
        self._returned = outer
        self.notes.place = place
        return returned

    def _handed_over(self, argument: Term, scope: Scope) -> Term:
        """A function that is given to other code is taken to be called, and reads as its result."""
        if argument.kind == "keyword":
            return Term("keyword", argument.value, [self._handed_over(argument.parts[0], scope)])
        if argument.kind != "function" or self.notes.flow.depth >= _MAX_DEPTH:
            return argument
        home = self.homes.get(id(argument), scope)
        inner = home.inner()
        self.bind_parameters(argument, [], inner)
        first_step = len(self.notes.steps)
        with self.notes.within(in_callback=True):
            returned = self.body(argument, inner)
        for parameter in argument.parts[0].names():
            inner.names.pop(parameter, None)
        home.merge(inner, only_known=True)
        result = next(reversed(returned), self.notes.last_action(first_step))
        return terms.operator("callback", own_error(argument.parts[1]) or result)

    def _instance_of(self, definition: Term, scope: Scope) -> Term:
        """A subclass of the code's own class stands for it, with some methods replaced."""
        home = self.homes.get(id(definition), scope)
        for written in definition.parts[0].parts:
            base = self.link(written, home)
            if base.kind == "code" and not is_test_side(self.origins.get(base.value, "")):
                for member in definition.parts[1].parts:
                    if member.kind == "function":
                        self.notes.stand_in(member.value, base.value)
                return base
        return terms.name(definition.value)
