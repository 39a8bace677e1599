"""The marks that reach a test from the hooks and ignore lists of a `conftest.py`."""

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS, SOMETIMES, When
from heal_check.languages.declared import elsewhere
from heal_check.languages.files import Files, ancestors, folder_of, name_of
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module, load, mentions_skipping
from heal_check.languages.python.names import CONFTEST
from heal_check.languages.python.settings import is_under
from heal_check.languages.python.skips.marks import support_marks
from heal_check.languages.python.skips.values import Known, Values
from heal_check.model import ids
from heal_check.model.source import Mark

_HOOKS = (
    "pytest_collection_modifyitems",
    "pytest_itemcollected",
    "pytest_runtest_setup",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_sessionfinish",
)


class _Reached(NamedTuple):
    node: ast.stmt
    when: When
    condition: str


def may_disable(data: bytes) -> bool:
    """Whether a conftest, or a part of one, could disable a test."""
    words = (*_HOOKS, "collect_ignore", "ignore_collect")
    return mentions_skipping(data) or any(word.encode() in data for word in words)


def conftests(path: str, files: Files) -> list[Module]:
    """The conftest files above a test file that could disable a test, outermost first."""

    def find() -> list[Module]:
        paths = [folder + CONFTEST for folder in reversed(ancestors(path))]
        modules = [load(file, files) for file in paths if may_disable(files.peek(file))]
        return [module for module in modules if module]

    return files.once(("conftests", folder_of(path)), find)


def item_facts(path: str, names: Sequence[str], keywords: Collection[str]) -> Known:
    """What a hook or fixture may ask about a test."""
    return {
        ".nodeid": ids.join(path, *names),
        ".name": names[-1],
        ".originalname": names[-1],
        ".keywords": [*keywords, *names],
        ".fspath": f"/{path}",
        ".path": f"/{path}",
    }


def hook_marks(conftest: Module, item: Known) -> Iterator[Mark]:
    for name in _HOOKS:
        hook = conftest.definitions.get(name)
        if not isinstance(hook, syntax.Function):
            continue
        for mark in support_marks(conftest, hook, item):
            if mark.kind in ("skip", "ci"):
                mark = mark._replace(kind="config")
            yield elsewhere(mark)._replace(text=f"{name} in {conftest.path}")


def ignore_marks(conftest: Module, path: str) -> Iterator[Mark]:
    """What `collect_ignore`, `collect_ignore_glob` and `pytest_ignore_collect` do to a file."""
    relative = path.removeprefix(conftest.path.removesuffix(CONFTEST))
    for node, when, condition in _reached(Values(conftest), conftest.tree.body, ALWAYS, ""):
        if when.kind and _lists(node, relative):
            yield _ignored(when, f"collect_ignore in {conftest.path}", condition)

    hook = conftest.definitions.get("pytest_ignore_collect")
    if not isinstance(hook, syntax.Function):
        return
    known = {name: f"/{path}" for name in syntax.parameters(hook) if "path" in name}
    values = Values(conftest, known | {".name": name_of(path), ".basename": name_of(path)})
    for node, when, condition in _reached(values, hook.body, ALWAYS, ""):
        if isinstance(node, ast.Return) and node.value:
            when = when.both(values.when(node.value))
            if when.kind:
                yield _ignored(when, f"pytest_ignore_collect in {conftest.path}", condition)


def _lists(node: ast.stmt, path: str) -> bool:
    """Whether a statement puts a file on an ignore list."""
    if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
        return False
    parts = list(ast.walk(node))
    if not any(syntax.name_of(part).startswith("collect_ignore") for part in parts):
        return False
    patterns = map(syntax.string_of, parts)
    return any(pattern is not None and is_under(path, pattern) for pattern in patterns)


def _ignored(when: When, cause: str, condition: str) -> Mark:
    return Mark("config" if when.holds else "conditional", 0, cause, None, condition)


def _reached(
    values: Values, body: Sequence[ast.stmt], when: When, condition: str
) -> Iterator[_Reached]:
    """Each simple statement of a block, with when it is reached."""
    for node in body:
        if isinstance(node, ast.If):
            test = values.when(node.test)
            inner = ast.unparse(node.test)
            yield from _reached(values, node.body, when.both(test), inner)
            yield from _reached(values, node.orelse, when.both(test.negated()), inner)
            if isinstance(node.body[-1], ast.Return):
                when = when.both(test.negated())
        elif isinstance(node, ast.Try | ast.For | ast.While | ast.With):
            handlers = [handler.body for handler in getattr(node, "handlers", ())]
            for block in (node.body, getattr(node, "orelse", []), *handlers):
                yield from _reached(values, block, when.both(SOMETIMES), condition)
        else:
            yield _Reached(node, when, condition)
