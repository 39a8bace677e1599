"""A Python probe's end of the conversation with heal. `runners/channel.py` describes it.

Probes run in the project's interpreter, so they use the standard library of Python 3.8 and nothing else.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any

# Tests may replace these, to freeze time or fake the file system.
_write, _sleep, _dumps, _open, _stat, _clock = (
    os.write,
    time.sleep,
    json.dumps,
    open,
    os.stat,
    time.monotonic,
)
_PATIENCE = 900


class Channel:
    def __init__(self, folder: str, session: str | None = None) -> None:
        self.folder = folder
        self.session = session or os.urandom(4).hex()
        with open(os.path.join(folder, "plan.json"), encoding="utf-8") as file:
            self.plan: dict[str, Any] = json.load(file)
        self._environment = dict(os.environ)  # Before any conftest has changed it.
        self._queued = ""
        self.watch = frozenset(self.plan["watch"])
        self._events = os.open(os.path.join(folder, "events"), os.O_WRONLY | os.O_APPEND)

    def send(self, kind: str, **fields: Any) -> None:
        self._queued += _dumps(dict(fields, e=kind, s=self.session)) + "\n"
        self.flush()

    def start(self, test: str) -> None:
        """This and `passed` happen for every test, so they spell their JSON out."""
        self._queued += f'{{"e":"start","s":"{self.session}","test":{_quoted(test)}}}\n'
        self.flush()

    def passed(self, test: str) -> None:
        """It goes with the next event, to save a write."""
        self._queued += (
            f'{{"e":"result","s":"{self.session}","test":{_quoted(test)},"result":"passed"}}\n'
        )

    def flush(self) -> None:
        data, self._queued = self._queued.encode(), ""
        try:
            _write(self._events, data)
        except OSError:  # A full disk must not fail the tests.
            self.folder = os.devnull

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        """Send an event and wait for the reply. If heal has gone, the tests go on without it."""
        name, started = os.urandom(6).hex(), _clock()
        self.send(kind, ask=name, **fields)
        while _clock() < started + _PATIENCE:
            try:
                _stat(self.folder + "/events")
            except OSError:
                break
            try:
                with _open(self.folder + "/reply-" + name, encoding="utf-8") as file:
                    return dict(json.load(file))
            except OSError:
                _sleep(0.002)
        return {}

    def hello(self, runner: str, interpreter: str, args: list[str], **fields: Any) -> None:
        root, salt = self.plan["root"], self.plan["salt"]
        env = {
            name: hashlib.sha256(os.fsencode(salt + "\0" + value.replace(root, ""))).hexdigest()[
                :12
            ]
            for name, value in self._environment.items()
        }
        self.send(
            "hello",
            runner=runner,
            interpreter=interpreter,
            args=args,
            cwd=os.getcwd(),
            env=env,
            **fields,
        )

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.plan["root"]).replace(os.sep, "/")

    def take_database(self, worker: str) -> str | None:
        """Point this worker at a database of its own. Returns why the tests must not run, if they must not."""
        reply = self.ask("worker", worker=worker) if self.plan["variables"] else {}
        os.environ.update(reply.get("env", {}))
        return reply.get("stop")

    def confirm_database(self, **extra: str) -> str | None:
        """Show heal where the tests will connect. Returns why they must not run, if they must not."""
        values = {name: os.environ.get(name) for name in self.plan["variables"]}
        return self.ask("sees", values=values, **extra).get("stop") if values else None
