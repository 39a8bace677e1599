"""The log's line format."""

import json
import os
import time
from typing import Any

from heal_check.model.entries import EXECUTIONS, Entry

VERSION = 1
MAX_LINE = 1 << 20
_TYPES: dict[str, Any] = {
    **dict.fromkeys(
        (
            "run",
            "test",
            "to",
            "result",
            "worktree",
            "code_hash",
            "tree",
            "signature",
            "error",
            "log",
        ),
        str,
    ),
    **{"state": dict, "runtime": dict, "fixed": list, "argv": list},
    **{"attempt": int, "width": int, "seconds": (int, float)},
}
_ABOUT_A_TEST = (*EXECUTIONS, "reserve", "release", "ticket", "rename", "quarantine", "lift")


def timestamp(seconds: float) -> str:
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
        + f".{int(seconds % 1 * 1000):03d}Z"
    )


def stamped(entry: Entry, now: float) -> Entry:
    """An entry ready to append. `at` is `time` as a number, and is kept in memory only."""
    return {"v": VERSION, "time": timestamp(now), **entry, "id": os.urandom(8).hex(), "at": now}


def stored(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key != "at"}


def dump(entry: Entry) -> bytes:
    return json.dumps(stored(entry)).encode() + b"\n"


def needle(word: str) -> str:
    """What to look for in raw lines: the word if JSON spells it as it is, and otherwise nothing."""
    return word if word.isascii() and word.replace("_", "").isalnum() else ""


def parse(line: bytes) -> Entry | str:
    """The entry on a line, or why there is none."""
    from datetime import UTC, datetime

    try:
        entry: Entry = json.loads(line)
        if entry["v"] > VERSION:
            return "from a newer version of heal"
        moment = datetime.fromisoformat(entry["time"])
        entry["at"] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        entry.update(
            (key, _TYPES[key]())
            for key in ("state", "runtime")
            if key in entry and entry[key] is None
        )
        sound = all(
            isinstance(value, _TYPES[key])
            for key, value in entry.items()
            if key in _TYPES and value is not None
        )
        if (
            sound
            and isinstance(entry["kind"], str)
            and (entry.get("test") or entry["kind"] not in _ABOUT_A_TEST)
        ):
            return entry
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        pass
    return "damaged or foreign"
