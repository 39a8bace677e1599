"""heal's end of the conversation with the probes inside a runner.

It goes through files in the run's folder, which every sandbox allows and which outlive a killed process. Probes read
`plan.json` and append events to `events`. One that carries an `ask` waits for the file `reply-<ask>`.

| Event | Says |
|---|---|
| hello | A runner started: its interpreter, arguments, folder, package folders and environment digests |
| select | Which of the watched tests are about to run. The reply lists those to hold back |
| worker | A parallel worker started. The reply has the variables for its own database |
| sees | The database variables that the tests ended up with. The reply may stop the run |
| start, end | A test is running, or no longer is |
| result | A test's outcome |
| loaded | A file, package or suite that failed as a whole before is sound again |
| fault | The runner reported an error that belongs to no test, so its passes prove nothing |
| opened | A SQLite file was opened |
| after | A test is over. The probe waits, so that heal can look at the database |
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from heal_check import system, text
from heal_check.model.entries import FAILURES
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.runners import signature

Event = dict[str, Any]
Handler = Callable[[Event], Mapping[str, Any] | None]
_MAX_TRACES = 100
_RANK = {"skipped": 0, "passed": 1, "flaky": 2}


class Channel:
    def __init__(self, folder: str, handlers: Mapping[str, Handler] | None = None) -> None:
        self.folder, self._handlers = folder, handlers or {}
        self.sessions: dict[str, Event] = {}
        self.loaded: dict[TestId, str] = {}
        self.faults: dict[str, str] = {}
        self.traces: dict[TestId, str] = {}
        """Tracebacks that the runner was told not to print."""
        self._results: dict[TestId, Outcome] = {}
        self._running: dict[TestId, tuple[str, float]] = {}
        self._stopped: dict[TestId, tuple[str, float]] | None = None
        self._offset = 0

    def open(self, plan: Mapping[str, Any]) -> None:
        system.write_file(f"{self.folder}/plan.json", json.dumps(plan).encode())
        system.write_file(f"{self.folder}/events", b"")

    def poll(self) -> None:
        try:
            with open(f"{self.folder}/events", "rb") as file:
                file.seek(self._offset)
                data = file.read()
        except OSError:  # A test ran `git clean`, so there is no telling how it ended.
            self._running.clear()
            return
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        for event in _events(data.decode(errors="replace").split("\n")[:-1]):
            self._note(event)
            reply = self._handlers[event["e"]](event) if event["e"] in self._handlers else None
            if "ask" in event and self._handlers:
                try:
                    system.write_file(
                        f"{self.folder}/reply-{event['ask']}", json.dumps(reply or {}).encode()
                    )
                except OSError:
                    system.remove_file(
                        f"{self.folder}/events"
                    )  # The probe takes that as "go on without heal".

    def stop(self) -> None:
        """The command is about to be signalled. Whatever runs now is to blame, however the runner then reports it."""
        self.poll()
        if self._stopped is None:
            self._stopped = dict(self._running)

    def outcomes(self, unfinished: str | None) -> list[Outcome]:
        """One for each test. Those that were left running get the result `unfinished`, or none."""
        results = {
            t: o
            for t, o in self._results.items()
            if o.result != "passed" or o.session not in self.faults
        }
        running, now = self._running if self._stopped is None else self._stopped, time.monotonic()
        longest = max((now - since for _, since in running.values()), default=0)
        for test, (session, since) in running.items():
            results.pop(test, None)
            has_child = any(other.startswith(f"{test}::") for other in running)
            # Beside a test that hangs, other workers are in the middle of innocent ones.
            if (
                unfinished
                and not has_child
                and (self._stopped is None or now - since >= longest / 2)
            ):
                why = (
                    "timed out"
                    if unfinished == "timeout"
                    else "the test process ended in the middle of this test"
                )
                results[test] = Outcome(test, unfinished, why, why, now - since, session=session)
        return list(results.values())

    def _note(self, event: Event) -> None:
        kind, test, session = event["e"], event.get("test", ""), event.get("s", "")
        if kind == "hello":
            self.sessions[session] = event
        elif kind == "start":
            self._running[test] = session, time.monotonic()
        elif kind == "loaded":
            self.loaded[test] = session
        elif kind == "fault":
            self.faults[session] = event.get("message", "")
        elif kind in ("end", "result"):
            self._running.pop(test, None)
            if "trace" in event and len(self.traces) < _MAX_TRACES:
                self.traces[test] = event["trace"]
        if kind == "result" and (
            self._stopped is None or event["result"] != "passed" or test not in self._stopped
        ):
            earlier = self._results.get(test)
            if earlier is None or _RANK.get(event["result"], 3) > _RANK.get(earlier.result, 3):
                self._results[test] = _outcome(event)


def _events(lines: list[str]) -> list[Event]:
    """All at once, which is several times faster, unless a kill or a full disk has torn a line."""
    try:
        return list(json.loads(f"[{','.join(lines)}]"))
    except ValueError:
        return [event for line in lines for event in _events([line])] if len(lines) > 1 else []


def _outcome(event: Event) -> Outcome:
    outcome = Outcome(
        event["test"],
        event["result"],
        seconds=event.get("seconds") or 0.0,
        session=event.get("s", ""),
    )
    if outcome.result not in FAILURES:
        return outcome
    message = text.plain(event.get("message", "")).strip()
    where = event.get("where")
    statement = event.get("statement") or (
        signature.statement_at(*where) if where and os.path.isfile(where[0]) else ""
    )
    if event.get("broken") or not statement:
        statement = message.partition("\n")[0] + statement
    return outcome._replace(
        message=message[:1000],
        signature=signature.of(event.get("error", "failed"), statement),
        broken=bool(event.get("broken")),
    )
