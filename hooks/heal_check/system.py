"""Every platform call: processes, locks, atomic writes and terminals. POSIX only.

Each command imports this module, so it imports almost nothing itself.
"""

from __future__ import annotations

import fcntl
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

KILL_GROUP = '[ -n "$told" ] && kill -s KILL -- "-$told"'
"""An `OnDeath` script that ends the process group which it was told."""

_SIGPIPE = 13


def spawn(argv: Sequence[str], env: Mapping[str, str], streams: tuple[int, int, int]) -> int:
    """Start a program on the given standard streams, and return its process id."""
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(streams)]
    return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=[_SIGPIPE])


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def capture(
    argv: Sequence[str], env: Mapping[str, str], data: bytes = b""
) -> tuple[int, bytes, bytes]:
    """Run a program to its end: exit code, output, errors. Importing `subprocess` takes longer than most git calls."""
    (child_in, feed), (out, child_out), (err, child_err) = os.pipe(), os.pipe(), os.pipe()
    try:
        pid = spawn(argv, env, (child_in, child_out, child_err))
    except OSError:
        close(feed, out, err)
        raise
    finally:
        close(child_in, child_out, child_err)
    os.set_blocking(feed, False)
    chunks: dict[int, list[bytes]] = {out: [], err: []}
    reading, writing, rest = [out, err], [feed], memoryview(data)
    while reading:
        readable, writable, _ = select.select(reading, writing, [])
        if writable:
            try:
                rest = rest[os.write(feed, rest) :]
            except BrokenPipeError:
                rest = rest[:0]
            if not rest:
                close(writing.pop())
        for stream in readable:
            if chunk := os.read(stream, 1 << 16):
                chunks[stream].append(chunk)
            else:
                reading.remove(stream)
    close(out, err, *writing)
    return wait(pid), b"".join(chunks[out]), b"".join(chunks[err])


def close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def signal_group(group: int, number: int) -> bool:
    """Signal a process group. False if it has no members left."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


class OnDeath:
    """Runs a shell script if this process dies inside the `with` block, even by SIGKILL.

    The script sees `args` as $1, $2... and the last value given to `tell` as $told.
    """

    def __init__(self, script: str, *args: str) -> None:
        body = (
            f'told=; while read -r line; do [ "$line" = done ] && exit; told=$line; done; {script}'
        )
        self._argv = ["/bin/sh", "-c", body, "heal-watchdog", *args]

    def __enter__(self) -> OnDeath:
        from subprocess import (  # Many builds of Python cannot start a session with posix_spawn.
            DEVNULL,
            Popen,
        )

        listen, self._line = os.pipe()
        self._process = Popen(
            self._argv, stdin=listen, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
        close(listen)
        return self

    def tell(self, value: object) -> None:
        try:
            os.write(self._line, f"{value}\n".encode())
        except BrokenPipeError:
            pass

    def __exit__(self, *_: object) -> None:
        self.tell("done")
        close(self._line)
        self._process.wait()


class Lock:
    """An exclusive lock on a file. The kernel frees it when its holder dies, so it never goes stale."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor = -1

    def acquire(self, *, block: bool = True) -> bool:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if block else fcntl.LOCK_NB))
        except BlockingIOError:
            close(descriptor)
            return False
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        if self._descriptor >= 0:
            close(self._descriptor)
            self._descriptor = -1

    def __enter__(self) -> Lock:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_locked(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False


def read_file(path: str) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


def write_file(path: str, data: bytes, mode: int | None = None) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole. Keeps links and modes."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.{name[:100]}.{os.urandom(4).hex()}.heal-tmp"
    try:
        with open(draft, "wb") as file:
            file.write(data)
        if mode is not None or os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode & 0o7777 if mode is None else mode)
        os.replace(draft, path)
    except BaseException:
        remove_file(draft)
        raise


def remove_file(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass


def list_folder(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def open_terminal() -> tuple[int, int]:
    """A pseudo-terminal (our end, the child's end) of the same size as standard output."""
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(1))
    settings = termios.tcgetattr(theirs)
    settings[1] &= ~termios.ONLCR  # The real terminal translates newlines; twice would double them.
    termios.tcsetattr(theirs, termios.TCSANOW, settings)
    return ours, theirs


def machine_name() -> str:
    return os.uname().nodename


def say(message: str) -> None:
    """Tell the user something on standard error. A closed pipe or a full disk is no reason to stop."""
    try:
        sys.stderr.write(f"heal: {message}\n")
        sys.stderr.flush()
    except (OSError, ValueError):
        pass


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    """Where a shell would find a program. Importing `shutil` for this would slow every run."""
    places = (
        [name]
        if "/" in name
        else [f"{folder or '.'}/{name}" for folder in environ.get("PATH", "").split(":")]
    )
    return next(
        (path for path in places if os.access(path, os.X_OK) and os.path.isfile(path)), None
    )
