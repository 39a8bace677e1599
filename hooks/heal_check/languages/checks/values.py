"""Works out what the expressions of a test stand for, by filling in variables and helpers.

Nothing is run. A value that cannot be known stays the expression that would give it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from heal_check.languages.checks import folding
from heal_check.languages.checks.modules import Module, Scope, lowered
from heal_check.languages.checks.sides import is_test_side
from heal_check.languages.files import Files
from heal_check.model import terms
from heal_check.model.terms import NOTHING, TRUE, Term

_MAX_SIZE = 5000
"""A larger value is not filled in, since each further use of it would multiply the work."""


class Values(ABC):
    def __init__(self, files: Files) -> None:
        self.files = files
        self.fields: dict[Term, Term] = {}
        """What the test has assigned to members, such as `self.cart`."""
        self.origins: dict[str, str] = {}
        """The module that each name of the code under test was imported from."""
        self.loaded: dict[str, Scope] = {}
        self.homes: dict[int, Scope] = {}
        """The scope in which each function or class was defined, by the term's identity."""
        self.effort = 0

    # What each language supplies.

    @abstractmethod
    def lower(self, path: str, source: bytes) -> Term:
        """A file as a block. Raises Unparsed."""

    @abstractmethod
    def locate(self, module: str, importer: str) -> str | None:
        """The file of the project that an import names."""

    @abstractmethod
    def library(self, module: str, original: str) -> Term | None:
        """What an import from the language's own or its test libraries stands for."""

    def undefined(self, name: str, scope: Scope) -> Term:
        """What a name stands for that its file neither defines nor imports."""
        return terms.name(name)

    def method(self, owner: Term, name: str, scope: Scope) -> Term | None:
        """A method that is defined on the test's side."""
        return None

    def normal(self, term: Term) -> Term:
        """One spelling for what the language can say in several ways."""
        return term

    # What the walk over statements supplies.

    @abstractmethod
    def load(self, path: str) -> Scope:
        """The names of a module on the test's side."""

    @abstractmethod
    def invoke(self, callee: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        """The result of a call."""

    @abstractmethod
    def recognise(self, term: Term) -> bool:
        """Take note of a term if it is an assertion."""

    def module(self, path: str) -> Module:
        return lowered(self.files, path, self.lower)

    def value(self, term: Term, scope: Scope) -> Term:
        result = self.link(term, scope)
        is_written_here = term.kind in ("call", "member")
        if is_written_here and self.recognise(result):
            return TRUE
        return result

    def link(self, term: Term, scope: Scope) -> Term:
        """The value of a term that may be only the start of an assertion's chain."""
        self.effort += 1
        if term.kind == "name":
            return self.lookup(term.value, scope)
        if term.kind in ("function", "class"):
            self.homes[id(term)] = scope
            return term
        if term.kind == "member":
            return self.attribute(self.link(term.parts[0], scope), term.value, scope)
        if term.kind == "call":
            return self.called(term, scope)
        if not term.parts:
            return term
        parts = self._spread([self.value(part, scope) for part in term.parts])
        result = Term(term.kind, term.value, parts)
        if term.kind == "index":
            return self.fields.get(result) or folding.item(parts[0], parts[1]) or result
        return self.normal(folding.fold(result))

    def called(self, term: Term, scope: Scope) -> Term:
        callee = self.link(term.parts[0], scope)
        arguments = self._spread([self.value(part, scope) for part in term.parts[1:]])
        return self.invoke(callee, arguments, scope)

    @staticmethod
    def _spread(parts: list[Term]) -> list[Term]:
        spread: list[Term] = []
        for part in parts:
            if part.is_operator("spread") and part.parts[0].kind in ("list", "map"):
                spread += part.parts[0].parts
            elif part.kind == "keyword" and part.value == "**" and part.parts[0].entries:
                named = part.parts[0].entries.items()
                spread += (Term("keyword", key.value, [value]) for key, value in named)
            else:
                spread.append(part)
        return spread

    def lookup(self, name: str, scope: Scope) -> Term:
        found = scope.names.get(name)
        if found is None:
            return self.undefined(name, scope)
        if found.kind == "import":
            return self.imported(found, scope)
        return found

    def imported(self, statement: Term, scope: Scope) -> Term:
        module, original = (part.value for part in statement.parts)
        path = self.locate(module, scope.module.path)
        if path is None and (known := self.library(module, original)):
            return known
        whole = Term("module", path or module)
        if not original:
            return whole
        return self.attribute(whole, original, scope)

    def attribute(self, owner: Term, name: str, scope: Scope) -> Term:
        if owner.kind == "module":
            return self.export(owner.value, name)
        plain = terms.member(owner, name)
        found = self.fields.get(plain) or self.method(owner, name, scope)
        if found is None and owner.kind == "map":
            found = folding.item(owner, terms.text(name))
        return found or self.normal(plain)

    def export(self, module: str, name: str) -> Term:
        """What another module has under a name."""
        if is_test_side(module) and self.files.peek(module):
            home = self.load(module)
            # Taken out for the time being, so that a circle of imports ends.
            if found := home.names.pop(name, None):
                value = found
                if found.kind == "import":
                    value = self.imported(found, home)
                home.names[name] = found
                return value
            return terms.name(name)
        self.origins[name] = module
        return Term("code", name)

    def bind(self, target: Term, value: Term, scope: Scope) -> None:
        """Give names to a value, or to its parts."""
        if target.kind == "name":
            # An empty container is there to be filled, so its name says more than its value.
            is_empty = value.kind in ("list", "map") and not value.parts
            if is_empty or value == NOTHING or value.size > _MAX_SIZE:
                value = target
            scope.names[target.value] = value
        elif target.kind == "list":
            for position, part in enumerate(target.parts):
                known = folding.item(value, terms.number(position))
                self.bind(part, known or terms.member(value, str(position)), scope)
        elif target.kind == "map":
            for key, part in target.entries.items():
                self.bind(part, self.attribute(value, key.value, scope), scope)
        elif target.kind == "keyword":
            self.bind(terms.name(target.value), value, scope)

    def bind_parameters(self, function: Term, arguments: Sequence[Term], scope: Scope) -> None:
        """A parameter with a default is a `keyword`, and one that takes the rest is a `spread`."""
        given = terms.call(function, *arguments)
        positional = given.arguments
        for position, parameter in enumerate(function.parts[0].parts):
            if parameter.is_operator("spread"):
                rest = terms.listing(positional[position:])
                scope.names[parameter.parts[0].value] = rest
            elif position < len(positional) or parameter.value in given.keywords:
                value = given.keywords.get(parameter.value) or positional[position]
                self.bind(parameter, value, scope)
                if parameter.kind == "name" and value.kind in ("list", "map"):
                    scope.names[parameter.value] = value
            elif parameter.kind == "keyword":
                self.bind(parameter, self.value(parameter.parts[0], scope), scope)
            else:
                self.bind(parameter, NOTHING, scope)
