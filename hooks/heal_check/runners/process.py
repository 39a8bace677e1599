"""Runs a command in a process group of its own, streams its output, and ends it when it must."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from heal_check import system, text
from heal_check.errors import Unreachable
from heal_check.runners.launchers import is_assignment
from heal_check.runners.transcript import Part, Transcript

if TYPE_CHECKING:
    from subprocess import Popen

    from heal_check.runners.terminal import Job
    from heal_check.runners.waiting import Waiting

_POLL = 0.01
_EAGER_POLL = 0.002
_EAGER_SECONDS = 2.0
"""For this long heal looks more often, since a probe's questions come early and hold it up."""
_GRACE = 2.0
"""How long a signalled command has to end before it is killed."""
_LINGER = 0.2
"""How long output is still read after the command has ended. A daemon may hold the pipes open."""
_TRICKLE = 512


class Finished(NamedTuple):
    code: int
    output: str
    seconds: float
    timed_out: bool = False
    interrupted: bool = False
    parts: Sequence[Part] = ()
    """The output in order, by stream. Where both streams went to one place, all of it is on 1."""


def supervise(
    command: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: str | None = None,
    timeout: float | None = None,
    echo: tuple[int, int] | None = (1, 2),
    tick: Callable[[], object] = lambda: None,
    on_stop: Callable[[], object] = lambda: None,
    waiting: Waiting | None = None,
) -> Finished:
    """Run a command to its end.

    `echo` is where its output and errors go. `tick` is called while it runs, and `on_stop` before
    it is signalled. `waiting` is the command's process, if that was started early.
    """
    with (
        system.OnDeath(system.KILL_GROUP) as watchdog,
        _job_on_the_terminal() as job,
        _signals(job) as received,
        _Streams(echo) as streams,
    ):
        process: Popen[bytes] | Waiting
        if waiting:
            process = waiting
            streams.add(waiting.sources)
            watchdog.tell(waiting.pid)
            waiting.release(env)
        else:
            process = _start(command, env, cwd, streams.open(), job)
        running = _Running(process, job, timeout, on_stop)
        watchdog.tell(running.group)
        try:
            while process.poll() is None:
                is_early = running.seconds < _EAGER_SECONDS
                streams.copy_for_a_moment(_EAGER_POLL if is_early else _POLL)
                tick()
                running.attend(received)
            running.attend_terminal()
            streams.drain()
            tick()
        finally:
            code = running.finish()
    parts = streams.transcript.parts()
    output = "".join(lines for _, lines in parts)
    return Finished(code, output, running.seconds, running.timed_out, running.interrupted, parts)


class _Running:
    """A command that has started, and the signals that end it."""

    def __init__(
        self,
        process: Popen[bytes] | Waiting,
        job: Job | None,
        timeout: float | None,
        on_stop: Callable[[], object],
    ) -> None:
        self._process = process
        self._job = job
        self._timeout = timeout
        self._on_stop = on_stop
        self._started = time.monotonic()
        self._kill_at: float | None = None
        self.group = job.group if job else process.pid
        self.timed_out = False
        self.interrupted = False

    @property
    def seconds(self) -> float:
        """How long it has run. Time spent suspended by Ctrl-Z does not count."""
        elapsed = time.monotonic() - self._started
        if self._job:
            return elapsed - self._job.seconds_stopped
        return elapsed

    def attend(self, received: list[int]) -> None:
        self.attend_terminal()
        if received:
            self._pass_on(received.pop())
        elif self._timeout is not None and self.seconds > self._timeout and not self.timed_out:
            self.timed_out = True
            self.interrupted = False
            self._stop(signal.SIGTERM)
        if self._kill_at is not None and time.monotonic() > self._kill_at:
            system.signal_group(self.group, signal.SIGKILL)

    def attend_terminal(self) -> None:
        if self._job and self._job.attend():
            # It held the terminal, so Ctrl-C went straight to it.
            self._on_stop()
            self.interrupted = not self.timed_out

    def finish(self) -> int:
        """Wait for it, and return its exit code as a shell would give it."""
        if self.timed_out or self.interrupted or self._process.poll() is None:
            system.signal_group(self.group, signal.SIGKILL)
        code = self._process.wait()
        return 128 - code if code < 0 else code

    def _pass_on(self, number: int) -> None:
        if number == signal.SIGTSTP:
            system.signal_group(self.group, number)
            return
        self.interrupted = not self.timed_out
        self._stop(number)

    def _stop(self, number: int) -> None:
        self._on_stop()
        system.signal_group(self.group, number)
        may_be_for_a_debugger = number == signal.SIGINT and os.isatty(0)
        if self._kill_at is None and not may_be_for_a_debugger:
            self._kill_at = time.monotonic() + _GRACE


class _Streams:
    """The pipes from the command, each copied to the transcript and to where it is echoed."""

    def __init__(self, echo: tuple[int, int] | None) -> None:
        self.transcript = Transcript()
        self._streams: dict[int, int] = {}
        self._targets = echo
        self._echo = dict(enumerate(echo or (), start=1))

    def open(self) -> list[int]:
        """Make the pipes, and return the ends that the command is to write to."""
        pairs = _open_pairs(self._targets)
        self.add([ours for ours, _ in pairs])
        return [theirs for _, theirs in pairs]

    def add(self, sources: Sequence[int]) -> None:
        self._streams = {source: number for number, source in enumerate(sources, start=1)}

    def __enter__(self) -> _Streams:
        return self

    def __exit__(self, *_: object) -> None:
        system.close(*self._streams)

    def copy_for_a_moment(self, seconds: float) -> None:
        if not self._streams:
            time.sleep(0.001)
        elif 0 < self._copy(seconds) < _TRICKLE:
            time.sleep(seconds)  # Waking for each of a runner's dots would slow it down.

    def drain(self) -> None:
        deadline = time.monotonic() + _LINGER
        while self._streams and time.monotonic() < deadline:
            self._copy(_POLL)
        for _ in range(32):  # A slow reader of the echo may have left the pipes full.
            if self._streams:
                self._copy(0)

    def _copy(self, patience: float) -> int:
        """Copy whatever is ready, and return how many bytes that was."""
        total = 0
        for source in system.wait_until_ready(list(self._streams), [], patience):
            try:
                chunk = os.read(source, 1 << 16)
            except OSError:  # A terminal reports its end as an error.
                chunk = b""
            if chunk:
                self.transcript.add(self._streams[source], chunk)
                self._write(self._streams[source], chunk)
                total += len(chunk)
            else:
                del self._streams[source]
                system.close(source)
        return total

    def _write(self, stream: int, chunk: bytes) -> None:
        if stream in self._echo:
            try:
                system.write_all(self._echo[stream], chunk)
            except OSError:  # The reader has gone, as with `| head`. The tests go on.
                del self._echo[stream]


def _open_pairs(echo: tuple[int, int] | None) -> list[tuple[int, int]]:
    """Our end and the command's end of each stream. One pair serves two that go to one place."""
    if echo == (1, 2) and os.isatty(1):
        from heal_check.runners import terminal

        # A runner keeps its colours only if it writes to a terminal.
        if os.isatty(2):
            return [terminal.open_copy()]
        return [terminal.open_copy(), os.pipe()]
    if echo is None:
        return [os.pipe()]
    return system.output_pipes(echo)


def _job_on_the_terminal() -> AbstractContextManager[Job | None]:
    try:
        descriptor = os.open("/dev/tty", os.O_RDWR)
    except OSError:  # heal has no terminal to share.
        return nullcontext()
    from heal_check.runners.terminal import Job

    return Job(descriptor)


def _start(
    command: Sequence[str],
    env: Mapping[str, str],
    cwd: str | None,
    outputs: Sequence[int],
    job: Job | None,
) -> Popen[bytes]:
    import subprocess  # A refusal starts nothing, and is spared this import.

    try:
        return subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdout=outputs[0],
            stderr=outputs[-1],
            start_new_session=job is None,
            process_group=job.group if job else None,
        )
    except OSError as error:
        raise Unreachable(
            f"cannot run {text.name(command[0])}: {error.strerror}. {_remedy(command)}"
        ) from None
    finally:
        system.close(*outputs)


def _remedy(command: Sequence[str]) -> str:
    if len(command) == 1 and " " in command[0] and not os.path.isdir(os.path.dirname(command[0])):
        return f"No shell reads it. After `--`, write: {text.shell(['sh', '-c', command[0]])}"
    if is_assignment(command[0]):
        return "Set the variable before `heal`, or put `env` in front of it."
    return "Install it, or activate the environment that has it."


@contextmanager
def _signals(job: Job | None) -> Iterator[list[int]]:
    """Collect the signals that heal gets, so that they can be passed on to the command."""
    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    if job:
        numbers.append(signal.SIGTSTP)
    received: list[int] = []
    previous = {}
    try:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, lambda got, _: received.append(got))
    except ValueError:  # Not the main thread. The watchdog still ends the command if heal dies.
        pass
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
