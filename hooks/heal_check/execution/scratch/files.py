"""File operations for a scratch folder. None of them follows a link out of it."""

import os
import re
import shutil
from collections.abc import Mapping


def remove(path: str) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if os.path.islink(path) or not os.path.isdir(path):
        if os.path.lexists(path):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        # Tests, and Go's module cache, leave read-only folders behind.
        _make_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def _make_writable(folder: str) -> None:
    try:
        os.chmod(folder, 0o700)
        inner = [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return
    for path in inner:
        _make_writable(path)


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
