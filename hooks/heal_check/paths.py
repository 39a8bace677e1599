"""Paths as text. Nothing here looks at the disk."""

from __future__ import annotations

TYPE_CHECKING = False  # `heal hash` loads this, and has no time for `typing` or `re`.
if TYPE_CHECKING:
    from collections.abc import Mapping


def is_env_file(path: str) -> bool:
    """Whether it is called like `.env`, `.env.test` or `prod.env`, and so may hold secrets."""
    name = path.rpartition("/")[2]
    return name.startswith(".env") or name.endswith(".env")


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
    import re

    if not any(folder in value for folder in moves):
        return value
    folders = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    whole_path = rf"(?<![\w.-])(?:{folders})(?![\w.+@-]|/\.heal\b)"
    return re.sub(whole_path, lambda match: moves[match[0]], value)
