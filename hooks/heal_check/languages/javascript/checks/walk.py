"""Walks through a JavaScript test: its file, the suites around it, their hooks, and its body."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from heal_check.languages.checks import folding
from heal_check.languages.checks.catching import CatchingWalk
from heal_check.languages.checks.modules import Scope
from heal_check.languages.checks.statements import owner_name
from heal_check.languages.files import Files, folder_of
from heal_check.languages.javascript.checks import assertions, lowering
from heal_check.languages.unparsed import Unparsed
from heal_check.model import ids, terms
from heal_check.model.checks import Claim
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import NOTHING, Term

_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")
_LIBRARIES = (
    r"node:.*|assert(?:/strict)?|fs(?:/promises)?|path|os|util|vitest|chai|sinon|mocha|expect"
    r"|bun:test|@jest/globals|@playwright/test|@testing-library/.*"
)
_DECLARATIONS = r"[xf]?(?:it|test|describe|suite|context|specify)"
_HOOKS = r"(before|after)(?:Each|All)?"
_REPLACES = r"mock(?:Return|Resolved|Rejected|Implementation)\w*"
_REPLACES_A_MEMBER = ("stub", "replace", "method", "replaceProperty", "defineProperty")
_MOCKS_A_MODULE = (
    *("jest.mock", "jest.doMock", "jest.setMock", "jest.unstable_mockModule"),
    *("mock.module", "t.mock.module"),
)
_TIMERS = ("setTimeout", "setInterval", "setImmediate", "nextTick")
_LATER = ("then", "catch", "finally", "rejects", "resolves", "Promise", *_TIMERS)
_RUNS_FAKE_TIMERS = r"(?:run|advance)\w*Timer\w*|tick|tickAsync|runAll"


class _Declared(NamedTuple):
    function: Term
    arguments: Sequence[Term]
    scope: Scope
    label: str = ""


class JavaScriptWalk(CatchingWalk):
    def __init__(self, files: Files) -> None:
        super().__init__(files)
        self._test: TestCase | None = None
        """The test that is looked for, until its file has been walked through."""
        self._runs: list[_Declared] = []
        self._hooks: dict[str, list[_Declared]] = {"before": [], "after": []}
        self._titles: list[str] = []
        self._signals_its_end = False
        self._runs_its_timers = False

    def lower(self, path: str, source: bytes) -> Term:
        return lowering.lower_file(path, source)

    def locate(self, module: str, importer: str) -> str | None:
        if not module.startswith("."):
            return None
        stem = posixpath.normpath(posixpath.join(folder_of(importer), module))
        # TypeScript imports its own files under the names that they get once compiled.
        for start in (stem, re.sub(r"\.[cm]?jsx?$", "", stem)):
            for ending in _ENDINGS:
                if self.files.tree.blob(start + ending):
                    return start + ending
        return None

    def library(self, module: str, original: str) -> Term | None:
        if not re.fullmatch(_LIBRARIES, module):
            return None
        first, *rest = module.removeprefix("node:").split("/")
        if original.startswith("default "):
            original = ""
        if module == "chai" and original == "assert":
            return terms.member(terms.name("chai"), "assert")
        if first != "assert":
            return terms.name(original or first)
        term = terms.name(first)
        for name in filter(None, [*rest, original]):
            term = terms.member(term, name)
        return term

    def export(self, module: str, name: str) -> Term:
        """A default export goes by the name that its importer gives it."""
        found = super().export(module, name.removeprefix("default "))
        exports = self.loaded.get(module)
        if found.kind == "name" and exports:
            whole = self.fields.get(terms.member(terms.name("module"), "exports"), NOTHING)
            if name.startswith("default "):
                return exports.names.get("default", found)
            return whole.entries.get(terms.text(name)) or found
        return found

    def normal(self, term: Term) -> Term:
        if term.kind == "member" and term.parts[0] == terms.name("chai") and term.value == "expect":
            return terms.name("expect")
        if term.kind == "call" and term.parts[0].kind == "module":
            # `module.exports` is itself the function.
            path = term.parts[0].value
            return terms.call(self.export(path, path), *term.parts[1:])
        return assertions.normal(term)

    def claims_of(self, term: Term) -> list[Claim] | None:
        if term.dotted in ("expect.assertions", "expect.hasAssertions"):
            self.counts_assertions = term.arguments != [terms.number(0)]
        return assertions.claims_of(term)

    def is_failure(self, statement: Term) -> bool:
        if statement.kind == "raise":
            return not self.notes.flow.in_callback
        return statement.kind == "call" and statement.name in ("fail", "unreachable")

    def passes_error_on(self, term: Term, handler: Term) -> bool:
        return term.name in ("done", "reject") and terms.name(handler.value) in term.arguments

    def may_never_call(self, callee: Term) -> bool:
        if self._signals_its_end or self.counts_assertions:
            return False
        goes_through_a_result = callee.value == "forEach" and callee.root.kind == "code"
        return goes_through_a_result or super().may_never_call(callee)

    def is_case(self, reported: TestId, label: str) -> bool:
        return " ".join(ids.parts(reported)) == label

    def note_stand_in(self, call: Term, scope: Scope) -> None:
        arguments = call.arguments
        if call.dotted in _MOCKS_A_MODULE and arguments:
            self._note_module(call, scope)
        elif call.dotted == "Object.assign":
            for key in call.argument(1).entries:
                self.notes.stand_in(key.value, owner_name(arguments[0]))
        elif call.name in _REPLACES_A_MEMBER and arguments[1:]:
            if call.root.kind == "name":
                self.notes.stand_in(arguments[1].value, owner_name(arguments[0]))
        elif re.fullmatch(_REPLACES, call.name) and call.receiver:
            spy = call.receiver
            if spy.name == "spyOn" and spy.arguments[1:]:
                self.notes.stand_in(spy.arguments[1].value, owner_name(spy.arguments[0]))

    def _note_module(self, call: Term, scope: Scope) -> None:
        """A factory that spreads the real module replaces only what it lists."""
        module = call.argument(0).value
        path = self.locate(module, scope.module.path) or module
        made = call.argument(1).result
        if made.kind == "map" and any(part.kind != "pair" for part in made.parts):
            for key in made.entries:
                self.notes.stand_in(key.value, path)
        elif terms.text("spy") not in made.entries:
            self.notes.stand_in(path)

    def expression(self, statement: Term, scope: Scope) -> None:
        """Nothing waits for a promise that is neither awaited nor returned."""
        start = self.notes.mark()
        super().expression(statement, scope)
        if statement.kind != "call" or self._signals_its_end or self._test:
            return
        if statement.name in _TIMERS and self._runs_its_timers:
            return
        callee = scope.names.get(statement.parts[0].value, NOTHING)
        functions = [callee, statement.parts[0]]
        if statement.name == "forEach":
            functions += statement.arguments
        is_async = any(
            term.kind == "function" and lowering.ASYNC in term.parts[2].parts for term in functions
        )
        if is_async or not set(statement.dotted.split(".")).isdisjoint(_LATER):
            self.notes.disarm(start, "unawaited")

    def called(self, term: Term, scope: Scope) -> Term:
        arguments = term.arguments
        if term.parts[0] in (terms.name("require"), terms.name("import")) and arguments:
            return self.imported(terms.imported("", arguments[0].value), scope)
        if self._test and self._is_declaration(term, scope):
            return NOTHING
        if term.name == "forEach" and term.receiver and arguments:
            rows = folding.rows(self.value(term.receiver, scope))
            if rows is not None:
                for row in rows:
                    self.invoke(self.value(arguments[0], scope), [row], scope)
                return NOTHING
        if term.name == "catch" and term.receiver and arguments:
            return self._caught(term.receiver, arguments[0], scope)
        if term.name == "Promise":
            return self._promised(term, scope)
        start = self.notes.mark()
        result = super().called(term, scope)
        if term.name == "allSettled" or _expects_any_error(term):
            self.notes.disarm(start, "swallowed")
        return result

    def _promised(self, call: Term, scope: Scope) -> Term:
        """Whoever waits for `new Promise(...)` waits for the timers and callbacks in it too."""
        outer = self._signals_its_end
        self._signals_its_end = True
        result = super().called(call, scope)
        self._signals_its_end = outer
        return result

    def _caught(self, promise: Term, handler: Term, scope: Scope) -> Term:
        """`promise.catch(handler)` is a `try` in another spelling."""
        if handler.kind != "function":
            return self.value(promise, scope)
        variable = next((part.value for part in handler.parts[0].parts), "")
        result = terms.name("the promise")
        body = terms.block([terms.assign(result, promise)])
        catch = Term("handler", variable, [terms.listing([]), handler.parts[1]])
        inner = scope.inner()
        with self.notes.within():
            self.guarded_block(Term("try", "", [body, terms.block([]), catch]), inner)
        return inner.names.get(result.value, NOTHING)

    def _is_declaration(self, call: Term, scope: Scope) -> bool:
        """Take note of a hook, or of the suite or test that is looked for. Others are passed by."""
        assert self._test
        function = next((term for term in call.arguments if term.kind == "function"), None)
        hook = re.fullmatch(_HOOKS, call.name)
        if function and hook:
            self._hooks[hook[1]].append(_Declared(function, [], scope))
            return True
        has_title = bool(call.arguments) and call.arguments[0].kind in ("text", "operator")
        is_known = re.fullmatch(_DECLARATIONS, call.root.value) is not None
        is_mock = call.root.value in ("jest", "vi", "mock")
        if not is_known and (is_mock or not function or not has_title):
            return False
        if scope.module.path == self._test.file and call.line <= self._test.line <= call.last_line:
            if body := function or self._named_function(call, scope):
                self._enter(call, body, scope)
        return function is not None or has_title

    def _named_function(self, call: Term, scope: Scope) -> Term | None:
        values = (self.link(term, scope) for term in call.arguments[1:])
        return next((value for value in values if value.kind == "function"), None)

    def _enter(self, call: Term, function: Term, scope: Scope) -> None:
        assert self._test
        title = self.value(call.arguments[0], scope).value
        is_suite = re.search("describe|suite|context", call.dotted) is not None
        for index, row in enumerate(self._rows(call, scope)):
            self._titles.append(_formatted(title, row, index))
            if call.line == self._test.line and not is_suite:
                label = " ".join(self._titles)
                self._runs.append(_Declared(function, row, scope.inner(), label))
            else:
                self.bind_parameters(function, row, scope)
                self.body(function, scope)
            self._titles.pop()

    def _rows(self, call: Term, scope: Scope) -> list[Sequence[Term]]:
        """The arguments of each run. A test with no table runs once, with none."""
        callee = call.parts[0]
        if callee.kind != "call" or callee.name not in ("each", "for") or not callee.arguments:
            return [[]]
        table = self.value(callee.arguments[0], scope)
        rows = folding.rows(table)
        if rows is None:
            return [[terms.operator("each", table)]]
        if callee.name == "each":
            return [row.items for row in rows]
        return [[row] for row in rows]

    def run_test(self, test: TestCase) -> None:
        self._test = test
        self.load(test.file)
        self._test = None
        if not self._runs:
            raise Unparsed("its function was not found", test.line)
        for run in self._runs:
            # A test that takes `done` may go on after its function has returned.
            self._signals_its_end = "done" in run.function.parts[0].names()
            names = run.function.parts[1].names()
            self._runs_its_timers = any(re.fullmatch(_RUNS_FAKE_TIMERS, name) for name in names)
            label = run.label if len(self._runs) > 1 else ""
            with self.notes.within(case=label):
                self._run_hooks("before", run.scope)
                inner = run.scope.inner()
                self.bind_parameters(run.function, run.arguments, inner)
                self.body(run.function, inner)
                self._run_hooks("after", run.scope)

    def _run_hooks(self, when: str, scope: Scope) -> None:
        """What a hook assigns is seen by the test, and by the helpers beside the hook."""
        for hook in self._hooks[when]:
            earlier = dict(hook.scope.names)
            with self.notes.within(is_setup=True):
                self.body(hook.function, hook.scope)
            for name, value in hook.scope.names.items():
                if earlier.get(name) is not value or name not in scope.names:
                    scope.names[name] = value


def _expects_any_error(call: Term) -> bool:
    """In `expect(() => ...).toThrow()`, an assertion that fails is the error that is wanted."""
    return call.dotted in ("expect.toThrow", "expect.toThrowError", "expect.to.throw")


def _formatted(title: str, row: Sequence[Term], index: int) -> str:
    """A title with a row's values in the place of `%s` and `$name`."""
    pending = list(row)
    fields = next(iter(row), NOTHING).entries

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return fields.get(terms.text(match[1]), terms.text(match[0])).value
        if match[0] == "%#":
            return str(index)
        if pending:
            return pending.pop(0).value
        return match[0]

    return re.sub(r"%[psdifjo#]|\$(\w+)", fill, title)
