"""The log's line format."""

import json
import os
import sys
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, cast

from heal_check.model.entries import EXECUTIONS, Entry

VERSION = 1
MAX_LINE = 1 << 20
Problem = Literal["from a newer version of heal", "damaged or foreign"]

_TYPES: dict[str, Any] = {
    **dict.fromkeys(("kind", "run", "test", "to", "result", "worktree", "code_hash", "tree"), str),
    **dict.fromkeys(("signature", "signature_id", "error", "frame", "log", "reach"), str),
    **dict.fromkeys(("incident", "outside"), str),
    **dict.fromkeys(("state", "runtime", "totals", "answer", "green"), dict),
    **dict.fromkeys(("fixed", "argv", "detail", "hiding", "position"), list),
    **dict.fromkeys(("attempt", "width"), int),
    "seconds": (int, float),
}
_ABOUT_A_TEST = (*EXECUTIONS, "reserve", "release", "ticket", "rename", "quarantine", "lift")


@lru_cache(maxsize=1)
def timestamp(seconds: float) -> str:
    milliseconds = int(seconds % 1 * 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03d}Z"


def stamped(entry: Entry, now: float) -> Entry:
    """An entry that is ready to append."""
    return {"v": VERSION, "time": timestamp(now), **entry, "id": os.urandom(8).hex(), "at": now}


def stored(entry: Entry) -> Entry:
    """An entry without what is kept in memory only."""
    rest = entry.copy()
    rest.pop("at", None)
    return rest


def dump(entry: Entry) -> bytes:
    return json.dumps(stored(entry)).encode() + b"\n"


def needle(word: str) -> str:
    """What to look for in raw lines: the word if JSON spells it as it is, and otherwise nothing."""
    if word.isascii() and word.replace("_", "").isalnum():
        return word
    return ""


def parse(line: bytes) -> Entry | Problem:
    """The entry on a line, or why there is none."""
    from datetime import UTC, datetime  # The index of open streaks spares most commands this.

    try:
        fields = json.loads(line)
        if fields["v"] > VERSION:
            return "from a newer version of heal"
        moment = datetime.fromisoformat(fields["time"])
        fields["at"] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return "damaged or foreign"
    for name in ("state", "runtime"):
        if name in fields and fields[name] is None:
            fields[name] = {}
    if not _is_sound(fields):
        return "damaged or foreign"
    return cast(Entry, fields)


def sharing(entry: Entry, other: Entry) -> Entry:
    """An equal entry that takes less memory: what it has in common with the other is held once."""
    theirs: Mapping[str, object] = other
    fields = {}
    for name, value in entry.items():
        is_common = type(theirs.get(name)) is type(value) and theirs.get(name) == value
        fields[sys.intern(name)] = theirs.get(name) if is_common else value
    return cast(Entry, fields)


def _is_sound(fields: dict[str, Any]) -> bool:
    for name, value in fields.items():
        if value is not None and name in _TYPES and not isinstance(value, _TYPES[name]):
            return False
    if fields.get("kind") is None:
        return False
    return bool(fields.get("test")) or fields["kind"] not in _ABOUT_A_TEST
