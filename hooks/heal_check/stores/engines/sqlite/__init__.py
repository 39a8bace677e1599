"""SQLite."""

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine
from heal_check.stores.engines.sqlite.engine import Sqlite
from heal_check.stores.errors import Misconfigured


def connect(database: Database, repo: Repo) -> Engine:
    url = database.url
    if ":memory:" in url or "mode=memory" in url or url.endswith((":", "/")):
        raise Misconfigured(
            f"databases.{database.name}.url names no file. A database in memory is always clean: "
            'set databases = "none".'
        )
    return Sqlite(database, repo)
