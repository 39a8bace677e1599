"""Records each test of a Python runner, and tells heal what the failing ones depended on."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import Any, Iterable, Iterator, Sequence

from heal_check_channel import Channel
from heal_check_reach import Reaches
from heal_check_tracer import Tracer
from heal_check_watch import OffLimits, Touched, Watcher

_MAX_TRACED_FAILURES = 200
"""Each traced test has a reach of its own. Beyond these, the tests of a file share one."""


class Recorder:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        watches_python = any(".py::" in test for test in channel.watch)
        self.watcher = Watcher(channel.plan["root"], traces_imports=watches_python)
        self._reaches = Reaches(self.watcher, channel.plan["variables"])
        self._tracer: Tracer | None = None
        self._traced_failures = 0
        self._reported: set[str] = set()
        self._plain: dict[tuple[Any, ...], str] = {}
        """The id of the latest reach that had nothing but its imports, under what it rests on."""
        self.watcher.on_database = self._on_database
        self.watcher.start()

    def _on_database(self, path: str) -> None:
        is_off_limits = path in self._channel.plan["off_limits"]
        if is_off_limits or self._channel.plan["audit"]:
            self._channel.send("opened", path=path)
        if is_off_limits:
            raise OffLimits(f"heal: {path} is the shared database. Tests must use their copy.")

    def begin(self, traced: bool) -> Touched:
        """Credit what happens from now on to a new test or fixture."""
        self.watcher.end_import()
        touched = Touched()
        self.watcher.current = touched
        self.watcher.paused = False
        if traced and self._traced_failures < _MAX_TRACED_FAILURES:
            touched.ran = set()
            self._tracer = self.watcher.tracer()
        return touched

    def pause(self) -> None:
        """The runner is about to format a failure, for which it reads much that no test needs."""
        self._stop_tracing()
        self.watcher.end_import()
        self.watcher.paused = True

    def resume(self) -> None:
        self.watcher.paused = False
        current = self.watcher.current
        if current is not None and current.ran is not None and self._tracer is None:
            self._tracer = self.watcher.tracer()

    def end(self) -> None:
        self._stop_tracing()
        self.watcher.current = None

    @contextmanager
    def shared_set_up(self, traced: bool) -> Iterator[Touched]:
        """Record set-up that outlasts the test for which it happens to run."""
        test = self.watcher.current
        self._stop_tracing()
        try:
            yield self.begin(traced)
        finally:
            self.end()
            self.watcher.current = test
            self.resume()

    def _stop_tracing(self) -> None:
        tracer = self._tracer
        current = self.watcher.current
        self._tracer = None
        if tracer is None or current is None:
            return
        ran = self.watcher.functions(tracer.stop())
        if ran is None or current.ran is None:
            current.ran = None
        else:
            current.ran |= ran
            if current.modules and self.watcher.ran_at_import is not None:
                self.watcher.ran_at_import |= ran  # Some of it ran as those modules loaded.

    def reach(self, parts: Iterable[Touched], roots: Sequence[str], whole: bool = True) -> str:
        """Send the reach of a test, made of its own part and its set-up's. Returns its id."""
        touched = Touched()
        touched.ran = set()
        for part in parts:
            touched.add(part)
            if part.ran is None or touched.ran is None:
                touched.ran = None
            else:
                touched.ran |= part.ran
        if touched.ran is not None:
            self._traced_failures += 1
        elif touched.is_empty:
            # When thousands of tests fail, most have the very reach of the one before them.
            key = (*roots, whole, self.watcher.sightings, len(sys.modules))
            if key not in self._plain:
                self._plain = {key: self._send(touched, roots, whole)}
            self.report_written()
            return self._plain[key]
        return self._send(touched, roots, whole)

    def _send(self, touched: Touched, roots: Sequence[str], whole: bool) -> str:
        try:
            fields: dict[str, Any] = self._reaches.describe(touched, roots)
        except Exception:  # A test has left the interpreter in disorder. Its reach is unknown.
            return ""
        fields["complete"] = fields["complete"] and whole
        self.report_written()
        return self._channel.share_reach(fields)

    def report_written(self) -> None:
        fresh = self.watcher.written - self._reported
        if fresh:
            self._reported |= fresh
            self._channel.send("wrote", paths=sorted(fresh))
