"""Redis and Valkey."""

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine
from heal_check.stores.engines.redis.engine import Redis


def connect(database: Database, repo: Repo) -> Engine:
    return Redis(database, repo)
