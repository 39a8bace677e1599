"""Saved test output, and the pruning of heal's local files."""

import os
import time
from collections.abc import Sequence

from heal_check import cache, system
from heal_check.home import Home

KEEP_DAYS = 14
MAX_BYTES = 200 << 20
"""For saved output, and again for snapshots."""
_DAY = 86400
_STDOUT = 1

Part = tuple[int, str]
"""Some whole lines of output, and the stream that they came on: 1 or 2."""


def save(home: Home, run: str, content: str, parts: Sequence[Part] = ()) -> str:
    """Returns the path as the log gives it: relative to the folder that holds `.heal`.

    Of the `parts`, only the streams and the numbers of lines are kept, so they may hold secrets.
    """
    path = f"{home.logs}/{run}.log"
    system.write_file(path, content.encode(errors="replace"))
    if any(stream != _STDOUT for stream, _ in parts):
        cache.save(f"{path}.streams", [(stream, lines.count("\n")) for stream, lines in parts])
    return f".heal/logs/{run}.log"


def locate(home: Home, logged: str | None) -> str | None:
    path = f"{home.logs}/{os.path.basename(logged or '')}"
    return path if os.path.isfile(path) else None


def load_parts(home: Home, logged: str | None) -> list[Part]:
    """Saved output by its streams. It is empty if it was pruned, or is on another machine."""
    path = locate(home, logged)
    if path is None:
        return []
    content = (system.read_file(path) or b"").decode(errors="replace")
    lines = content.removesuffix("\n").split("\n") if content else []
    parts = []
    start = 0
    for stream, size in [*(cache.load(f"{path}.streams") or ()), (_STDOUT, len(lines))]:
        chosen = lines[start : start + size]
        start += size
        if chosen:
            parts.append((stream, "\n".join(chosen) + "\n"))
    return parts


def prune(home: Home) -> None:
    """At most once a day, drop the oldest output, snapshots and closed tickets.

    The log itself is never cut.
    """
    stamp = f"{home.shared}/cache/pruned"
    now = time.time()
    if os.path.exists(stamp) and abs(now - os.path.getmtime(stamp)) < _DAY:
        return
    system.write_file(stamp, b"")
    caches = (f"{home.shared}/cache/environments", f"{home.cache}/twins")
    for folder in (home.logs, home.objects, f"{home.tickets}/closed", *caches):
        _prune_folder(folder, now)


def _prune_folder(top: str, now: float) -> None:
    files = []
    for folder, _, names in os.walk(top):
        for name in names:
            if name != "nested":  # The object store's list of submodules.
                status = os.lstat(f"{folder}/{name}")
                files.append((status.st_mtime, status.st_size, f"{folder}/{name}"))
    total = 0
    for modified, size, path in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES or now - modified > KEEP_DAYS * _DAY:
            system.remove_file(path)
