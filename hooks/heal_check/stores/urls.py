"""Database URLs, rewritten in the user's own dialect.

They are taken apart here, since a round trip through urllib corrupts several of them.
"""

import os
import re
from typing import NamedTuple, Self

from heal_check.errors import UsageError
from heal_check.home import DATA_FILES
from heal_check.stores.kinds import KINDS, SQL_KINDS, KindName

_SERVER = r"""(?sx)
    (?P<scheme> [\w+:.-]+:// )
    (?P<login> (?:
        [^:/?@]*                                     # the user
        (?: :(?!\d+[/,]) [^@]* (?:@[^@/?]*(?=@))* )? # a password, which may hold @ / ?
    @)? )
    (?P<host> [^/?]* )
    (?P<path> [^?]* )
    (?: \? (?P<query> .* ) )?
"""
_FILE = r"""(?sx)
    (?P<prefix> (?:jdbc:)? sqlite3? (?:\+\w+)? : (?:///)? | file: (?://(?=/))? | )
    (?P<path> [^?]* )
    (?P<query> \?.* )?
"""
_NAME_KEYS = ("dbname", "database", "db")
_SOCKET_KEYS = ("host", "port", "unix_socket", "socket")
_DEFAULT_PORT = r":(?:5432|3306|6379)$"


def kind_of(url: str) -> KindName | None:
    scheme = re.match(r"(?:jdbc:)?([a-z0-9]+)(?:\+\w+)*:", url.lower())
    if scheme is None:
        return "sqlite" if url.endswith(DATA_FILES) else None
    for kind in KINDS:
        if scheme[1] in kind.schemes:
            return kind.name
    return None


def is_on_sql_server(url: str) -> bool:
    kind = kind_of(url)
    return kind in SQL_KINDS and kind != "sqlite" and "://" in url


class FileUrl(NamedTuple):
    prefix: str
    path: str
    query: str

    @classmethod
    def parse(cls, url: str, root: str) -> Self:
        """A relative path starts at `root` or, for Prisma before its config file, at its schema."""
        match = re.fullmatch(_FILE, url)
        assert match
        base = root
        if match["prefix"] == "file:" and os.path.exists(f"{root}/prisma/schema.prisma"):
            if not os.path.exists(f"{root}/prisma.config.ts"):
                base = f"{root}/prisma"
        path = os.path.realpath(os.path.join(base, match["path"]))
        return cls(match["prefix"], path, match["query"] or "")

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
                "a database url must look like scheme://user:password@host/name. "
                "Correct it in the config."
            )
        pairs = [pair.partition("=") for pair in (match["query"] or "").split("&") if pair]
        query = tuple((key, value) for key, _, value in pairs)
        return cls(match["scheme"], match["login"], match["host"], match["path"], query)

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
        """Whether the path is a Redis socket's, and not a database's name."""
        protocol = self.scheme.removesuffix("://")
        return protocol == "unix" or protocol.endswith(("+socket", "+unix"))

    @property
    def database(self) -> str:
        """Drivers let `?dbname=` and `?db=` override the path."""
        for key in _NAME_KEYS:
            if key in self.options:
                return self.options[key]
        if self.is_socket:
            return ""
        return _decoded(self.path[1:])

    @property
    def server(self) -> tuple[str, ...]:
        """What tells one server from another, as far as the text of two URLs can.

        Scratch names derive from it, so its form must not change.
        """
        host = re.sub(_DEFAULT_PORT, "", self.host).replace("127.0.0.1", "localhost")
        socket_path = self.path if self.is_socket else ""
        return host, socket_path, *(self.options.get(key, "") for key in _SOCKET_KEYS)

    def at(self, database: str) -> str:
        from urllib.parse import quote  # `heal hash`, which is timed, imports this module.

        name = quote(database, safe="")
        query = []
        for key, value in self.query:
            if key in _NAME_KEYS:
                value = name
            query.append(f"{key}={value}")
        path = f"/{name}"
        if self.is_socket:
            path = self.path
            if "db" not in self.options:
                query.append(f"db={name}")
        url = f"{self.scheme}{self.login}{self.host}{path}"
        if query:
            url += "?" + "&".join(query)
        return url

    def shown(self) -> str:
        """The URL without its password."""
        query = []
        for key, value in self.query:
            if "password" in key.lower():
                value = "***"
            query.append((key, value))
        login = self.login
        if ":" in login:
            login = f"{login.partition(':')[0]}:***@"
        return self._replace(login=login, query=tuple(query)).at(self.database)


def _decoded(value: str) -> str:
    if "%" not in value:
        return value
    from urllib.parse import unquote  # `heal hash`, which is timed, imports this module.

    return unquote(value)
