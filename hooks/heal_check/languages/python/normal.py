"""The normal form of Python: its syntax tree, and the comments that tools obey."""

import ast
import re
from bisect import bisect_right

from heal_check.languages.python import syntax

_DIRECTIVE = (
    rb"(?i)#!/|#[ \t]*(?:noqa|nosec|///"
    rb"|(?:type|pragma|pyright|mypy|pylint|ruff|flake8|isort|cython|distutils|ty)[ \t]*:)"
)
_SCRIPT_METADATA = rb"(?m)^# /// [\w-]+\r?\n(?:#.*\n)+?# ///\r?$"
"""The comment block in which a script lists its dependencies, for `uv run` or pipx."""


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    """With `code_only`, the marks that pytest and unittest skip by do not count either."""
    form: list[object] = []
    statement_lines = []
    # Not recursive, since one long sum is deeper than the stack.
    pending: list[object] = [syntax.parse(source)]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            if code_only:
                node = [item for item in node if not _is_incidental(item)]
            form.append(len(node))
            pending += node
        elif isinstance(node, ast.AST):
            form.append(type(node))
            if isinstance(node, ast.stmt):
                statement_lines.append(node.lineno)
            pending += _fields(node)
        elif type(node) is int:
            form.append(hex(node))  # Python refuses to write a huge number in decimal.
        else:
            form.append(repr(node))
    if code_only:
        return form, None
    return form, _directives(source, sorted(statement_lines))


def _fields(node: ast.AST) -> list[object]:
    docstring = _bare_string(node)
    if docstring is not None:
        return [_docstring(docstring)]
    if isinstance(node, ast.Delete):
        # Formatters drop the parentheses of `del (a, b)`.
        return [[item for target in node.targets for item in syntax.items(target)]]
    # `kind` is the `u` prefix of a string.
    return [getattr(node, field, None) for field in node._fields if field != "kind"]


def _is_incidental(node: object) -> bool:
    if isinstance(node, ast.Import):
        return all(alias.name in ("pytest", "unittest") for alias in node.names)
    if isinstance(node, ast.Call | ast.Attribute):
        name = ast.unparse(syntax.callee(node))
        return re.search(r"(?:mark|unittest)\.(?:skip|xfail|flaky)", name) is not None
    return _bare_string(node) is not None


def _bare_string(node: object) -> str | None:
    if isinstance(node, ast.Expr):
        return syntax.string_of(node.value)
    return None


def _docstring(content: str) -> str:
    """Formatters re-indent docstrings. A doctest's lines keep their place under its prompt."""
    lines = []
    margin = None
    for line in content.expandtabs().strip().split("\n"):
        indent = len(line) - len(line.lstrip())
        if line.lstrip().startswith(">>>"):
            margin = indent
            line = line.rstrip()
        elif not line.strip():
            margin = None
        if margin is None:
            lines.append(line.strip())
        else:
            lines.append(f"{indent - margin}:{line.lstrip()}")
    return "\n".join(lines)


def _directives(source: bytes, statement_lines: list[int]) -> list[tuple[int, bytes]]:
    """Each directive comment, with the number of statements before it."""
    if not re.search(_DIRECTIVE, source):
        return []
    import io
    import tokenize

    try:
        tokens = list(tokenize.tokenize(io.BytesIO(source).readline))
    except (tokenize.TokenError, SyntaxError):
        return [(0, source)]
    found = [(0, block) for block in re.findall(_SCRIPT_METADATA, source)]
    for token in tokens:
        if token.type != tokenize.COMMENT:
            continue
        comment = token.string.encode()
        match = re.search(_DIRECTIVE, comment)
        if match:
            directive = b"".join(comment[match.start() :].split())
            found.append((bisect_right(statement_lines, token.start[0]), directive))
    return found
