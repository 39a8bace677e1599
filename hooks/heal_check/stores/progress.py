"""Shows on a terminal that a long step is still going."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def step(label: str) -> Iterator[None]:
    if not os.isatty(2):
        yield
        return
    done, started = threading.Event(), time.monotonic()

    def show() -> None:
        shown = False
        while not done.wait(0.5):
            shown = True
            print(
                f"\rheal: {label}... {time.monotonic() - started:.0f} s\x1b[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
        print("\r\x1b[K" * shown, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
