"""Saved test output, and the pruning of heal's local files."""

import os
import time

from heal_check import system
from heal_check.home import Home

KEEP_DAYS = 14
MAX_BYTES = 200 << 20
"""For saved output, and again for snapshots."""


def save(home: Home, run: str, content: str) -> str:
    """Returns the path as the log gives it: relative to the folder that holds `.heal`."""
    system.write_file(f"{home.logs}/{run}.log", content.encode(errors="replace"))
    return f".heal/logs/{run}.log"


def locate(home: Home, logged: str | None) -> str | None:
    path = f"{home.logs}/{os.path.basename(logged or '')}"
    return path if os.path.isfile(path) else None


def prune(home: Home) -> None:
    """At most once a day, drop the oldest output, snapshots and closed tickets. The log itself is never cut."""
    stamp, now = f"{home.shared}/cache/pruned", time.time()
    if os.path.exists(stamp) and abs(now - os.path.getmtime(stamp)) < 86400:
        return
    system.write_file(stamp, b"")
    for top in (
        home.logs,
        home.objects,
        f"{home.tickets}/closed",
        f"{home.shared}/cache/environments",
        f"{home.cache}/twins",
    ):
        paths = [
            f"{folder}/{name}"
            for folder, _, names in os.walk(top)
            for name in names
            if name != "nested"
        ]
        total = 0
        for status, path in sorted(
            ((os.lstat(path), path) for path in paths), key=lambda row: -row[0].st_mtime
        ):
            total += status.st_size
            if total > MAX_BYTES or now - status.st_mtime > KEEP_DAYS * 86400:
                system.remove_file(path)
