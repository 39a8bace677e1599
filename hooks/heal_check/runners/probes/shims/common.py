"""What the shims share."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from typing import IO, Any, Sequence

from heal_check_channel import Channel

UNREACHABLE = 69
_COLOURS = re.compile(r"\x1b(?:\[[\d;]*m|\(B)")


def connect() -> Channel | None:
    """Also sees to it that what the tests start is not part of this run."""
    try:
        return Channel(os.environ.pop("HEAL_PROBE"))
    except (KeyError, OSError, ValueError):
        return None


def command_for(module: str, channel: Channel) -> list[str]:
    """The words that start another shim in this runner's session."""
    entry = os.path.join(os.path.dirname(os.path.dirname(__file__)), "heal_check_shim.py")
    return [sys.executable, "-E", "-S", entry, module, channel.folder, channel.session]


def shared_file(channel: Channel, *name: str) -> str:
    """A path that every process of this runner can work out."""
    return f"{channel.folder}/{key(channel, *name)}"


def key(channel: Channel, *name: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join([channel.session, *name]))).hexdigest()[:16]


def keep(path: str, value: Any) -> None:
    with open(path, "w", encoding="utf-8") as file:
        json.dump(value, file)


def recall(path: str) -> Any:
    return json.loads(read(path) or "null")


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def output_of(command: Sequence[str], cwd: str | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace")


def emit(content: str) -> None:
    sys.stdout.buffer.write(content.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def plain(content: str) -> str:
    return _COLOURS.sub("", content)


def exit_code(process: subprocess.Popen[bytes]) -> int:
    code = process.wait()
    if code < 0:
        return 128 - code
    return code


def is_the_projects(channel: Channel, path: str) -> bool:
    root: str = channel.plan["root"]
    return (os.path.realpath(path) + "/").startswith(root + "/")


def position(path: str, line: int, test_start: str) -> list[int]:
    """How many lines below the start of its test a line is."""
    for distance, text in enumerate(reversed(read(path).split("\n")[:line])):
        if re.search(test_start, text):
            return [distance]
    return []


class ErrorCopy:
    """Passes a child's standard error on, and keeps it."""

    def __init__(self, stream: IO[bytes] | None) -> None:
        self._lines: list[bytes] = []
        self._thread = threading.Thread(target=self._copy, args=(stream or (),), daemon=True)
        self._thread.start()

    def _copy(self, stream: IO[bytes]) -> None:
        for line in stream:
            self._lines.append(line)
            os.write(2, line)

    def text(self) -> str:
        """Once the child has ended. A daemon that it started may keep the stream open."""
        self._thread.join(1)
        return plain(b"".join(self._lines).decode(errors="replace"))
