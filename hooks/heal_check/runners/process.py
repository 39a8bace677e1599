"""Runs a command in its own process group, streams its output, keeps a copy, and ends it when it must."""

import os
import select
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.runners.commands import is_assignment

KEEP_BYTES = 1 << 20
"""How much of the start of the output is saved, and as much again of its end."""

_POLL, _GRACE, _LINGER = 0.01, 2.0, 0.2
_TRICKLE = 512


class Finished(NamedTuple):
    code: int
    output: str
    seconds: float
    timed_out: bool = False
    interrupted: bool = False


class _Copy:
    def __init__(self) -> None:
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0

    def add(self, chunk: bytes) -> None:
        (self._head if len(self._head) < KEEP_BYTES else self._tail).extend(chunk)
        if (excess := len(self._tail) - KEEP_BYTES) > KEEP_BYTES:
            del self._tail[:excess]
            self._dropped += excess

    def text(self) -> str:
        head, tail = bytes(self._head), bytes(self._tail)
        if (
            self._dropped
        ):  # Whole lines only, so that no secret is cut into halves that redaction would miss.
            head = (
                head.rpartition(b"\n")[0] + b"\n[heal: about %d bytes left out]\n" % self._dropped
            )
            tail = tail.partition(b"\n")[2]
        return text.plain((head + tail).decode(errors="replace"))


def supervise(
    command: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: str | None = None,
    timeout: float | None = None,
    echo: tuple[int, int] | None = (1, 2),
    tick: Callable[[], object] = lambda: None,
    on_stop: Callable[[], object] = lambda: None,
) -> Finished:
    """`echo` is where its output and errors go.

    `tick` is called while it runs, and `on_stop` before it is signalled.
    """
    import subprocess

    routes, child_ends = _streams(echo)
    started, copy = time.monotonic(), _Copy()
    with system.OnDeath(system.KILL_GROUP) as watchdog, _signals() as received:
        try:
            process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdout=child_ends[0],
                stderr=child_ends[-1],
                start_new_session=True,
            )
        except OSError as error:
            system.close(*routes)
            raise Unreachable(
                f"cannot run {text.name(command[0])}: {error.strerror}. {_remedy(command)}"
            ) from None
        finally:
            system.close(*child_ends)
        watchdog.tell(process.pid)
        timed_out, interrupted, kill_at, ended_at = False, False, None, None
        try:
            # A daemon that it started may keep the pipes open, so they are not waited for.
            while ended_at is None or (routes and time.monotonic() < ended_at + _LINGER):
                if not routes and ended_at is None:
                    time.sleep(0.001)
                if 0 < _pump(routes, copy) < _TRICKLE:
                    time.sleep(_POLL)  # Waking for each of a runner's dots would slow it down.
                tick()
                now, overdue = (
                    time.monotonic(),
                    timeout is not None and time.monotonic() > started + timeout,
                )
                if ended_at is None and (received or (overdue and not timed_out)):
                    on_stop()
                    number = received.pop() if received else signal.SIGTERM
                    timed_out, interrupted = overdue, not overdue
                    system.signal_group(process.pid, number)
                    if kill_at is None and not (
                        number == signal.SIGINT and os.isatty(0)
                    ):  # It may be a debugger's.
                        kill_at = now + _GRACE
                if kill_at is not None and now > kill_at:
                    system.signal_group(process.pid, signal.SIGKILL)
                if ended_at is None and process.poll() is not None:
                    ended_at = now
            for _ in range(32):  # Whatever a slow reader has left in the pipes.
                _pump(routes, copy, 0)
        finally:
            if timed_out or interrupted or process.poll() is None:
                system.signal_group(process.pid, signal.SIGKILL)
            code = process.wait()
            system.close(*routes)
    return Finished(
        128 - code if code < 0 else code,
        copy.text(),
        time.monotonic() - started,
        timed_out,
        interrupted,
    )


def _remedy(command: Sequence[str]) -> str:
    if len(command) == 1 and " " in command[0] and not os.path.isdir(os.path.dirname(command[0])):
        return f"No shell reads it. After `--`, write: {text.shell(['sh', '-c', command[0]])}"
    if is_assignment(command[0]):
        return "Set the variable before `heal`, or put `env` in front of it."
    return "Install it, or activate the environment that has it."


def _streams(echo: tuple[int, int] | None) -> tuple[dict[int, int | None], list[int]]:
    """Where each of our ends is copied to, and the child's ends. On a terminal it gets one, and keeps its colours."""
    if echo == (1, 2) and os.isatty(1):
        pairs = [system.open_terminal(), *([] if os.isatty(2) else [os.pipe()])]
    else:
        pairs = [os.pipe()] if echo is None or _same_file(*echo) else [os.pipe(), os.pipe()]
    return {ours: echo[index] if echo else None for index, (ours, _) in enumerate(pairs)}, [
        end for _, end in pairs
    ]


def _same_file(first: int, second: int) -> bool:
    try:
        return os.path.sameopenfile(first, second)
    except OSError:
        return False


def _pump(routes: dict[int, int | None], copy: _Copy, wait: float = _POLL) -> int:
    """Copy whatever is ready, and return how many bytes that was."""
    ready, total = select.select(list(routes), [], [], wait)[0] if routes else [], 0
    for source in ready:
        try:
            chunk = os.read(source, 1 << 16)
        except OSError:  # A terminal reports its end as an error.
            chunk = b""
        if not chunk:
            del routes[source]
            system.close(source)
            continue
        copy.add(chunk)
        total += len(chunk)
        while chunk and (target := routes[source]) is not None:
            try:
                chunk = chunk[os.write(target, chunk) :]
            except BlockingIOError:
                select.select([], [target], [])
            except OSError:  # The reader has gone, as with `| head`. The tests go on.
                routes[source] = None
    return total


@contextmanager
def _signals() -> Iterator[list[int]]:
    received: list[int] = []
    previous = {}
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, lambda number, _: received.append(number))
    except (
        ValueError
    ):  # Not the main thread. The watchdog still ends the command if this process dies.
        pass
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
