"""Follows the control flow of a JavaScript block, to tell when each statement is reached."""

from collections.abc import Generator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, NEVER, SOMETIMES, When, after_branches
from heal_check.languages.javascript.skips import values
from heal_check.languages.javascript.skips.scope import Scope
from heal_check.languages.treesitter import field, parts, raw, text_of

_FOR_LOOPS = ("for_statement", "for_in_statement")
_UNCERTAIN = (
    "while_statement",
    "do_statement",
    "switch_statement",
    "switch_body",
    "switch_case",
    "switch_default",
)
_JUMPS = ("return_statement", "continue_statement", "break_statement")


class Reached(NamedTuple):
    node: Node
    when: When
    condition: str
    whole: Node
    """What to remove in order to lift this statement: itself, or an `if` that holds no other."""


Statements = Generator[Reached, None, When]
"""Yields each simple statement, and returns when the block runs to its end."""


def reach(
    node: Node, scope: Scope, when: When = ALWAYS, condition: str = "", whole: Node | None = None
) -> Statements:
    if node.type in ("program", "statement_block", "else_clause"):
        return (yield from _block(parts(node), scope, when, condition, whole))
    if node.type == "if_statement":
        return (yield from _if(node, scope, when, condition, whole))
    if node.type == "try_statement":
        yield Reached(node, when, condition, node)
        tried, *handlers = parts(node)
        yield from reach(tried, scope, when, condition)
        for part in handlers:
            yield from reach(field(part, "body") or part, scope, when.both(SOMETIMES), condition)
        return when
    if node.type in _FOR_LOOPS:
        # Tests that a loop declares are taken to exist.
        for part in parts(node):
            yield from reach(part, scope, when, condition)
        return when
    if node.type in _UNCERTAIN:
        return (yield from _uncertain(node, scope, when, condition))
    yield Reached(node, when, condition, whole or node)
    if node.type in _JUMPS:
        return NEVER
    return when


def _block(
    statements: list[Node], scope: Scope, when: When, condition: str, whole: Node | None
) -> Statements:
    for statement in statements:
        scope.learn(statement)
    if len(statements) > 1:
        whole = None
    for statement in statements:
        when = yield from reach(statement, scope, when, condition, whole)
    return when


def _if(node: Node, scope: Scope, when: When, condition: str, whole: Node | None) -> Statements:
    test, then, *otherwise = parts(node)
    holds = values.when(test, scope)
    inner = condition + text_of(test)
    else_ends = when.both(holds.negated())
    if otherwise:
        then_ends = yield from reach(then, scope, when.both(holds), inner)
        else_ends = yield from reach(otherwise[0], scope, else_ends, inner)
    else:
        then_ends = yield from reach(then, scope, when.both(holds), inner, whole or node)
    return after_branches(when, holds, then_ends, else_ends)


def _uncertain(node: Node, scope: Scope, when: When, condition: str) -> Statements:
    """A `while` or a `switch`, whose statements may or may not run."""
    for part in parts(node):
        yield from reach(part, scope, when.both(SOMETIMES), condition)
    if when.holds and b"return" in raw(node):
        return SOMETIMES
    return when


def is_in_loop(node: Node, block: Node) -> bool:
    while node.parent and node != block:
        node = node.parent
        if node.type in _FOR_LOOPS or node.type in _UNCERTAIN:
            return True
    return False
