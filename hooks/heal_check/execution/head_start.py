"""Lets a runner load itself while heal is still deciding whether it may run.

Both take a good part of a quick test's time. A probe says in its hello that its runner can wait
before it reads anything of the project's. heal notes that, and starts the same program early the
next time. If the run is refused, the process is ended without having done anything.
"""

from __future__ import annotations

import os

from heal_check import cache, config, system
from heal_check.runners.waiting import Waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import TypedDict

    from heal_check.git.repo import Repo

    class Offer(TypedDict):
        """What a probe says of its runner, as `head_start` in its hello."""

        program: str
        """The file that was executed. A wrapper script around it may have effects of its own."""
        words: list[str]
        """The arguments with which that program becomes the runner."""
        fixed: list[str]
        """How the names of the variables start that it reads before it waits."""
        files: list[str]
        """The files that make it wait."""

    class _Note(TypedDict):
        offer: Offer
        variables: dict[str, str]
        """Those of the fixed variables that heal sets."""
        conditions: object


class HeadStart:
    def __init__(self, repo: Repo, command: Sequence[str], environ: Mapping[str, str]) -> None:
        self._repo = repo
        self._command = command
        self._environ = environ
        self._program = system.find_program(command[0], environ) or ""
        self._file = f"{repo.home.cache}/head-start"
        self._notes: dict[str, _Note]
        self._has_failed: bool
        self._notes, self._has_failed = cache.load(self._file) or ({}, False)
        self._waiting: Waiting | None = None

    def __enter__(self) -> HeadStart:
        if not self._has_failed:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._waiting:
            self._waiting.discard()

    def on_edit(self) -> None:
        """After a failure, a run with no edit is most likely refused, so nothing starts for it."""
        if self._waiting is None:
            self._start()

    def take(self, command: Sequence[str], environ: Mapping[str, str]) -> Waiting | None:
        """The process that is waiting, if it can serve as this command."""
        if self._waiting is None:
            return None
        fixed = tuple(self._notes[self._program]["offer"]["fixed"])
        if self._waiting.can_become(command, environ, fixed):
            return self._waiting
        return None

    def note_offer(self, offer: Offer, injected: Mapping[str, str]) -> None:
        """`injected` is the environment in which the runner that made the offer was started."""
        if not self._is_this_command(offer):
            return
        variables = {
            name: value
            for name, value in injected.items()
            if name.startswith(tuple(offer["fixed"])) and self._environ.get(name) != value
        }
        note: _Note = {
            "offer": offer,
            "variables": variables,
            "conditions": self._conditions(offer),
        }
        if self._notes.get(self._program) != note:
            self._notes[self._program] = note
            cache.save(self._file, (self._notes, self._has_failed))

    def note_end(self, has_failed: bool) -> None:
        if self._notes and has_failed != self._has_failed:
            cache.save(self._file, (self._notes, has_failed))

    def _start(self) -> None:
        note = self._notes.get(self._program)
        if note is None or not self._is_this_command(note["offer"]) or _has_terminal():
            return
        if note["conditions"] != self._conditions(note["offer"]):
            return
        environ = {**self._environ, **note["variables"]}
        try:
            self._waiting = Waiting(self._program, self._command, environ)
        except OSError:  # The usual start reports what is wrong.
            pass

    def _is_this_command(self, offer: Offer) -> bool:
        words = offer["words"]
        if list(self._command[1 : len(words) + 1]) != words:
            return False
        return os.path.realpath(self._program) == os.path.realpath(offer["program"])

    def _conditions(self, offer: Offer) -> object:
        """All that must be as it was for the runner to wait again."""
        fixed = tuple(offer["fixed"])
        variables = {name: value for name, value in self._environ.items() if name.startswith(fixed)}
        stamps = [_stamp(path) for path in (self._program, __file__, *offer["files"])]
        settings = [_stamp(f"{self._repo.root}/{name}") for name in config.FILES]
        return variables, stamps, settings, os.getcwd()


def _has_terminal() -> bool:
    """Sharing a terminal with the runner takes more than can be set up this early."""
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return os.isatty(1)
    return True


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        return system.file_stamp(os.stat(path))
    except OSError:
        return None
