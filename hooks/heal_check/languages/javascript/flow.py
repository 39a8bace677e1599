"""Follows a JavaScript block's control flow, and finds the skips, retries and early returns among its statements."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS, NEVER, SOMETIMES, When
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.chains import Chains, Modifier
from heal_check.languages.source import Source
from heal_check.languages.treesitter import field, parts, raw, text_of

_LOOPS = (
    "for_statement",
    "for_in_statement",
    "while_statement",
    "do_statement",
    "switch_statement",
    "switch_body",
    "switch_case",
    "switch_default",
)
_HOOKS = ("before", "beforeAll", "beforeEach", "setup", "suiteSetup")
NOTABLE = rb"[Ss]kip|fixme|\.fail\(|pending\(|return|retr[iy]|catch"


class Reached(NamedTuple):
    node: Node
    when: When
    condition: str
    whole: Node
    """The statement to remove in order to lift this one: itself, or an `if` that holds nothing else."""


def reach(
    node: Node, chains: Chains, when: When = ALWAYS, condition: str = "", whole: Node | None = None
) -> Generator[Reached, None, When]:
    """Yield each simple statement with when it is reached, and return when the block runs to its end."""
    if node.type in ("program", "statement_block", "else_clause"):
        statements = parts(node)
        for statement in statements:
            chains.learn(statement)
        for statement in statements:
            when = yield from reach(
                statement, chains, when, condition, whole if len(statements) == 1 else None
            )
        return when
    if node.type == "if_statement":
        test, first, *second = parts(node)
        holds, inner = chains.when(test), condition + text_of(test)
        ends = [
            (
                yield from reach(
                    first, chains, when.both(holds), inner, None if second else whole or node
                )
            )
        ]
        ends.append(
            (yield from reach(second[0], chains, when.both(holds.negated()), inner))
            if second
            else when.both(holds.negated())
        )
        return (
            when
            if ends == [when.both(holds), when.both(holds.negated())]
            else ends[0].either(ends[1])
        )
    if node.type == "try_statement":
        yield Reached(node, when, condition, node)
        for index, part in enumerate(parts(node)):
            yield from reach(
                field(part, "body") or part,
                chains,
                when.both(SOMETIMES) if index else when,
                condition,
            )
        return when
    if node.type in _LOOPS:
        for part in parts(node):
            yield from reach(
                part,
                chains,
                when.both(SOMETIMES) if not node.type.startswith("for") else when,
                condition,
            )
        return (
            when.both(SOMETIMES)
            if b"return" in raw(node) and when.holds and not node.type.startswith("for")
            else when
        )
    yield Reached(node, when, condition, whole or node)
    return (
        NEVER
        if node.type in ("return_statement", "continue_statement", "break_statement")
        else when
    )


def called(statement: Node) -> tuple[Node, list[Node]] | None:
    """The callee and arguments of a statement that is one call."""
    inner = (
        parts(statement)
        if statement.type in ("expression_statement", "return_statement")
        else [statement]
    )
    call = syntax.bare(inner[0]) if inner else None
    callee = field(call, "function") if call and call.type == "call_expression" else None
    return (callee, parts(field(call, "arguments"))) if callee else None


def modifiers(
    block: Node, function: Node | None, chains: Chains, source: Source, *, is_test: bool
) -> Iterator[tuple[Node, Modifier]]:
    """What the statements of a test's or a suite's own block do to it."""
    context = re.findall(
        r"[\w$]+", text_of(field(function, "parameters") or field(function, "parameter"))
    )
    last = next(reversed(parts(block)), None)
    for node, when, condition, whole in reach(block, chains):
        filler = (
            b"" if whole.parent and whole.parent.type in ("statement_block", "program") else b"{}"
        )
        edit = source.removal(whole.start_byte, whole.end_byte, filler) if whole != block else None
        when = when.both(SOMETIMES) if _in_loop(node, block) else when
        call = called(node)
        if call and (found := _call_modifier(*call, context, chains)):
            yield (
                whole,
                Modifier(found.kind, found.when.both(when), edit, condition + found.condition),
            )
        elif (
            call
            and not is_test
            and text_of(call[0]).rpartition(".")[2] in _HOOKS
            and call[1]
            and (body := field(call[1][-1], "body"))
        ):
            if re.search(NOTABLE, raw(body)):
                for place, inner in modifiers(body, call[1][-1], chains, source, is_test=False):
                    yield place, inner._replace(when=inner.when.both(when))
        elif is_test and node.type == "return_statement" and node != last:
            yield whole, Modifier("return", when, edit, condition)
        elif is_test and node.type == "try_statement" and (handler := field(node, "handler")):
            if re.search(rb"expect|assert", raw(field(node, "body"))) and not re.search(
                rb"throw|expect|assert|fail|reject|done\(\w", raw(handler)
            ):
                yield node, Modifier("swallow", when)


def _in_loop(node: Node, block: Node) -> bool:
    while node.parent and node != block:
        node = node.parent
        if node.type in _LOOPS:
            return True
    return False


def _call_modifier(
    callee: Node, arguments: list[Node], context: list[str], chains: Chains
) -> Modifier | None:
    owner, name = syntax.member(callee) or (None, text_of(callee))
    subject = text_of(owner)
    if name in ("retryTimes", "retries") or (
        name == "configure" and arguments and "retries" in syntax.pairs(arguments[0])
    ):
        return Modifier("retry", ALWAYS, None, "".join(map(text_of, arguments)))
    if subject == "test.step" and name == "skip":
        return Modifier("skip", SOMETIMES, None, text_of(arguments[0]) if arguments else "")
    titled = bool(arguments) and syntax.string(arguments[0]) is not None
    if owner is None:
        skips = (
            (name == "skip" and name in context)
            or name == "pending"
            or (name in chains.markers and len(arguments) < 2)
        )
    elif subject in (
        "test",
        "test.info()",
        "it",
    ):  # Playwright. With a title, it declares a test instead.
        skips = (
            name in ("skip", "fixme", "fail")
            and not titled
            and len(arguments) <= 2
            and not (arguments and subject == "it")
        )
    else:
        skips = (subject == "this" or subject in context) and (
            name == "skip" or (subject == "testInfo" and name in ("fixme", "fail"))
        )
    if not skips:
        return None
    return (
        Modifier("skip")
        if titled or not arguments
        else Modifier("skip", chains.when(arguments[0]), None, text_of(arguments[0]))
    )
