"""The ledger in `.heal/attempts.jsonl`.

An index holds the open streaks, and is rebuilt whenever it does not match the log.
"""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from heal_check import system, text
from heal_check.home import Home
from heal_check.ledger import View, index, lines, streaks
from heal_check.ledger.index import Index, Position
from heal_check.ledger.streaks import Streaks
from heal_check.model.entries import Entry

_EDGE = 512


class LocalLedger:
    def __init__(self, home: Home, hours: float) -> None:
        self._home = home
        self._hours = hours
        self._index = f"{home.shared}/cache/open-streaks"
        self._loaded: Index | None = None

    @contextmanager
    def transaction(self) -> Iterator[View]:
        self._home.prepare()
        with system.Lock(f"{self._home.shared}/attempts.lock"):
            now = time.time()
            open_streaks = self.streaks()

            def append(entries: Iterable[Entry]) -> list[Entry]:
                # The team's ledger stamps its entries itself, with the server's time.
                ready = [entry if "id" in entry else lines.stamped(entry, now) for entry in entries]
                if ready:
                    self._write(ready)
                    for entry in ready:
                        streaks.apply(open_streaks, entry, self._hours)
                    self._save(open_streaks)
                return ready

            yield View(now, open_streaks, append, self.is_live)

    def is_live(self, run: str) -> bool:
        return system.is_locked(self._home.run_lock(run))

    def connect(self) -> None:
        pass

    def problem(self) -> str | None:
        return "its url is unset or empty here, so only the local log counts"

    def hold(self, run: str) -> AbstractContextManager[object]:
        return nullcontext()  # The run's own lock file is the proof of life.

    def history(self, containing: str = "") -> Iterator[Entry]:
        needle = lines.needle(containing).encode()
        return (entry for entry in self.read_from(0, needle) if not isinstance(entry, str))

    def read_from(self, offset: int, needle: bytes = b"") -> Iterator[Entry | str]:
        """Each later line's entry, or the reason why it has none."""
        if os.path.exists(self._home.log):
            with open(self._home.log, "rb") as file:
                file.seek(offset)
                while line := file.readline(lines.MAX_LINE):
                    if needle in line and line.strip():
                        yield lines.parse(line)

    def position(self) -> Position:
        """Where the log ends now."""
        stamp = self._stamp()
        size = stamp[0] if stamp else 0
        return size, self._edges(size)

    def continues(self, position: Position) -> bool:
        """Whether the log has only grown since then."""
        size, edges = position
        return self._edges(size) == edges

    def streaks(self) -> Streaks:
        """The open streaks. Outside a transaction they may be out of date when they are used."""
        # A run asks several times. With thousands of failing tests, one copy of them must do.
        if self._loaded is None or self._loaded.stamp != self._stamp():
            self._loaded = index.load(self._index, self._hours)
        current = {streak.test: streak.copy() for streak in self._loaded.streaks}
        if self._loaded.stamp != self._stamp():
            covered, _ = self._loaded.position
            has_grown = covered < self.position()[0] and self.continues(self._loaded.position)
            if not has_grown:
                covered = 0
                current = {}
            self._catch_up(current, covered)
        streaks.expire(current, time.time(), self._hours)
        return current

    def _catch_up(self, current: Streaks, offset: int) -> None:
        skipped: Counter[str] = Counter()
        stamp = self._stamp()
        previous = Entry()
        for number, entry in enumerate(self.read_from(offset), 1):
            if isinstance(entry, str):
                skipped[entry] += 1
                continue
            if entry.get("run") and entry["run"] == previous.get("run"):
                entry = lines.sharing(entry, previous)
            previous = entry
            streaks.apply(current, entry, self._hours)
            if number % 1000 == 0:  # So that a long log needs little memory.
                streaks.expire(current, entry["at"], self._hours)
        for reason, number in skipped.items():
            how_many = text.count(number, "line")
            system.say(f"passed over {how_many} in {self._home.log} ({reason}). The rest counts.")
        if stamp == self._stamp():
            streaks.expire(current, time.time(), self._hours)
            self._save(current)

    def _save(self, current: Streaks) -> None:
        copies = tuple(streak.copy() for streak in current.values())
        self._loaded = Index(self.position(), self._stamp(), copies)
        index.save(self._index, self._hours, self._loaded)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._home.log)
        except FileNotFoundError:
            return None
        return status.st_size, status.st_ctime_ns

    def _edges(self, size: int) -> bytes:
        if not size or not os.path.exists(self._home.log):
            return b""
        with open(self._home.log, "rb") as file:
            length = min(size, _EDGE)
            return file.read(length) + os.pread(file.fileno(), length, size - length)

    def _write(self, entries: list[Entry]) -> None:
        descriptor = system.open_or_create(self._home.log, os.O_RDWR | os.O_APPEND)
        with open(descriptor, "ab") as file:
            end = file.tell()
            if end and os.pread(descriptor, 1, end - 1) != b"\n":
                file.write(b"\n")  # A kill or a full disk tore the last line.
            file.writelines(map(lines.dump, entries))
