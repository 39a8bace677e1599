"""What is kept of one test's search: its results so far, and its answer.

Both hold only for the state on which they were found. It is a cache, so losing it costs only runs.
"""

import os
from collections.abc import Iterable

from heal_check import cache, system, text
from heal_check.context import Context
from heal_check.diagnosis.explanation import Finding
from heal_check.diagnosis.reasoning.recorded_runs import Observation, Record
from heal_check.model.ids import TestId

_MAX_TESTS = 200


def lock(context: Context, test: TestId) -> system.Lock:
    """Held during a search. A second one about the same test waits, and then has the answer."""
    return system.Lock(f"{_path(context, test)}.lock")


class SavedResults:
    def __init__(self, context: Context, test: TestId, state: str) -> None:
        self._root = context.root
        self._path = _path(context, test)
        self._state = state
        kept = cache.load(self._path, state) or {}
        if any(self._stamp(path) != stamp for path, stamp in kept.get("outside", {}).items()):
            kept = {}
        self.record: Record = {
            key: [Observation(*row) for row in rows] for key, rows in kept.get("record", {}).items()
        }
        self.finding = Finding(*kept["finding"]) if kept.get("finding") else None
        self.about: str = kept.get("about", "")
        """The logged failure that the finding was made for."""
        self.seconds: float = kept.get("seconds", 0.0)
        self._outside: dict[str, int] = kept.get("outside", {})

    def depends_on(self, ignored_paths: Iterable[str]) -> None:
        """No snapshot shows a change to these, and yet it would outdate the results."""
        self._outside.update((path, self._stamp(path)) for path in ignored_paths)

    def save(self) -> None:
        content = {
            "record": {key: [tuple(each) for each in seen] for key, seen in self.record.items()},
            "finding": tuple(self.finding) if self.finding else None,
            "about": self.about,
            "seconds": self.seconds,
            "outside": self._outside,
        }
        cache.save(self._path, content, self._state)

    def forget(self) -> None:
        system.remove_file(self._path)

    def prune_others(self) -> None:
        folder = os.path.dirname(self._path)
        paths = [f"{folder}/{name}" for name in system.list_folder(folder)]
        if len(paths) > 2 * _MAX_TESTS:  # Each has a lock file.
            for path in sorted(paths, key=os.path.getmtime)[:_MAX_TESTS]:
                system.remove_file(path)

    def _stamp(self, path: str) -> int:
        try:
            return os.stat(os.path.join(self._root, path)).st_mtime_ns
        except OSError:
            return 0


def _path(context: Context, test: TestId) -> str:
    return f"{context.home.cache}/why/{text.digest(test)}"
