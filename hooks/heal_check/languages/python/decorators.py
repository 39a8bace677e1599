"""What one of the project's own decorators does to a test."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from heal_check.languages.conditions import ALWAYS, ON_CI, SOMETIMES, When
from heal_check.languages.python import syntax
from heal_check.languages.python.marks import MAX_DEPTH, rules_of
from heal_check.languages.python.module import Known, Module, mentions_skipping, statements
from heal_check.languages.python.walk import Walk

_SKIPS = {"skip": ALWAYS, "ci": ON_CI, "conditional": SOMETIMES}


def decorator_rules(
    module: Module, function: syntax.Function, outer: Known | None, depth: int
) -> Iterator[tuple[str, When]]:
    """It may return a mark, a stand-in for the test that skips, or another decorator.

    `outer` holds the names around a function that another one returned.
    """
    walk = Walk(module, outer, depth=1)
    own = walk.function(function)
    if outer is not None:
        yield from (("skip", _SKIPS[mark.kind]) for mark in own if mark.kind in _SKIPS)
    inner = {
        node.name: node for node in statements(function.body) if isinstance(node, syntax.Function)
    }
    for result, when in walk.results if depth <= MAX_DEPTH else ():
        name = result.id if isinstance(result, ast.Name) else ""
        returned = inner.get(name) or (None if name in walk.known else module.definitions.get(name))
        if not isinstance(returned, syntax.Function):
            yield from (
                (kind, applies.both(when))
                for kind, applies, _ in rules_of(module, result, depth + 1)
            )
        elif name in inner or mentions_skipping(module.source.data[slice(*module.span(returned))]):
            rules = decorator_rules(module, returned, walk.known, depth + 1)
            yield from ((kind, applies.both(when)) for kind, applies in rules)
