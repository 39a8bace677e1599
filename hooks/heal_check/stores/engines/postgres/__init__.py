"""PostgreSQL 13 and later."""

import psycopg

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine
from heal_check.stores.engines.postgres.engine import Postgres
from heal_check.stores.engines.postgres.in_place import InPlace
from heal_check.stores.errors import Misconfigured

_LONGEST_NAME = 63


def connect(database: Database, repo: Repo) -> Engine:
    engine = Postgres(database, repo)
    if len(engine.shared.encode()) > _LONGEST_NAME:
        raise Misconfigured(
            f"databases.{database.name} names a database of more than 63 bytes, "
            "which PostgreSQL would cut short. Use a shorter name."
        )
    try:
        if database.mode == "clone" or engine.can_clone:
            return engine
    except psycopg.Error:
        return engine  # Its first real use reports the error.
    return InPlace(database, repo)
