"""The rows of a table-driven Go test."""

from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.treesitter import descendants, field, parts, raw, text_of


class Row(NamedTuple):
    source: bytes
    cells: dict[str, Node]
    """What the loop's body finds under such names as `tt.want`, or under the key of a map."""


def rows(loop: Node) -> list[Row]:
    """The rows that a `for ... range` goes through. There are none where they are computed."""
    clause = next((part for part in parts(loop) if part.type == "range_clause"), None)
    table = _literal(field(clause, "right"))
    variables = [text_of(name) for name in parts(field(clause, "left"))]
    if table is None or not variables:
        return []
    columns = _columns(field(table, "type"))
    return [_row(node, variables, columns) for node in parts(field(table, "body"))]


def _row(node: Node, variables: list[str], columns: list[str]) -> Row:
    cells = {}
    value = _content(node)
    if node.type == "keyed_element":
        cells[variables[0]] = _content(parts(node)[0])
    if len(variables) > 1:
        cells[variables[1]] = value
    if len(variables) > 1 and value.type == "literal_value":
        for index, item in enumerate(parts(value)):
            if item.type == "keyed_element":
                cells[f"{variables[1]}.{text_of(parts(item)[0])}"] = _content(item)
            elif index < len(columns):
                cells[f"{variables[1]}.{columns[index]}"] = _content(item)
    return Row(raw(node), cells)


def _content(element: Node) -> Node:
    """The value of an element of a composite literal."""
    while element.type in ("keyed_element", "literal_element"):
        element = parts(element)[-1]
    return element


def _columns(table_type: Node | None) -> list[str]:
    """The fields of a struct that is spelled out in the table's type."""
    if table_type is None:
        return []
    found = descendants(table_type, lambda node: node.type != "field_declaration")
    fields = [node for node in found if node.type == "field_declaration"]
    return [text_of(name) for node in fields for name in node.children_by_field_name("name")]


def _literal(node: Node | None) -> Node | None:
    """A composite literal, or the one that a name is set to in a block around it."""
    if node is None or node.type == "composite_literal":
        return node
    if node.type != "identifier":
        return None
    block = node.parent
    while block:
        for statement in parts(block):
            value = _value_set_by(statement, raw(node))
            if value:
                if value.type == "composite_literal":
                    return value
                return None
        block = block.parent
    return None


def _value_set_by(statement: Node, name: bytes) -> Node | None:
    if statement.type == "short_var_declaration" and raw(field(statement, "left")) == name:
        return parts(field(statement, "right"))[0]
    if statement.type != "var_declaration":
        return None
    for spec in descendants(statement, lambda node: node.type != "var_spec"):
        if spec.type == "var_spec" and raw(field(spec, "name")) == name:
            return next(iter(parts(field(spec, "value"))), None)
    return None
