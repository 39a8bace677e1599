"""The cases of a parametrized test, under the labels that pytest gives them."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Methods, Module
from heal_check.languages.python.skips.marks import body_marks, listed_marks
from heal_check.languages.python.skips.values import Known, Values
from heal_check.model.source import Edit, Mark


class Case(NamedTuple):
    label: str
    numbered: str
    """pytest's label where a value is no string or number: `cart0` for the first cart."""
    node: ast.expr
    width: int
    """How many arguments the case fills."""
    marks: list[Mark]
    arguments: Known
    """The literal values that the test receives."""


def cases(module: Module, function: syntax.Function) -> Iterator[Case]:
    for call in function.decorator_list:
        if isinstance(call, ast.Call) and module.dotted(call.func).endswith("mark.parametrize"):
            yield from _cases_of(module, call)


def _cases_of(module: Module, call: ast.Call) -> Iterator[Case]:
    given = syntax.keywords(call)
    given.update(zip(("argnames", "argvalues"), call.args, strict=False))
    if "argnames" not in given or "argvalues" not in given:
        return
    rows = _rows(module.variable(given["argvalues"]) or given["argvalues"])
    if rows is None:
        return
    values = Values(module)
    names = _argument_names(values.value(given["argnames"]))
    labels = None
    if "ids" in given:
        labels = values.value(given["ids"])
    for index, node in enumerate(rows):
        label = None
        if isinstance(labels, list) and index < len(labels):
            label = labels[index]
        case = _case(module, node, names, index, label)
        if "indirect" in given:
            case = case._replace(arguments={})  # The values go to fixtures, not to the test.
        yield case


def _rows(table: ast.expr) -> list[ast.expr] | None:
    """The rows of a list, or of several that are added up. None where they are computed."""
    if isinstance(table, ast.List | ast.Tuple | ast.Set):
        return table.elts
    if isinstance(table, ast.BinOp) and isinstance(table.op, ast.Add):
        first = _rows(table.left)
        second = _rows(table.right)
        if first is not None and second is not None:
            return first + second
    return None


def _argument_names(given: object) -> list[str]:
    if isinstance(given, str):
        given = given.strip(" ,").split(",")
    if isinstance(given, list):
        return [str(name).strip() for name in given]
    return [""]


def singled_out(
    module: Module,
    function: syntax.Function,
    listed: Iterable[Case],
    methods: Methods,
) -> Iterator[Mark]:
    """The skips that a test's arguments alone decide, as `if engine == "fast": skip()` does."""
    rebound = syntax.assigned_in(function)
    is_one_table = len(function.decorator_list) == 1
    for case in listed:
        known = {name: value for name, value in case.arguments.items() if name not in rebound}
        if not known:
            continue
        if is_one_table and len(case.arguments) == case.width:
            known["request.node.name"] = f"{function.name}[{case.label}]"
            known["request.node.callspec.id"] = case.label
        for mark in body_marks(module, function, known, methods):
            if mark.kind in ("skip", "ci"):
                yield mark._replace(kind="case", edit=None, condition=case.label)
                break


def as_param(module: Module, node: ast.expr) -> ast.Call | None:
    """The case as a call of `pytest.param`, if it is one."""
    if isinstance(node, ast.Call) and module.dotted(node.func) == "pytest.param":
        return node
    return None


def _case(module: Module, node: ast.expr, names: list[str], index: int, given: object) -> Case:
    """`given` is the id that the `ids` list gives it."""
    values = syntax.items(node) if len(names) > 1 else [node]
    options = {}
    param = as_param(module, node)
    if param:
        values = param.args
        options = syntax.keywords(param)
    if "id" in options:
        given = Values(module).value(options["id"])

    written = "-".join(map(_spelling, values))
    numbered = _numbered_label(values, names, index)
    marks = []
    if param and values and "marks" in options:
        # heal gives a case the id that it had, so that it keeps it. That goes with the marker.
        ours = {"marks"}
        if given == numbered != written:
            ours.add("id")
        edit = _unmarking(module, param, whole=options.keys() <= ours)
        marks = listed_marks(module, options["marks"], ALWAYS, edit)

    label = written
    if isinstance(given, str):
        label = given
    if isinstance(given, str) or not numbered.isascii():
        numbered = label
    literals = {
        name: value.value
        for name, value in zip(names, values, strict=False)
        if isinstance(value, ast.Constant)
    }
    escaped = label.encode("unicode_escape").decode()
    return Case(escaped, numbered, node, len(names), marks, literals)


def _spelling(value: ast.expr) -> str:
    if isinstance(value, ast.Constant):
        return str(value.value)
    return ast.unparse(value)


def _numbered_label(values: list[ast.expr], names: list[str], index: int) -> str:
    parts = []
    for value, name in zip(values, names, strict=False):
        if isinstance(value, ast.Constant | ast.UnaryOp):
            parts.append(_spelling(value))
        else:
            parts.append(f"{name}{index}")
    return "-".join(parts)


def _unmarking(module: Module, call: ast.Call, *, whole: bool) -> Edit:
    """The edit that drops `marks=`, or the `whole` of `pytest.param` if it adds nothing else."""
    if not whole:
        arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        marks = next(keyword for keyword in call.keywords if keyword.arg == "marks")
        previous = arguments[arguments.index(marks) - 1]
        return module.end(previous), module.end(marks), b""
    if len(call.args) == 1:
        value = module.reindented(call.args[0], module.source.indent(call.lineno))
        return module.start(call), module.end(call), value
    # The values become a tuple, laid out as they are.
    data = module.source.data
    values = data[module.end(call.func) : module.start(call.keywords[0])].rstrip()
    closing = data[module.end(call.keywords[-1]) : module.end(call)]
    return module.start(call), module.end(call), values.removesuffix(b",") + closing
