"""heal's end of the conversation with the probes inside a runner.

It goes through files in the run's folder, which every sandbox allows and which outlive a killed
process. Probes read `plan.json` and append events to `events`. An event that carries an `ask` waits
for the file `reply-<ask>`.

| Event | Says |
|---|---|
| hello | A runner started: its interpreter, arguments, folder, packages and environment digests |
| select | Which watched `tests` are about to run. See below |
| worker | A parallel worker started. The reply has the variables for its own database |
| sees | The database variables that the tests ended up with. The reply may stop the run |
| start, end | A test is running in the worker `w`, or no longer is |
| reach | What a failing test depended on. Results refer to it by its `id`, so many can share it |
| wrote | Files of the project that the run has written |
| refused | A service on this machine refused a connection, perhaps outside any test |
| result | A test's outcome |
| loaded | A file, package or suite that failed as a whole before is sound again |
| fault | The runner reported an error that belongs to no test, so its passes prove nothing |
| opened | A SQLite file was opened |
| after | A test is over, or with no test, shared set-up is. The probe waits for heal to look |

`select` also has a digest of the tests that run `before` each, and whether they run `alone`:
no other test runs in the command, but for cases of the same function. Its
reply lists the tests to `hold` back, and the `errors` with which they fail.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from heal_check import system, text
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Result
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome, Reach
from heal_check.runners import reach, signature

Event = dict[str, Any]
Handler = Callable[[Event], Mapping[str, Any] | None]

_MAX_TRACES = 100
_MAX_MESSAGE = 1000
_RANKS = {"skipped": 0, "passed": 1, "flaky": 2, "failed": 3, "error": 3, "timeout": 3}
"""Of several results for one id, the first of the highest rank stands."""


def plan(
    root: str,
    salt: str,
    variables: Iterable[str] = (),
    *,
    watch: Iterable[TestId] = (),
    tests: Sequence[TestId] | None = None,
    audit: bool = False,
    after_each: bool = False,
    off_limits: Iterable[str] = (),
) -> dict[str, Any]:
    """What the probes are to do.

    `variables` name the databases. Probes ask before they run a test in `watch`, and trace it.
    With `tests`, only those run, in that order where the runner allows. An id that no test has
    stands for all that it covers. `audit` and `after_each` ask for `opened` and `after` events.
    `off_limits` has the real paths of SQLite files that no test may open.
    """
    return {
        "root": root,
        "salt": salt,
        "variables": list(variables),
        "watch": list(watch),
        "tests": list(tests or ()),
        "patterns": [ids.id_pattern(test) for test in tests or ()],
        "audit": audit,
        "after_each": after_each,
        "off_limits": list(off_limits),
    }


class _Running(NamedTuple):
    session: str
    since: float


class Channel:
    def __init__(self, folder: str, handlers: Mapping[str, Handler] | None = None) -> None:
        self.folder = folder
        self.sessions: dict[str, Event] = {}
        """The hello of each runner process."""
        self.loaded: dict[TestId, str] = {}
        self.faults: dict[str, str] = {}
        self.traces: dict[TestId, str] = {}
        """Tracebacks that the runner was told not to print."""
        self.order: dict[str, list[TestId]] = {}
        """For each worker, the tests in the order that they started."""
        self.held: set[TestId] = set()
        """The tests that were held back. They fail in the runner, and have no outcome."""
        self.refused: set[str] = set()
        """The services that refused any part of the run."""
        self._handlers = handlers or {}
        self._results: dict[TestId, Outcome] = {}
        self._reaches: dict[str, Reach] = {}
        self._reach_ids: dict[TestId, str] = {}
        self._written: set[str] = set()
        self._running: dict[TestId, _Running] = {}
        self._running_when_stopped: dict[TestId, _Running] | None = None
        self._offset = 0
        self._notes: dict[str, Callable[[Event], None]] = {
            "hello": self._note_hello,
            "select": self._note_select,
            "start": self._note_start,
            "end": self._note_end,
            "reach": self._note_reach,
            "wrote": self._note_wrote,
            "refused": self._note_refused,
            "result": self._note_result,
            "loaded": self._note_loaded,
            "fault": self._note_fault,
        }

    def open(self, wanted: Mapping[str, Any]) -> None:
        """Begin the conversation, with what `plan` returned."""
        system.write_file(f"{self.folder}/plan.json", json.dumps(wanted).encode())
        system.write_file(f"{self.folder}/events", b"")

    def poll(self) -> None:
        try:
            with open(f"{self.folder}/events", "rb") as file:
                file.seek(self._offset)
                data = file.read()
        except OSError:  # A test ran `git clean`, so there is no telling how it ended.
            self._running.clear()
            return
        whole_lines = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole_lines)
        for event in _events(whole_lines.decode(errors="replace").split("\n")[:-1]):
            kind = event["e"]
            if kind in self._notes:
                self._notes[kind](event)
            reply = None
            if kind in self._handlers:
                reply = self._handlers[kind](event)
            if "ask" in event and self._handlers:
                self._answer(event["ask"], reply or {})

    def stop(self) -> None:
        """The command is about to be signalled. What runs now is to blame, whatever it reports."""
        self.poll()
        if self._running_when_stopped is None:
            self._running_when_stopped = dict(self._running)

    def outcomes(self, unfinished: Result | None) -> list[Outcome]:
        """One for each test. Those that were left running get the result `unfinished`, or none."""
        running = self._running_when_stopped
        if running is None:
            running = self._running
        results = [
            outcome
            for outcome in self._results.values()
            if outcome.test not in running and not self._is_void(outcome)
        ]
        if unfinished:
            results += self._blame(running, unfinished)
        return self._with_reach(results)

    def _is_void(self, outcome: Outcome) -> bool:
        return outcome.result == "passed" and outcome.session in self.faults

    def _blame(self, running: Mapping[TestId, _Running], result: Result) -> list[Outcome]:
        why = "the test process ended in the middle of this test"
        if result == "timeout":
            why = "timed out"
        now = time.monotonic()
        longest = max((now - since for _, since in running.values()), default=0)
        blamed = []
        for test, (session, since) in running.items():
            if any(ids.is_below(other, test) for other in running):
                continue
            # Beside a test that hangs, other workers are in the middle of innocent ones.
            if self._running_when_stopped is None or now - since >= longest / 2:
                blamed.append(Outcome(test, result, why, why, now - since, session=session))
        return blamed

    def _with_reach(self, outcomes: list[Outcome]) -> list[Outcome]:
        """Done last, since a reach may be sent after its results. Equal ones are one object."""
        written = frozenset(self._written)
        shared: dict[tuple[str, frozenset[str]], Reach] = {}
        for index, outcome in enumerate(outcomes):
            reach_id = self._reach_ids.get(outcome.test, "")
            refused = reach.refused_in(outcome.message)
            if outcome.broken:
                # A file that does not load may have no chance to send its reach.
                refused |= self.refused
            if reach_id not in self._reaches and not refused:
                continue
            if (reach_id, refused) not in shared:
                sent = self._reaches.get(reach_id, Reach(complete=False))
                whole = sent._replace(written=written, refused=sent.refused | refused)
                shared[reach_id, refused] = whole
            outcomes[index] = outcome._replace(reach=shared[reach_id, refused])
        return outcomes

    def _answer(self, ask: str, reply: Mapping[str, Any]) -> None:
        try:
            system.write_file(f"{self.folder}/reply-{ask}", json.dumps(reply).encode())
        except OSError:  # Without its events file, a probe goes on without heal.
            system.remove_file(f"{self.folder}/events")
        else:
            self.held.update(reply.get("hold", ()))

    def _note_hello(self, event: Event) -> None:
        self.sessions[event["s"]] = event

    def _note_select(self, event: Event) -> None:
        # A probe cannot know what an earlier runner in the same script has run.
        if event["alone"] and any(test not in event["tests"] for test in self._results):
            event["alone"] = False

    def _note_start(self, event: Event) -> None:
        test = sys.intern(event["test"])
        if test in self.held:
            return
        self._running[test] = _Running(event["s"], time.monotonic())
        started = self.order.setdefault(f"{event['s']}/{event.get('w', '')}", [])
        is_retry = bool(started) and started[-1] == test
        if not is_retry and not event.get("resumed"):
            started.append(test)

    def _note_end(self, event: Event) -> None:
        self._running.pop(event["test"], None)

    def _note_reach(self, event: Event) -> None:
        self._reaches[event["id"]] = reach.from_event(event)

    def _note_wrote(self, event: Event) -> None:
        self._written.update(event["paths"])

    def _note_refused(self, event: Event) -> None:
        self.refused.add(event["address"])

    def _note_loaded(self, event: Event) -> None:
        self.loaded[event["test"]] = event["s"]

    def _note_fault(self, event: Event) -> None:
        self.faults[event["s"]] = event.get("message", "")

    def _note_result(self, event: Event) -> None:
        test = sys.intern(event["test"])
        self._running.pop(test, None)
        if test in self.held:
            return
        if "trace" in event and len(self.traces) < _MAX_TRACES:
            self.traces[test] = event["trace"]
        if event["result"] == "passed" and test in (self._running_when_stopped or ()):
            return
        earlier = self._results.get(test)
        if earlier is None or _RANKS[event["result"]] > _RANKS[earlier.result]:
            self._results[test] = _outcome(event)
            if event["result"] in FAILURES:
                self._reach_ids[test] = sys.intern(event.get("reach") or "")


def _outcome(event: Event) -> Outcome:
    outcome = Outcome(
        # Of many thousands of outcomes, most have the same words.
        sys.intern(event["test"]),
        event["result"],
        seconds=event.get("seconds") or 0.0,
        session=sys.intern(event["s"]),
        rewritten=event.get("rewritten", False),
    )
    if outcome.result not in FAILURES:
        return outcome
    message = text.plain(event.get("message", "")).strip()
    statement = _statement(event)
    frame = ""
    if event.get("frame"):
        frame = f"{event['frame']}: {text.line(statement, 200)}".rstrip(": ")
    if event.get("broken") or not statement:
        statement = message.partition("\n")[0] + statement
    return outcome._replace(
        message=message[:_MAX_MESSAGE],
        signature=sys.intern(signature.of(event.get("error", "failed"), statement)),
        broken=bool(event.get("broken")),
        frame=frame,
        position=tuple(event.get("position") or ()),
    )


def _events(lines: list[str]) -> list[Event]:
    """All at once, which is several times faster, unless a kill or a full disk has torn a line."""
    try:
        return list(json.loads(f"[{','.join(lines)}]"))
    except ValueError:
        if len(lines) == 1:
            return []
        return [event for line in lines for event in _events([line])]


def _statement(event: Event) -> str:
    """The statement that failed, which a probe gives either as text or as a file and a line."""
    if event.get("statement"):
        return str(event["statement"])
    where = event.get("where")
    if where and os.path.isfile(where[0]):
        return signature.statement_at(*where)
    return ""
