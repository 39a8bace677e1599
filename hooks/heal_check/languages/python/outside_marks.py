"""Marks that reach a test from outside its own body: fixtures, and the hooks and lists of `conftest.py`."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.files import Files, ancestors
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module, load, mentions_skipping
from heal_check.languages.python.settings import is_under
from heal_check.languages.python.walk import Walk
from heal_check.model.source import Mark

_HOOKS = (
    "pytest_collection_modifyitems",
    "pytest_itemcollected",
    "pytest_runtest_setup",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_sessionfinish",
)
SKIPS = ("skip", "ci", "conditional")


class Fixture(NamedTuple):
    module: Module
    node: syntax.Function
    autouse: bool


def fixtures_in(module: Module, nodes: Iterable[ast.AST]) -> dict[str, Fixture]:
    found = {}
    for node in nodes:
        for decorator in node.decorator_list if isinstance(node, syntax.Function) else ():
            assert isinstance(node, syntax.Function)
            if module.dotted(
                decorator.func if isinstance(decorator, ast.Call) else decorator
            ).endswith("fixture"):
                options = {
                    key.arg: module.value(key.value, {})
                    for key in getattr(decorator, "keywords", ())
                }
                found[str(options.get("name", node.name))] = Fixture(
                    module, node, options.get("autouse") is True
                )
    return found


def fixture_marks(
    module: Module,
    wanted: Iterable[str],
    fixtures: Mapping[str, Fixture],
    item: Mapping[str, object],
) -> list[Mark]:
    """The skips in the fixtures that a test uses, directly or not."""
    pending = [*wanted, *(name for name, fixture in fixtures.items() if fixture.autouse)]
    seen = set()
    found: list[Mark] = []
    while pending:
        name = pending.pop()
        if name in fixtures and name not in seen:
            seen.add(name)
            home, node, _ = fixtures[name]
            pending += (argument.arg for argument in node.args.args)
            if mentions_skipping(home.source.data[slice(*home.span(node))]):
                marks = [
                    mark for mark in Walk(home, item, depth=1).function(node) if mark.kind in SKIPS
                ]
                found += marks if home is module else map(elsewhere, marks)
    return found


def elsewhere(mark: Mark) -> Mark:
    """A mark from another file has no line in the test's, and cannot be lifted there."""
    return mark._replace(line=0, edit=None)


def matters(data: bytes) -> bool:
    return mentions_skipping(data) or any(
        word.encode() in data for word in (*_HOOKS, "collect_ignore", "ignore_collect")
    )


def conftests(path: str, project: Files) -> list[Module]:
    """The conftest files above a test file that could disable a test, outermost first."""

    def find() -> list[Module]:
        files = (f"{folder}conftest.py" for folder in reversed(ancestors(path)))
        return [
            module
            for file in files
            if matters(project.peek(file)) and (module := load(file, project))
        ]

    return project.once(("conftests", path.rpartition("/")[0]), find)


def item_facts(path: str, names: Sequence[str], keywords: Collection[str]) -> dict[str, object]:
    """What a hook or fixture may ask about a test."""
    test = "::".join((path, *names))
    facts: dict[str, object] = {".nodeid": test, ".name": names[-1], ".originalname": names[-1]}
    return facts | {".keywords": [*keywords, *names], ".fspath": f"/{path}", ".path": f"/{path}"}


def hook_marks(module: Module, item: Mapping[str, object]) -> Iterator[Mark]:
    for name in _HOOKS:
        if isinstance(hook := module.definitions.get(name), syntax.Function):
            for mark in Walk(module, item, depth=1).function(hook):
                kind = "config" if mark.kind in ("skip", "ci") else mark.kind
                yield elsewhere(mark)._replace(kind=kind, text=f"{name} in {module.path}")


def ignore_marks(module: Module, path: str) -> Iterator[Mark]:
    """`collect_ignore`, `collect_ignore_glob` and `pytest_ignore_collect`."""
    relative = path.removeprefix(module.path.removesuffix("conftest.py"))
    for node, when, condition in _guarded(module, module.tree.body, ALWAYS, "", {}):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and when.kind:
            words = [part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Constant)]
            listing = any(getattr(word, "id", "").startswith("collect_ignore") for word in words)
            if listing and any(
                is_under(relative, w.value)
                for w in words
                if isinstance(w, ast.Constant) and isinstance(w.value, str)
            ):
                yield Mark(
                    "config" if when.holds else "conditional",
                    0,
                    f"collect_ignore in {module.path}",
                    None,
                    condition,
                )
    if isinstance(hook := module.definitions.get("pytest_ignore_collect"), syntax.Function):
        known = {argument.arg: f"/{path}" for argument in hook.args.args if "path" in argument.arg}
        known |= {".name": path.rpartition("/")[2], ".basename": path.rpartition("/")[2]}
        for node, when, condition in _guarded(module, hook.body, ALWAYS, "", known):
            ignored = (
                when.both(module.when(node.value, known))
                if isinstance(node, ast.Return) and node.value
                else None
            )
            if ignored and ignored.kind:
                kind = "config" if ignored.holds else "conditional"
                yield Mark(kind, 0, f"pytest_ignore_collect in {module.path}", None, condition)


def _guarded(
    module: Module,
    body: Sequence[ast.stmt],
    when: When,
    condition: str,
    known: Mapping[str, object],
) -> Iterator[tuple[ast.stmt, When, str]]:
    """Each simple statement, with when it is reached."""
    for node in body:
        if isinstance(node, ast.If):
            test, inner = module.when(node.test, known), ast.unparse(node.test)
            yield from _guarded(module, node.body, when.both(test), inner, known)
            yield from _guarded(module, node.orelse, when.both(test.negated()), inner, known)
            if isinstance(node.body[-1], ast.Return):
                when = when.both(test.negated())
        elif isinstance(node, ast.Try | ast.For | ast.While | ast.With):
            blocks = (
                node.body,
                getattr(node, "orelse", []),
                *(handler.body for handler in getattr(node, "handlers", ())),
            )
            for block in blocks:
                yield from _guarded(module, block, when.both(SOMETIMES), condition, known)
        else:
            yield node, when, condition
