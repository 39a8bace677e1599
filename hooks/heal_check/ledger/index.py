"""The file that holds the open streaks, so that no command reads the whole log.

It is a cache: a damaged or outdated one is a miss. It is written in batches, since thousands of
failing tests would otherwise be in memory twice.
"""

import marshal
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from heal_check import system
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak

Position = tuple[int, bytes]
"""A size of the log, with enough of its content up to there to know it again."""

_BATCH = 500
_LENGTH_BYTES = 4
_FALSE_UNLESS_SAID = ("person", "cut", "exact")


class Index(NamedTuple):
    position: Position = (0, b"")
    """How much of the log it covers."""
    stamp: tuple[int, int] | None = None
    """The log's size and time then."""
    streaks: tuple[Streak, ...] = ()


def load(path: str, hours: float) -> Index:
    """What was saved for streaks that last so many hours, or else an empty index."""
    try:
        with open(path, "rb") as file:
            saved_hours, position, stamp, count = _read(file)
            if saved_hours != hours:
                return Index()
            streaks: list[Streak] = []
            while len(streaks) < count:
                streaks += map(Streak.from_row, _read(file))
    except (OSError, EOFError, ValueError, TypeError, LookupError):
        return Index()
    return Index(position, stamp, tuple(streaks))


def save(path: str, hours: float, index: Index) -> None:
    try:
        system.write_file(path, _parts(hours, index))
    except (OSError, ValueError):  # The latter is for a value that marshal cannot store.
        pass


def _parts(hours: float, index: Index) -> Iterator[bytes]:
    yield _with_length((hours, index.position, index.stamp, len(index.streaks)))
    for start in range(0, len(index.streaks), _BATCH):
        rows = []
        for streak in index.streaks[start : start + _BATCH]:
            entries = [_lean(entry) for entry in streak.entries]
            rows.append(streak._replace(entries=entries).to_row())
        yield _with_length(rows)


def _lean(entry: Entry) -> Entry:
    """Without the fields that say nothing, a failure fits a dictionary of half the size."""
    fields = {name: value for name, value in entry.items() if value is not None}
    fields.pop("v", None)
    for name in _FALSE_UNLESS_SAID:
        if fields.get(name) is False:
            del fields[name]
    return cast(Entry, fields)


def _with_length(value: Any) -> bytes:
    data = marshal.dumps(value)
    return len(data).to_bytes(_LENGTH_BYTES) + data


def _read(file: BinaryIO) -> Any:
    length = int.from_bytes(file.read(_LENGTH_BYTES))
    return marshal.loads(file.read(length))
