"""Keeps each failure's reach, and tells what has changed within it that no snapshot holds.

A run's reaches are one file beside its saved output, so they are pruned with it and never leave
this machine. Without that file the reach is unknown, and only the snapshot counts.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from heal_check import cache, runners, text
from heal_check.changes.snapshot import IGNORED
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome, Reach

_NOT_THE_PROJECTS = frozenset((".git", ".heal", *(name.strip("/") for name in runners.CACHES)))
_MAX_HASHED = 8 << 20
_CONNECT_SECONDS = 0.25
_ABSENT = "absent"

Fingerprint = tuple[tuple[int, ...], str]
"""A path's status, and a digest of its content. While the status holds, it is not read again."""


def save(context: Context, run: str, tree: str, outcomes: Iterable[Outcome]) -> dict[TestId, Entry]:
    """Keep the reaches of a run that has just ended. Returns the log fields for each test.

    Files are fingerprinted now, so that what the run itself wrote is no change.
    """
    snapshot = Tree(context.differ.objects, tree)
    prints: dict[str, Fingerprint | None] = {}
    rows: list[Any] = []
    known: dict[object, Entry] = {}
    fields = {}
    for outcome in outcomes:
        reach = outcome.reach
        if reach is None:
            continue
        key = _identity(reach)
        if key not in known:
            outside = _fingerprint_outside(context.root, snapshot, reach, prints)
            known[key] = {"reach": f"{run}/{len(rows)}"}
            if outside or reach.refused:
                contents = sorted((path, found[1]) for path, found in outside.items())
                known[key]["outside"] = text.digest(contents, sorted(reach.refused))
            rows.append((_to_row(reach), outside))
        fields[outcome.test] = known[key]
    if rows:
        cache.save(_file(context, run), rows)
    return fields


class Reaches:
    """The reaches of logged failures."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._runs: dict[str, list[Any]] = {}
        self._changes: dict[str, list[str]] = {}
        self._accepting: dict[str, bool] = {}

    def of(self, failure: Entry) -> Reach | None:
        row = self._row(failure)
        return _from_row(row[0]) if row else None

    def changed_outside(self, failure: Entry) -> list[str]:
        """The ignored files that differ, and the services that no longer refuse.

        The answer holds until `forget`, so that it stays what it was when the test started.
        """
        if not failure.get("outside") or failure.get("worktree") != self._context.worktree:
            return []
        if failure["reach"] not in self._changes:
            self._changes[failure["reach"]] = list(self._compare(failure))
        return self._changes[failure["reach"]]

    def forget(self) -> None:
        """A command may build or start something before it starts its runner."""
        self._changes.clear()
        self._accepting.clear()

    def _compare(self, failure: Entry) -> Iterator[str]:
        row = self._row(failure)
        if not row:
            return
        for path, (status, content) in row[1].items():
            full = f"{self._context.root}/{path}"
            if _status(full) != status and _content(full) != content:
                yield path
        for address in sorted(_from_row(row[0]).refused):
            if address not in self._accepting:
                self._accepting[address] = _accepts(address)
            if self._accepting[address]:
                yield address

    def _row(self, failure: Entry) -> Any:
        run, _, number = (failure.get("reach") or "").partition("/")
        if not number.isdigit():
            return None
        if run not in self._runs:
            self._runs[run] = cache.load(_file(self._context, run)) or []
        rows = self._runs[run]
        return rows[int(number)] if int(number) < len(rows) else None


def _file(context: Context, run: str) -> str:
    return f"{context.home.logs}/{run}.reach"


def _identity(reach: Reach) -> object:
    """A hashable stand-in, so that tests with equal reaches share one row."""
    functions = frozenset(reach.functions.items())
    return functions, reach.files, reach.folders, reach.missing, reach.refused, reach.complete


def _to_row(reach: Reach) -> dict[str, Any]:
    return reach._asdict() | {"functions": dict(reach.functions)}


def _from_row(row: Mapping[str, Any]) -> Reach:
    return Reach(**{name: value for name, value in row.items() if name in Reach._fields})


def _fingerprint_outside(
    root: str, snapshot: Tree, reach: Reach, prints: dict[str, Fingerprint | None]
) -> dict[str, Fingerprint]:
    """`prints` remembers each path for the other tests of the run."""
    found = {}
    for path in (*reach.files, *reach.functions, *reach.missing, *reach.folders):
        if path not in prints:
            prints[path] = None
            if _is_outside(snapshot, path):
                prints[path] = _status(f"{root}/{path}"), _content(f"{root}/{path}")
        fingerprint = prints[path]
        if fingerprint:
            found[path] = fingerprint
    return found


def _is_outside(snapshot: Tree, path: str) -> bool:
    if path in ("", ".") or not _NOT_THE_PROJECTS.isdisjoint(path.split("/")):
        return False
    return not (snapshot.blob(path) or snapshot.blob(IGNORED + path) or snapshot.folder(path))


def _parts(path: str) -> list[str]:
    """A SQLite file keeps its latest changes in a write-ahead log beside it."""
    return [part for part in (path, f"{path}-wal") if os.path.exists(part)]


def _status(path: str) -> tuple[int, ...]:
    numbers: list[int] = []
    try:
        for part in _parts(path):
            status = os.stat(part)
            numbers += [status.st_ino, status.st_size, status.st_ctime_ns]
    except OSError:
        pass
    return tuple(numbers)


def _content(path: str) -> str:
    from hashlib import sha256  # Loading OpenSSL would slow a refusal, which seldom gets here.

    if not os.path.exists(path):
        return _ABSENT
    digest = sha256()
    try:
        if os.path.isdir(path):
            return text.digest(*sorted(set(os.listdir(path)) - _NOT_THE_PROJECTS))
        for part in _parts(path):
            if not os.path.isfile(part) or os.path.getsize(part) > _MAX_HASHED:
                return text.digest(_status(path))
            with open(part, "rb") as file:
                digest.update(file.read())
        return text.digest(digest.hexdigest(), os.access(path, os.X_OK))
    except OSError:
        return "unreadable"


def _accepts(address: str) -> bool:
    """Try a socket's path or a loopback port that a test tried. Nothing else is ever tried."""
    import ipaddress
    import socket

    target: str | tuple[str, int] = address
    family = socket.AF_UNIX
    try:
        if not address.startswith("/"):
            host, _, port = address.rpartition(":")
            if host == "localhost":
                return _accepts(f"127.0.0.1:{port}") or _accepts(f"[::1]:{port}")
            number = ipaddress.ip_address(host.strip("[]"))
            if not number.is_loopback:
                return False
            target = (str(number), int(port))
            family = socket.AF_INET6 if number.version == 6 else socket.AF_INET
        with socket.socket(family) as connection:
            connection.settimeout(_CONNECT_SECONDS)
            return connection.connect_ex(target) == 0
    except (OSError, ValueError, OverflowError):
        return False
