"""The platform's calls: processes, locks and atomic writes. POSIX only.

Every command imports this module, `heal hash` and the agent hook among them, so it imports almost
nothing itself.
"""

from __future__ import annotations

import fcntl
import os
import select
import sys

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

KILL_GROUP = '[ -n "$told" ] && kill -s KILL -- "-$told"'
"""An `OnDeath` script that ends the process group which it was told."""

_SIGPIPE = 13
_SELECT_LIMIT = 1024
"""`select` cannot watch a descriptor with this number or a higher one."""


def spawn(argv: Sequence[str], env: Mapping[str, str], streams: tuple[int, int, int]) -> int:
    """Start a program on the given standard streams, and return its process id."""
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(streams)]
    return os.posix_spawnp(argv[0], list(argv), env, file_actions=actions, setsigdef=[_SIGPIPE])


def output_pipes(echo: tuple[int, int]) -> list[tuple[int, int]]:
    """A pipe for each of a command's two streams, or one for both if they go to one place."""
    try:
        if os.path.sameopenfile(*echo):
            return [os.pipe()]
    except OSError:  # One of them is closed.
        pass
    return [os.pipe(), os.pipe()]


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def capture(
    argv: Sequence[str],
    env: Mapping[str, str],
    data: bytes = b"",
    meanwhile: Callable[[], object] | None = None,
) -> tuple[int, bytes, bytes]:
    """Run a program to its end, and return its exit code, output and errors.

    `meanwhile` is called once it has started. This does without `subprocess`, which takes longer to
    import than most calls to git take to run.
    """
    child_in, feed = os.pipe()
    out, child_out = os.pipe()
    err, child_err = os.pipe()
    try:
        pid = spawn(argv, env, (child_in, child_out, child_err))
    except OSError:
        close(feed, out, err)
        raise
    finally:
        close(child_in, child_out, child_err)
    os.set_blocking(feed, False)
    unsent = _feed(feed, memoryview(data))
    try:
        if meanwhile:
            meanwhile()
    finally:
        output, errors = _exchange(feed, unsent, [out, err])
        code = wait(pid)
    return code, output, errors


def _exchange(feed: int, unsent: memoryview, sources: list[int]) -> list[bytes]:
    """Write to one pipe while reading others to their ends, and then close them all."""
    chunks: dict[int, list[bytes]] = {source: [] for source in sources}
    reading = list(sources)
    writing = [feed]
    while reading:
        for ready in wait_until_ready(reading, writing):
            if ready == feed:
                unsent = _feed(feed, unsent)
                if not unsent:
                    close(writing.pop())
            elif chunk := os.read(ready, 1 << 16):
                chunks[ready].append(chunk)
            else:
                reading.remove(ready)
    close(*sources, *writing)
    return [b"".join(chunks[source]) for source in sources]


def _feed(pipe: int, data: memoryview) -> memoryview:
    """Write what fits, and return the rest."""
    try:
        return data[os.write(pipe, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:  # The program wants no more.
        return data[:0]


def wait_until_ready(
    reading: Sequence[int], writing: Sequence[int], seconds: float | None = None
) -> list[int]:
    """The descriptors that can be read or written without blocking."""
    if max([*reading, *writing], default=0) < _SELECT_LIMIT:
        # On macOS only `select` works with terminals.
        readable, writable, _ = select.select(reading, writing, [], seconds)
        return readable + writable
    poll = select.poll()
    for descriptor in reading:
        poll.register(descriptor, select.POLLIN)
    for descriptor in writing:
        poll.register(descriptor, select.POLLOUT)
    milliseconds = None if seconds is None else seconds * 1000
    return [descriptor for descriptor, _ in poll.poll(milliseconds)]


def write_all(descriptor: int, data: bytes) -> None:
    """Write everything, even to a descriptor that another process has made non-blocking."""
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            wait_until_ready([], [descriptor])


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
        listen = 'told=; while read -r line; do [ "$line" = done ] && exit; told=$line; done'
        self._argv = ["/bin/sh", "-c", f"{listen}; {script}", "heal-watchdog", *args]

    def __enter__(self) -> OnDeath:
        # Many builds of Python cannot start a session with posix_spawn.
        from subprocess import DEVNULL, Popen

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
    """An exclusive lock on a file. The kernel frees it when its holder dies."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor = -1

    def acquire(self, *, block: bool = True) -> bool:
        try:
            descriptor = open_or_create(self.path, os.O_RDWR)
        except PermissionError:
            if not os.path.exists(self.path):
                raise
            # Another user made the file. Reading it is enough to lock it.
            descriptor = os.open(self.path, os.O_RDONLY)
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


def file_stamp(status: os.stat_result) -> tuple[int, ...]:
    """What changes when a file does, even if the edit keeps its size and puts its time back."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def has_settled(status: os.stat_result, now_ns: int) -> bool:
    """Whether another edit would change the stamp. Within one tick of the clock it might not."""
    counts_whole_seconds = status.st_ctime_ns % 1_000_000_000 == 0
    tick = 2_000_000_000 if counts_whole_seconds else 20_000_000
    return status.st_ctime_ns + tick < now_ns


def write_file(path: str, data: bytes | Iterator[bytes], mode: int | None = None) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole.

    A symbolic link is followed. The file keeps its owner, and its mode unless one is given.
    """
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    make_folder(folder)
    draft = f"{folder}/.{name[:100]}.{os.urandom(4).hex()}.heal-tmp"
    try:
        with open(draft, "xb") as file:
            _take_after(file.fileno(), path, mode)
            file.writelines([data] if isinstance(data, bytes) else data)
        os.replace(draft, path)
    except BaseException:
        remove_file(draft)
        raise


def _take_after(draft: int, path: str, mode: int | None) -> None:
    """Give a draft the owner and mode of the file that it will replace."""
    try:
        replaced = os.stat(path)
    except FileNotFoundError:
        hand_over(draft, os.path.dirname(path))
    else:
        if not _set_owner(draft, replaced.st_uid, replaced.st_gid):
            _set_owner(draft, -1, replaced.st_gid)  # Anyone may choose among their own groups.
        if mode is None:
            mode = replaced.st_mode & 0o7777
    if mode is not None:
        os.chmod(draft, mode)


def make_folder(path: str, mode: int = 0o777) -> None:
    """Make a folder and its parents. What root makes belongs to the owner of the folder above."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(os.path.abspath(path))
    make_folder(parent)
    try:
        os.mkdir(path, mode)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    else:
        hand_over(path, parent)


def open_or_create(path: str, flags: int) -> int:
    """Open a file, which is made with its folder if need be. Returns the descriptor."""
    try:
        return os.open(path, flags)
    except FileNotFoundError:
        folder = os.path.dirname(path)
        make_folder(folder)
        descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        hand_over(descriptor, folder)
        return descriptor


def hand_over(new: int | str, folder: str) -> None:
    """Give what root has made to the owner of its folder, who would otherwise be locked out."""
    if os.geteuid() == 0:
        around = os.stat(folder)
        _set_owner(new, around.st_uid, around.st_gid)


def _set_owner(file: int | str, user: int, group: int) -> bool:
    try:
        os.chown(file, user, group, follow_symlinks=isinstance(file, int))
    except OSError:  # It is not allowed, or this file system has no owners.
        return False
    return True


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


def machine_name() -> str:
    return os.uname().nodename


def say(message: str) -> None:
    """Tell the user something on standard error. A closed pipe or a full disk stops nothing."""
    try:
        sys.stderr.write(f"heal: {message}\n")
        sys.stderr.flush()
    except (OSError, ValueError):
        pass


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    """Where a shell would find a program. Importing `shutil` for this would slow every run."""
    places = [name]
    if "/" not in name:
        places = [f"{folder or '.'}/{name}" for folder in environ.get("PATH", "").split(":")]
    for path in places:
        if os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    return None
