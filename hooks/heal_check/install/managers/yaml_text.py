"""Finds places in a YAML file that is edited as text, so that its comments and layout stay.

`heal run` looks at a manager's config without parsing it, so PyYAML is imported late.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from heal_check import text
from heal_check.errors import UsageError
from heal_check.install import edits


def load(name: str, content: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(content)
    except yaml.YAMLError as error:
        problem = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            problem = f"{error.problem} (at line {error.problem_mark.line + 1})"
        message = f"{name} is not valid YAML: {text.line(problem)}. Fix it, then try again."
        raise UsageError(message) from None


def compose(content: str) -> Any:
    import yaml

    return yaml.compose(content)


def members(node: Any) -> dict[str, tuple[Any, Any]]:
    """The nodes of the keys and values in a mapping. Anything else has none."""
    if node is None or node.id != "mapping":
        return {}
    return {key.value: (key, value) for key, value in node.value}


def last_line(content: str, node: Any) -> int:
    """The last line with something of a node on it.

    A block's own end lies past later comments, and an alias among its nodes has its anchor's place.
    """
    import yaml

    inside = [
        token
        for token in yaml.scan(content)
        if token.start_mark.index < token.end_mark.index <= node.end_mark.index
    ]
    end = inside[-1].end_mark
    line: int = end.line
    if end.column == 0:
        return line - 1
    return line


def with_block(content: str, after: int, column: int, lines: Iterable[str]) -> str:
    """The text with heal's marked lines below the line `after`."""
    block = [" " * column + line for line in (edits.BEGIN, *lines, edits.END)]
    old = content.split("\n")
    return "\n".join([*old[: after + 1], *block, *old[after + 1 :]])
