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
        problem = text.line(str(error))
        raise UsageError(f"{name} is not valid YAML: {problem}. Fix it, then try again.") from None


def compose(content: str) -> Any:
    import yaml

    return yaml.compose(content)


def members(node: Any) -> dict[str, tuple[Any, Any]]:
    """The nodes of the keys and values in a mapping. Anything else has none."""
    if node is None or node.id != "mapping":
        return {}
    return {key.value: (key, value) for key, value in node.value}


def last_line(node: Any) -> int:
    """The last line with something of a node on it. A block's own end lies past later comments."""
    while node.id != "scalar" and not node.flow_style:
        node = node.value[-1][1] if node.id == "mapping" else node.value[-1]
    line: int = node.end_mark.line
    if node.end_mark.column == 0:
        return line - 1
    return line


def with_block(content: str, after: int, column: int, lines: Iterable[str]) -> str:
    """The text with heal's marked lines below the line `after`."""
    block = [" " * column + line for line in (edits.BEGIN, *lines, edits.END)]
    old = content.split("\n")
    return "\n".join([*old[: after + 1], *block, *old[after + 1 :]])
