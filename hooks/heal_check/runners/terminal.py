"""Lets a command in a process group of its own use the terminal, as a shell does for its jobs.

The command needs its own group, so that a timeout can end all that it started. But only one group
at a time may read the terminal. heal's group keeps it, since a pager further down the pipe may
need it, and lends it when the command reaches for it, as a debugger does.
"""

import os
import signal
import subprocess
import termios
import time
from typing import Self

from heal_check import system

_WANTS_THE_TERMINAL = (signal.SIGTTIN, signal.SIGTTOU)


def open_copy() -> tuple[int, int]:
    """A pseudo-terminal (our end, the command's end) of the same size as standard output."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(1))
    settings = termios.tcgetattr(theirs)
    settings[1] &= ~termios.ONLCR  # The real terminal translates newlines, and twice doubles them.
    termios.tcsetattr(theirs, termios.TCSANOW, settings)
    return ours, theirs


class Job:
    """A new process group in heal's session, for the command to join.

    The terminal signals a whole group, and heal is not in this one. So the group holds a witness:
    an idle process that is stopped or ended by whatever the terminal sends.
    """

    def __init__(self, terminal: int) -> None:
        self._terminal = terminal
        self._witness = _start_witness(group=0)
        self.group = self._witness.pid
        self.seconds_stopped = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._take_back()
        _end(self._witness)
        os.close(self._terminal)

    def attend(self) -> bool:
        """Act on what the terminal has sent to the group. Returns whether that was Ctrl-C."""
        if self._witness.returncode is not None:
            return False
        pid, status = os.waitpid(self._witness.pid, os.WNOHANG | os.WUNTRACED)
        if not pid:
            return False
        if os.WIFSTOPPED(status):
            self._stopped(os.WSTOPSIG(status))
            return False
        self._witness.returncode = os.waitstatus_to_exitcode(status)
        was_interrupted = self._witness.returncode == -signal.SIGINT
        self._replace_witness()
        return was_interrupted

    def _stopped(self, number: int) -> None:
        if number in _WANTS_THE_TERMINAL and self._holder() == os.getpgrp():
            self._give_to(self.group)
        else:
            self._take_back()
            self._stop_with_it(number)
        system.signal_group(self.group, signal.SIGCONT)

    def _stop_with_it(self, number: int) -> None:
        """Stop heal's own group, which is the job that the shell knows. Returns after `fg`."""
        began = time.monotonic()
        if number not in _WANTS_THE_TERMINAL:
            number = signal.SIGTSTP
        try:
            handler = signal.signal(number, signal.SIG_DFL)
        except ValueError:  # Off the main thread heal has set no handler.
            os.killpg(0, number)
        else:
            os.killpg(0, number)
            signal.signal(number, handler)
        self.seconds_stopped += time.monotonic() - began

    def _replace_witness(self) -> None:
        _end(self._witness)
        try:
            self._witness = _start_witness(self.group)
        except OSError:  # The group has ended, so there is nothing left to watch.
            pass

    def _take_back(self) -> None:
        if self._holder() == self.group:
            self._give_to(os.getpgrp())
            # A pager that read the terminal in the meantime was stopped for it.
            os.killpg(0, signal.SIGCONT)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _WANTS_THE_TERMINAL)

    def _give_to(self, group: int) -> None:
        # While the terminal is lent heal is in the background, and must go on copying output.
        signal.pthread_sigmask(signal.SIG_BLOCK, _WANTS_THE_TERMINAL)
        try:
            os.tcsetpgrp(self._terminal, group)
        except OSError:  # The terminal has hung up, and the signal for that ends the run.
            pass

    def _holder(self) -> int | None:
        try:
            return os.tcgetpgrp(self._terminal)
        except OSError:
            return None


def _start_witness(group: int) -> subprocess.Popen[bytes]:
    blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, _WANTS_THE_TERMINAL)
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", "read line"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=group,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _end(witness: subprocess.Popen[bytes]) -> None:
    with witness:
        witness.kill()
