"""Connections to a SQLite file."""

import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

PATIENCE_SECONDS = 5


def opened(path: str, mode: str = "rw") -> closing[sqlite3.Connection]:
    """With a mode, a mistyped path is an error and not a new file."""
    uri = f"file:{quote(os.fsencode(path))}?mode={mode}"
    connection = sqlite3.connect(uri, PATIENCE_SECONDS, isolation_level=None, uri=True)
    connection.text_factory = any_text
    return closing(connection)


def any_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
