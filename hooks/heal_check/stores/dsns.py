"""Addresses of SQL databases that are not URLs, as Go programs often keep them in `.env`.

They are the MySQL driver's `user:password@tcp(host:3306)/name`, and libpq's `host=h dbname=name`.
"""

import re

from heal_check.stores import urls

_GO_MYSQL = r"""(?sx)
    (?:
        (?: .* @ )? (?: tcp[46]? \( (?P<host> [^)]* ) \) | unix \( (?P<socket> [^)]* ) \) )
        | (?! .* :// ) \w+ (?: : .* )? @ (?: tcp )?     # a login, and the default address
    )
    / (?P<name> [^/?]* )
    (?: \? .* )?
"""
_KEYWORD = r"(?P<key>\w+)\s*=\s*(?P<value>'(?:[^'\\]|\\.)*'|[^\s';]+)"


def is_address(value: str) -> bool:
    """Whether a value is a URL or a DSN, and not a database's bare name."""
    return ":" in as_url(value)


def as_url(value: str) -> str:
    """A URL for the server and the database of a DSN, with no login. Other values stay."""
    if go := _go_mysql(value):
        if go["socket"]:
            return f"mysql://localhost/{go['name']}?unix_socket={go['socket']}"
        return f"mysql://{go['host'] or 'localhost'}/{go['name']}"
    if keywords := _keywords(value):
        settings = {key: match["value"].strip("'") for key, match in keywords.items()}
        return _postgres_url(settings)
    return value


def at(address: str, database: str) -> str:
    """A URL or a DSN, pointed at another database in its own form."""
    if go := _go_mysql(address):
        start, end = go.span("name")
    elif keywords := _keywords(address):
        start, end = keywords["dbname"].span("value")
    else:
        return urls.ServerUrl.parse(address).at(database)
    return address[:start] + database + address[end:]


def _go_mysql(value: str) -> re.Match[str] | None:
    if "(" not in value and "@" not in value:
        return None
    return re.fullmatch(_GO_MYSQL, value)


def _keywords(value: str) -> dict[str, re.Match[str]]:
    """The settings of a value that has nothing else in it, and names a database."""
    if "dbname" not in value or re.sub(_KEYWORD, "", value).strip():
        return {}
    found = {match["key"]: match for match in re.finditer(_KEYWORD, value)}
    return found if "dbname" in found else {}


def _postgres_url(settings: dict[str, str]) -> str:
    host = settings.get("host", "")
    name = settings["dbname"]
    port = settings.get("port")
    if host and not host.startswith("/"):
        server = f"{host}:{port}" if port else host
        return f"postgresql://{server}/{name}"
    # A URL gives a socket's folder and port as options.
    options = "&".join(f"{key}={settings[key]}" for key in ("host", "port") if key in settings)
    return f"postgresql:///{name}?{options}"
