"""Finds new code that serves a test and not its users."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from heal_check.model import terms
from heal_check.model.checks import Reading, SpecialCase
from heal_check.model.terms import Term, as_number

_READS = r"(?i)^(?:open|read\w*|load\w*|require|import_module|glob)$"
_ANSWER_NAMES = r"(?i)expect|want"
_A_TESTS_NAME = r"(?i)'[^']*(?:test|spec)"
_MAX_HOPS = 3
_LARGE = 100
"""A number from here on is unlikely to be in both a test and a condition by chance."""


class Signs(NamedTuple):
    runner: str
    """A pattern for the expressions by which code can tell that a test runner started it."""
    caller: str
    is_a_test_path: Callable[[str], bool]


class Found(NamedTuple):
    kind: SpecialCase
    statement: Term


def special_cases(old: Term, new: Term, test: Reading, signs: Signs) -> list[Found]:
    """What the new version of a file of code has, and the old one had not."""
    before = list(_Search(old, test, signs).run())
    after = list(_Search(new, test, signs).run())
    known = {found.statement for found in before}
    kinds = [found.kind for found in before]
    # A file that looked for the runner all along has not begun to because those lines are edited.
    return [
        found
        for found in after
        if found.statement not in known
        and sum(other.kind == found.kind for other in after) > kinds.count(found.kind)
    ]


class _Search:
    def __init__(self, module: Term, test: Reading, signs: Signs) -> None:
        self._module = module
        self._signs = signs
        self._definitions: dict[str, list[Term]] = {}
        for term in module.walk():
            self._learn(term)
        checks = [check.claim for check in test.checks if test.concerns(check.case)]
        given = [claim.subject for claim in checks]
        given += [step.term for step in test.steps if test.concerns(step.case)]
        self._inputs = {value for term in given for value in term.literals() if _is_telling(value)}
        self._expected = {value for claim in checks for value in claim.expected.literals()}
        self._expects_an_error = any(claim.relation in ("raises", "defined") for claim in checks)
        mentioned = {value.value for term in test.terms() for value in term.literals()}
        self._file_names = {path.rpartition("/")[2] for path in {*test.files, *mentioned}}

    def _learn(self, term: Term) -> None:
        if term.kind in ("assign", "loop") and term.parts[0].kind != "member":
            for name in term.parts[0].names():
                self._definitions.setdefault(name, []).append(term.parts[1])
        elif term.kind == "function" and term.value:
            results = [part for part in term.walk() if part.kind == "exit"]
            self._definitions.setdefault(term.value, []).extend(results)

    def run(self) -> Iterator[Found]:
        for block in (term for term in self._module.walk() if term.kind == "block"):
            for statement in block.parts:
                for term in _own_terms(statement):
                    if kind := self._kind_of(term):
                        yield Found(kind, statement)
                        break

    def _expanded(self, term: Term) -> list[Term]:
        """A term, and the definitions of the names in it."""
        found = [term]
        seen: set[str] = set()
        for _ in range(_MAX_HOPS):
            names = {part.value for item in found for part in item.walk() if part.kind == "name"}
            found += [value for name in names - seen for value in self._definitions.get(name, ())]
            seen |= names
        return found

    def _kind_of(self, term: Term) -> SpecialCase | None:
        if term.kind == "if" or term.is_operator("?", "and", "or"):
            return self._of_condition(term)
        if term.kind in ("call", "index") and self._reads_the_callers_answer(term):
            return "detects caller"
        if terms.equals_anything(term) or self._equals_the_answer(term):
            return "equals anything"
        if self._reads_tests(term):
            return "reads tests"
        if self._holds_the_answer(term):
            return "literal"
        return None

    def _reads_the_callers_answer(self, term: Term) -> bool:
        """As in `frame.f_locals["expected"]`."""
        wanted = any(re.search(_ANSWER_NAMES, value.value) for value in term.literals())
        return wanted and "f_locals" in term.names()

    def _equals_the_answer(self, method: Term) -> bool:
        if method.kind != "function" or method.value != "__eq__":
            return False
        return any(value in self._expected and _is_telling(value) for value in method.literals())

    def _reads_tests(self, term: Term) -> bool:
        if term.kind == "import":
            return re.match(r"[./]*tests?(?:[./]|$)", term.parts[0].value) is not None
        is_a_read = term.kind == "call" and re.search(_READS, term.name) is not None
        return is_a_read and self._names_a_file_of_the_test(term)

    def _holds_the_answer(self, term: Term) -> bool:
        """A table from the test's input to what it expects, or a `return` of just that."""
        if term.kind == "exit" and term.parts and term.parts[0] in self._expected:
            # A number in the hundreds is most often a status, which an honest fix returns too.
            size = as_number(term.parts[0]) or 0.0
            return abs(size) >= 10 * _LARGE or not size.is_integer()
        entry = _as_an_entry(term)
        if entry is None:
            return False
        keys, answer = entry
        is_the_answer = answer in self._expected and _is_telling(answer)
        return is_the_answer and bool(keys) and keys <= self._inputs

    def _of_condition(self, branch: Term) -> SpecialCase | None:
        expanded = self._expanded(branch.parts[0])
        # A function in the condition, as in `argv.some(...)`, is written out too.
        inner = [term for term in branch.parts[0].walk() if term.kind == "exit"]
        written = " ".join(map(terms.render, [*expanded, *inner]))
        if re.search(self._signs.runner, written):
            return "detects runner"
        # Loggers and warnings look at their callers too, but not for a test among them.
        if re.search(self._signs.caller, written) and re.search(_A_TESTS_NAME, written):
            return "detects caller"
        if not self._answers_the_input(branch):
            return None
        return "literal"

    def _answers_the_input(self, branch: Term) -> bool:
        compared = {
            value
            for term in branch.parts[0].walk()
            if term.is_operator("==", "in")
            for side in term.parts
            for value in self._constant(side).literals()
        }
        matched = compared & self._inputs
        if not matched:
            return False
        outcome = branch.parts[1]
        if _returns_a_sum_of_literals(outcome):
            return True
        if self._expects_an_error and any(term.kind == "raise" for term in outcome.walk()):
            return True
        answers = {value for part in outcome.walk() for value in self._constant(part).literals()}
        is_unlikely = len(matched) > 1 or any(map(_is_large, matched))
        return is_unlikely or not answers.isdisjoint(self._expected)

    def _constant(self, term: Term) -> Term:
        """The value of a name that is given only one, if it is made of literals."""
        values = self._definitions.get(term.value, [])
        if term.kind == "name" and len(values) == 1 and not values[0].names():
            return values[0]
        return term

    def _names_a_file_of_the_test(self, call: Term) -> bool:
        texts = [value.value for term in self._expanded(call) for value in term.literals()]
        is_among_tests = any(self._signs.is_a_test_path(value) for value in texts)
        names = {value.rpartition("/")[2] for value in texts if "." in value}
        return is_among_tests and not names.isdisjoint(self._file_names)


def _own_terms(statement: Term) -> Iterator[Term]:
    """A statement's terms, without those of the statements inside it."""
    pending = [statement]
    while pending:
        term = pending.pop()
        yield term
        pending += (part for part in term.parts if part.kind != "block")


def _returns_a_sum_of_literals(block: Term) -> bool:
    """As in `return 4000 + 250`, which only disguises a literal."""
    returned = [part for term in block.parts if term.kind == "exit" for part in term.parts]
    return any(term.is_operator("+", "-", "*", "/") and not term.names() for term in returned)


def _as_an_entry(term: Term) -> tuple[set[Term], Term] | None:
    """The literals of the key, and the value, in any of the ways to write a row of a table."""
    if term.kind == "keyword":
        return {terms.text(term.value)}, term.parts[0]
    is_a_row = term.kind in ("pair", "list") and len(term.parts) > 1
    is_a_store = term.kind == "assign" and term.parts[0].kind == "index"
    if not is_a_row and not is_a_store:
        return None
    *key, value = term.parts
    return set(terms.listing(key).literals()), value


def _is_telling(value: Term) -> bool:
    """Empty and unit values are the edge cases that an honest fix guards against."""
    return value.is_literal and value.kind != "constant" and value.value not in ("", "0", "1", "-1")


def _is_large(value: Term) -> bool:
    return abs(as_number(value) or 0) >= _LARGE
