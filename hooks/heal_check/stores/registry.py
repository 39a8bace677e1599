"""Opens the store that a `[databases.NAME]` table describes."""

from typing import Protocol, assert_never

from heal_check.config.schema import Database, expand
from heal_check.errors import Unreachable, UsageError
from heal_check.git.repo import Repo
from heal_check.stores import urls
from heal_check.stores.command import CommandStore
from heal_check.stores.engine import Engine
from heal_check.stores.errors import Misconfigured
from heal_check.stores.kinds import KINDS, KindName
from heal_check.stores.managed import ManagedStore
from heal_check.stores.project import dotenv
from heal_check.stores.store import Store


class EngineModule(Protocol):
    def connect(self, database: Database, repo: Repo) -> Engine:
        """Check the store's settings, and make its engine."""


def engine_module(kind: KindName) -> EngineModule:
    """Each is imported only when it is needed, since its driver may not be installed."""
    match kind:
        case "sqlite":
            from heal_check.stores.engines import sqlite

            return sqlite
        case "postgres":
            from heal_check.stores.engines import postgres

            return postgres
        case "mysql":
            from heal_check.stores.engines import mysql

            return mysql
        case "redis":
            from heal_check.stores.engines import redis

            return redis
        case "s3":
            from heal_check.stores.engines import s3

            return s3
        case "sqs":
            from heal_check.stores.engines import sqs

            return sqs
    assert_never(kind)


def open_store(database: Database, repo: Repo) -> Store:
    if database.reset:
        return CommandStore(database, repo)
    database = database._replace(
        url=_expanded(database.url, database, repo),
        endpoint=_expanded(database.endpoint, database, repo),
    )
    try:
        engine = _module_for(database).connect(database, repo)
    except UsageError as error:
        raise Misconfigured(str(error)) from None
    return ManagedStore(engine, repo)


def _expanded(setting: str, database: Database, repo: Repo) -> str:
    """A variable that is unset and has no default is looked up in the project's `.env` files."""
    value, unset = expand(setting, repo.env)
    if unset:
        value, unset = expand(setting, dotenv.variables(repo) | repo.env)
    if unset:
        raise Misconfigured(
            f"databases.{database.name} needs {unset[0]}, which is unset or empty. "
            "Set it: heal has no default."
        )
    return value


def _module_for(database: Database) -> EngineModule:
    kinds = {kind.name: kind for kind in KINDS}
    name = urls.kind_of(database.url)
    if name is None:
        raise Misconfigured(
            f"databases.{database.name}.url is not a URL for {', '.join(kinds)}. "
            'For any other store, give a command instead: reset = "make reset-db".'
        )
    try:
        return engine_module(name)
    except ImportError as error:
        raise Unreachable(
            f"databases.{database.name} needs {error.name}. "
            f"Install heal-check with its [{kinds[name].extra}] extra."
        ) from None
