"""A Python probe's end of the conversation with heal. `runners/channel.py` describes it.

Probes run in the project's interpreter, so they use only the standard library of Python 3.8.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, Sequence

# Tests may replace these, to freeze time or fake the file system.
_write = os.write
_stat = os.stat
_open = open
_sleep = time.sleep
_clock = time.monotonic
_dumps = json.dumps

_PATIENCE = 900
_HELD = "heal held this test back, so it did not run."


class Channel:
    def __init__(self, folder: str, session: str | None = None, worker: str = "") -> None:
        self.folder = folder
        self.session = session or os.urandom(4).hex()
        with open(os.path.join(folder, "plan.json"), encoding="utf-8") as file:
            self.plan: dict[str, Any] = json.load(file)
        self.watch = frozenset(self.plan["watch"])
        self.worker = worker
        self._environment = dict(os.environ)  # Before any conftest has changed it.
        self._queued = ""
        self._reaches: dict[str, str] = {}
        self._events = os.open(os.path.join(folder, "events"), os.O_WRONLY | os.O_APPEND)

    def send(self, kind: str, **fields: Any) -> None:
        self._queued += _dumps(dict(fields, e=kind, s=self.session)) + "\n"
        self.flush()

    def start(self, test: str) -> None:
        """This and `passed` happen for every test, so they spell their JSON out."""
        fields = f'"s":"{self.session}","w":{_quoted(self.worker)},"test":{_quoted(test)}'
        self._queued += f'{{"e":"start",{fields}}}\n'
        self.flush()

    def passed(self, test: str) -> None:
        """It goes with the next event, to save a write."""
        fields = f'"s":"{self.session}","test":{_quoted(test)},"result":"passed"'
        self._queued += f'{{"e":"result",{fields}}}\n'

    def flush(self) -> None:
        data = self._queued.encode()
        self._queued = ""
        try:
            _write(self._events, data)
        except OSError:  # A full disk must not fail the tests.
            self.folder = os.devnull

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        """Send an event and wait for the reply. If heal has gone, the tests go on without it."""
        name = os.urandom(6).hex()
        deadline = _clock() + _PATIENCE
        self.send(kind, ask=name, **fields)
        while _clock() < deadline:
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
        env = {}
        for name, value in self._environment.items():
            salted = self.plan["salt"] + "\0" + value.replace(self.plan["root"], "")
            env[name] = hashlib.sha256(os.fsencode(salted)).hexdigest()[:12]
        fields.update(runner=runner, interpreter=interpreter, args=args)
        self.send("hello", cwd=os.getcwd(), env=env, **fields)

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(path), self.plan["root"]).replace(os.sep, "/")

    def planned(self, tests: Sequence[str]) -> list[int]:
        """The indexes of the tests that the plan asks for, in its order."""
        if not self.plan["tests"]:
            return list(range(len(tests)))
        exact: dict[str, list[int]] = {}
        for index, test in enumerate(tests):
            exact.setdefault(test, []).append(index)
        found = []
        for wanted in self.plan["tests"]:
            covered = (wanted + "[", wanted + "::")
            found += exact.get(wanted) or [
                index for index, test in enumerate(tests) if test.startswith(covered)
            ]
        return list(dict.fromkeys(found))

    def held(self, tests: Sequence[str], wanted: Sequence[str], alone: bool) -> dict[str, str]:
        """Ask which of `wanted` to hold back, given all the `tests` that will run, in order.

        Returns the error with which each is to fail.
        """
        if not wanted:
            return {}
        asked = set(wanted)
        before: dict[str, str] = {}
        digest = hashlib.sha256()
        for index, test in enumerate(tests):
            if test in asked and index:
                before.setdefault(test, digest.hexdigest()[:12])
            digest.update(test.encode(errors="replace") + b"\0")
        before = {test: before.get(test, "") for test in wanted}
        reply = self.ask("select", tests=list(wanted), before=before, alone=alone)
        errors = reply.get("errors", {})
        return {test: errors.get(test) or _HELD for test in reply.get("hold", ())}

    def share_reach(self, reach: dict[str, Any]) -> str:
        """Send a reach, unless an equal one was sent. Returns the id by which a result names it."""
        content = _dumps(reach, sort_keys=True)
        if content not in self._reaches:
            self._reaches[content] = hashlib.sha256(content.encode()).hexdigest()[:16]
            self.send("reach", id=self._reaches[content], **reach)
        return self._reaches[content]

    def take_database(self, worker: str) -> str | None:
        """Point this worker at a database of its own. Returns any reason not to run the tests."""
        if not self.plan["variables"]:
            return None
        reply = self.ask("worker", worker=worker)
        os.environ.update(reply.get("env", {}))
        return reply.get("stop")

    def confirm_database(self, worker: str) -> str | None:
        """Show heal where the tests will connect. Returns any reason not to run them."""
        if not self.plan["variables"]:
            return None
        values = {name: os.environ.get(name) for name in self.plan["variables"]}
        return self.ask("sees", values=values, worker=worker).get("stop")


def python_hello(channel: Channel, runner: str, args: list[str], **fields: Any) -> None:
    """Say hello for a runner that runs in this interpreter."""
    flags = ["-O"] * sys.flags.optimize
    flags += [f"-W{name}" for name in sys.warnoptions]
    flags += [f"-X{name}" for name in sys._xoptions]
    interpreter = " ".join([os.path.realpath(sys.prefix), sys.version.split()[0], *flags])
    sites = [path for path in sys.path if path.endswith("-packages")]
    channel.hello(runner, interpreter, args, sites=sites, **fields)
    if sys.dont_write_bytecode:
        _keep_compiled()


def _keep_compiled() -> None:
    """Compiling the probes anew would take longer than all else that they do in a short run."""
    for name, module in list(sys.modules.items()):
        compiled = name.startswith("heal_check_") and getattr(module, "__cached__", None)
        if compiled and not os.path.exists(compiled):
            import py_compile

            try:
                py_compile.compile(str(module.__file__), quiet=2)
            except OSError:  # A sandbox may keep the folder read-only.
                return


def leave_children_alone() -> None:
    """Programs that the tests start, runners among them, are not part of this run."""
    os.environ.pop("HEAL_PROBE", None)
    os.environ.pop("HEAL_PROBE_SESSION", None)
    _remove_from("PYTHONPATH", os.pathsep, os.path.dirname(__file__))
    _remove_from("PYTEST_PLUGINS", ",", "heal_check_probe")


def _remove_from(variable: str, separator: str, ours: str) -> None:
    rest = [part for part in os.environ.pop(variable, ours).split(separator) if part != ours]
    if rest:
        os.environ[variable] = separator.join(rest)
