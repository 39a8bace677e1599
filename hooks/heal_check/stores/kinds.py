"""The kinds of store, as data that costs nothing to import. `registry` has their engines."""

from typing import Literal, NamedTuple

KindName = Literal["sqlite", "postgres", "mysql", "redis", "s3", "sqs"]


class Kind(NamedTuple):
    name: KindName
    schemes: tuple[str, ...]
    extra: str
    """The extra of heal-check that installs its driver."""
    is_sql: bool = False


KINDS = (
    Kind("sqlite", ("sqlite", "sqlite3", "file"), extra="", is_sql=True),
    Kind("postgres", ("postgres", "postgresql", "postgis", "pgsql"), extra="postgres", is_sql=True),
    Kind("mysql", ("mysql", "mysql2", "mariadb"), extra="mysql", is_sql=True),
    Kind("redis", ("redis", "rediss", "valkey", "valkeys", "unix"), extra="redis"),
    Kind("s3", ("s3",), extra="aws"),
    Kind("sqs", ("sqs",), extra="aws"),
)
SQL_KINDS = tuple(kind.name for kind in KINDS if kind.is_sql)
