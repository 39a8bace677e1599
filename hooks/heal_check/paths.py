"""Paths as text. Nothing here looks at the disk."""

import re
from collections.abc import Mapping


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def parents(path: str) -> list[str]:
    """The folders above a relative path, from the outermost in."""
    names = path.split("/")
    return ["/".join(names[:size]) for size in range(1, len(names))]


def relocate(value: str, moves: Mapping[str, str]) -> str:
    """A variable's value or a command's word, with each folder in `moves` replaced by its copy.

    heal's own folder is not part of any tree, so paths into it stay as they are.
    """
    if not any(folder in value for folder in moves):
        return value
    folders = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    whole_path = rf"(?<![\w.-])(?:{folders})(?![\w.+@-]|/\.heal\b)"
    return re.sub(whole_path, lambda match: moves[match[0]], value)
