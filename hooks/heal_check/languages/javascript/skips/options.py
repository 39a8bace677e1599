"""The options object of a declaration, as in `test("adds", { skip: true }, () => {})`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from heal_check.languages.conditions import ALWAYS
from heal_check.languages.javascript import syntax
from heal_check.languages.javascript.skips import values
from heal_check.languages.javascript.skips.chains import Modifier
from heal_check.languages.javascript.skips.scope import Scope
from heal_check.languages.treesitter import field, parts, text_of
from heal_check.model.source import Edit, MarkKind

_KINDS: dict[str, MarkKind] = {
    "skip": "skip",
    "todo": "skip",
    "fails": "skip",
    "expectFailure": "skip",
    "only": "only",
}
_MAX_SPREADS = 3


def modifiers(call: Node, scope: Scope) -> Iterator[Modifier]:
    for argument in syntax.arguments(call)[1:]:
        for key, value in _options(argument, scope, 0).items():
            if key == "retry":
                yield Modifier("retry", ALWAYS, None, text_of(value))
            elif key in _KINDS:
                when = values.when(value, scope)
                yield Modifier(_KINDS[key], when, _lifting(value, argument), text_of(value))


def _lifting(value: Node, argument: Node) -> Edit | None:
    """An object that is written elsewhere may serve other tests, so it is left alone."""
    if not argument.start_byte <= value.start_byte < argument.end_byte:
        return None
    if value.type == "shorthand_property_identifier":
        return value.end_byte, value.end_byte, b": false"
    return value.start_byte, value.end_byte, b"false"


def _options(node: Node, scope: Scope, depth: int) -> dict[str, Node]:
    if node.type == "identifier":
        node = _constant(node, scope)
    if node.type != "object" or depth > _MAX_SPREADS:
        return {}
    found = {}
    for item in parts(node):
        key = field(item, "key")
        if item.type == "spread_element":
            found.update(_options(parts(item)[0], scope, depth + 1))
        elif item.type == "shorthand_property_identifier":
            found[text_of(item)] = item
        elif item.type == "pair":
            found[syntax.string(key) or text_of(key)] = syntax.bare(parts(item)[-1])
    return found


def _constant(name: Node, scope: Scope) -> Node:
    """The value of a name, unless the file sets one of its properties later."""
    value = scope.constants.get(text_of(name))
    if value is None:
        return name
    root = value
    while root.parent:
        root = root.parent
    if re.search(rf"\b{re.escape(text_of(name))}\.\w+ *=[^=]", text_of(root)):
        return name
    return syntax.bare(value)
