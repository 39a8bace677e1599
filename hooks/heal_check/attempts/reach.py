"""Keeps each failure's reach, and tells what has changed within it that no snapshot holds.

A run's reaches are one file beside its saved output, so they are pruned with it and never leave
this machine. Without that file the reach is unknown, and only the snapshot counts.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from heal_check import cache, hashing, text
from heal_check.changes import unversioned
from heal_check.changes.snapshot import IGNORED
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome, Reach

_UNKNOWN = Reach(complete=False)


def save(context: Context, run: str, tree: str, outcomes: Iterable[Outcome]) -> dict[TestId, Entry]:
    """Keep the reaches of a run that has just ended. Returns the log fields for each test.

    Files are fingerprinted now, so that what the run itself wrote is no change.
    """
    inputs = _Inputs(context, tree)
    rows: list[Any] = []
    known: dict[object, Entry] = {}
    fields = {}
    for outcome in outcomes:
        reach = outcome.reach or _UNKNOWN
        key = _identity(reach)
        if key not in known:
            outside = inputs.within(reach)
            known[key] = {"reach": f"{run}/{len(rows)}"}
            if outside or reach.refused:
                contents = sorted((path, found[1]) for path, found in outside.items())
                known[key]["outside"] = text.digest(contents, sorted(reach.refused))
            if not reach.complete:
                known[key]["partial_reach"] = True
            rows.append((_to_row(reach), outside))
        fields[outcome.test] = known[key]
    if rows:
        cache.save(_file(context, run), rows)
    return fields


class _Inputs:
    """The fingerprints of what no snapshot holds. Many tests share them, so each is taken once."""

    def __init__(self, context: Context, tree: str) -> None:
        self._context = context
        self._snapshot = Tree(context.differ.objects, tree)
        self._is_outside = functools.cache(lambda path: _is_outside(self._snapshot, path))
        self._fingerprint = functools.cache(unversioned.fingerprint)

    def within(self, reach: Reach) -> dict[str, unversioned.Fingerprint]:
        reported = (*reach.files, *reach.functions, *reach.missing, *reach.folders)
        paths = {path for path in reported if self._is_outside(path)}
        if not reach.complete:
            paths.update(self._likely)
        paths -= self._stores
        return {path: self._fingerprint(f"{self._context.root}/{path}") for path in paths}

    @functools.cached_property
    def _likely(self) -> list[str]:
        return _likely_inputs(self._context)

    @functools.cached_property
    def _stores(self) -> set[str]:
        return _store_files(self._context)


def _likely_inputs(context: Context) -> list[str]:
    """What a subprocess or a compiler is apt to read."""
    stores = _store_files(context)
    return [path for path in unversioned.likely_inputs(context.repo) if path not in stores]


def _store_files(context: Context) -> set[str]:
    """A configured database is judged by its rows, or a reset would pass for a fix."""
    return set(hashing.store_files(context.repo))


class Reaches:
    """The reaches of logged failures."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._runs: dict[str, list[Any]] = {}
        self._changes: dict[str, list[str]] = {}
        self._accepts = functools.cache(unversioned.accepts)
        self._has_changed = functools.cache(unversioned.has_changed)
        self._likely = functools.cache(lambda: _likely_inputs(context))

    def of(self, failure: Entry) -> Reach | None:
        row = self._row(failure)
        return _from_row(row[0]) if row else None

    def contents(self, failure: Entry) -> dict[str, str]:
        """A digest of each file within its reach that no snapshot holds, as the run left it."""
        row = self._row(failure)
        if not row:
            return {}
        return {path: content for path, (_, content) in row[1].items()}

    def changed_outside(self, failure: Entry) -> list[str]:
        """The ignored files that differ, and the services that no longer refuse.

        The answer holds until `forget`, so that it stays what it was when the test started.
        """
        may_have_changed = failure.get("outside") or failure.get("partial_reach")
        if not may_have_changed or failure.get("worktree") != self._context.worktree:
            return []
        if failure["reach"] not in self._changes:
            self._changes[failure["reach"]] = list(self._compare(failure))
        return self._changes[failure["reach"]]

    def forget(self) -> None:
        """A command may build or start something before it starts its runner."""
        self._changes.clear()
        self._accepts.cache_clear()
        self._has_changed.cache_clear()
        self._likely.cache_clear()

    def _compare(self, failure: Entry) -> Iterator[str]:
        row = self._row(failure)
        if not row:
            return
        for path, earlier in row[1].items():
            if self._has_changed(f"{self._context.root}/{path}", earlier):
                yield path
        if failure.get("partial_reach"):
            # A first build makes a folder that was not there to be watched.
            yield from (path for path in self._likely() if path not in row[1])
        for address in sorted(_from_row(row[0]).refused):
            if self._accepts(address):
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


def _is_outside(snapshot: Tree, path: str) -> bool:
    if path in ("", ".") or not unversioned.is_the_projects(path):
        return False
    return not (snapshot.blob(path) or snapshot.blob(IGNORED + path) or snapshot.folder(path))
