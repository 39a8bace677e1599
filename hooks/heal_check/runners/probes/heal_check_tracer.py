"""Finds out which functions run, without displacing coverage.py or a debugger.

Those use `sys.settrace`. This uses `sys.monitoring`, or before Python 3.12 the profiler's hook.
"""

from __future__ import annotations

import sys
import threading
from types import CodeType
from typing import Any

_SPARE_TOOL_IDS = (4, 3)


class Tracer:
    """Traces from its creation until `stop`, which returns the code that ran, or None if unsure."""

    def __init__(self, has_threads: bool) -> None:
        self._ran: dict[int, CodeType] = {}
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._tool: int | None = None
        self._profiler: Any = None
        if self._monitoring:
            self._start_monitoring()
        elif not has_threads:  # The profiler cannot follow a thread that is already running.
            self._start_profiling()

    def stop(self) -> list[CodeType] | None:
        if self._tool is not None:
            self._monitoring.set_events(self._tool, 0)
            self._monitoring.free_tool_id(self._tool)
            return list(self._ran.values())
        profiler = self._profiler
        if profiler is None:
            return None
        self._profiler = None
        threading.setprofile(None)  # type: ignore[arg-type,unused-ignore]
        if id(sys.getprofile()) != id(profiler):  # The test has profiled something itself.
            return None
        profiler.disable()
        return [*self._ran.values(), *(entry.code for entry in profiler.getstats())]

    def _start_monitoring(self) -> None:
        monitoring = self._monitoring
        self._tool = next((n for n in _SPARE_TOOL_IDS if monitoring.get_tool(n) is None), None)
        if self._tool is None:
            return
        monitoring.use_tool_id(self._tool, "heal-check")
        for event in (monitoring.events.PY_START, monitoring.events.PY_RESUME):
            monitoring.register_callback(self._tool, event, self._on_start)
        monitoring.set_events(self._tool, monitoring.events.PY_START | monitoring.events.PY_RESUME)
        monitoring.restart_events()

    def _on_start(self, code: CodeType, offset: int) -> Any:
        self._ran[id(code)] = code
        return self._monitoring.DISABLE

    def _start_profiling(self) -> None:
        if sys.getprofile() is not None:
            return
        try:
            from _lsprof import Profiler
        except ImportError:
            return
        self._profiler = Profiler(subcalls=False, builtins=False)
        threading.setprofile(self._on_thread_event)
        self._profiler.enable()

    def _on_thread_event(self, frame: Any, event: str, argument: object) -> None:
        if self._profiler is None:
            sys.setprofile(None)
        elif event == "call":
            self._ran[id(frame.f_code)] = frame.f_code
