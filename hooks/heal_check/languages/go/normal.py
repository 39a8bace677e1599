"""The normal form of Go: its tokens, with the semicolons that the compiler would insert."""

from __future__ import annotations

import re

from tree_sitter import Node

from heal_check.languages.go import syntax
from heal_check.languages.treesitter import descendants, field, raw

_WHOLE = ("interpreted_string_literal", "raw_string_literal", "rune_literal", "import_declaration")
_NUMBERS = ("int_literal", "float_literal", "imaginary_literal")
_ENDS_STATEMENT = rb"(?s)(?:\w|[^\x00-\x7f]|[\"'`)\]}]|\+\+|--|\d\.)\Z"
_CONTINUING = frozenset(
    (
        b"case chan const default defer else for func go goto if import interface map package range select struct "
        b"switch type var"
    ).split()
)
_DIRECTIVE = (
    rb"//(?:go:|line |export |extern |nolint|lint:)|/\*line |//\s*(?:Deprecated:|\+(?!build)\w)"
)
_HEADERS = ("if_statement", "expression_switch_statement", "for_statement")


def normal_form(path: str, source: bytes, *, code_only: bool = False) -> object:
    if re.search(rb'(?m)^(?:import)?\s*"C"', source):
        return None  # A cgo preamble is code in a comment, and even a blank line after it matters.
    form: list[bytes] = []
    imports: list[bytes] = []
    previous, examples, expected = None, [], []
    for node in descendants(syntax.parse(source), lambda node: node.type not in _WHOLE):
        token = raw(node)
        if node.type == "function_declaration" and raw(field(node, "name")).startswith(b"Example"):
            examples.append(range(node.start_byte, node.end_byte))
        if (node.child_count and node.type not in _WHOLE) or not token.strip(b" \t\r\n\0"):
            continue
        if previous and node.start_point[0] > previous.end_point[0] and _ends_statement(previous):
            form.append(b";")
            previous = None
        if node.type == "comment":
            if any(node.start_byte in example for example in examples):
                expected.append((len(examples), token.rstrip()))
            elif re.match(_DIRECTIVE, token) and not token.startswith(b"//go:build"):
                form.append(token.rstrip())
            continue
        previous = node
        if node.type == "import_declaration":
            imports += (
                b" ".join(raw(spec).split())
                for spec in descendants(node)
                if spec.type == "import_spec"
            )
            previous = None
        elif not _is_header_parenthesis(node):
            _append(form, node, token)
    return (
        form[: -1 if form[-1:] == [b";"] else None],
        sorted(imports),
        expected,
        _constraint(source),
    )


def _append(form: list[bytes], node: Node, token: bytes) -> None:
    if token in (b")", b"}", b"]") and form:
        # Before a bracket that closes a list, an inserted semicolon is the error of a missing comma.
        in_list = node.parent is not None and node.parent.type in (
            "argument_list",
            "literal_value",
            "parameter_list",
            "parenthesized_expression",
        )
        if form[-1] == b"," or (form[-1] == b";" and not in_list and token != b"]"):
            form.pop()
    repeated = (
        token == b";"
        and form[-1:] in ([b";"], [b"{"])
        and node.parent is not None
        and node.parent.type != "for_clause"
    )
    if not repeated:
        form.append(token.lower() if node.type in _NUMBERS else token.replace(b"\r", b""))


def _ends_statement(node: Node) -> bool:
    return raw(node) not in _CONTINUING and re.search(_ENDS_STATEMENT, raw(node)[-4:]) is not None


def _is_header_parenthesis(node: Node) -> bool:
    """gofmt removes the parentheses around the condition of an `if`, `for` or `switch`."""
    group = node.parent if node.type in ("(", ")") else None
    return bool(
        group
        and group.type == "parenthesized_expression"
        and group.parent
        and group.parent.type in _HEADERS
        and b"{" not in raw(group)
    )


def _constraint(source: bytes) -> bytes:
    """The build constraint. gofmt adds the `go:build` line that old `+build` lines amount to."""
    header = re.split(rb"(?m)^package ", source, maxsplit=1)[0]
    if match := re.search(rb"(?m)^//go:build (.*)", header):
        return b"".join(match[1].split())
    lines = [line.split() for line in re.findall(rb"(?m)^//\s*\+build (.*)", header)]
    options = [
        [
            b"(%s)" % o.replace(b",", b"&&")
            if b"," in o and len(line) > 1
            else o.replace(b",", b"&&")
            for o in line
        ]
        for line in lines
    ]
    return b"&&".join(
        (b"(%s)" if len(line) > 1 and len(lines) > 1 else b"%s") % b"||".join(line)
        for line in options
    )
