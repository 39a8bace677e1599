"""Lists the pytest and unittest tests of a file, with their marks."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from heal_check.languages import PYTEST_CONFIGS, looks_like_tests
from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.declared import INHERITED
from heal_check.languages.files import Files
from heal_check.languages.python import outside_marks, settings, syntax
from heal_check.languages.python.cases import cases, singled_out
from heal_check.languages.python.inheritance import inherited_tests
from heal_check.languages.python.marks import decorator_marks, listed_marks, make, rules_of
from heal_check.languages.python.module import Module, mentions_skipping, statements
from heal_check.languages.python.walk import Walk
from heal_check.languages.source import trim_shared
from heal_check.model.source import Mark, TestCase

SUSPECT = (
    r"(?:mark\.|@|pytest\.|unittest\.)(?:skip|xfail|expectedFailure)\b|skipTest|SkipTest|__test__|"
    r"skipif\(\s*(?:True|reason|.*\bCI\b)"
)
_SETUP = (
    "setUp",
    "setUpClass",
    "asyncSetUp",
    "setup_method",
    "setup_class",
    "setup",
    "setUpModule",
    "setup_module",
    "setup_function",
)


def is_test_file(path: str, project: Files) -> bool:
    """Any module in a folder of tests counts, since it may hold a base class whose tests run in other files."""
    in_folder = not {"test", "tests"}.isdisjoint(path.split("/")[:-1]) and not path.endswith(
        ("/conftest.py", "/__init__.py")
    )
    return in_folder or _is_collected(path, project)


def _is_collected(path: str, project: Files) -> bool:
    name = path.rpartition("/")[2]
    if name.startswith("test") or name.endswith(("_test.py", "_tests.py")):
        return True
    return settings.settings_for(path, project).matches("python_files", name)


def scan(path: str, source: bytes, project: Files) -> list[TestCase]:
    return _Collector(Module(path, source, project)).collect()


def dependents(path: str, base: Files, head: Files) -> Iterable[str]:
    folder, _, name = path.rpartition("/")
    old, new = base.peek(path), head.peek(path)
    if name in PYTEST_CONFIGS:
        before, after = (settings.read(path, side) or settings.Settings() for side in (base, head))
        return base.below(folder) if before.values != after.values else ()
    if name == "conftest.py":
        return (
            base.below(folder)
            if outside_marks.matters(new) and _logic(old) != _logic(new)
            else ()
        )
    if (
        looks_like_tests(path)
        and not _is_collected(path, head)
        and mentions_skipping(new)
        and _logic(old) != _logic(new)
    ):
        stem = (
            folder.rpartition("/")[2] if name == "__init__.py" else name.removesuffix(".py")
        ).encode(errors="replace")
        return (
            other
            for other in head.below()
            if other.endswith(".py") and is_test_file(other, head) and stem in head.peek(other)
        )
    return ()


def _logic(source: bytes) -> set[bytes]:
    """The top-level statements of a helper file that could disable a test, with its constants."""
    chunks = re.split(rb"\n(?=[^\s)\]}])(?<!\)\n)", source)
    return {
        chunk.strip()
        for chunk in chunks
        if outside_marks.matters(chunk) or re.match(rb"[A-Z_]+ = |if ", chunk)
    }


def is_commented_out(test: TestCase, source: bytes) -> bool:
    name = re.escape(test.id.partition("[")[0].rpartition("::")[2]).encode()
    definition = rb"[ \t]*(?:async )?def %s\(" % name
    if re.search(rb"(?m)^[ \t]*#+" + definition, source):
        return True
    strings = (match[0] for match in re.finditer(rb"(?s)(\"\"\"|''').*?\1", source))
    return any(re.search(definition, string) for string in strings)


def trim(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    return trim_shared(
        old,
        new,
        split=rb"\n\r?\n\r?\n(?=@|def |async def |class )",
        # One function and nothing after it. Quotes that could open or close a string around it disqualify it.
        test=rb"\A(?:@[^\n]*\n(?:[ \t)\]][^\n]*\n)*)*(?:async )?def (test\w*)\([^\n]*\n(?:(?:[ \t)][^\n]*|\r?)\n)*\Z",
        risky=rb"skip|Skip|xfail|expectedFailure|pytestmark|__test__|\ndel ",
    )


class _Scope(NamedTuple):
    """What a module or class hands down to the tests inside it."""

    names: tuple[str, ...]
    marks: list[Mark]
    keywords: frozenset[str]
    wanted: tuple[str, ...]
    """The fixtures that `usefixtures` asks for."""
    fixtures: dict[str, outside_marks.Fixture]
    methods: dict[str, syntax.Function]
    is_unittest: bool = False


class _Collector:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._settings = settings.settings_for(module.path, module.project)
        self._conftests = outside_marks.conftests(module.path, module.project)
        self._tests: dict[str, TestCase] = {}
        self._entered: list[ast.ClassDef] = []

    def collect(self) -> list[TestCase]:
        module = self._module
        fixtures: dict[str, outside_marks.Fixture] = {}
        walk = Walk(module, depth=1)
        walk.block(module.tree.body, ALWAYS, "")
        marks = [mark for mark in walk.marks if mark.kind in outside_marks.SKIPS]
        if not _is_collected(module.path, module.project):
            marks.append(Mark("hidden", 1, "pytest does not collect this file"))
        for conftest in self._conftests:
            fixtures |= outside_marks.fixtures_in(conftest, conftest.definitions.values())
            marks += outside_marks.ignore_marks(conftest, module.path)
        self._block(
            module.tree.body,
            self._enter(_Scope((), marks, frozenset(), (), fixtures, {}), module.tree.body),
        )
        return list(self._tests.values())

    def _enter(
        self, outer: _Scope, body: Sequence[ast.stmt], decorators: Sequence[ast.expr] = ()
    ) -> _Scope:
        module, marks, expressions = self._module, list(outer.marks), list(decorators)
        functions = {
            node.name: node for node in statements(body) if isinstance(node, syntax.Function)
        }
        for node, when in self._reached(body, ALWAYS):
            target = (
                node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
            )
            name, value = getattr(target, "id", ""), getattr(node, "value", None)
            if name == "pytestmark" and value:
                marks += listed_marks(module, value, when, self._removal(node, body))
                expressions += getattr(value, "elts", [value])
            elif name == "__test__" and value:
                marks += make(
                    module,
                    node,
                    [("skip", module.when(value, {}).negated(), "")],
                    when,
                    self._removal(node, body),
                )
        methods = outer.methods | functions
        for name in functions.keys() & _SETUP:
            marks += (
                m
                for m in Walk(module, None, methods, 1).function(functions[name])
                if m.kind in outside_marks.SKIPS
            )
        fixtures = outer.fixtures | outside_marks.fixtures_in(module, functions.values())
        return self._labelled(
            outer._replace(marks=marks, fixtures=fixtures, methods=methods), expressions
        )

    def _labelled(self, scope: _Scope, marks: Iterable[ast.expr]) -> _Scope:
        for mark in marks:
            owner, _, name = self._module.dotted(
                mark.func if isinstance(mark, ast.Call) else mark
            ).rpartition(".")
            if owner.endswith("mark"):
                given = (
                    [str(getattr(arg, "value", "")) for arg in getattr(mark, "args", ())]
                    if name == "usefixtures"
                    else []
                )
                scope = scope._replace(
                    keywords=scope.keywords | {name}, wanted=(*scope.wanted, *given)
                )
        return scope

    def _reached(self, body: Sequence[ast.stmt], when: When) -> Iterator[tuple[ast.stmt, When]]:
        for node in body:
            if isinstance(node, ast.If):
                test = self._module.when(node.test, {})
                yield from self._reached(node.body, when.both(test))
                yield from self._reached(node.orelse, when.both(test.negated()))
            elif isinstance(node, ast.Try | ast.With):
                yield from self._reached(node.body, when)
                for block in (
                    *(handler.body for handler in getattr(node, "handlers", ())),
                    getattr(node, "orelse", []),
                ):
                    yield from self._reached(block, when.both(SOMETIMES))
            else:
                yield node, when

    def _removal(self, node: ast.stmt, body: Sequence[ast.stmt]) -> tuple[int, int, bytes]:
        span = self._module.span(node)
        return (
            self._module.source.removal(*span, b"pass")
            if node in body and len(body) > 1
            else (*span, b"pass")
        )

    def _block(self, body: Sequence[ast.stmt], scope: _Scope) -> None:
        defined: set[str] = set()
        for node, when in self._reached(body, ALWAYS):
            inner = scope
            if when != ALWAYS and (kind := when.negated().kind):
                inner = scope._replace(
                    marks=[*scope.marks, Mark(kind, node.lineno, "an `if` around the test")]
                )
            if isinstance(node, ast.ClassDef):
                self._class(node, inner)
            elif (
                isinstance(node, syntax.Function)
                and self._is_test(node.name)
                and node.name not in scope.fixtures
            ):
                shadow = [Mark("shadow", node.lineno, "a second definition")] * (
                    node.name in defined and when == ALWAYS
                )
                self._function(node, inner._replace(marks=inner.marks + shadow))
                defined.add(node.name)
            elif isinstance(node, ast.Assign | ast.Delete):
                self._rebinding(node, when, scope, body)

    def _is_test(self, name: str) -> bool:
        return name.startswith("test") or self._settings.matches("python_functions", name)

    def _rebinding(
        self, node: ast.Assign | ast.Delete, when: When, scope: _Scope, body: Sequence[ast.stmt]
    ) -> None:
        """`test_x.__test__ = False`, `test_x = skip(test_x)`, `test_x = None` and `del test_x`."""
        module, target = self._module, node.targets[0]
        flag = isinstance(target, ast.Attribute) and target.attr == "__test__"
        name = getattr(
            target.value if isinstance(target, ast.Attribute) and flag else target, "id", None
        )
        prefix = "::".join((module.path, *scope.names, name or ""))
        if not name or not (name.lower().startswith("test") or name in module.definitions):
            return
        if isinstance(node, ast.Delete) or (not flag and module.value(node.value, {}) is None):
            rules = [("hidden", ALWAYS, "")]
        else:
            rules = (
                [("skip", module.when(node.value, {}).negated(), "")]
                if flag
                else list(rules_of(module, node.value))
            )
        marks = make(module, node, rules, when, self._removal(node, body))
        for key, test in self._tests.items():
            if key == prefix or key.startswith(f"{prefix}::"):
                self._tests[key] = test._replace(marks=(*test.marks, *marks))

    def _class(self, node: ast.ClassDef, outer: _Scope) -> None:
        if node in self._entered:
            return
        lineage = self._lineage(node, 0)
        bases = [self._module.dotted(base) for ancestor in lineage for base in ancestor.bases]
        foreign = [
            base for base in bases if base not in self._module.definitions and base != "object"
        ]
        scope = outer._replace(names=(*outer.names, node.name), is_unittest=bool(foreign))
        for ancestor in lineage:
            marks = scope.marks + decorator_marks(self._module, ancestor)
            scope = self._enter(scope._replace(marks=marks), ancestor.body, ancestor.decorator_list)
        flags = [
            n.value
            for a in lineage
            for n in a.body
            if isinstance(n, ast.Assign) and "__test__" in ast.unparse(n.targets[0])
        ]
        marks = scope.marks
        is_base = any(
            node in self._lineage(other, 0)[:-1]
            for other in self._module.definitions.values()
            if isinstance(other, ast.ClassDef)
        )
        if flags and (
            is_base or self._module.when(flags[-1], {}).holds
        ):  # An abstract base, or a subclass of one.
            marks = [mark for mark in marks if "__test__" not in mark.text]
        named = node.name.startswith("Test") or self._settings.matches("python_classes", node.name)
        if not foreign and (not named or "__init__" in scope.methods.keys() - outer.methods.keys()):
            if is_base:
                return  # A mixin's tests are listed under its subclasses.
            marks = [
                *marks,
                Mark("hidden", node.lineno, f"pytest does not collect class {node.name}"),
            ]
        inherited = {
            name for ancestor in lineage for name in inherited_tests(self._module, ancestor)
        }
        if inherited - scope.methods.keys():
            # `__test__` is how a class says that it is only a base for others.
            test, own = (
                "::".join((self._module.path, *scope.names)),
                (m for m in marks if "__test__" not in m.text),
            )
            self._tests[test] = TestCase(test, self._module.path, node.lineno, (INHERITED, *own))
        self._entered.append(node)
        for ancestor in lineage:
            self._block(ancestor.body, scope._replace(marks=marks))
        self._entered.pop()

    def _lineage(self, node: ast.ClassDef, depth: int) -> list[ast.ClassDef]:
        """A class after its bases from the same file, so that later definitions win."""
        bases = (
            self._module.definitions.get(getattr(base, "id", "")) for base in reversed(node.bases)
        )
        earlier = (
            base
            for base in bases
            if isinstance(base, ast.ClassDef) and base.lineno < node.lineno and depth < 8
        )
        return [
            *dict.fromkeys(
                ancestor for base in earlier for ancestor in self._lineage(base, depth + 1)
            ),
            node,
        ]

    def _function(self, node: syntax.Function, outer: _Scope) -> None:
        module, scope = self._module, self._labelled(outer, node.decorator_list)
        names = (*scope.names, node.name)
        item = outside_marks.item_facts(module.path, names, scope.keywords)
        marks = [
            *scope.marks,
            *decorator_marks(module, node),
            *(own := Walk(module, None, scope.methods).function(node)),
        ]
        wanted = (*scope.wanted, *(argument.arg for argument in node.args.args))
        marks += outside_marks.fixture_marks(module, wanted, scope.fixtures, item)
        marks += (
            mark
            for conftest in self._conftests
            for mark in outside_marks.hook_marks(conftest, item)
        )
        marks += self._settings.marks(module.path, names, scope.keywords, scope.is_unittest)
        test = "::".join((module.path, *names))
        body = module.source.data[module.source.start(node.body[0].lineno) : module.span(node)[1]]
        own_cases = list(cases(module, node))
        marks += (
            singled_out(module, node, own_cases)
            if any(mark.kind == "conditional" for mark in own)
            else ()
        )
        labels = tuple(case.label for case in own_cases)
        self._tests[test] = TestCase(test, module.path, node.lineno, tuple(marks), body, labels)
        for case in own_cases:
            if case.marks:
                name = f"{test}[{case.label}]"
                self._tests[name] = TestCase(
                    name,
                    module.path,
                    case.node.lineno,
                    tuple(case.marks),
                    body + case.label.encode(),
                    case_of=test,
                )
