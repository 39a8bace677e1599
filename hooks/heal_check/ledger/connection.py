"""A connection to the team's server that never waits long for one that has gone silent."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

_PATIENCE = 1.0
_SLOW = 0.5
"""How long a statement may take before heal asks whether the server is still there."""
_LONGEST = 30


class Silent(psycopg.OperationalError):
    """The server neither answers nor refuses."""


class Connection:
    """It keeps nothing in the session, so a pooler in transaction mode may stand in between."""

    def __init__(self, url: str) -> None:
        self._url, self._driver = url, _connect(url)

    def run(self, statement: str, values: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self._watched():
            cursor = self._driver.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """A statement that waits for a lock is slow too. Only a second connection can tell that from a dead server."""
        done, cut, started = threading.Event(), threading.Event(), time.monotonic()
        line = socket.socket(fileno=os.dup(self._driver.fileno()))

        def watch() -> None:
            with line:
                while not done.wait(_SLOW):
                    if (
                        time.monotonic() > started + _LONGEST or _is_silent(self._url)
                    ) and not done.is_set():
                        cut.set()
                        line.shutdown(socket.SHUT_RDWR)
                        return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except psycopg.OperationalError as error:
            raise Silent("it stopped answering") if cut.is_set() else error from None
        finally:
            done.set()


def _is_silent(url: str) -> bool:
    try:
        _connect(url).close()
    except psycopg.Error as error:
        return isinstance(error, Silent)
    return False


def _connect(url: str) -> psycopg.Connection[Any]:
    """libpq waits at least two seconds for each host, which is too long for a hook, so a thread does the waiting."""
    found: list[Any] = []

    def attempt() -> None:
        try:
            found.append(
                psycopg.connect(
                    url,
                    connect_timeout=5,
                    tcp_user_timeout=2000,
                    autocommit=True,
                    prepare_threshold=None,
                )
            )
        except psycopg.Error as error:
            found.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    if not found or isinstance(found[0], Exception):
        raise found[0] if found else Silent(f"no answer in {_PATIENCE:g} s")
    connection: psycopg.Connection[Any] = found[0]
    return connection
