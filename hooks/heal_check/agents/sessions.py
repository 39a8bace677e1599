"""What the hook remembers of an agent's session from one call to the next."""

from __future__ import annotations

import os
import time

from heal_check import cache, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.home import Home

_KEPT_SECONDS = 30 * 86400


class Session:
    def __init__(self, home: Home, session_id: str) -> None:
        self._home = home
        self._folder = f"{home.shared}/cache/sessions"
        self._file = f"{self._folder}/{_file_name(session_id)}"
        stored = cache.load(self._file)
        self.is_known = isinstance(stored, dict)
        if not self.is_known:
            stored = {}
        self.has_exports: bool = stored.get("exports", False)
        """Its shell was given the exports of `heal env`."""
        self.takes_rewrites: bool = stored.get("rewrites", False)
        """It began under hooks that also see what ran, and it has dropped no rewrite."""
        self.turn_time: float = stored.get("time", 0.0)
        self.turn_offset: int = stored.get("offset", 0)
        """How long the log was when the turn began."""
        self.last_words: str | None = stored.get("words")

    def begin_turn(self) -> None:
        self.turn_time = time.time()
        self.turn_offset = os.path.getsize(self._home.log) if os.path.exists(self._home.log) else 0
        self.last_words = None

    def save(self) -> None:
        if not os.path.isdir(self._home.shared):  # heal has never been used in this repository.
            return
        self._home.prepare()
        stored = {
            "exports": self.has_exports,
            "rewrites": self.takes_rewrites,
            "time": self.turn_time,
            "offset": self.turn_offset,
            "words": self.last_words,
        }
        cache.save(self._file, stored)

    def forget_old_ones(self) -> None:
        for name in system.list_folder(self._folder):
            file = f"{self._folder}/{name}"
            if os.path.getmtime(file) < time.time() - _KEPT_SECONDS:
                system.remove_file(file)


def _file_name(session_id: str) -> str:
    return "id-" + "".join(letter for letter in session_id[:100] if letter.isalnum())
