"""Finds the marks in Python decorators and mark expressions."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from heal_check.languages import Unparsed
from heal_check.languages.conditions import ALWAYS, SOMETIMES, When, every, narrowed
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module
from heal_check.model.source import Mark

MAX_DEPTH = 6
_UNITTEST = frozenset(("unittest", "unittest2"))
"""Anywhere in a name, since a project may hand the module on: `from .compat import unittest`."""
Edit = tuple[int, int, bytes]
Rule = tuple[str, When, str]
"""A mark's kind, when it applies, and its condition's text."""


def make(
    module: Module, node: ast.expr | ast.stmt, rules: Sequence[Rule], when: When, edit: Edit | None
) -> list[Mark]:
    found = []
    for kind, applies, condition in rules:
        if narrow := narrowed(kind, applies.both(when)):
            text = (
                module.source.with_comments(node.lineno, node.end_lineno or node.lineno)
                + "\n"
                + condition
            )
            found.append(Mark(narrow, node.lineno, text, edit, condition.partition("\n")[0]))
    return found


def decorator_marks(module: Module, node: syntax.Function | ast.ClassDef) -> list[Mark]:
    found = []
    for decorator in node.decorator_list:
        if rules := list(rules_of(module, decorator)):
            start, end = module.span(decorator)
            edit = module.source.removal(module.source.data.rindex(b"@", 0, start), end)
            found += make(module, decorator, rules, ALWAYS, edit)
    return found


def listed_marks(module: Module, node: ast.expr, when: When, whole: Edit | None) -> list[Mark]:
    """The marks in a `pytestmark` or `marks=` value. `whole` lifts all of it."""
    if not isinstance(node, ast.List | ast.Tuple) or len(node.elts) < 2:
        return make(module, node, list(rules_of(module, node)), when, whole)
    found = []
    for index, item in enumerate(node.elts):
        start, end = module.span(item)
        if index + 1 < len(node.elts):
            end = module.span(node.elts[index + 1])[0]
        else:
            start = module.span(node.elts[index - 1])[1]
        found += make(module, item, list(rules_of(module, item)), when, (start, end, b""))
    return found


def rules_of(module: Module, node: ast.expr, depth: int = 0) -> Iterator[Rule]:
    """What a mark expression does, through lists, variables, wrappers and the project's own helpers."""
    call = (
        node if isinstance(node, ast.Call) and not module.dotted(node) else None
    )  # getattr() only names one.
    if depth > MAX_DEPTH:
        return
    if isinstance(node, ast.List | ast.Tuple | ast.BinOp | ast.Starred):
        for item in ast.iter_child_nodes(node):
            yield from rules_of(module, item, depth + 1) if isinstance(item, ast.expr) else ()
    elif isinstance(node, ast.IfExp):
        test = module.when(node.test, {})
        for branch, when in ((node.body, test), (node.orelse, test.negated())):
            yield from (
                (kind, w.both(when), ast.unparse(node.test))
                for kind, w, _ in rules_of(module, branch, depth + 1)
            )
    elif (
        rule := _known_mark(module, module.dotted(call.func if call else node), call)
    ) is not None:
        yield rule
    else:
        yield from _indirect_rules(module, call.func if call else node, depth + 1)


def _indirect_rules(module: Module, node: ast.expr, depth: int) -> Iterator[Rule]:
    if isinstance(node, ast.Call):
        yield from rules_of(module, node, depth)
        return
    if isinstance(node, ast.Attribute) and node.attr == "with_args":
        yield from rules_of(module, node.value, depth)
        return
    home, name = (
        (module, node.id)
        if isinstance(node, ast.Name) and node.id not in module.imports
        else (None, "")
    )
    if home is None:
        home, name = module.follow(module.dotted(node)) or (None, "")
    if home is None:
        return
    if value := home.variables.get(name):
        cited = home.source.with_comments(value.lineno, value.end_lineno or value.lineno)
        yield from (
            (kind, when, f"{condition}\n{cited}")
            for kind, when, condition in rules_of(home, value, depth)
        )
    elif isinstance(function := home.definitions.get(name), syntax.Function):
        from heal_check.languages.python.decorators import decorator_rules

        yield from (
            (kind, when, name) for kind, when in decorator_rules(home, function, None, depth)
        )


def _known_mark(module: Module, dotted: str, call: ast.Call | None) -> Rule | None:
    owner, _, name = dotted.rpartition(".")
    is_pytest, is_unittest = owner.endswith("mark"), not _UNITTEST.isdisjoint(owner.split("."))
    conditions = (
        [*call.args, *(k.value for k in call.keywords if k.arg == "condition")] if call else []
    )
    if name in module.project.markers or dotted in module.project.markers:
        return "skip", ALWAYS, ""
    if ((is_pytest or is_unittest) and name == "skip") or (
        is_unittest and name == "expectedFailure"
    ):
        return "skip", ALWAYS, ""
    if owner.partition(".")[0] == "nose" and name == "nottest":  # It sets `__test__ = False`.
        return "skip", ALWAYS, ""
    if (
        name == "SkipTest" and call is None
    ):  # As a decorator, it leaves an exception where the test was.
        return "skip", ALWAYS, ""
    if is_pytest and name in ("skipif", "xfail"):
        applies = (
            every(_condition(module, node).negated() for node in conditions).negated()
            if conditions
            else ALWAYS
        )
        return "skip", applies, " ".join(map(ast.unparse, conditions))
    if is_unittest and name in ("skipIf", "skipUnless") and conditions:
        applies = module.when(conditions[0], {})
        return (
            "skip",
            applies if name == "skipIf" else applies.negated(),
            ast.unparse(conditions[0]),
        )
    if name in ("flaky", "retry"):
        return "retry", ALWAYS, ast.unparse(call) if call else ""
    if (
        is_pytest
        and name == "parametrize"
        and call
        and len(call.args) > 1
        and getattr(call.args[1], "elts", None) == []
    ):
        return "skip", ALWAYS, ""
    return None


def _condition(module: Module, node: ast.expr) -> When:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            (statement,) = syntax.parse(node.value.strip().encode()).body
        except (Unparsed, ValueError):
            return ALWAYS  # pytest reports an error, so the test does not run either.
        return module.when(statement.value, {}) if isinstance(statement, ast.Expr) else SOMETIMES
    return module.when(node, {})
