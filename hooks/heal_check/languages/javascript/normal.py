"""The normal form of JavaScript and TypeScript: the nesting and tokens of the tree, less what formatters may change."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from heal_check.languages.javascript import syntax
from heal_check.languages.treesitter import field, parts, raw

_DIRECTIVE = (
    rb"@(?:jest|vitest|jsx|ts-|flow|vite-|module-tag|format|__PURE__)|eslint|biome-ignore|(?:istanbul|c8"
    rb"|v8) ignore|webpack[A-Z]"
    rb"|^///\s*<|^//[#@]|#__PURE__"
)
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
# A line break after these ends the statement. tree-sitter joins the lines again before `(`, `[`, `<` or a backtick.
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
Item = Node | bytes | str


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    form: list[bytes | str] = []
    pending: list[Item] = [syntax.parse(path, source)]
    while pending:
        item = pending.pop()
        if not isinstance(item, Node):
            form.append(item)
        elif item.type not in ("comment", "html_comment"):
            pending += reversed(list(_expand(item)))
        elif re.search(_DIRECTIVE, raw(item)):
            form += "directive", b"".join(raw(item).split())
    return form


def _expand(node: Node) -> Iterator[Item]:
    kind, children = node.type, node.children
    if kind == "string":
        yield from _string(node)
    elif kind == "number":
        yield _number(raw(node))
    elif kind == "regex_flags":
        yield bytes(sorted(raw(node)))
    elif not children:
        yield raw(node)
    elif (
        (kind == "parenthesized_expression" and not _parentheses_matter(node))
        or kind == "parenthesized_type"
        or (kind in ("union_type", "intersection_type") and len(parts(node)) == 1)
        or (kind == "required_parameter" and len(children) == 1)
    ):
        yield from node.named_children
    else:
        yield kind
        yield from (
            _verbatim(node)
            if kind in ("template_string", "template_literal_type", "regex")
            else _jsx(node)
            if kind == "jsx_element"
            else _children(node)
        )
        yield "end"


def _children(node: Node) -> Iterator[Item]:
    kind, tokens = node.type, [child for child in node.children if child.type != "comment"]
    place = {child.id: index for index, child in enumerate(tokens)}
    for child in node.children:
        index = place.get(child.id)
        if index is None:
            yield child
            continue
        before, after = (
            tokens[index - 1] if index else None,
            tokens[index + 1] if index + 1 < len(tokens) else None,
        )
        if (
            child.type == ";"
            and kind not in ("for_statement", "empty_statement")
            and raw(before) not in _MODIFIERS
        ):
            continue
        if (child.type == "empty_statement" and kind in _LISTS) or (
            child.type == "," and kind in _MEMBER_LISTS
        ):
            continue
        if (
            child.type == ","
            and before
            and before.is_named
            and after
            and after.type in (")", "]", "}", ">")
        ):
            if not raw(before).startswith(b"...") or kind in (
                "array",
                "object",
                "arguments",
                "tuple_type",
            ):
                continue
        if kind == "arrow_function" and child == field(node, "parameter"):
            yield from ("formal_parameters", b"(", child, b")", "end")
            continue
        if (
            child.type in ("!", "++", "--", "as", "satisfies")
            and before
            and child.start_point[0] > before.end_point[0]
        ):
            yield "line break"
        yield child
        if (
            child.type in _RESTRICTED
            and after
            and after.type != ";"
            and after.start_point[0] > child.end_point[0]
        ):
            yield "line break"
    if kind == "new_expression" and not field(node, "arguments"):
        yield from ("arguments", b"(", b")", "end")


def _parentheses_matter(node: Node) -> bool:
    inner, parent = syntax.bare(node), node.parent
    if parent is None or not parts(node):
        return True
    first = parts(parent)[0] == node
    if parent.type == "expression_statement":
        return inner.type == "string"  # ("use strict") is no directive.
    if parent.type == "non_null_expression" and parts(node)[0].type in (
        "as_expression",
        "satisfies_expression",
    ):
        return True
    if parent.type in _ACCESS and first:
        # (a?.b).c throws where a?.b.c does not, and tree-sitter binds `await f<T>()` and `!f<T>()` the wrong way.
        return (b"?." in raw(node) and inner.type in _ACCESS) or (
            bool(field(parent, "type_arguments"))
            and parts(node)[0].type in ("await_expression", "unary_expression")
        )
    if parent.type == "binary_expression" and inner.type in (
        "binary_expression",
        "unary_expression",
    ):
        operators = {raw(field(parent, "operator")), raw(field(inner, "operator"))}
        return (b"??" in operators and bool(operators & {b"||", b"&&"})) or (
            raw(field(parent, "operator")) == b"**" and inner.type == "unary_expression"
        )
    return parent.type == "assignment_expression" and first


def _string(node: Node) -> Iterator[Item]:
    content, parent = raw(node)[1:-1], node.parent
    if parent and parent.type == "jsx_attribute":
        content = content.replace(b"&quot;", b'"').replace(b"&apos;", b"'")
    else:
        content = re.sub(
            rb"(?s)\\(.)", lambda match: match[1] if match[1] in b"'\"" else match[0], content
        )
    is_key = (
        parent
        and parent.type in _KEYED
        and node in (field(parent, "key"), field(parent, "name"), field(parent, "property"))
    )
    yield from (
        [content]
        if is_key and re.fullmatch(rb"[A-Za-z_$][\w$]*|[1-9]\d{0,8}|0", content)
        else ("string", content)
    )


def _number(spelling: bytes) -> bytes:
    spelling = spelling.lower()
    if match := re.fullmatch(rb"(\d*)(?:\.(\d*?)0*)?(?:e\+?(-?\d+))?", spelling):
        return (
            (match[1] or b"0")
            + (b"." + match[2] if match[2] else b"")
            + (b"e" + match[3] if match[3] else b"")
        )
    return spelling


def _verbatim(node: Node) -> Iterator[Item]:
    """Every byte counts, except inside substitutions."""
    content, position = raw(node), 0
    for child in node.children:
        if child.type in ("template_substitution", "template_type", "regex_flags"):
            yield from (
                content[position : child.start_byte - node.start_byte].replace(b"\r\n", b"\n"),
                child,
            )
            position = child.end_byte - node.start_byte
    yield content[position:].replace(b"\r\n", b"\n")


def _jsx(node: Node) -> Iterator[Item]:
    """Text as React renders it: lines are trimmed and joined by one space, and `{" "}` is a space."""
    content, position, pending = raw(node), 0, b""
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference", "comment"):
            continue
        lines = re.split(
            rb"[ \t]*\r?\n[ \t\r\n]*", content[position : child.start_byte - node.start_byte]
        )
        pending += b" ".join(filter(None, lines))
        position = child.end_byte - node.start_byte
        if child.type == "jsx_expression" and raw(child) in (b'{" "}', b"{' '}"):
            pending += b" "
        else:
            yield from ("text", pending, child)
            pending = b""
