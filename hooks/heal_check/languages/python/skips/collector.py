"""Collects the tests of a module as pytest and unittest would, each with all its marks."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.declared import INHERITED, elsewhere
from heal_check.languages.python import settings, syntax
from heal_check.languages.python.module import Method, Module
from heal_check.languages.python.skips import conftest_hooks, effects, inheritance, set_up
from heal_check.languages.python.skips.cases import Case, cases, singled_out
from heal_check.languages.python.skips.fixtures import Fixture, fixture_marks, fixtures_in
from heal_check.languages.python.skips.marks import (
    body_marks,
    decorator_marks,
    listed_marks,
    module_marks,
    rules_of,
)
from heal_check.languages.python.skips.rules import Rule, marks_at
from heal_check.languages.python.skips.values import Values
from heal_check.model import ids
from heal_check.model.source import Mark, TestCase

Block = Sequence[ast.stmt]


class _Scope(NamedTuple):
    """What a module or class hands down to the tests inside it."""

    marks: list[Mark]
    fixtures: dict[str, Fixture]
    methods: dict[str, Method]
    names: tuple[str, ...] = ()
    keywords: frozenset[str] = frozenset()
    """The names of the pytest marks, which `-m` and hooks select by."""
    wanted: tuple[str, ...] = ()
    """The fixtures that `usefixtures` asks for."""
    is_unittest: bool = False
    asks_for_name: tuple[Method, ...] = ()
    """The set-up methods that look at the name of the test, and so differ from test to test."""

    def plus(self, marks: Iterable[Mark]) -> "_Scope":
        return self._replace(marks=[*self.marks, *marks])


class Collector:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._values = Values(module)
        self._settings = settings.settings_for(module.path, module.files)
        self._conftests = conftest_hooks.conftests(module.path, module.files)
        self._tests: dict[str, TestCase] = {}
        self._entered: list[ast.ClassDef] = []

    def collect(self) -> list[TestCase]:
        module = self._module
        marks = module_marks(module) + set_up.loader_marks(module)
        if not settings.is_named_as_tests(module.path, module.files):
            marks.append(Mark("hidden", 1, "pytest does not collect this file"))
        fixtures: dict[str, Fixture] = {}
        for conftest in self._conftests:
            fixtures |= fixtures_in(conftest, conftest.definitions.values())
            marks += conftest_hooks.ignore_marks(conftest, module.path)
        scope = self._enter(_Scope(marks, fixtures, {}), module.tree.body)
        scope = scope.plus(set_up.marks(module, set_up.of_module(scope.methods), scope.methods))
        self._block(module.tree.body, scope)
        return list(self._tests.values())

    def _id(self, *names: str) -> str:
        return ids.join(self._module.path, *names)

    def _enter(self, scope: _Scope, body: Block) -> _Scope:
        """Add what the statements of a module or class hand down."""
        for node, when in self._reached(body, ALWAYS):
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
                scope = self._assignment(scope, node, node.value, when, body)
        functions = set_up.functions_in(self._module, body)
        fixtures = fixtures_in(self._module, (method.node for method in functions.values()))
        return scope._replace(fixtures=scope.fixtures | fixtures, methods=scope.methods | functions)

    def _assignment(
        self, scope: _Scope, node: ast.stmt, value: ast.expr, when: When, body: Block
    ) -> _Scope:
        names = syntax.assigned(node)
        if names == ["pytestmark"]:
            edit = effects.removal(self._module, node, body)
            scope = scope.plus(listed_marks(self._module, value, when, edit))
            return self._labelled(scope, syntax.items(value))
        if names == ["__unittest_skip__"]:
            rule = Rule("skip", self._values.when(value))
            edit = effects.removal(self._module, node, body)
            return scope.plus(marks_at(self._module, node, [rule], when, edit))
        if names == ["__test__"]:
            edit = effects.removal(self._module, node, body)
            return scope.plus(marks_at(self._module, node, [self._flag(value)], when, edit))
        return scope

    def _flag(self, value: ast.expr) -> Rule:
        """What setting `__test__` does."""
        return Rule("skip", self._values.when(value).negated())

    def _labelled(self, scope: _Scope, marks: Iterable[ast.expr]) -> _Scope:
        """Add the names of these pytest marks, and the fixtures that they ask for."""
        for mark in marks:
            owner, _, name = self._module.dotted(syntax.callee(mark)).rpartition(".")
            if not owner.endswith("mark"):
                continue
            scope = scope._replace(keywords=scope.keywords | {name})
            if name == "usefixtures" and isinstance(mark, ast.Call):
                wanted = filter(None, map(syntax.string_of, mark.args))
                scope = scope._replace(wanted=(*scope.wanted, *wanted))
        return scope

    def _reached(self, body: Block, when: When) -> Iterator[tuple[ast.stmt, When]]:
        """The statements of a module or class, each with when it is run."""
        for node in body:
            if isinstance(node, ast.If):
                test = self._values.when(node.test)
                yield from self._reached(node.body, when.both(test))
                yield from self._reached(node.orelse, when.both(test.negated()))
            elif isinstance(node, ast.With):
                yield from self._reached(node.body, when)
            elif isinstance(node, ast.Try):
                yield from self._reached(node.body, when)
                for block in (*(handler.body for handler in node.handlers), node.orelse):
                    yield from self._reached(block, when.both(SOMETIMES))
            else:
                yield node, when

    def _block(self, body: Block, scope: _Scope) -> None:
        defined: set[str] = set()
        for node, when in self._reached(body, ALWAYS):
            inner = scope
            kind = when.negated().kind
            if kind:
                inner = scope.plus([Mark(kind, node.lineno, "an `if` around the test")])
            if isinstance(node, ast.ClassDef):
                self._class(node, inner)
            elif isinstance(node, syntax.Function) and self._is_test(node.name, scope):
                if node.name in defined and when == ALWAYS:
                    inner = inner.plus([Mark("shadow", node.lineno, "a second definition")])
                self._function(node, inner)
                defined.add(node.name)
            else:
                for target, value in _bindings(node):
                    self._rebinding(node, target, value, when, scope, body)

    def _is_test(self, name: str, scope: _Scope) -> bool:
        if name in scope.fixtures:
            return False
        return name.startswith("test") or self._settings.matches("python_functions", name)

    def _rebinding(
        self,
        node: ast.stmt,
        target: list[str],
        value: ast.expr | None,
        when: When,
        scope: _Scope,
        body: Block,
    ) -> None:
        """`test_x.__test__ = False`, `test_x = skip(test_x)`, `test_x = None` and `del test_x`.

        The test may also be a method, as in `del Cart.test_x`.
        """
        is_flag = len(target) > 1 and target[-1] == "__test__"
        if is_flag:
            target = target[:-1]
        name = target[0]
        if not name.lower().startswith("test") and name not in self._module.definitions:
            return
        if value and is_flag:
            rules = [self._flag(value)]
        elif value is None or self._values.value(value) is None:
            rules = [Rule("hidden")]
        else:
            rules = rules_of(self._module, value)
        edit = effects.removal(self._module, node, body)
        marks = marks_at(self._module, node, rules, when, edit)
        rebound = self._id(*scope.names, *target)
        for key, test in self._tests.items():
            if key == rebound or ids.is_below(key, rebound):
                self._tests[key] = test._replace(marks=(*test.marks, *marks))

    def _class(self, node: ast.ClassDef, outer: _Scope) -> None:
        if node in self._entered:
            return
        module = self._module
        lineage = inheritance.lineage(module, node)
        scope = self._class_scope(lineage, outer)
        is_base = inheritance.is_base(module, node)
        flags = _test_flags(lineage)
        if flags and (is_base or self._values.when(flags[-1]).holds):
            # It is an abstract base, or a subclass that switches the tests of one on again.
            scope = scope._replace(marks=_without_flags(scope.marks))
        if not self._is_collected(node, scope, outer):
            if is_base:
                return  # A mixin's tests are listed under its subclasses.
            reason = f"pytest does not collect class {node.name}"
            scope = scope.plus([Mark("hidden", node.lineno, reason)])

        imported = {name for base in lineage for name in inheritance.imported_tests(module, base)}
        own = {name for name, method in scope.methods.items() if method.module is module}
        if imported - own:
            # `__test__` is how a class says that it is only a base for others.
            marks = (INHERITED, *_without_flags(scope.marks))
            test = self._id(*scope.names)
            self._tests[test] = TestCase(test, module.path, node.lineno, marks)
        self._entered.append(node)
        for ancestor in lineage:
            self._block(ancestor.body, scope)
        self._entered.pop()

    def _class_scope(self, lineage: list[ast.ClassDef], outer: _Scope) -> _Scope:
        module = self._module
        bases = {module.dotted(base) for ancestor in lineage for base in ancestor.bases}
        # A base from another file may well be a unittest.TestCase.
        is_unittest = bool(bases - module.definitions.keys() - {"object"})
        scope = outer._replace(names=(*outer.names, lineage[-1].name), is_unittest=is_unittest)
        ancestry = inheritance.ancestry(module, lineage[-1])
        for home, ancestor in ancestry:
            if home is module:
                scope = scope.plus(decorator_marks(module, ancestor))
                scope = self._labelled(self._enter(scope, ancestor.body), ancestor.decorator_list)
            else:
                scope = _with_imported_base(scope, home, ancestor)
        running = set_up.of_class(ancestry)
        asking = [m for m in running if set_up.TEST_NAME.encode() in m.module.content(m.node)]
        for_all = [method for method in running if method not in asking]
        scope = scope._replace(asks_for_name=tuple(asking))
        return scope.plus(set_up.marks(module, for_all, scope.methods))

    def _is_collected(self, node: ast.ClassDef, scope: _Scope, outer: _Scope) -> bool:
        if scope.is_unittest:
            return True
        if "__init__" in scope.methods and "__init__" not in outer.methods:
            return False
        return node.name.startswith("Test") or self._settings.matches("python_classes", node.name)

    def _function(self, node: syntax.Function, outer: _Scope) -> None:
        module = self._module
        scope = self._labelled(outer, node.decorator_list)
        own = body_marks(module, node, methods=scope.methods)
        marks = [*scope.marks, *decorator_marks(module, node), *own]
        marks += self._outside_marks(node, scope)
        name = {f".{set_up.TEST_NAME}": node.name}
        marks += set_up.marks(module, scope.asks_for_name, scope.methods, name)
        listed = list(cases(module, node))
        if any(mark.kind == "conditional" for mark in own):
            marks += singled_out(module, node, listed, scope.methods)
        test = TestCase(
            id=self._id(*scope.names, node.name),
            file=module.path,
            line=node.lineno,
            marks=tuple(marks),
            body=module.body_of(node),
            cases=tuple(case.label for case in listed),
            rows=tuple(module.content(case.node) for case in listed),
        )
        self._tests[test.id] = test
        for case in listed:
            if case.marks:
                self._add_case(test, case)

    def _outside_marks(self, node: syntax.Function, scope: _Scope) -> list[Mark]:
        """The marks from a test's fixtures, from conftest files and from pytest's config."""
        path = self._module.path
        names = (*scope.names, node.name)
        item = conftest_hooks.item_facts(path, names, scope.keywords)
        wanted = (*scope.wanted, *(argument.arg for argument in node.args.args))
        marks = fixture_marks(self._module, wanted, scope.fixtures, item)
        for conftest in self._conftests:
            marks += conftest_hooks.hook_marks(conftest, item)
        return marks + self._settings.marks(path, names, scope.keywords, scope.is_unittest)

    def _add_case(self, test: TestCase, case: Case) -> None:
        name = ids.with_label(test.id, case.label)
        body = test.body + case.label.encode()
        marks = tuple(case.marks)
        self._tests[name] = TestCase(name, test.file, case.node.lineno, marks, body, (), test.id)


def _bindings(node: ast.stmt) -> Iterator[tuple[list[str], ast.expr | None]]:
    """The parts of each dotted name that a statement sets, and its value. A deletion has none."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield _name_parts(target), node.value
    elif isinstance(node, ast.Delete):
        for target in node.targets:
            yield _name_parts(target), None
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        call = node.value
        if syntax.name_of(call.func) in ("setattr", "delattr") and len(call.args) > 1:
            owner, attribute, *values = call.args
            if name := syntax.string_of(attribute):
                yield [*_name_parts(owner), name], next(iter(values), None)


def _name_parts(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_name_parts(node.value), node.attr]
    return [syntax.name_of(node)]


def _with_imported_base(scope: _Scope, home: Module, base: ast.ClassDef) -> _Scope:
    """Add what a base class in another file hands down: its skips, methods and fixtures."""
    marks = decorator_marks(home, base)
    for node in base.body:
        if isinstance(node, ast.Assign) and syntax.assigned(node) == ["pytestmark"]:
            marks += listed_marks(home, node.value, ALWAYS, None)
    return scope.plus(map(elsewhere, marks))._replace(
        fixtures=scope.fixtures | fixtures_in(home, base.body),
        methods=scope.methods | set_up.functions_in(home, base.body),
    )


def _test_flags(lineage: list[ast.ClassDef]) -> list[ast.expr]:
    """The values that a class and its bases give `__test__`."""
    return [
        node.value
        for ancestor in lineage
        for node in ancestor.body
        if isinstance(node, ast.Assign) and "__test__" in ast.unparse(node.targets[0])
    ]


def _without_flags(marks: list[Mark]) -> list[Mark]:
    return [mark for mark in marks if "__test__" not in mark.text]
