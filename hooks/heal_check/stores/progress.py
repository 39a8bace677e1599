"""Shows on a terminal that a long step is still going."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_INTERVAL_SECONDS = 0.5
_CLEAR_LINE = "\r\x1b[K"
_showing = threading.Lock()


@contextmanager
def step(label: str) -> Iterator[None]:
    """A step inside another shows nothing of its own, since there is only one line."""
    if not os.isatty(2) or not _showing.acquire(blocking=False):
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_show, args=(label, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        _showing.release()


def _show(label: str, done: threading.Event) -> None:
    started = time.monotonic()
    if done.wait(_INTERVAL_SECONDS):
        return
    while not done.is_set():
        _write(f"{_CLEAR_LINE}heal: {label}... {time.monotonic() - started:.0f} s")
        done.wait(_INTERVAL_SECONDS)
    _write(_CLEAR_LINE)


def _write(content: str) -> None:
    print(content, end="", file=sys.stderr, flush=True)
