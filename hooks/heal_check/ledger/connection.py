"""A connection to the team's server that never waits long for one that has gone silent."""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import psycopg

_STEP = 0.25
_SAMPLE = 0.01
_SLOW = 0.5
"""How long a statement may take before heal asks whether the server is still there."""
_LONGEST_PAUSE = 4.0
_LONGEST = 30
"""No wait lasts more than this many times the patience."""


class Silent(psycopg.OperationalError):
    """The server neither answers nor refuses."""


class Connection:
    """It keeps nothing in the session, so a pooler in transaction mode may stand in between."""

    def __init__(self, url: str, patience: float) -> None:
        self.patience = patience
        """The seconds that the server has to accept a connection, unless this machine is busy."""
        self._url = url
        self._driver = _connect(url, patience)

    def run(self, statement: str, values: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self._watched():
            cursor = self._driver.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Cut the line if the server goes silent.

        A statement that waits for a lock is slow too. Only a second connection can tell which.
        """
        done = threading.Event()
        cut = threading.Event()
        deadline = time.monotonic() + _LONGEST * self.patience
        line = socket.socket(fileno=os.dup(self._driver.fileno()))

        def watch() -> None:
            pause = _SLOW
            with line:
                while not done.wait(pause):
                    # Each question costs the server a process, and many may wait for one lock.
                    pause = min(pause * 2, _LONGEST_PAUSE)
                    is_lost = time.monotonic() > deadline or _is_silent(self._url, self.patience)
                    if is_lost and not done.is_set():
                        cut.set()
                        line.shutdown(socket.SHUT_RDWR)
                        return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except psycopg.OperationalError:
            if cut.is_set():
                raise Silent("it stopped answering") from None
            raise
        finally:
            done.set()


def _is_silent(url: str, patience: float) -> bool:
    try:
        _connect(url, patience).close()
    except psycopg.Error as error:
        return isinstance(error, Silent)
    return False


def _connect(url: str, patience: float) -> psycopg.Connection[Any]:
    """libpq waits two seconds or more for each host. A hook cannot, so a thread does it."""
    answer: Future[psycopg.Connection[Any]] = Future()
    longest = _LONGEST * patience

    def attempt() -> None:
        try:
            connection = psycopg.connect(
                url,
                connect_timeout=round(longest) + 1,
                tcp_user_timeout=round(2000 * patience),
                autocommit=True,
                prepare_threshold=None,
            )
        except psycopg.Error as error:
            answer.set_exception(error)
        else:
            answer.set_result(connection)

    threading.Thread(target=attempt, daemon=True).start()
    started = time.monotonic()
    waited = 0.0
    while waited < patience and time.monotonic() < started + longest:
        try:
            return answer.result(_STEP)
        except TimeoutError:
            # When many agents start at once, it is this machine that is slow. To give up on the
            # server then would hand each of them a budget of its own.
            waited += _STEP * _share_of_a_core()
    raise Silent(f"no answer in {time.monotonic() - started:.0f} s")


def _share_of_a_core() -> float:
    """How much of a core this process gets just now, from 0 to 1."""
    started = time.monotonic()
    enough = time.thread_time() + _SAMPLE
    while time.thread_time() < enough:
        pass
    return _SAMPLE / (time.monotonic() - started)
