"""Parses JavaScript and TypeScript, and reads the plain shapes of their trees."""

import re

from tree_sitter import Node

from heal_check.languages import treesitter
from heal_check.languages.treesitter import field, parts, text_of
from heal_check.languages.unparsed import Unparsed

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
_ESCAPE = r"(?s)\\(?:u\{([\da-fA-F]+)\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_SMALL_ERROR = 200


def parse(path: str, source: bytes, *, lenient: bool = False) -> Node:
    """Raises Unparsed.

    The TypeScript grammar trails the language, so `lenient` passes over a small error that leaves
    the nesting sound.
    """
    has_jsx = path.endswith("x")
    if not is_typescript(path):
        from tree_sitter_javascript import language

        try:
            return treesitter.parse(language, source)
        except Unparsed:
            # That grammar rejects `<p class="x">`, and the type annotations of Flow.
            has_jsx = True
    from tree_sitter_typescript import language_tsx, language_typescript

    grammar = language_typescript
    if has_jsx:
        grammar = language_tsx
    return treesitter.parse(grammar, source, lambda node: lenient and _is_small(node))


def is_typescript(path: str) -> bool:
    return path.endswith(("ts", "tsx"))


def _is_small(error: Node) -> bool:
    content = treesitter.error_text(error)
    if len(content) >= _SMALL_ERROR:
        return False
    if any(
        content.count(opening) != content.count(closing)
        for opening, closing in (b"()", b"[]", b"{}")
    ):
        return False
    return not re.search(rb"\b(?:it|test|describe|skip|only)\b|['`]", content)


def bare(node: Node) -> Node:
    """An expression without its parentheses and type assertions."""
    while node.type in _TRANSPARENT and parts(node):
        node = parts(node)[0]
    return node


def operator(node: Node) -> str:
    return text_of(field(node, "operator"))


def arguments(call: Node | None) -> list[Node]:
    return parts(field(call, "arguments"))


def parameter_names(function: Node | None) -> list[str]:
    """Every word among a function's parameters, so destructured names too."""
    declared = field(function, "parameters") or field(function, "parameter")
    return re.findall(r"[\w$]+", text_of(declared))


def private_name(function: Node) -> str:
    """The name of a function that no other file can call. It is empty for any other."""
    named = function
    statement = function
    if function.parent and function.parent.type == "variable_declarator":
        named = function.parent
        statement = named.parent or named
    elif function.type != "function_declaration":
        return ""
    if statement.parent and statement.parent.type == "export_statement":
        return ""
    return text_of(field(named, "name"))


def count_of(name: str, source: bytes) -> int:
    return len(re.findall(rb"(?<![\w$])%s(?![\w$])" % re.escape(name).encode(), source))


def result_of(function: Node) -> Node | None:
    """What a function returns, if that is all that it does."""
    body = field(function, "body")
    if body is None or body.type != "statement_block":
        return body
    statements = parts(body)
    if [statement.type for statement in statements] != ["return_statement"]:
        return None
    return next(iter(parts(statements[0])), None)


def parameters(function: Node | None) -> list[Node]:
    """The name or pattern of each parameter, without its type."""
    single = field(function, "parameter")
    if single:
        return [single]
    return [field(item, "pattern") or item for item in parts(field(function, "parameters"))]


def string(node: Node | None) -> str | None:
    """A string's value. A template keeps its `${...}`, and so does what is added to a string."""
    if node is None:
        return None
    if node.type == "binary_expression" and operator(node) == "+":
        return _concatenation(parts(node))
    if node.type not in ("string", "template_string"):
        return None
    value = re.sub(_ESCAPE, _unescaped, text_of(node)[1:-1])
    if value.isascii():
        return value
    # Two escapes may be the halves of one character.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _concatenation(sides: list[Node]) -> str | None:
    values = [string(side) for side in sides]
    if all(value is None for value in values):
        return None
    return "".join(
        placeholder(text_of(side)) if value is None else value
        for side, value in zip(sides, values, strict=True)
    )


def placeholder(expression: str) -> str:
    """How a title shows a part that is computed."""
    return "${" + expression + "}"


def _unescaped(match: re.Match[str]) -> str:
    digits = match[1] or match[2] or match[3]
    if digits:
        return chr(min(int(digits, 16), 0x10FFFF))
    return _ESCAPES.get(match[4], match[4])


def member(node: Node) -> tuple[Node, str] | None:
    """The object and the name in `a.b` or `a["b"]`."""
    owner = field(node, "object")
    name: str | None = text_of(field(node, "property"))
    if node.type != "member_expression":
        name = string(field(node, "index"))
    if owner and name:
        return owner, name
    return None


def pairs(node: Node) -> dict[str, Node]:
    """An object literal's plain properties."""
    if node.type != "object":
        return {}
    found = {}
    for pair in parts(node):
        key = field(pair, "key")
        value = field(pair, "value")
        if pair.type == "pair" and value:
            found[string(key) or text_of(key)] = bare(value)
    return found
