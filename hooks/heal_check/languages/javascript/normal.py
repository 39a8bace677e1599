"""The normal form of JavaScript and TypeScript: the tree, less what formatters may change."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import field, last_line_of, line_of, parts, raw

_FOR_BUILDS = (
    rb"@(?:jest|vitest|jsx|ts-|flow|vite-|module-tag|__PURE__)|webpack[A-Z]"
    rb"|^///\s*<|^//[#@]|#__PURE__"
)
_FOR_LINTERS = rb"@format|eslint|biome-ignore|(?:istanbul|c8|v8) ignore"
_LISTS = ("program", "statement_block", "class_body", "switch_case", "switch_default")
_MEMBER_LISTS = ("object_type", "interface_body")
_KEYED = (
    "pair",
    "pair_pattern",
    "method_definition",
    "property_signature",
    "method_signature",
    "field_definition",
    "public_field_definition",
    "enum_assignment",
    "enum_body",
)
_ACCESS = (
    "member_expression",
    "subscript_expression",
    "call_expression",
    "non_null_expression",
    "new_expression",
)
# A line break after these ends the statement. tree-sitter joins the lines again before `(`, `[`,
# `<` or a backtick.
_RESTRICTED = (
    "return",
    "throw",
    "yield",
    "break",
    "continue",
    "async",
    "abstract",
    "declare",
    "type",
    "namespace",
    "accessor",
)
_MODIFIERS = (
    b"static",
    b"get",
    b"set",
    b"async",
    b"abstract",
    b"declare",
    b"readonly",
    b"accessor",
    b"override",
)
_POSTFIX = ("!", "++", "--", "as", "satisfies")
_SPREAD_TAKES_COMMA = ("array", "object", "arguments", "tuple_type")
Item = Node | bytes | str


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    directive = _FOR_BUILDS if code_only else _FOR_BUILDS + b"|" + _FOR_LINTERS
    form: list[bytes | str] = []
    # Not recursive, since one long sum is deeper than the stack.
    pending: list[Item] = [syntax.parse(path, source)]
    while pending:
        item = pending.pop()
        if not isinstance(item, Node):
            form.append(item)
        elif item.type not in ("comment", "html_comment"):
            pending += reversed(_expand(item))
        elif re.search(directive, raw(item)):
            form += ["directive", b"".join(raw(item).split())]
    return form


def _expand(node: Node) -> list[Item]:
    """What stands for a node: tokens, and the nodes inside it."""
    kind = node.type
    if kind == "string":
        return _string(node)
    if kind == "number":
        return [_number(raw(node))]
    if kind == "regex_flags":
        return [bytes(sorted(raw(node)))]
    if not node.child_count:
        return [raw(node)]
    if _only_wraps(node):
        return list(node.named_children)
    if kind in ("template_string", "template_literal_type", "regex"):
        return [kind, *_verbatim(node), "end"]
    if kind == "jsx_element":
        return [kind, *_jsx(node), "end"]
    return [kind, *_children(node), "end"]


def _only_wraps(node: Node) -> bool:
    """Whether a node adds nothing to what is inside it."""
    kind = node.type
    if kind == "parenthesized_expression":
        return not _parentheses_matter(node)
    if kind in ("union_type", "intersection_type"):
        return len(parts(node)) == 1  # It has only a leading `|` or `&`.
    if kind == "required_parameter":
        return node.child_count == 1
    return kind == "parenthesized_type"


def _children(node: Node) -> Iterator[Item]:
    kind = node.type
    tokens = [None, *(child for child in node.children if child.type != "comment"), None]
    index = 0
    for child in node.children:
        if child.type == "comment":
            yield child
            continue
        index += 1
        before = tokens[index - 1]
        after = tokens[index + 1]
        if _is_optional(kind, before, child, after):
            continue
        if kind == "arrow_function" and child == field(node, "parameter"):
            yield from ("formal_parameters", b"(", child, b")", "end")
            continue
        if child.type in _POSTFIX and before and line_of(child) > last_line_of(before):
            yield "line break"
        yield child
        if child.type in _RESTRICTED and after and after.type != ";":
            if line_of(after) > last_line_of(child):
                yield "line break"
    if kind == "new_expression" and not field(node, "arguments"):
        yield from ("arguments", b"(", b")", "end")


def _is_optional(parent: str, before: Node | None, token: Node, after: Node | None) -> bool:
    """Whether a semicolon or a comma could be left out."""
    if token.type == ";":
        return parent not in ("for_statement", "empty_statement") and raw(before) not in _MODIFIERS
    if token.type == "empty_statement":
        return parent in _LISTS
    if token.type != ",":
        return False
    if parent in _MEMBER_LISTS:
        return True
    is_trailing = before and before.is_named and after and after.type in (")", "]", "}", ">")
    if not is_trailing:
        return False
    # After a rest parameter or pattern, a comma is a syntax error.
    return parent in _SPREAD_TAKES_COMMA or not raw(before).startswith(b"...")


def _parentheses_matter(node: Node) -> bool:
    parent = node.parent
    if parent is None or not parts(node):
        return True
    inner = syntax.bare(node)
    content = parts(node)[0].type
    is_first = parts(parent)[0] == node
    if parent.type == "expression_statement":
        return inner.type == "string"  # ("use strict") is no directive.
    if parent.type == "non_null_expression" and content in (
        "as_expression",
        "satisfies_expression",
    ):
        return True
    if parent.type in _ACCESS and is_first:
        # (a?.b).c throws where a?.b.c does not.
        ends_optional_chain = b"?." in raw(node) and inner.type in _ACCESS
        # tree-sitter binds `await f<T>()` and `!f<T>()` the wrong way.
        is_prefixed = content in ("await_expression", "unary_expression")
        return ends_optional_chain or (is_prefixed and bool(field(parent, "type_arguments")))
    if parent.type == "binary_expression":
        return _are_required(syntax.operator(parent), inner)
    return parent.type == "assignment_expression" and is_first


def _are_required(operator: str, operand: Node) -> bool:
    """Whether an operand without its parentheses would be a syntax error."""
    if operand.type not in ("binary_expression", "unary_expression"):
        return False
    operators = {operator, syntax.operator(operand)}
    if "??" in operators and not operators.isdisjoint(("||", "&&")):
        return True
    return operator == "**" and operand.type == "unary_expression"


def _string(node: Node) -> list[Item]:
    content = raw(node)[1:-1]
    parent = node.parent
    if parent and parent.type == "jsx_attribute":
        content = content.replace(b"&quot;", b'"').replace(b"&apos;", b"'")
    else:
        content = re.sub(rb"(?s)\\(.)", _without_escaped_quote, content)
    if parent and parent.type in _KEYED:
        is_key = node in (field(parent, "key"), field(parent, "name"), field(parent, "property"))
        if is_key and re.fullmatch(rb"[A-Za-z_$][\w$]*|[1-9]\d{0,8}|0", content):
            return [content]  # It needs no quotes.
    return ["string", content]


def _without_escaped_quote(escape: re.Match[bytes]) -> bytes:
    if escape[1] in b"'\"":
        return escape[1]
    return escape[0]


def _number(spelling: bytes) -> bytes:
    spelling = spelling.lower()
    match = re.fullmatch(rb"(\d*)(?:\.(\d*?)0*)?(?:e\+?(-?\d+))?", spelling)
    if not match:
        return spelling
    whole, fraction, exponent = match.groups()
    spelling = whole or b"0"
    if fraction:
        spelling += b"." + fraction
    if exponent:
        spelling += b"e" + exponent
    return spelling


def _verbatim(node: Node) -> Iterator[Item]:
    """Every byte counts, except inside substitutions."""
    content = raw(node)
    position = 0
    for child in node.children:
        if child.type in ("template_substitution", "template_type", "regex_flags"):
            yield content[position : child.start_byte - node.start_byte].replace(b"\r\n", b"\n")
            yield child
            position = child.end_byte - node.start_byte
    yield content[position:].replace(b"\r\n", b"\n")


def _jsx(node: Node) -> Iterator[Item]:
    """Text as React renders it: lines are trimmed and joined by a space, and `{" "}` is one."""
    content = raw(node)
    position = 0
    words = b""
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference", "comment"):
            continue
        between = content[position : child.start_byte - node.start_byte]
        words += b" ".join(filter(None, re.split(rb"[ \t]*\r?\n[ \t\r\n]*", between)))
        position = child.end_byte - node.start_byte
        if child.type == "jsx_expression" and raw(child) in (b'{" "}', b"{' '}"):
            words += b" "
        else:
            yield from ("text", words, child)
            words = b""
