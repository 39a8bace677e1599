"""Python's syntax tree as terms."""

import ast
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from heal_check.languages.python import syntax
from heal_check.model import terms
from heal_check.model.terms import FALSE, NOTHING, NULL, TRUE, Term

_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.USub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Not: "not",
    ast.And: "and",
    ast.Or: "or",
    **syntax.COMPARISON_SIGNS,
}
ASYNC = terms.name("async")
"""Stands among the decorators of a coroutine function."""


def lower_file(source: bytes) -> Term:
    return _block(syntax.shared_tree(source).body)


def _lower(node: ast.AST | None) -> Term:
    if node is None:
        return NULL
    if convert := _CONVERTERS.get(type(node)):
        return convert(node)
    return _unknown(node)


def _unknown(node: ast.AST) -> Term:
    children = [child for child in ast.iter_child_nodes(node) if child._fields]
    return Term("other", type(node).__name__, _each(children))


def _each(nodes: Iterable[ast.AST | None]) -> list[Term]:
    return [_lower(node) for node in nodes]


def _block(nodes: Iterable[ast.stmt]) -> Term:
    return terms.block([term for node in nodes for term in _statements(node)])


def _statements(node: ast.stmt) -> Iterator[Term]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from _imports(node)
        return
    term = _lower(node)
    last_line = node.end_lineno or node.lineno
    if isinstance(node, ast.With | ast.AsyncWith):
        last_line = max(node.lineno, node.body[0].lineno - 1)
    yield term.placed(node.lineno, last_line)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[Term]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield terms.imported(alias.asname or alias.name, module, alias.name)
        elif alias.asname:
            yield terms.imported(alias.asname, alias.name)
        else:
            top = alias.name.partition(".")[0]
            yield terms.imported(top, top)


def _sign(node: ast.AST) -> str:
    return _SIGNS.get(type(node), type(node).__name__)


def _constant(node: ast.Constant) -> Term:
    value = node.value
    if isinstance(value, bool):
        if value:
            return TRUE
        return FALSE
    if isinstance(value, int | float) and abs(value) < 1e300:
        return terms.number(value)
    if isinstance(value, bytes):
        return terms.text(value.decode("latin-1"))
    if isinstance(value, str):
        return terms.text(value)
    if value is None:
        return NULL
    return Term("other", type(value).__name__)


def _call(node: ast.Call) -> Term:
    keywords = [Term("keyword", word.arg or "**", [_lower(word.value)]) for word in node.keywords]
    return terms.call(_lower(node.func), *_each(node.args), *keywords)


def _comparison(node: ast.Compare) -> Term:
    operands = _each([node.left, *node.comparators])
    links = []
    for sign, left, right in zip(node.ops, operands, operands[1:], strict=False):
        if isinstance(sign, ast.NotIn):
            links.append(terms.operator("not", terms.operator("in", left, right)))
        else:
            links.append(terms.operator(_sign(sign), left, right))
    if len(links) == 1:
        return links[0]
    return terms.operator("and", *links)


def _subscript(node: ast.Subscript) -> Term:
    if isinstance(node.slice, ast.Slice):
        return terms.operator("slice", *_each([node.value, node.slice.lower, node.slice.upper]))
    return Term("index", "", _each([node.value, node.slice]))


def _dictionary(node: ast.Dict) -> Term:
    entries = []
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            entries.append(terms.operator("spread", _lower(value)))
        else:
            entries.append(terms.pair(_lower(key), _lower(value)))
    return Term("map", "", entries)


def _parameters(arguments: ast.arguments) -> list[Term]:
    def parameter(argument: ast.arg, default: ast.expr | None) -> Term:
        if default is None:
            return terms.name(argument.arg)
        return Term("keyword", argument.arg, [_lower(default)])

    positional = [*arguments.posonlyargs, *arguments.args]
    missing: list[ast.expr | None] = [None for _ in positional[len(arguments.defaults) :]]
    found = list(map(parameter, positional, [*missing, *arguments.defaults]))
    if arguments.vararg:
        found.append(terms.operator("spread", terms.name(arguments.vararg.arg)))
    found += map(parameter, arguments.kwonlyargs, arguments.kw_defaults)
    # A method is looked up on its instance, which is no argument of the call.
    return [term for term in found if term.value not in ("self", "cls")]


def _function(node: syntax.Function) -> Term:
    decorators = [_lower(item).at(item.lineno, item.lineno) for item in node.decorator_list]
    if isinstance(node, ast.AsyncFunctionDef):
        decorators.append(ASYNC)
    body = terms.Body(lambda: _block(node.body))
    return terms.function(node.name, _parameters(node.args), body, decorators)


def _expression(node: ast.Expr) -> Term:
    """`await` is kept only before a whole statement, where its absence drops a coroutine."""
    if isinstance(node.value, ast.Await):
        return terms.operator("await", _lower(node.value))
    return _lower(node.value)


def _lambda(node: ast.Lambda) -> Term:
    body = terms.block([Term("exit", "return", [_lower(node.body)])])
    return terms.function("", _parameters(node.args), body)


def _class(node: ast.ClassDef) -> Term:
    bases = terms.listing(_each(node.bases))
    decorators = terms.listing(_each(node.decorator_list))
    return Term("class", node.name, [bases, _block(node.body), decorators])


def _annotated(node: ast.AnnAssign) -> Term:
    if node.value is None:
        return NOTHING
    return terms.assign(_lower(node.target), _lower(node.value))


def _augmented(node: ast.AugAssign) -> Term:
    target = _lower(node.target)
    return terms.assign(target, terms.operator(_sign(node.op), target, _lower(node.value)))


def _with(node: ast.With) -> Term:
    items = [
        terms.assign(_lower(item.optional_vars), _lower(item.context_expr)) for item in node.items
    ]
    return Term("with", "", [terms.listing(items), _block(node.body)])


def _try(node: ast.Try) -> Term:
    handlers = []
    for handler in node.handlers:
        types = terms.listing(_each(filter(None, [handler.type])))
        handlers.append(Term("handler", handler.name or "", [types, _block(handler.body)]))
    return Term("try", "", [_block([*node.body, *node.orelse]), _block(node.finalbody), *handlers])


def _match(node: ast.Match) -> Term:
    rest = terms.block([])
    for case in reversed(node.cases):
        pattern = case.pattern
        if isinstance(pattern, ast.MatchAs) and pattern.pattern is None and case.guard is None:
            rest = _block(case.body)
            continue
        wanted = _lower(pattern)
        condition = terms.operator("==", _lower(node.subject), wanted)
        rest = terms.block([terms.branch(condition, _block(case.body), rest)])
    return rest


def _sequence(node: ast.List) -> Term:
    return terms.listing(_each(node.elts))


def _comprehension(node: ast.ListComp) -> Term:
    """One that only picks among rows reads as `rows.filter(...)` does in JavaScript."""
    first = node.generators[0]
    row = _lower(first.target)
    if len(node.generators) > 1 or len(first.ifs) != 1 or _lower(node.elt) != row:
        return _unknown(node)
    keeps = terms.function("", [row], terms.block([Term("exit", "return", _each(first.ifs))]))
    return terms.call(terms.member(_lower(first.iter), "filter"), keeps)


def _for(node: ast.For) -> Term:
    return Term("loop", "", [_lower(node.target), _lower(node.iter), _block(node.body)])


def _while(node: ast.While) -> Term:
    source = _lower(node.test)
    if source == FALSE:
        source = terms.listing([])
    return Term("loop", "", [NOTHING, source, _block(node.body)])


_CONVERTERS: dict[type, Callable[[Any], Term]] = {
    ast.Name: lambda node: terms.name(node.id),
    ast.Constant: _constant,
    ast.Attribute: lambda node: terms.member(_lower(node.value), node.attr),
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.Compare: _comparison,
    ast.BoolOp: lambda node: terms.operator(_sign(node.op), *_each(node.values)),
    ast.BinOp: lambda node: terms.operator(_sign(node.op), *_each([node.left, node.right])),
    ast.UnaryOp: lambda node: terms.operator(_sign(node.op), _lower(node.operand)),
    ast.IfExp: lambda node: terms.operator("?", *_each([node.test, node.body, node.orelse])),
    ast.Await: lambda node: _lower(node.value),
    ast.NamedExpr: lambda node: _lower(node.value),
    ast.Starred: lambda node: terms.operator("spread", _lower(node.value)),
    ast.JoinedStr: lambda node: terms.operator("template", *_each(node.values)),
    ast.FormattedValue: lambda node: _lower(node.value),
    ast.List: _sequence,
    ast.Tuple: _sequence,
    ast.Set: _sequence,
    ast.Dict: _dictionary,
    ast.ListComp: _comprehension,
    ast.Lambda: _lambda,
    ast.Yield: lambda node: Term("exit", "yield", [_lower(node.value)]),
    ast.Expr: _expression,
    ast.FunctionDef: _function,
    ast.AsyncFunctionDef: _function,
    ast.ClassDef: _class,
    ast.Assign: lambda node: terms.assign(_lower(node.targets[0]), _lower(node.value)),
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Delete: lambda node: terms.operator("delete", *_each(node.targets)),
    ast.Assert: lambda node: Term("assert", "", [_lower(node.test)]),
    ast.If: lambda node: terms.branch(_lower(node.test), _block(node.body), _block(node.orelse)),
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _while,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.Match: _match,
    ast.MatchValue: lambda node: _lower(node.value),
    ast.Raise: lambda node: Term("raise", "", [_lower(node.exc)]),
    ast.Return: lambda node: Term("exit", "return", [_lower(node.value)]),
    ast.Break: lambda node: Term("exit", "break"),
    ast.Continue: lambda node: Term("exit", "continue"),
}
