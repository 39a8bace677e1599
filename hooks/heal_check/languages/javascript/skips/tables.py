"""The rows that drive a JavaScript test: those given to `.each`, or those of a loop around it."""

from tree_sitter import Node

from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips.scope import Scope
from heal_check.languages.treesitter import field, parts, raw


def rows(table: Node | None, scope: Scope) -> tuple[bytes, ...]:
    """The source of each row. There are none where the table is computed."""
    if table is None:
        return ()
    table = syntax.bare(table)
    if raw(field(table, "function")) == b"Object.entries" and syntax.arguments(table):
        table = syntax.arguments(table)[0]
    if table.type == "identifier":
        table = syntax.bare(scope.constants.get(raw(table).decode(errors="replace")) or table)
    if table.type in ("array", "object"):
        return tuple(raw(row) for row in parts(table))
    if table.type == "template_string":
        return tuple(line.strip() for line in raw(table).splitlines() if b"${" in line)
    return ()


def looped_over(call: Node) -> Node | None:
    """What the nearest `for ... of` or `forEach` around a declaration goes through."""
    node = call.parent
    while node:
        if node.type == "for_in_statement":
            return field(node, "right")
        callee = field(node, "function")
        access = syntax.member(callee) if callee else None
        if access and access[1] in ("forEach", "map"):
            return access[0]
        node = node.parent
    return None
