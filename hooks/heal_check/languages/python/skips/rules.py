"""What a mark expression or a statement does to a test, before it is tied to a line."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from heal_check.languages.conditions import ALWAYS, When, narrowed
from heal_check.languages.python.module import Module
from heal_check.model.source import Edit, Mark, MarkKind


class Rule(NamedTuple):
    kind: MarkKind
    when: When = ALWAYS
    condition: str = ""
    """The text of what `when` depends on."""
    cited: str = ""
    """Its definition, with the comments there, if it is defined apart from where it is used."""

    def under(self, when: When) -> "Rule":
        return self._replace(when=self.when.both(when))


SKIP = Rule("skip")


def marks_at(
    module: Module, node: ast.expr | ast.stmt, rules: Iterable[Rule], when: When, edit: Edit | None
) -> list[Mark]:
    """The marks that these rules make at a node, which is reached `when`."""
    marks = []
    for rule in rules:
        kind = narrowed(rule.kind, rule.when.both(when))
        if kind:
            text = "\n".join((_unwrapped(module.with_comments(node)), rule.condition, rule.cited))
            marks.append(Mark(kind, node.lineno, text, edit, rule.condition))
    return marks


def _unwrapped(text: str) -> str:
    """Text in which a path that is split over two string literals is whole again."""
    if ".heal/" not in text:
        return text
    return re.sub(r"""/["']\s+["']""", "/", text)
