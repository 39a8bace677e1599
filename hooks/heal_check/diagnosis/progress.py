"""Shows that a search is at work: one changing line on a terminal, a line now and then elsewhere.

Agents kill a command that stays silent.
"""

import sys
import time

from heal_check import system

_TERMINAL_SECONDS = 0.5
_QUIET_SECONDS = 10.0
_CLEAR_LINE = b"\r\x1b[K"


class Progress:
    def __init__(self, *, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._on_terminal = is_shown and sys.stderr.isatty()
        self._started = time.monotonic()
        self._last_shown = self._started
        self._doing = ""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def begin(self, doing: str) -> None:
        self._doing = doing
        if self._on_terminal:
            self._show()
        else:
            self.tick()

    def tick(self) -> None:
        interval = _TERMINAL_SECONDS if self._on_terminal else _QUIET_SECONDS
        if self._is_shown and time.monotonic() - self._last_shown >= interval:
            self._show()

    def end(self) -> None:
        if self._on_terminal:
            system.write_all(2, _CLEAR_LINE)

    def _show(self) -> None:
        self._last_shown = time.monotonic()
        line = f"{self._doing} ({self.seconds:.0f} s)"
        if self._on_terminal:
            system.write_all(2, _CLEAR_LINE + f"heal: {line}".encode())
        else:
            system.say(line)
