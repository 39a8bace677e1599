"""A snapshot under the project's config. The config is parsed only when it has changed, to keep `heal hash` fast."""

from __future__ import annotations

import os

from heal_check import cache, config, system
from heal_check.changes import snapshot
from heal_check.home import DATA_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.git.repo import Repo


def take(repo: Repo) -> snapshot.Snapshot:
    found = config.find(repo.read)
    if found is None:
        return snapshot.take(repo)
    known = cache.load(f"{repo.home.cache}/snapshot-settings", found)
    if known is None or any(
        _shape(repo.env.get(name, "")) != value for name, value in known[2].items()
    ):
        known = _settings(repo, found)
        repo.home.prepare()
        cache.save(f"{repo.home.cache}/snapshot-settings", known, found)
    return snapshot.take(repo, known[0], known[1])


class Early:
    """A snapshot that git works on while Python is still importing the rest of the command."""

    def __init__(self, repo: Repo) -> None:
        import _thread

        self.repo = repo
        self._snapshot: snapshot.Snapshot | None = None
        self._busy = _thread.allocate_lock()
        if os.path.exists(repo.home.log) and not system.list_folder(f"{repo.home.own}/lifted"):
            self._busy.acquire()
            _thread.start_new_thread(self._take, ())

    def _take(self) -> None:
        try:
            self._snapshot = take(self.repo)
        except Exception:  # The command takes its own, and reports the error.
            pass
        finally:
            self._busy.release()

    def result(self) -> snapshot.Snapshot | None:
        with self._busy:
            return self._snapshot


def _settings(
    repo: Repo, found: tuple[str, bytes]
) -> tuple[tuple[str, ...], list[str], dict[str, str]]:
    """What to watch, the SQLite stores' files (whose state is judged by their rows), and the variables consulted."""
    import re

    from heal_check.config import schema
    from heal_check.stores import urls

    settings, skip = schema.parse(found), []
    for database in settings.databases:
        url = schema.expand(database.url, repo.env)[0]
        if urls.kind_of(url) == "sqlite":
            path = os.path.relpath(urls.FileUrl.parse(url, repo.root).path, repo.root)
            skip += [path + suffix for suffix in ("", "-wal", "-shm", "-journal")]
    names = [
        name for database in settings.databases for name in re.findall(r"\$\{(\w+)", database.url)
    ]
    return settings.watch, skip, {name: _shape(repo.env.get(name, "")) for name in names}


def _shape(value: str) -> str:
    """Enough of a variable to notice that it names another file, and never a password."""
    return (
        value
        if value.startswith(("sqlite", "file:", "/", ".")) or value.endswith(DATA_FILES)
        else ""
    )
