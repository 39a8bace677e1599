"""A runner that was started early, and waits for heal's word before it loads any of the project.

It is started before heal has imported the gate, so this module imports almost nothing.
"""

from __future__ import annotations

import os

from heal_check import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

VARIABLE = "HEAL_HEAD_START"
"""Names the descriptor on which the runner waits. It is sent `NAME=value` words, and then `go`."""

_SIGKILL = 9
_SIGPIPE = 13


class Waiting:
    """Its process has a group of its own, and writes to pipes that nobody reads as yet."""

    def __init__(self, program: str, command: Sequence[str], environ: Mapping[str, str]) -> None:
        self._command = list(command)
        self._environ = environ
        self._code: int | None = None
        self._is_released = False
        their_end, self._word = os.pipe()
        pairs = system.output_pipes((1, 2))
        self.sources = [ours for ours, _ in pairs]
        try:
            os.set_inheritable(their_end, True)
            self.pid = os.posix_spawn(
                program,
                self._command,
                {**environ, VARIABLE: str(their_end)},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, pairs[0][1], 1),
                    (os.POSIX_SPAWN_DUP2, pairs[-1][1], 2),
                ],
                setpgroup=0,
                setsigdef=[_SIGPIPE],
            )
        except OSError:
            system.close(self._word, *self.sources)
            raise
        finally:
            system.close(their_end, *(theirs for _, theirs in pairs))

    def can_become(
        self, command: Sequence[str], environ: Mapping[str, str], fixed: tuple[str, ...]
    ) -> bool:
        """Whether it can still be that very command. Variables starting with `fixed` were read."""
        if list(command) != self._command or not self._environ.keys() <= environ.keys():
            return False
        return not any(name.startswith(fixed) for name in self._changes(environ))

    def release(self, environ: Mapping[str, str]) -> None:
        """Let it go on, in that environment. Its `sources` are the caller's from now on."""
        self._is_released = True
        words = [f"{name}={value}" for name, value in self._changes(environ).items()]
        try:
            system.write_all(self._word, os.fsencode("\0".join([*words, "go"])))
        except BrokenPipeError:  # It could not even start, and its output says why.
            pass
        system.close(self._word)

    def discard(self) -> None:
        """End it, unless it was released. If heal is killed instead, it ends by itself."""
        if not self._is_released:
            system.signal_group(self.pid, _SIGKILL)
            system.close(self._word, *self.sources)
            self.wait()

    def poll(self) -> int | None:
        if self._code is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self._code = os.waitstatus_to_exitcode(status)
        return self._code

    def wait(self) -> int:
        if self._code is None:
            self._code = system.wait(self.pid)
        return self._code

    def _changes(self, environ: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in environ.items() if self._environ.get(name) != value}
