"""Caches that are safe to lose. A damaged or outdated one is a miss, and a write may fail."""

from __future__ import annotations

import marshal

from heal_check import system

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from typing import Any


def load(path: str, key: object = None) -> Any:
    """What `save` stored under an equal key, or None."""
    try:
        stored_key, value = marshal.loads(system.read_file(path) or b"")
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return value if stored_key == key else None


def save(path: str, value: Any, key: Any = None) -> None:
    try:
        system.write_file(path, marshal.dumps((key, value)))
    except (OSError, ValueError):  # The latter is for a value that marshal cannot store.
        pass
