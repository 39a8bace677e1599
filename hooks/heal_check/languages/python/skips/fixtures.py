"""The skips that reach a test through its fixtures."""

import ast
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from heal_check.languages.declared import elsewhere
from heal_check.languages.python import syntax
from heal_check.languages.python.module import Module, mentions_skipping
from heal_check.languages.python.skips.marks import skips_among, support_marks
from heal_check.languages.python.skips.values import Known, Values
from heal_check.model.source import Mark


class Fixture(NamedTuple):
    module: Module
    node: syntax.Function
    autouse: bool


def fixtures_in(module: Module, nodes: Iterable[ast.AST]) -> dict[str, Fixture]:
    """The fixtures among some definitions, under the names that tests ask for."""
    found = {}
    for node in nodes:
        if not isinstance(node, syntax.Function):
            continue
        for decorator in node.decorator_list:
            if module.dotted(syntax.callee(decorator)).endswith("fixture"):
                given = syntax.keywords(decorator)
                options = {key: Values(module).value(value) for key, value in given.items()}
                name = str(options.get("name", node.name))
                found[name] = Fixture(module, node, options.get("autouse") is True)
    return found


def fixture_marks(
    module: Module, wanted: Iterable[str], fixtures: Mapping[str, Fixture], item: Known
) -> list[Mark]:
    """The skips in the fixtures that a test uses, directly or not. `item` describes the test."""
    pending = [*wanted, *(name for name, fixture in fixtures.items() if fixture.autouse)]
    seen = set()
    found: list[Mark] = []
    while pending:
        name = pending.pop()
        if name not in fixtures or name in seen:
            continue
        seen.add(name)
        home, node, _ = fixtures[name]
        pending += [argument.arg for argument in node.args.args]
        if mentions_skipping(home.content(node)):
            marks = skips_among(support_marks(home, node, item))
            found += marks if home is module else map(elsewhere, marks)
    return found
