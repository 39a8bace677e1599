"""Database URLs, rewritten in the user's own dialect. A round trip through urllib corrupts several of them."""

import os
import re
from typing import NamedTuple, Self

from heal_check.errors import UsageError
from heal_check.home import DATA_FILES

_KINDS = {
    "sqlite": ("sqlite", "sqlite3", "file"),
    "postgres": ("postgres", "postgresql", "postgis", "pgsql"),
    "mysql": ("mysql", "mysql2", "mariadb"),
    "redis": ("redis", "rediss", "unix"),
    "s3": ("s3",),
    "sqs": ("sqs",),
}
_SERVER = r"(?s)([\w+:.-]+://)((?:[^:/?@]*(?::(?!\d+[/,])[^@]*(?:@[^@/?]*(?=@))*)?@)?)([^/?]*)([^?]*)(?:\?(.*))?"
_FILE = r"(?s)((?:jdbc:)?sqlite3?(?:\+\w+)?:(?:///)?|file:(?://(?=/))?|)([^?]*)(\?.*)?"
_NAME_KEYS = ("dbname", "database", "db")


def kind_of(url: str) -> str | None:
    scheme = re.match(r"(?:jdbc:)?([a-z0-9]+)(?:\+\w+)*:", url.lower())
    if scheme is None:
        return "sqlite" if url.endswith(DATA_FILES) else None
    return next((kind for kind, schemes in _KINDS.items() if scheme[1] in schemes), None)


class FileUrl(NamedTuple):
    prefix: str
    path: str
    query: str

    @classmethod
    def parse(cls, url: str, root: str) -> Self:
        """A relative path starts at the top of the repository or, for Prisma, at its schema."""
        match = re.fullmatch(_FILE, url)
        assert match
        beside_schema = match[1] == "file:" and os.path.exists(f"{root}/prisma/schema.prisma")
        base = (
            f"{root}/prisma"
            if beside_schema and not os.path.exists(f"{root}/prisma.config.ts")
            else root
        )
        return cls(match[1], os.path.realpath(os.path.join(base, match[2])), match[3] or "")

    def at(self, path: str) -> str:
        return f"{self.prefix}{path}{self.query}"


class ServerUrl(NamedTuple):
    scheme: str
    login: str
    host: str
    path: str
    query: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, url: str) -> Self:
        match = re.fullmatch(_SERVER, url)
        if match is None:
            raise UsageError(
                "a database url must look like scheme://user:password@host/name. Correct it in the config."
            )
        pairs = (pair.partition("=") for pair in (match[5] or "").split("&") if pair)
        return cls(
            match[1], match[2], match[3], match[4], tuple((key, value) for key, _, value in pairs)
        )

    @property
    def options(self) -> dict[str, str]:
        return {key: _decoded(value) for key, value in self.query}

    @property
    def user(self) -> str:
        return self.options.get("user") or _decoded(self.login[:-1].partition(":")[0])

    @property
    def password(self) -> str:
        return self.options.get("password") or _decoded(self.login[:-1].partition(":")[2])

    @property
    def is_socket(self) -> bool:
        """The path is a Redis socket's, not a database's name."""
        return self.scheme.startswith(("unix:", "redis+socket:", "redis+unix:"))

    @property
    def database(self) -> str:
        """Drivers let `?dbname=` and `?db=` override the path."""
        named = [self.options[key] for key in _NAME_KEYS if key in self.options]
        return named[0] if named else "" if self.is_socket else _decoded(self.path[1:])

    @property
    def server(self) -> tuple[str, ...]:
        """What tells one server from another, as far as the text of two URLs can."""
        host = re.sub(r":(?:5432|3306|6379)$", "", self.host).replace("127.0.0.1", "localhost")
        sockets = (self.options.get(key, "") for key in ("host", "port", "unix_socket", "socket"))
        return host, self.path if self.is_socket else "", *sockets

    def at(self, database: str) -> str:
        from urllib.parse import quote

        name = quote(database, safe="")
        query = [(key, name if key in _NAME_KEYS else value) for key, value in self.query]
        if self.is_socket and "db" not in self.options:
            query.append(("db", name))
        tail = "?" * bool(query) + "&".join(f"{key}={value}" for key, value in query)
        return f"{self.scheme}{self.login}{self.host}{self.path if self.is_socket else '/' + name}{tail}"

    def shown(self) -> str:
        """The URL without its password."""
        query = tuple(
            (key, "***" if "password" in key.lower() else value) for key, value in self.query
        )
        login = f"{self.login.partition(':')[0]}:***@" if ":" in self.login else self.login
        return self._replace(login=login, query=query).at(self.database)


def _decoded(value: str) -> str:
    if "%" not in value:
        return value
    from urllib.parse import unquote

    return unquote(value)
