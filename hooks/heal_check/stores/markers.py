"""The marker: heal's proof, kept in the live store, that a database is its own to overwrite."""

from __future__ import annotations

import json
from typing import Literal, TypedDict, cast

Role = Literal["shared", "seed", "clone", "undo", "rescued", "standby", "unfinished"]
"""A `rescued` copy holds data that would otherwise be lost. A `standby` is a copy of another
database of the user's, which becomes `rescued` if that one changes during a command.
"""


class Marker(TypedDict, total=False):
    """Stored as JSON, so these keys are a stored format."""

    role: Role

    # The shared database:
    seed: str | None
    """The seed that it was last made from."""
    undo: str | None
    """Holds what the last reset replaced."""
    spare: str | None
    """An earlier undo, kept since there was no telling whether a killed reset happened."""
    pending: str
    """While it is overwritten: the database whose contents it is getting."""
    next: Marker
    """While it is overwritten: the marker that it will have afterwards."""

    # A seed:
    inputs: str
    built: float
    locale: str
    """The shared database's locale when the seed was built."""
    other_tree: bool
    """It was built from another tree than a working tree."""

    # A clone:
    run: str

    # A standby, and what is rescued from one. They have `built` too.
    of: str
    """The database that it is a copy of."""
    content: str
    """A digest of that database's fingerprint at the time."""
    rows: int
    """How many that database had."""
    held_by: str
    """The run that relies on it."""

    owner: str
    """The checkout's key, in a store whose names cannot hold it."""


def encode(marker: Marker, name: str) -> str:
    """JSON that names its database, so that a dump restored under another name is not heal's."""
    return json.dumps({**marker, "name": name})


def decode(stored: str | bytes, name: str) -> Marker | None:
    """The marker that `encode` made for this database. None for anything else."""
    fields = _fields(stored)
    if fields.pop("name", None) != name:
        return None
    return cast(Marker, fields)


def to_file(marker: Marker) -> bytes:
    return json.dumps(marker).encode()


def from_file(stored: bytes | None) -> Marker:
    """A file that is missing or damaged gives an empty marker."""
    return cast(Marker, _fields(stored or b""))


def settled(marker: Marker) -> Marker:
    """The marker without its notes on a reset in progress."""
    result = marker.copy()
    result.pop("pending", None)
    result.pop("next", None)
    return result


def needed_by(marker: Marker) -> set[str]:
    """The scratch databases without which a reset could not be finished or undone."""
    upcoming = marker.get("next", {})
    names = (marker.get("undo"), marker.get("spare"), marker.get("pending"), upcoming.get("undo"))
    return {name for name in names if name}


def _fields(stored: str | bytes) -> dict[str, object]:
    try:
        fields = json.loads(stored)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}
