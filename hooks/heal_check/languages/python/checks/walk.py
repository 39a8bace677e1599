"""Walks through a pytest or unittest test, with its fixtures, set-up methods and helpers."""

import builtins
import sys
from collections.abc import Iterator, Sequence

from heal_check.languages.checks.catching import CatchingWalk, catches_assertions
from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.notes import Mark
from heal_check.languages.checks.sides import is_test_side
from heal_check.languages.checks.statements import owner_name
from heal_check.languages.files import Files, ancestors
from heal_check.languages.python.checks import assertions, lowering, rows, with_blocks
from heal_check.languages.unparsed import Unparsed
from heal_check.model import ids, terms
from heal_check.model.checks import WARNINGS, Claim
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import FALSE, NOTHING, TRUE, Term

_LIBRARIES = {*sys.stdlib_module_names, "pytest", "_pytest", "mock", "numpy", "freezegun"}
_SET_UP = (
    *("setUpModule", "setup_module", "setUpClass", "setup_class"),
    *("setUp", "asyncSetUp", "setup_method", "setup_function"),
)
_START_UP = ("pytest_configure", "pytest_sessionstart", "pytest_runtest_setup")
_TEAR_DOWN = ("tearDown", "asyncTearDown", "teardown_method", "teardown_function")
_THREADS = ("threading.Thread", "threading.Timer", "_thread.start_new_thread")
_TASKS = ("asyncio.create_task", "asyncio.ensure_future")
_MAX_BASES = 20


class PythonWalk(CatchingWalk):
    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self._members: dict[str, Term] = {}
        """What the test's class and its bases define."""
        self._fixtures: dict[str, Term] = {}
        self._fixture_values: dict[str, Term] = {"recwarn": WARNINGS}

    def lower(self, path: str, source: bytes) -> Term:
        return lowering.lower_file(source)

    def locate(self, module: str, importer: str) -> str | None:
        level = len(module) - len(module.lstrip("."))
        folders = ancestors(importer)
        if level:
            roots = folders[level - 1 : level]
        elif module.partition(".")[0] in _LIBRARIES:
            return None
        else:
            roots = [root for folder in folders for root in (folder, f"{folder}src/")]
        stem = module.lstrip(".").replace(".", "/")
        return self._file_of([root + stem for root in roots])

    def _file_of(self, stems: Sequence[str]) -> str | None:
        for stem in stems:
            for path in (f"{stem}.py", f"{stem.rstrip('/')}/__init__.py".lstrip("/")):
                if path in self.files.edited or self.files.tree.blob(path):
                    return path
        return None

    def export(self, module: str, name: str) -> Term:
        """A name in a package may be a module of its own."""
        package = module.removesuffix("__init__.py")
        if ".py" not in module:  # A folder with no `__init__.py` was not located.
            package = f"{module}/"
        if package.endswith("/") and (path := self._file_of([package + name])):
            if name.encode() not in self.files.peek(module):
                return Term("module", path)
        return super().export(module, name)

    def library(self, module: str, original: str) -> Term | None:
        first, *rest = [*module.split("."), *filter(None, [original])]
        if first not in _LIBRARIES:
            return None
        term = terms.name(first)
        for name in rest:
            term = terms.member(term, name)
        return assertions.normal(term)

    def method(self, owner: Term, name: str, scope: Scope) -> Term | None:
        if owner.kind == "name" and owner.value in ("self", "cls"):
            return self._members.get(name)
        return None

    def normal(self, term: Term) -> Term:
        return assertions.normal(term)

    def claims_of(self, term: Term) -> list[Claim] | None:
        return assertions.claims_of(term)

    def is_failure(self, statement: Term) -> bool:
        if statement.kind == "raise":
            # A function that is handed over and raises is a stub for a failing dependency.
            return not self.notes.flow.in_callback and "Skip" not in statement.parts[0].name
        if statement.kind == "assert":
            return statement.parts[0] in (FALSE, terms.number(0))
        return statement.kind == "call" and statement.dotted in ("pytest.fail", "self.fail", "fail")

    def is_case(self, reported: TestId, label: str) -> bool:
        return rows.is_label(ids.label(reported) or "", label)

    def invoke(self, callee: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        """An error in a thread ends that thread, and the test goes on."""
        start = self.notes.mark()
        result = super().invoke(callee, arguments, scope)
        if callee.kind == "member" and callee.dotted in _THREADS:
            self.notes.disarm(start, "swallowed")
        return result

    def expression(self, statement: Term, scope: Scope) -> None:
        """A future, a task and a coroutine keep their errors, so they must not be dropped."""
        if statement.is_operator("await"):
            super().expression(statement.parts[0], scope)
            return
        start = self.notes.mark()
        super().expression(statement, scope)
        owner = scope.names.get(statement.root.value, NOTHING)
        if statement.name == "submit" and owner.name.endswith("PoolExecutor"):
            self.notes.disarm(start, "swallowed")
        elif self._starts_a_coroutine(statement, scope):
            self.notes.disarm(start, "unawaited")

    def _starts_a_coroutine(self, statement: Term, scope: Scope) -> bool:
        """A further decorator may make a plain function of a coroutine function."""
        if statement.kind != "call" or statement.parts[0].root.kind != "name":
            return False
        written = statement.parts[0]
        if any(link.kind == "call" for link in written.chain()):
            return False  # Working it out again would note its steps twice.
        callee = self.link(written, scope)
        if callee.kind == "function":
            return callee.parts[2].parts == (lowering.ASYNC,)
        return callee.dotted in _TASKS

    def note_stand_in(self, call: Term, scope: Scope) -> None:
        is_patch = call.name in ("patch", "setattr", "setitem") or "patch." in call.dotted
        if not is_patch or "wraps" in call.keywords:
            return
        target = call.keywords.get("target", call.argument(0))
        name = call.keywords.get("attribute", call.argument(1))
        passed_to = call.keywords.get("side_effect", NOTHING)
        if passed_to.kind == "member" and passed_to == terms.member(target, name.value):
            return  # It hands each call on to what it replaces.
        if call.name == "multiple":
            for replaced in call.keywords:
                self.notes.stand_in(replaced, owner_name(target))
        elif target.kind == "text":
            path, _, last = target.value.rpartition(".")
            self.notes.stand_in(last, _unless_own(path.rpartition(".")[2], scope))
        elif name.kind == "text":
            if target.names().isdisjoint(("__name__", "globals")):
                self.notes.stand_in(name.value, owner_name(target))
            else:
                self.notes.stand_in(name.value)
        elif "__name__" in target.names() and target.literals():
            self.notes.stand_in(target.literals()[-1].value.lstrip("."))

    def broader_types(self, claim: Claim) -> frozenset[str]:
        if claim.relation != "raises":
            return frozenset()
        found: set[str] = set()
        pending = [term.name for term in claim.expected.parts]
        while pending and len(found) < _MAX_BASES:
            bases = set(self._bases(pending.pop())) - found
            found |= bases
            pending += bases
        return frozenset(found)

    def _bases(self, name: str) -> Iterator[str]:
        builtin = getattr(builtins, name, None)
        if isinstance(builtin, type):
            yield from (base.__name__ for base in builtin.__bases__)
            return
        for path in set(self.origins.values()):
            if f"class {name}(".encode() not in self.files.peek(path):
                continue
            try:
                definitions = self.module(path).body.parts
            except Unparsed:
                continue
            for term in definitions:
                if term.kind == "class" and term.value == name:
                    yield from (base.name for base in term.parts[0].parts)

    def guarded_block(self, statement: Term, scope: Scope) -> None:
        if statement.kind == "try":
            super().guarded_block(statement, scope)
        else:
            with_blocks.walk_through(self, statement, scope)

    def run_test(self, test: TestCase) -> None:
        for folder in reversed(ancestors(test.file)):
            if self.files.peek(f"{folder}conftest.py"):
                self._learn_fixtures(self.load(f"{folder}conftest.py").names)
        with self.notes.within(is_setup=True):
            self._run_start_up(test.file)
        scope = self.load(test.file)
        self._learn_fixtures(scope.names)
        *class_names, name = ids.parts(ids.function(test.id))
        definitions = scope.names
        decorators: list[Term] = []
        for class_name in class_names:
            if (definition := definitions.get(class_name)) and definition.kind == "class":
                decorators += definition.parts[2].parts
                self._enter_class(definition, scope, 0)
            definitions = self._members
        self._learn_fixtures(self._members)
        function = definitions.get(name)
        if function is None or function.kind != "function":
            raise Unparsed("its function was not found", test.line)
        decorators += (term for term in function.parts[2].parts if term != lowering.ASYNC)
        self._run_function(function, decorators, scope)

    def _run_start_up(self, test_file: str) -> None:
        """The hooks and packages that run before any test may patch its subject too."""
        for conftest in list(self.loaded.values()):
            self._call_each(_START_UP, conftest)
        for folder in ancestors(test_file):
            package = f"{folder}__init__.py"
            if is_test_side(package) and self.files.peek(package):
                self.load(package)

    def _enter_class(self, definition: Term, scope: Scope, depth: int) -> None:
        home = self.homes.get(id(definition), scope)
        for written in reversed(definition.parts[0].parts):
            base = self.link(written, home)
            if base.kind == "class" and base is not definition and depth < _MAX_BASES:
                self._enter_class(base, home, depth + 1)
        for term in definition.parts[1].parts:
            if term.kind in ("function", "class"):
                self._members[term.value] = self.link(term, home)
            elif term.kind == "assign" and term.parts[0].kind == "name":
                self._members[term.parts[0].value] = self.value(term.parts[1], home)

    def _learn_fixtures(self, names: dict[str, Term]) -> None:
        for name, term in names.items():
            if term.kind == "function" and _fixture_decorator(term):
                self._fixtures[name] = term

    def _run_function(self, function: Term, written: list[Term], scope: Scope) -> None:
        home = self.homes.get(id(function), scope)
        self.notes.place = home.module.place([function, *written][-1])
        decorators = [self.link(decorator, home) for decorator in written]
        table = rows.rows_of(decorators)
        with self.notes.within(is_setup=True):
            self._set_up(decorators, scope)
        if not table:
            return  # pytest skips a test whose table is empty.
        start = self.notes.mark()
        for row in table:
            inner = home.inner()
            for parameter in function.parts[0].parts:
                value = row.values.get(parameter.value) or self._fixture(parameter.value, scope)
                inner.names[parameter.value] = value
            with self.notes.within(case=row.label):
                self.body(function, inner)
        for decorator in decorators:
            self._wrap(decorator, start)
        with self.notes.within(is_setup=True):
            self._call_each(_TEAR_DOWN, scope)

    def _wrap(self, decorator: Term, start: Mark) -> None:
        """A decorator of the project's own may catch what the test raises."""
        if decorator.kind != "function" or any(term.kind == "raise" for term in decorator.walk()):
            return
        for term in decorator.walk():
            if term.kind == "handler" and self.swallows(term):
                types = list(term.parts[0].parts)
                self.notes.swallow(start, assertions=catches_assertions(types))

    def _set_up(self, decorators: list[Term], scope: Scope) -> None:
        for name, fixture in self._fixtures.items():
            decorator = _fixture_decorator(fixture)
            if decorator and decorator.keywords.get("autouse") == TRUE:
                self._fixture(name, scope)
        for decorator in decorators:
            if decorator.name == "usefixtures":
                for wanted in decorator.arguments:
                    self._fixture(wanted.value, scope)
            elif "mark" not in decorator.dotted.split("."):
                self.notes.step(decorator)
        self._call_each(_SET_UP, scope)

    def _call_each(self, names: Sequence[str], scope: Scope) -> None:
        for name in names:
            function = self._members.get(name) or scope.names.get(name)
            if function and function.kind == "function":
                self.inline(function, [], scope)

    def _fixture(self, name: str, scope: Scope) -> Term:
        if name in self._fixtures and name not in self._fixture_values:
            # Until it has a value it stands for itself, which a fixture of the same name may ask.
            self._fixture_values[name] = terms.name(name)
            function = self._fixtures[name]
            arguments = [self._fixture(part.value, scope) for part in function.parts[0].parts]
            with self.notes.within(is_setup=True):
                value = self.inline(function, arguments, scope)
            is_empty = value.kind in ("list", "map") and not value.parts
            if value != NOTHING and not is_empty:
                self._fixture_values[name] = value
        return self._fixture_values.get(name, terms.name(name))


def _unless_own(module: str, scope: Scope) -> str:
    """A patch of the test's own module replaces what that has imported, wherever from."""
    if f"/{scope.module.path}".endswith(f"/{module}.py"):
        return ""
    return module


def _fixture_decorator(function: Term) -> Term | None:
    return next((term for term in function.parts[2].parts if term.name == "fixture"), None)
