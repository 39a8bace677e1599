"""Parses Python with the interpreter's own parser, and reads the plain shapes of its tree."""

import ast
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from heal_check.languages.unparsed import Unparsed

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
COMPARISON_SIGNS: dict[type, str] = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}


def parse(source: bytes) -> ast.Module:
    """Raises Unparsed, also for syntax that is newer than this interpreter."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except SyntaxError as error:
        version = f"{sys.version_info[0]}.{sys.version_info[1]}"
        raise Unparsed(f"{error.msg}, in Python {version}", error.lineno or 1) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Unparsed(str(error) or "it is nested too deeply") from None


@lru_cache(maxsize=8)
def shared_tree(source: bytes) -> ast.Module:
    """Like `parse`, but a file that several readers ask for is parsed once. None may change it."""
    return parse(source)


def encoding(source: bytes) -> str:
    if source.isascii() and b"coding" not in source[:200]:
        return "utf-8"
    from tokenize import detect_encoding

    first_lines = iter(source.splitlines(keepends=True)[:2])
    name, _ = detect_encoding(first_lines.__next__)
    return name.removesuffix("-sig")


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a block and its inner blocks, but not of inner functions and classes."""
    for node in body:
        yield node
        if not isinstance(node, Definition):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from statements(getattr(node, field, ()))


def assigned(node: ast.stmt) -> list[str]:
    """The plain names that a statement assigns."""
    targets: Iterable[ast.AST] = ()
    if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
        targets = ast.walk(node.target)
    elif isinstance(node, ast.Assign):
        targets = [name for target in node.targets for name in items(target)]
    return [name.id for name in targets if isinstance(name, ast.Name)]


def assigned_in(function: Function) -> list[str]:
    """The names that a function's own statements assign, once for each assignment."""
    return [name for node in statements(function.body) for name in assigned(node)]


def parameters(function: Function) -> list[str]:
    given = function.args
    return [argument.arg for argument in (*given.posonlyargs, *given.args, *given.kwonlyargs)]


def items(node: ast.expr) -> list[ast.expr]:
    """The items of a list, tuple or set. Any other expression is its own only item."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return node.elts
    return [node]


def callee(node: ast.expr) -> ast.expr:
    """What a decorator or mark names, whether or not it is called."""
    if isinstance(node, ast.Call):
        return node.func
    return node


def name_of(node: ast.AST | None) -> str:
    """A plain name. It is empty for any other expression."""
    if isinstance(node, ast.Name):
        return node.id
    return ""


def string_of(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None


def keywords(node: ast.expr) -> dict[str | None, ast.expr]:
    """The keyword arguments of a call."""
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords}
    return {}
