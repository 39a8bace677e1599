"""Walks through a Go test, with its subtests and the helpers of its package."""

import re
from collections.abc import Sequence

from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.walk import Walk
from heal_check.languages.files import Files, folder_of
from heal_check.languages.go.checks import assertions, lowering
from heal_check.languages.go.checks.assertions import DUMMY_HANDLE, HANDLE
from heal_check.languages.unparsed import Unparsed
from heal_check.model import ids, terms
from heal_check.model.checks import Claim, Relation
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import NOTHING, Term

_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fatalln", "Fail", "Failf", "FailNow", "panic")
_BUILT_IN = (
    r"_|any|append|bool|byte|cap|clear|close|copy|delete|error|float\d+|u?int\d*|len|make|max|min"
    r"|new|panic|print(?:ln)?|recover|rune|string"
)
_LIBRARIES = r"[^.]+|.*/(?:testify|go-cmp|gomock)(?:/.*)?|gotest\.tools/.*"
_DECLARATION = (
    rb"\n(?:func (?:\([^)]*\) )?(\w+)\(|(?:var |const |type |\t)(\w+) +(?:(?:\S+ )?= |struct))"
)
_SIGNALS = ("Done", "close", "Close", "Unlock", "Signal", "Broadcast", "cancel", "Store", "Add")
"""The calls by which a goroutine tells the test that it has got somewhere."""
_SUITE = terms.name("the suite")
_SET_UP = (".SetupSuite", ".SetupTest", ".SetUpSuite", ".SetUpTest")


class GoWalk(Walk):
    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self._folder = ""

    def lower(self, path: str, source: bytes) -> Term:
        return lowering.lower_file(source)

    def locate(self, module: str, importer: str) -> str | None:
        return None  # A package is a folder, and is never followed.

    def library(self, module: str, original: str) -> Term | None:
        own = re.search(rb"(?m)^module\s+(\S+)", self.files.peek("go.mod"))
        is_own = own is not None and module.startswith(own[1].decode(errors="replace"))
        if is_own or not re.fullmatch(_LIBRARIES, module):
            return None
        return terms.name(module.rpartition("/")[2])

    def undefined(self, name: str, scope: Scope) -> Term:
        """It is in another test file of the package, or else in the package's code."""
        if re.fullmatch(_BUILT_IN, name):
            return terms.name(name)
        if found := self._in_package(name):
            return found
        self.origins[name] = self._folder or "."
        return Term("code", name)

    def method(self, owner: Term, name: str, scope: Scope) -> Term | None:
        """A method of the suite, or of a struct that the test has written out."""
        if owner != _SUITE and (owner.kind != "map" or terms.text(name) in owner.entries):
            return None
        function = self._in_package(f".{name}")
        if function is None:
            return None
        home = self.homes[id(function)]
        self.bind(function.parts[2].parts[0], owner, home)
        return function

    def _in_package(self, name: str) -> Term | None:
        for scope in self.loaded.values():
            if name in scope.names and scope.names[name].kind != "import":
                return scope.names[name]
        declared = self.files.once(("test names", self._folder), self._declared_names)
        for path in declared.get(name.lstrip("."), ()):
            if found := self.load(path).names.get(name):
                return found
        return None

    def _declared_names(self) -> dict[str, list[str]]:
        """The test files that seem to declare each name. A look at their text spares parsing."""
        found: dict[str, list[str]] = {}
        for path in self.files.folder(self._folder):
            if path.endswith("_test.go"):
                for function, value in set(re.findall(_DECLARATION, self.files.peek(path))):
                    found.setdefault((function or value).decode(), []).append(path)
        return found

    def normal(self, term: Term) -> Term:
        return assertions.normal(term)

    def claims_of(self, term: Term) -> list[Claim] | None:
        return assertions.claims_of(term, _SUITE)

    def is_failure(self, statement: Term) -> bool:
        if statement.kind != "call" or statement.name not in _FAILURES:
            return False
        # testify's `Error(err)` wants an error, where testing's `Error(...)` reports one.
        is_testify = statement.root.value in ("assert", "require") or "Require" in statement.dotted
        if is_testify:
            return statement.name.startswith("Fail")
        # A package's `Error`, such as fmt's or slog's, only makes or logs one.
        return not statement.name.startswith("Error") or not self._is_a_package(statement.root)

    def _is_a_package(self, name: Term) -> bool:
        found = (scope.names.get(name.value, NOTHING) for scope in self.loaded.values())
        return any(term.kind == "import" for term in found)

    def is_case(self, reported: TestId, label: str) -> bool:
        """`go test` writes a subtest's spaces as underscores."""
        path = "/".join(ids.parts(reported)[1:])
        return bool(path) and f"/{path}/" in f"/{label}/"

    def recognise(self, term: Term) -> bool:
        start = self.notes.mark()
        is_an_assertion = super().recognise(term)
        if is_an_assertion and term.argument(0) == DUMMY_HANDLE:
            self.notes.disarm(start, "swallowed")
        return is_an_assertion

    def statement(self, statement: Term, scope: Scope) -> None:
        start = self.notes.mark()
        super().statement(statement, scope)
        if statement.kind == "if" and self._fails_only_a_dummy(statement, scope):
            self.notes.disarm(start, "swallowed")

    def _fails_only_a_dummy(self, branch: Term, scope: Scope) -> bool:
        failures = filter(self.is_failure, branch.parts[1].parts)
        handles = {scope.names.get(failure.root.value) for failure in failures}
        return handles == {DUMMY_HANDLE} and not branch.parts[2].parts

    def expression(self, statement: Term, scope: Scope) -> None:
        if statement.is_operator("go"):
            self._in_the_background(statement.parts[0], scope)
        elif statement.dotted == "time.AfterFunc":
            self._in_the_background(statement, scope)
        elif statement.is_operator("defer") and assertions.recovers(statement):
            self._recover(statement.parts[0], scope)
        else:
            super().expression(statement, scope)

    def _in_the_background(self, call: Term, scope: Scope) -> None:
        """A test cannot wait for a goroutine that tells it nothing, and may end before it."""
        start = self.notes.mark()
        super().expression(call, scope)
        written = [call]
        if call.kind == "call" and call.parts[0].kind != "function":
            written.append(self.link(call.parts[0], scope))
        if not any(map(_signals, written)):
            self.notes.disarm(start, "unawaited")

    def _recover(self, deferred: Term, scope: Scope) -> None:
        checks = len(self.notes.checks)
        self.value(deferred, scope)
        if len(self.notes.checks) == checks and not any(map(self.is_failure, deferred.walk())):
            self.notes.guard(Term("other", "nothing panics"))

    def invoke(self, callee: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        functions = [term for term in arguments if term.kind == "function"]
        if functions and callee.name.startswith("EventuallyWithT"):
            # The function is given a stand-in for `t`, and is tried until it passes.
            return super().invoke(functions[0], [HANDLE], scope)
        is_subtest = callee.name == "Run" and len(arguments) == 2
        if not is_subtest or arguments[1].kind != "function":
            return super().invoke(callee, arguments, scope)
        labels = [self.notes.flow.case, _label(arguments[0])]
        with self.notes.within(case="/".join(filter(None, labels))):
            return super().invoke(arguments[1], [HANDLE], scope)

    def run_test(self, test: TestCase) -> None:
        self._folder = folder_of(test.file)
        scope = self.load(test.file)
        functions = [term for term in scope.module.body.parts if term.kind == "function"]
        around = [term for term in functions if term.line <= test.line <= term.last_line]
        if not around:
            raise Unparsed("its function was not found", test.line)
        function = around[0]
        if function.value.startswith("."):
            with self.notes.within(is_setup=True):
                for other in functions:
                    same_suite = other.parts[2].parts[1:] == function.parts[2].parts[1:]
                    if other.value in _SET_UP and same_suite:
                        self._run(other, scope)
        self._run(function, scope)
        if function.value.startswith("Example"):
            self._check_output(function, scope)

    def _run(self, function: Term, scope: Scope) -> None:
        inner = scope.inner()
        self.bind(next(iter(function.parts[2].parts), NOTHING), _SUITE, inner)
        self.bind_parameters(function, [HANDLE], inner)
        self.body(function, inner)

    def _check_output(self, function: Term, scope: Scope) -> None:
        """An example is checked against the comment that ends it."""
        source = b"\n".join(scope.module.lines[function.line - 1 : function.last_line - 1])
        if comment := re.search(rb"(?is)//\s*(unordered )?output:(.*)", source):
            printed = terms.text(" ".join(comment[2].decode(errors="replace").split("//")).strip())
            relation: Relation = "unordered" if comment[1] else "equal"
            self.notes.check(Claim(relation, terms.name("the output"), printed))


def _signals(goroutine: Term) -> bool:
    return any(
        term.value == "send_statement" or (term.kind == "call" and term.name in _SIGNALS)
        for term in goroutine.walk()
    )


def _label(title: Term) -> str:
    if title.dotted == "fmt.Sprintf" and title.arguments:
        template, *values = title.arguments
        filled = template.value
        for value in values:
            verb = re.search(r"%[-+#\d.]*[a-z]", filled)
            if verb:
                filled = filled.replace(verb[0], value.value, 1)
        return filled.replace(" ", "_")
    if title.is_literal:
        return title.value.replace(" ", "_")
    return terms.render(title)
