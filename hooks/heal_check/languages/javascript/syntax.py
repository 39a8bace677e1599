"""Parses JavaScript and TypeScript, and reads their literals and conditions."""

from __future__ import annotations

import re
from collections.abc import Mapping

from tree_sitter import Node

from heal_check.languages import Unparsed, treesitter
from heal_check.languages.conditions import (
    ALWAYS,
    NEVER,
    ON_CI,
    SOMETIMES,
    When,
    ci_equals,
    is_ci_name,
    is_ci_variable,
)
from heal_check.languages.treesitter import field, parts, raw, text_of

FUNCTIONS = (
    "arrow_function",
    "function_expression",
    "function",
    "generator_function",
    "function_declaration",
    "method_definition",
)
_TRANSPARENT = (
    "parenthesized_expression",
    "as_expression",
    "satisfies_expression",
    "non_null_expression",
    "await_expression",
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def parse(path: str, source: bytes, *, lenient: bool = False) -> Node:
    """The TypeScript grammar trails the language. `lenient` passes over a small error that leaves the nesting sound."""
    if not path.endswith(("ts", "tsx")):
        from tree_sitter_javascript import language

        try:
            return treesitter.parse(language, source)
        except Unparsed:  # That grammar rejects `<p class="x">`, and the type annotations of Flow.
            path = ".tsx"
    from tree_sitter_typescript import language_tsx, language_typescript

    grammar = language_tsx if path.endswith("x") else language_typescript
    return treesitter.parse(grammar, source, lambda node: lenient and _is_small(node))


def _is_small(error: Node) -> bool:
    content = error.type.encode() if error.is_missing else raw(error)
    balanced = all(
        content.count(pair[:1]) == content.count(pair[1:]) for pair in (b"()", b"[]", b"{}")
    )
    return (
        balanced
        and len(content) < 200
        and not re.search(rb"\b(?:it|test|describe|skip|only)\b|['`]", content)
    )


def bare(node: Node) -> Node:
    """An expression without its parentheses and type assertions."""
    while node.type in _TRANSPARENT and parts(node):
        node = parts(node)[0]
    return node


def string(node: Node | None) -> str | None:
    """A string's value. A template keeps its `${...}`, and so does whatever is added to a string."""
    if node is None:
        return None
    if node.type == "binary_expression" and text_of(field(node, "operator")) == "+":
        sides = [(string(side), side) for side in parts(node)]
        return (
            "".join(f"${{{text_of(side)}}}" if value is None else value for value, side in sides)
            if any(v is not None for v, _ in sides)
            else None
        )
    if node.type not in ("string", "template_string"):
        return None

    def unescape(match: re.Match[str]) -> str:
        digits = match[1] or match[2] or match[3]
        return chr(min(int(digits, 16), 0x10FFFF)) if digits else _ESCAPES.get(match[4], match[4])

    value = re.sub(
        r"(?s)\\(?:u\{([\da-fA-F]+)\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))",
        unescape,
        text_of(node)[1:-1],
    )
    return (
        value
        if value.isascii()
        else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def member(node: Node) -> tuple[Node, str] | None:
    """The object and the name in `a.b` or `a["b"]`."""
    owner = field(node, "object")
    name = (
        text_of(field(node, "property"))
        if node.type == "member_expression"
        else string(field(node, "index"))
    )
    return (owner, name) if owner and name else None


def pairs(node: Node) -> dict[str, Node]:
    """An object literal's plain properties."""
    found = (
        (field(pair, "key"), field(pair, "value")) for pair in parts(node) if pair.type == "pair"
    )
    return (
        {string(key) or text_of(key): bare(value) for key, value in found if value}
        if node.type == "object"
        else {}
    )


def when(node: Node, constants: Mapping[str, Node | None], depth: int = 0) -> When:
    """Whether a condition holds."""
    node = bare(node)
    operator, inner = text_of(field(node, "operator")), parts(node)
    if depth > 10:
        return SOMETIMES
    if node.type in ("true", "false", "number", "string", "null", "undefined"):
        return NEVER if text_of(node) in ("false", "0", '""', "''", "null", "undefined") else ALWAYS
    if node.type == "unary_expression" and operator == "!":
        return when(inner[0], constants, depth + 1).negated()
    if node.type == "binary_expression" and operator in ("&&", "||", "??"):
        left, right = (when(side, constants, depth + 1) for side in inner)
        return left.both(right) if operator == "&&" else left.either(right)
    if node.type == "binary_expression" and operator in ("==", "===", "!=", "!=="):
        for variable, literal in (inner, inner[::-1]):
            if when(variable, constants, depth + 1) == ON_CI and literal.type in (
                "string",
                "true",
                "false",
                "undefined",
                "null",
                "number",
            ):
                equal = ci_equals(text_of(literal).strip("'\""))
                return equal.negated() if "!" in operator else equal
        return SOMETIMES
    if node.type == "call_expression":
        callee, arguments = text_of(field(node, "function")), parts(field(node, "arguments"))
        if callee == "Boolean" and arguments:
            return when(arguments[0], constants, depth + 1)
        return ON_CI if not arguments and is_ci_name(callee.rpartition(".")[2]) else SOMETIMES
    if access := member(node):
        in_env = text_of(access[0]).endswith("env")
        return ON_CI if (is_ci_variable if in_env else is_ci_name)(access[1]) else SOMETIMES
    if node.type != "identifier":
        return SOMETIMES
    value = constants.get(text_of(node))
    return (
        when(value, constants, depth + 1)
        if value
        else ON_CI
        if is_ci_name(text_of(node))
        else SOMETIMES
    )
