"""The rows that drive a JavaScript test: those given to `.each`, or those of a loop around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips.scope import Binding, Scope
from heal_check.languages.treesitter import field, parts, raw, text_of


class Table(NamedTuple):
    node: Node
    receiver: Node | None
    """The name or pattern that takes each row."""


def rows(table: Table | None, scope: Scope) -> tuple[bytes, ...]:
    """The source of each row. There are none where the table is computed."""
    if table is None:
        return ()
    literal = _literal(table.node, scope)
    if literal.type in ("array", "object"):
        return tuple(raw(row) for row in parts(literal))
    if literal.type == "template_string":
        return tuple(line.strip() for line in raw(literal).splitlines() if b"${" in line)
    return ()


def label(row: bytes) -> str:
    return " ".join(row.decode(errors="replace").split())


def row_scopes(table: Table, test: Node, scope: Scope) -> Iterator[tuple[str, Scope]]:
    """The label of each row, and the scope in which the test has that row's values."""
    literal = _literal(table.node, scope)
    if literal.type != "array" or table.receiver is None:
        return
    reassigned = set(re.findall(r"([\w$.]+)\s*[-+|&?]*=(?![=>])", text_of(test)))
    for row in parts(literal):
        cells = _cells(table.receiver, syntax.bare(row))
        known = {name: Binding(cell, scope) for name, cell in cells if name not in reassigned}
        yield label(raw(row)), scope.given(known)


def _cells(pattern: Node, value: Node) -> Iterator[tuple[str, Node]]:
    """What each name of a pattern receives, and each `name.property`."""
    if pattern.type == "identifier":
        yield text_of(pattern), value
        for key, cell in syntax.pairs(value).items():
            yield f"{text_of(pattern)}.{key}", cell
    elif pattern.type == "array_pattern" and value.type == "array":
        has_holes = re.search(rb"[\[,]\s*,|\.\.\.", raw(pattern) + raw(value))
        if not has_holes:
            for name, cell in zip(parts(pattern), parts(value), strict=False):
                yield from _cells(name, cell)
    elif pattern.type == "object_pattern":
        given = syntax.pairs(value)
        for item in parts(pattern):
            key = text_of(field(item, "key") or item)
            if key in given:
                yield text_of(field(item, "value") or item), given[key]


def _literal(table: Node, scope: Scope) -> Node:
    table = syntax.bare(table)
    if raw(field(table, "function")) == b"Object.entries" and syntax.arguments(table):
        table = syntax.arguments(table)[0]
    if table.type == "identifier":
        table = syntax.bare(scope.constants.get(text_of(table)) or table)
    return table


def given_to(call: Node, table: Node, function: Node | None) -> Table:
    """The table of `.each` or `.for`. Only the latter hands a row over whole, with a context."""
    if b".for" in raw(field(field(call, "function"), "function")):
        return Table(table, next(iter(syntax.parameters(function)), None))
    return Table(table, None)


def looped_over(call: Node) -> Table | None:
    """What the nearest `for ... of` or `forEach` around a declaration goes through."""
    node = call.parent
    while node:
        if node.type == "for_in_statement":
            looped = field(node, "right") or node
            if syntax.operator(node) == "of":
                return Table(looped, field(node, "left"))
            return Table(looped, None)
        access = syntax.member(field(node, "function") or node)
        if access and access[1] in ("forEach", "map"):
            callback = next(iter(syntax.arguments(node)), None)
            return Table(access[0], next(iter(syntax.parameters(callback)), None))
        node = node.parent
    return None
