"""The cases of a parametrized test, under the labels that pytest gives them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS
from heal_check.languages.python import syntax
from heal_check.languages.python.marks import listed_marks
from heal_check.languages.python.module import Known, Module, assigned, statements
from heal_check.languages.python.walk import Walk
from heal_check.model.source import Mark


class Case(NamedTuple):
    label: str
    numbered: str
    """What pytest calls it if it has no id, and a value that is no string or number: `cart0` for the first cart."""
    node: ast.expr
    width: int
    """How many arguments the case fills."""
    marks: list[Mark]
    arguments: Known
    """The literal values that the test receives."""


def cases(module: Module, function: syntax.Function) -> Iterator[Case]:
    for call in function.decorator_list:
        if not isinstance(call, ast.Call) or not module.dotted(call.func).endswith(
            "mark.parametrize"
        ):
            continue
        given = dict(zip(("argnames", "argvalues"), call.args, strict=False)) | {
            k.arg: k.value for k in call.keywords
        }
        if "argnames" not in given or "argvalues" not in given:
            continue
        names = module.value(given["argnames"], {})
        names = (
            names.strip(" ,").split(",")
            if isinstance(names, str)
            else names
            if isinstance(names, list)
            else [""]
        )
        ids = module.value(given["ids"], {}) if "ids" in given else None
        values = module.variable(given["argvalues"]) or given["argvalues"]
        for index, node in enumerate(getattr(values, "elts", ())):
            named = ids[index] if isinstance(ids, list) and index < len(ids) else None
            case = _case(module, node, [str(name).strip() for name in names], index, named)
            yield case._replace(arguments={}) if "indirect" in given else case


def singled_out(
    module: Module, function: syntax.Function, listed: Iterable[Case]
) -> Iterator[Mark]:
    """The skips in a test's body that its arguments alone decide, as in `if engine == "fast": pytest.skip()`."""
    rebound = {name for node in statements(function.body) for name in assigned(node)}
    for case in listed:
        if known := {name: value for name, value in case.arguments.items() if name not in rebound}:
            skips = (
                mark
                for mark in Walk(module, known).function(function)
                if mark.kind in ("skip", "ci")
            )
            if mark := next(skips, None):
                yield mark._replace(kind="case", edit=None, condition=case.label)


def is_param(module: Module, node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and module.dotted(node.func) == "pytest.param"


def _case(module: Module, node: ast.expr, names: list[str], index: int, named: object) -> Case:
    width, keywords, stand_ins = len(names), {}, [f"{name}{index}" for name in names]
    values: list[ast.expr] = getattr(node, "elts", [node]) if width > 1 else [node]
    if isinstance(node, ast.Call) and is_param(module, node):
        values, keywords = node.args, {keyword.arg: keyword for keyword in node.keywords}
    parts = [
        str(value.value) if isinstance(value, ast.Constant) else ast.unparse(value)
        for value in values
    ]
    numbered = "-".join(
        part if isinstance(value, ast.Constant | ast.UnaryOp) else stand_in
        for value, part, stand_in in zip(values, parts, stand_ins, strict=False)
    )
    written = "-".join(parts)
    named = module.value(keywords["id"].value, {}) if "id" in keywords else named
    marks = []
    if "marks" in keywords and isinstance(node, ast.Call) and values:
        ours = {"marks", "id"} if named == numbered != written else {"marks"}
        edit = _unmarking(module, node, keywords["marks"], whole=keywords.keys() <= ours)
        marks = listed_marks(module, keywords["marks"].value, ALWAYS, edit)
    label = named if isinstance(named, str) else written
    numbered = label if isinstance(named, str) or not numbered.isascii() else numbered
    literals = {
        name: v.value for name, v in zip(names, values, strict=False) if isinstance(v, ast.Constant)
    }
    return Case(label.encode("unicode_escape").decode(), numbered, node, width, marks, literals)


def _unmarking(
    module: Module, call: ast.Call, keyword: ast.keyword, *, whole: bool
) -> tuple[int, int, bytes]:
    """The edit that drops `marks=`, or the `whole` of `pytest.param` if it adds nothing else."""
    if not whole:
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        return module.span(arguments[arguments.index(keyword) - 1])[1], module.span(keyword)[1], b""
    start, end = module.span(call)
    inner = (
        module.source.data[module.span(call.args[0])[0] : module.span(call.keywords[0])[0]]
        .rstrip()
        .removesuffix(b",")
    )
    return start, end, inner if len(call.args) == 1 else b"(" + inner + b")"
