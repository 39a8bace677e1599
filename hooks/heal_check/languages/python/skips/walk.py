"""Follows the control flow of Python statements, to tell when each mark among them is reached."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence

from heal_check.languages.conditions import (
    ALWAYS,
    NEVER,
    SKIPS,
    SOMETIMES,
    UNKNOWN,
    When,
    after_branches,
)
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Methods, Module, may_skip
from heal_check.languages.python.skips import effects
from heal_check.languages.python.skips.rules import Rule, marks_at
from heal_check.languages.python.skips.values import Known, Values
from heal_check.model.source import Edit, Mark

MarkReader = Callable[[Module, ast.expr], list[Rule]]
Block = Sequence[ast.stmt]
_MAX_HELPERS = 3
_SWALLOWING = ("AssertionError", "Exception", "BaseException")


class Walk:
    """Collects the marks of a function or block: skips, early returns and swallowed assertions."""

    def __init__(
        self,
        module: Module,
        read_mark: MarkReader,
        known: Known | None = None,
        methods: Methods | None = None,
        depth: int = 0,
    ) -> None:
        """`depth` is 0 in a test's own body, the only place where an early return is a mark."""
        self.module = module
        self.known = dict(known or {})
        self.marks: list[Mark] = []
        self.results: list[tuple[ast.expr, When]] = []
        """What the block returns, and when."""
        self._read_mark = read_mark
        self._methods = methods or {}
        self._depth = depth
        self._assigned: dict[str, ast.expr] = {}
        self._set_once: set[str] = set()
        self._last: ast.stmt | None = None

    @property
    def _values(self) -> Values:
        return Values(self.module, self.known)

    @property
    def _in_hook(self) -> bool:
        """Whether the code is run for one collected test, as a hook or a fixture is."""
        return ".nodeid" in self.known

    def function(self, node: syntax.Function) -> list[Mark]:
        # Following local names is slow, so it is kept for one case of a test, and a closer look.
        if self.module.files.machine or (self.known and self._depth == 0):
            self._set_once = _set_once(node)
        local_names = [*syntax.parameters(node), *syntax.assigned_in(node)]
        self.known = dict.fromkeys(local_names, UNKNOWN) | self.known
        self._last = node.body[-1]
        self.block(node.body, ALWAYS, "")
        return self.marks

    def block(self, body: Block, when: When, condition: str) -> When:
        """Returns when the block runs to its end."""
        for node in body:
            if isinstance(node, ast.Return):
                self._return(node, when, condition, body)
            else:
                when = self._statement(node, when, condition, body)
            if isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break):
                return NEVER
        return when

    def _return(self, node: ast.Return, when: When, condition: str, body: Block) -> None:
        rules = []
        if node.value:
            self.results.append((node.value, when))
            rules = self._rules(node)
        if node is not self._last and self._depth == 0:
            rules.append(Rule("return"))
        self._add(node, rules, when, condition, body)

    def _statement(self, node: ast.stmt, when: When, condition: str, body: Block) -> When:
        if isinstance(node, ast.If):
            return self._if(node, when, condition, body)
        if isinstance(node, ast.With | ast.AsyncWith):
            return self._with(node, when, condition)
        if isinstance(node, ast.Try | ast.TryStar):
            return self._try(node, when, condition)
        if isinstance(node, ast.For | ast.AsyncFor | ast.While | ast.Match):
            return self._loop_or_match(node, when, condition)
        if not isinstance(node, syntax.Definition):
            self.module.learn_imports(node)
            if isinstance(node, ast.Assign):
                self._learn_assignment(node)
            self._add(node, self._rules(node), when, condition, body)
        return when

    def _learn_assignment(self, node: ast.Assign) -> None:
        name = syntax.name_of(node.targets[0])
        if name:
            self._assigned[name] = node.value
        if name in self._set_once:
            value = self._values.argument(node.value)
            if not isinstance(value, list):  # A list may be filled later.
                self.known[name] = value

    def _if(self, node: ast.If, when: When, condition: str, body: Block) -> When:
        test = self._values.when(node.test)
        inner = f"{condition} {ast.unparse(node.test)}"
        first_new = len(self.marks)
        then_ends = self.block(node.body, when.both(test), inner)
        else_ends = self.block(node.orelse, when.both(test.negated()), inner)
        if len(node.body) == 1 and not node.orelse:
            # Lifting the one statement takes its `if` along.
            for index in range(first_new, len(self.marks)):
                mark = self.marks[index]
                edit = mark.edit and self._removal(node, body)
                cited = self.module.source.with_comments(node.lineno, node.lineno)
                self.marks[index] = mark._replace(edit=edit, text=cited + mark.text)
        return after_branches(when, test, then_ends, else_ends)

    def _with(self, node: ast.With | ast.AsyncWith, when: When, condition: str) -> When:
        managers = [item.context_expr for item in node.items]
        for call in managers:
            if not isinstance(call, ast.Call):
                continue
            name = self.module.dotted(call.func).rpartition(".")[2]
            if name == "suppress" and self._swallows(call.args):
                self.marks += marks_at(self.module, managers[0], [Rule("swallow")], when, None)
            if name in effects.EXPECTING:
                self._expecting(node.body, call, when, condition)
                return when
        return self.block(node.body, when, condition)

    def _expecting(self, body: Block, call: ast.Call, when: When, condition: str) -> None:
        """A block that must raise. A skip in it still skips, unless that is what it expects."""
        if effects.expects_a_skip(self.module, call, body):
            return
        # Whatever follows the first statement is reached only if that did not raise.
        reached = self.block(body[:1], when, condition)
        self.block(body[1:], reached.both(SOMETIMES), condition)

    def _loop_or_match(
        self, node: ast.For | ast.AsyncFor | ast.While | ast.Match, when: When, condition: str
    ) -> When:
        if isinstance(node, ast.For) and self._in_hook and "items" in ast.unparse(node.iter):
            # A collection hook's loop reaches every test.
            self.block(node.body, when, condition)
            return when
        if isinstance(node, ast.Match):
            unmatched = when
            for case in node.cases:
                matches = self._values.matches(node.subject, case)
                self.block(case.body, unmatched.both(matches), condition)
                unmatched = unmatched.both(matches.negated())
        else:
            self.block(node.body, when.both(SOMETIMES), condition)
            self.block(node.orelse, when.both(SOMETIMES), condition)
        if _returns(syntax.statements([node])):
            return when.both(SOMETIMES)
        return when

    def _try(self, node: ast.Try | ast.TryStar, when: When, condition: str) -> When:
        if self._is_probe(node):
            ends = self.block(node.body[:-1], when, condition)
            self.block(node.body[-1:], ends.both(SOMETIMES), f"{condition} try")
        else:
            ends = self.block(node.body, when, condition)
        for handler in node.handlers:
            self._handler(handler, node.body, when, condition)
            if _returns(handler.body):
                ends = ends.both(SOMETIMES)
        self.block(node.orelse, when.both(SOMETIMES), condition)
        self.block(node.finalbody, when, condition)
        return ends

    def _handler(self, node: ast.ExceptHandler, tried: Block, when: When, condition: str) -> None:
        caught = syntax.items(node.type) if node.type else []
        catches_assertions = not caught or self._swallows(caught)
        if catches_assertions and self._has(tried, b"assert"):
            if not self._has(node.body, b"raise") and not self._has(node.body, b"fail("):
                self.marks += marks_at(self.module, node.body[0], [Rule("swallow")], when, None)
        # A skip whenever an assertion fails is an xfail by other means.
        if not any(self.module.dotted(exception) == "AssertionError" for exception in caught):
            when = when.both(SOMETIMES)
        self.block(node.body, when, f"{condition} except")

    def _is_probe(self, node: ast.Try | ast.TryStar) -> bool:
        """Whether a `try` ends in a skip that an expected exception avoids.

        That is how a test skips where a package that it does not want can be imported.
        """
        is_expected = any(
            not self._has(handler.body, b"fail(") and not isinstance(handler.body[0], ast.Raise)
            for handler in node.handlers
        )
        if not is_expected or len(node.body) < 2:
            return False
        return any(rule.kind == "skip" for rule in self._rules(node.body[-1]))

    def _has(self, body: Block, word: bytes) -> bool:
        start = self.module.start(body[0])
        return word in self.module.source.data[start : self.module.end(body[-1])]

    def _swallows(self, exceptions: Sequence[ast.expr]) -> bool:
        return any(self.module.dotted(exception) in _SWALLOWING for exception in exceptions)

    def _rules(self, node: ast.stmt) -> list[Rule]:
        """What one simple statement does to the test."""
        if isinstance(node, ast.Raise):
            return effects.of_raise(self.module, node)
        if isinstance(node, ast.Assign) and self._in_hook:
            rules = effects.of_hook_assignment(node, self._resolved(node.value), self._values)
            if rules:
                return rules
        call = getattr(node, "value", None)
        if isinstance(call, ast.Await):
            call = call.value
        if not isinstance(call, ast.Call):
            return []
        return self._call_rules(call, is_statement=isinstance(node, ast.Expr))

    def _call_rules(self, call: ast.Call, *, is_statement: bool) -> list[Rule]:
        name = self.module.dotted(call.func)
        rules = effects.of_call(self.module, name, call, in_hook=self._in_hook)
        if rules:
            return rules
        if name.endswith((".add_marker", ".applymarker")) and call.args:
            mark = self._resolved(call.args[0])
            if syntax.string_of(mark) in ("skip", "xfail"):
                return [Rule("skip")]
            return self._read_mark(self.module, mark)
        if is_statement and self._depth < _MAX_HELPERS:
            return self._helper_rules(name, call)
        return []

    def _resolved(self, node: ast.expr) -> ast.expr:
        """What a local name was last set to."""
        return self._assigned.get(syntax.name_of(node), node)

    def _helper_rules(self, name: str, call: ast.Call) -> list[Rule]:
        owner, _, short_name = name.rpartition(".")
        home = self.module
        function: syntax.Definition | None = None
        is_method = owner in ("self", "cls")
        if is_method and short_name in self._methods:
            home, function = self._methods[short_name]
        elif not is_method and (origin := self.module.origin(name, may_skip)):
            home = origin.module
            function = home.definitions.get(origin.name)
        if not isinstance(function, syntax.Function):
            return []
        known = self._values.bound(call, function, is_method=is_method)
        walk = Walk(home, self._read_mark, known, self._methods, self._depth + 1)
        return [
            Rule(mark.kind, ALWAYS, short_name, mark.text)
            for mark in walk.function(function)
            if mark.kind in SKIPS
        ]

    def _add(
        self, node: ast.stmt, rules: list[Rule], when: When, condition: str, body: Block
    ) -> None:
        if rules:
            rules = [rule._replace(condition=rule.condition or condition) for rule in rules]
            self.marks += marks_at(self.module, node, rules, when, self._removal(node, body))

    def _removal(self, node: ast.stmt, body: Block) -> Edit:
        return effects.removal(self.module, node, body)


def _returns(statements: Iterable[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return) for node in statements)


def _set_once(function: syntax.Function) -> set[str]:
    """The local names that one statement at the top of a function sets, and nothing else does."""
    candidates = {name for node in function.body for name in syntax.assigned(node)}
    if not candidates:
        return set()
    stored = syntax.parameters(function)
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            stored.append(node.id)
    return {name for name in candidates if stored.count(name) == 1}
