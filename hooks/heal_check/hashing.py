"""A snapshot under the project's config, which is parsed only when it has changed.

Parsing it takes longer than the rest of `heal hash`, so what a snapshot needs of it is cached.
"""

from __future__ import annotations

import _thread
import os
import sys

from heal_check import cache, config, system
from heal_check.changes import snapshot
from heal_check.home import DATA_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.git.repo import Repo

_SQLITE_COMPANIONS = ("", "-wal", "-shm", "-journal")
_TURN = 0.0001


def take(repo: Repo, on_edit: Callable[[], object] | None = None) -> snapshot.Snapshot:
    watch, skip = _watch_and_skip(repo)
    return snapshot.take(repo, watch, skip, on_edit)


def store_files(repo: Repo) -> list[str]:
    """The files of the SQLite stores, which no snapshot holds."""
    _, skip = _watch_and_skip(repo)
    return skip


def _watch_and_skip(repo: Repo) -> tuple[tuple[str, ...], list[str]]:
    found = config.find(repo.read)
    if found is None:
        return (), []
    file = f"{repo.home.cache}/snapshot-config"
    settings = cache.load(file, found)
    if settings is None or not _is_current(repo, *settings[2:]):
        settings = _settings(repo, found)
        repo.home.prepare()
        cache.save(file, settings, found)
    watch, skip = settings[:2]
    return watch, skip


class Early:
    """A snapshot that git works on while Python is busy with the rest of the command."""

    def __init__(self, repo: Repo, on_edit: Callable[[], object] | None = None) -> None:
        self.repo = repo
        self._on_edit = on_edit
        self._snapshot: snapshot.Snapshot | None = None
        self._busy = _thread.allocate_lock()
        # A file that was left with its marker lifted has to be put back first.
        if os.path.exists(repo.home.log) and not system.list_folder(f"{repo.home.own}/lifted"):
            # Each of the snapshot's many short steps would otherwise wait 5 ms for its turn.
            sys.setswitchinterval(_TURN)
            self._busy.acquire()
            _thread.start_new_thread(self._take, ())

    def _take(self) -> None:
        try:
            self._snapshot = take(self.repo, self._on_edit)
        except Exception:  # The command takes its own, and reports the error.
            pass
        finally:
            self._busy.release()

    def result(self) -> snapshot.Snapshot | None:
        with self._busy:
            return self._snapshot


def _settings(
    repo: Repo, found: tuple[str, bytes]
) -> tuple[tuple[str, ...], list[str], dict[str, str], dict[str, object]]:
    """What to watch, what to skip, and the variables and `.env` files that this depends on.

    The files of SQLite stores are skipped, since their state is judged by their rows.
    """
    import re

    from heal_check import env_files
    from heal_check.config import schema
    from heal_check.stores import urls
    from heal_check.stores.project import dotenv

    settings = schema.parse(found)
    skip = []
    variables = {}
    stamps = {}
    for database in settings.databases:
        url, unset = schema.expand(database.url, repo.env)
        if unset:
            stamps = {path: _stamp(repo, path) for path in (".env", *env_files.find(repo.root))}
            url, _ = schema.expand(database.url, dotenv.variables(repo) | repo.env)
        if urls.kind_of(url) == "sqlite":
            path = os.path.relpath(urls.FileUrl.parse(url, repo.root).path, repo.root)
            skip += [path + suffix for suffix in _SQLITE_COMPANIONS]
        for name in re.findall(r"\$\{(\w+)", database.url):
            variables[name] = _harmless_value(repo, name)
    return settings.watch, skip, variables, stamps


def _is_current(repo: Repo, variables: dict[str, str], stamps: dict[str, object]) -> bool:
    if any(_harmless_value(repo, name) != value for name, value in variables.items()):
        return False
    return all(_stamp(repo, path) == stamp for path, stamp in stamps.items())


def _harmless_value(repo: Repo, variable: str) -> str:
    """A variable's value if it names a file. Any other value may hold a password."""
    value = repo.env.get(variable, "")
    if not value or value.startswith(("sqlite", "file:", "/", ".")) or value.endswith(DATA_FILES):
        return value
    return "something else"


def _stamp(repo: Repo, path: str) -> object:
    try:
        return system.file_stamp(os.stat(f"{repo.root}/{path}"))
    except OSError:
        return None
