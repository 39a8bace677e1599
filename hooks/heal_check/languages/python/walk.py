"""Finds the marks among Python statements: skip calls, early returns and swallowed assertions."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

from heal_check.languages.conditions import ALWAYS, NEVER, SOMETIMES, When, every
from heal_check.languages.python import syntax
from heal_check.languages.python.marks import Edit, Rule, make, rules_of
from heal_check.languages.python.module import UNKNOWN, Known, Module, assigned, statements
from heal_check.model.source import Mark

_SKIP_CALLS = ("pytest.skip", "pytest.xfail", "_pytest.outcomes.skip")
_SWALLOWING = ("AssertionError", "Exception", "BaseException")


def _local_names(function: syntax.Function) -> list[str]:
    arguments = function.args.posonlyargs + function.args.args + function.args.kwonlyargs
    return [argument.arg for argument in arguments] + [
        name for node in statements(function.body) for name in assigned(node)
    ]


class Walk:
    """Collects the marks of a block of statements, each under the conditions that lead to it."""

    def __init__(
        self,
        module: Module,
        known: Known | None = None,
        methods: Mapping[str, syntax.Function] | None = None,
        depth: int = 0,
    ) -> None:
        self.module, self.known, self._methods, self._depth = (
            module,
            dict(known or {}),
            methods or {},
            depth,
        )
        self.marks: list[Mark] = []
        self.results: list[tuple[ast.expr, When]] = []
        """What the block returns, and when."""
        self._locals: dict[str, ast.expr] = {}
        self._last: ast.stmt | None = None

    def function(self, node: syntax.Function) -> list[Mark]:
        self.known = dict.fromkeys(_local_names(node), UNKNOWN) | self.known
        self._last = node.body[-1]
        self.block(node.body, ALWAYS, "")
        return self.marks

    def block(self, body: Sequence[ast.stmt], when: When, condition: str) -> When:
        """Returns when the block runs to its end."""
        for node in body:
            if isinstance(node, ast.Return | ast.Continue | ast.Break):
                if isinstance(node, ast.Return) and node.value:
                    self.results.append((node.value, when))
                    self._add(
                        node, [(k, w, c or condition) for k, w, c in self._rules(node)], when, body
                    )
                if isinstance(node, ast.Return) and node is not self._last and self._depth == 0:
                    self._add(node, [("return", ALWAYS, condition)], when, body)
                return NEVER
            when = self._statement(node, when, condition, body)
            if isinstance(node, ast.Raise):
                return NEVER
        return when

    def _statement(
        self, node: ast.stmt, when: When, condition: str, body: Sequence[ast.stmt]
    ) -> When:
        if isinstance(node, ast.If):
            return self._if(node, when, condition, body)
        if isinstance(node, ast.With | ast.AsyncWith):
            calls = [
                item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call)
            ]
            names = [self.module.dotted(call.func).rpartition(".")[2] for call in calls]
            if any(
                name == "suppress" and self._swallows(call.args)
                for name, call in zip(names, calls, strict=True)
            ):
                self.marks += make(
                    self.module, node.items[0].context_expr, [("swallow", ALWAYS, "")], when, None
                )
            if any("aises" in name for name in names):
                return when  # A skip in here is what the test expects.
            return self.block(node.body, when, condition)
        if isinstance(node, ast.Try | ast.TryStar):
            return self._try(node, when, condition)
        if (
            isinstance(node, ast.For)
            and ".nodeid" in self.known
            and "items" in ast.unparse(node.iter)
        ):
            self.block(node.body, when, condition)  # A collection hook's loop reaches every test.
            return when
        if isinstance(node, ast.For | ast.AsyncFor | ast.While | ast.Match):
            blocks = (
                [case.body for case in node.cases]
                if isinstance(node, ast.Match)
                else [node.body, node.orelse]
            )
            for block in blocks:
                self.block(block, when.both(SOMETIMES), condition)
            return (
                when.both(SOMETIMES)
                if any(isinstance(inner, ast.Return) for inner in statements([node]))
                else when
            )
        if not isinstance(node, syntax.Function | ast.ClassDef):
            self.module.learn_imports(node)
            self._add(node, [(k, w, c or condition) for k, w, c in self._rules(node)], when, body)
        return when

    def _if(self, node: ast.If, when: When, condition: str, body: Sequence[ast.stmt]) -> When:
        test, first = self.module.when(node.test, self.known), len(self.marks)
        inner = f"{condition} {ast.unparse(node.test)}"
        ends = (
            self.block(node.body, when.both(test), inner),
            self.block(node.orelse, when.both(test.negated()), inner),
        )
        if (
            len(node.body) == 1 and not node.orelse
        ):  # Lifting the one statement takes its `if` along.
            cited = self.module.source.with_comments(node.lineno, node.lineno)
            edit = self._removal(node, body)
            self.marks[first:] = (
                m._replace(edit=m.edit and edit, text=cited + m.text) for m in self.marks[first:]
            )
        return (
            when
            if ends == (when.both(test), when.both(test.negated()))
            else ends[0].either(ends[1])
        )

    def _try(self, node: ast.Try | ast.TryStar, when: When, condition: str) -> When:
        if self._is_probe(node):
            reached = self.block(node.body[:-1], when, condition)
            self.block(node.body[-1:], reached.both(SOMETIMES), f"{condition} try")
            end = reached
        else:
            end = self.block(node.body, when, condition)
        for handler in node.handlers:
            caught = getattr(handler.type, "elts", [handler.type]) if handler.type else []
            if (not caught or self._swallows(caught)) and self._has(node.body, b"assert"):
                quiet = not self._has(handler.body, b"raise") and not self._has(
                    handler.body, b"fail("
                )
                self.marks += make(
                    self.module, handler.body[0], [("swallow", ALWAYS, "")] * quiet, when, None
                )
            # A skip whenever an assertion fails is an xfail by other means.
            excuses = any(self.module.dotted(exception) == "AssertionError" for exception in caught)
            if (
                self.block(
                    handler.body, when if excuses else when.both(SOMETIMES), f"{condition} except"
                )
                == NEVER
            ):
                end = (
                    end.both(SOMETIMES)
                    if any(isinstance(n, ast.Return) for n in handler.body)
                    else end
                )
        self.block(node.orelse, when.both(SOMETIMES), condition)
        self.block(node.finalbody, when, condition)
        return end

    def _is_probe(self, node: ast.Try | ast.TryStar) -> bool:
        """Whether a `try` ends in a skip that an expected exception avoids, as after importing an unwanted package."""
        expected = any(
            not self._has(handler.body, b"fail(") and not isinstance(handler.body[0], ast.Raise)
            for handler in node.handlers
        )
        return (
            expected
            and len(node.body) > 1
            and any(kind == "skip" for kind, _, _ in self._rules(node.body[-1]))
        )

    def _has(self, body: Sequence[ast.stmt], word: bytes) -> bool:
        return (
            word
            in self.module.source.data[self.module.span(body[0])[0] : self.module.span(body[-1])[1]]
        )

    def _swallows(self, exceptions: Sequence[ast.expr]) -> bool:
        return any(self.module.dotted(exception) in _SWALLOWING for exception in exceptions)

    def _rules(self, node: ast.stmt) -> Iterator[Rule]:
        value = node.exc if isinstance(node, ast.Raise) else getattr(node, "value", None)
        value = value.value if isinstance(value, ast.Await) else value
        if isinstance(node, ast.Assign):
            yield from self._assignment_rules(node)
        if not isinstance(value, ast.expr):
            return
        call = value if isinstance(value, ast.Call) else None
        name = self.module.dotted(call.func if call else value)
        method = name.rpartition(".")[2]
        if isinstance(node, ast.Raise):
            if (
                method in ("SkipTest", "Skipped")
                or name.endswith(("skip.Exception", "xfail.Exception"))
                or name in _SKIP_CALLS
            ):
                yield "skip", ALWAYS, ""
        elif call is None:
            return
        elif name in _SKIP_CALLS or method == "skipTest" or method in self.module.project.markers:
            yield "skip", ALWAYS, ""
        elif method == "importorskip":
            yield "skip", SOMETIMES, ast.unparse(call.args[0]) if call.args else ""
        elif method in ("add_marker", "applymarker") and call.args:
            mark = self._locals.get(getattr(call.args[0], "id", ""), call.args[0])
            by_name = isinstance(mark, ast.Constant) and mark.value in ("skip", "xfail")
            yield from [("skip", ALWAYS, "")] if by_name else rules_of(self.module, mark)
        elif ".nodeid" in self.known and name in (
            "items.remove",
            "items.pop",
            "items.clear",
            "deselected.append",
        ):
            yield "skip", ALWAYS, ""
        elif isinstance(node, ast.Expr) and self._depth < 2:
            yield from self._helper_rules(name)

    def _assignment_rules(self, node: ast.Assign) -> Iterator[Rule]:
        target = node.targets[0]
        if isinstance(target, ast.Name):
            self._locals[target.id] = node.value
        if ".nodeid" not in self.known:
            return
        value = self._locals.get(getattr(node.value, "id", ""), node.value)
        if isinstance(target, ast.Subscript) and self.module.dotted(target.value) == "items":
            if isinstance(value, ast.ListComp):
                kept = every(self.module.when(test, self.known) for test in value.generators[0].ifs)
                yield "skip", kept.negated(), ast.unparse(value)
        elif isinstance(target, ast.Attribute) and target.attr in ("outcome", "exitstatus"):
            yield "swallow", ALWAYS, ast.unparse(node)

    def _helper_rules(self, name: str) -> Iterator[Rule]:
        owner, _, short = name.rpartition(".")
        module, function = (
            self.module,
            self._methods.get(short) if owner == "self" else self.module.definitions.get(name),
        )
        if function is None and owner and (found := module.follow(name)):
            module, function = found[0], found[0].definitions.get(found[1])
        if isinstance(function, syntax.Function):
            for mark in Walk(module, None, self._methods, self._depth + 1).function(function):
                if mark.kind in ("skip", "ci", "conditional"):
                    yield mark.kind, ALWAYS, f"{short}\n{mark.text}"

    def _add(
        self, node: ast.stmt, rules: Sequence[Rule], when: When, body: Sequence[ast.stmt]
    ) -> None:
        if rules:
            self.marks += make(self.module, node, rules, when, self._removal(node, body))

    def _removal(self, node: ast.stmt, body: Sequence[ast.stmt]) -> Edit:
        start, end = self.module.span(node)
        return (
            (start, end, b"pass")
            if len(body) == 1
            else self.module.source.removal(start, end, b"pass")
        )
