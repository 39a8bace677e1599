"""The normal form of Python: its syntax tree, and the comments that tools obey."""

import ast
import re
from bisect import bisect_right

from heal_check.languages.python.syntax import parse

_DIRECTIVE = (
    rb"(?i)#!/|#[ \t]*(?:noqa|nosec|(?:type|pragma|pyright|mypy|pylint|ruff|flake8|isort|cython|distutils"
    rb"|ty)[ \t]*:|///)"
)


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    """With `code_only`, docstrings, directives and the marks that pytest and unittest skip by do not count."""
    form: list[object] = []
    statement_lines = []
    pending: list[object] = [parse(source)]
    while pending:  # Not recursive: one long sum is deeper than the stack.
        node = pending.pop()
        if isinstance(node, list):
            nodes = [item for item in node if not _is_incidental(item)] if code_only else node
            form.append(len(nodes))
            pending += nodes
        elif not isinstance(node, ast.AST):
            form.append(hex(node) if type(node) is int else repr(node))
        else:
            form.append(type(node))
            if isinstance(node, ast.stmt):
                statement_lines.append(node.lineno)
            if (content := _bare_string(node)) is not None:
                form.append(_docstring(content))
            elif isinstance(node, ast.Delete):
                pending.append(
                    [item for target in node.targets for item in getattr(target, "elts", [target])]
                )
            else:
                pending += (getattr(node, field, None) for field in node._fields if field != "kind")
    return form, None if code_only else _directives(source, sorted(statement_lines))


def _is_incidental(node: object) -> bool:
    if isinstance(node, ast.Import):
        return all(alias.name in ("pytest", "unittest") for alias in node.names)
    name = (
        ast.unparse(getattr(node, "func", node))
        if isinstance(node, ast.Call | ast.Attribute)
        else ""
    )
    return _bare_string(node) is not None or bool(
        re.search(r"(?:mark|unittest)\.(?:skip|xfail|flaky)", name)
    )


def _bare_string(node: object) -> str | None:
    if (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    ):
        return node.value.value
    return None


def _docstring(content: str) -> str:
    """Formatters re-indent docstrings. A doctest's lines keep their place relative to its prompt."""
    lines, margin = [], None
    for line in content.expandtabs().strip().split("\n"):
        if line.lstrip().startswith(">>>"):
            margin = len(line) - len(line.lstrip())
            line = line.rstrip()
        elif not line.strip():
            margin = None
        lines.append(
            line.strip()
            if margin is None
            else f"{len(line) - len(line.lstrip()) - margin}:{line.lstrip()}"
        )
    return "\n".join(lines)


def _directives(source: bytes, statement_lines: list[int]) -> list[tuple[int, bytes]]:
    """Each directive comment, with the number of statements before it."""
    if not re.search(_DIRECTIVE, source):
        return []
    import io
    import tokenize

    found = []
    try:
        for token in tokenize.tokenize(io.BytesIO(source).readline):
            comment = token.string.encode() if token.type == tokenize.COMMENT else b""
            if match := re.search(_DIRECTIVE, comment):
                found.append(
                    (
                        bisect_right(statement_lines, token.start[0]),
                        b"".join(comment[match.start() :].split()),
                    )
                )
    except (tokenize.TokenError, SyntaxError):
        return [(0, source)]
    return found
