"""The statement that makes each object of a database, in the server's own words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from heal_check.stores.engines.mysql.session import Session, quoted
from heal_check.stores.engines.mysql.tokens import Edit, Token, edited, split

Kind = Literal[
    "sequence",
    "table",
    "function",
    "procedure",
    "package",
    "package body",
    "view",
    "trigger",
    "event",
]

MARKER_TABLE = "_heal_check"
PAUSED_TABLE = "_heal_check_paused"
"""In a seed or an undo, the names of the events that heal has disabled there."""

_TABLE_KINDS: dict[str, Kind] = {"VIEW": "view", "SEQUENCE": "sequence"}
_SETTINGS = ("sql_mode", "time_zone", "character_set_client", "collation_connection")


class Key(NamedTuple):
    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Definition:
    statement: str
    """Empty if this user may not see it."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Those of the session that made it, under which it still runs."""
    database_collation: str = ""
    """The database's when it was made, which its variables still have."""
    table: str = ""
    """Of a trigger."""
    position: int = 0
    """Of a trigger, among those that fire at the same moment."""

    @property
    def sql_mode(self) -> str:
        return self.settings.get("sql_mode", "")


def read(session: Session, tables: list[dict[str, Any]]) -> dict[Key, Definition]:
    """`tables` are the database's rows of information_schema.tables."""
    keys = list(_keys(session, tables))
    triggers = session.run(
        "SELECT trigger_name, event_object_table, action_order FROM information_schema.triggers "
        "WHERE trigger_schema = database()"
    )
    paused = set()
    if any(table["table_name"] == PAUSED_TABLE for table in tables):
        paused = {name for (name,) in session.run(f"SELECT name FROM {PAUSED_TABLE}")}

    # As bytes, since a body is stored in the character set of the client that wrote it.
    with session.using({"character_set_results": "binary"}):
        found = {key: _show_create(session, key) for key in keys}
        for name, table, position in triggers:
            key = Key("trigger", name)
            found[key] = replace(_show_create(session, key), table=table, position=position)
    for key, definition in found.items():
        if key.kind == "event" and key.name in paused:
            found[key] = with_status(definition, "ENABLE")
    return found


def _keys(session: Session, tables: list[dict[str, Any]]) -> Iterator[Key]:
    for table in tables:
        if table["table_name"] not in (MARKER_TABLE, PAUSED_TABLE):
            yield Key(_TABLE_KINDS.get(table["table_type"], "table"), table["table_name"])
    for kind, name in session.run(
        "SELECT routine_type, routine_name FROM information_schema.routines "
        "WHERE routine_schema = database()"
    ):
        yield Key(kind.lower(), name)
    for (name,) in session.run(
        "SELECT event_name FROM information_schema.events WHERE event_schema = database()"
    ):
        yield Key("event", name)


def _show_create(session: Session, key: Key) -> Definition:
    (shown,) = session.records(f"SHOW CREATE {key.kind} {quoted(key.name)}")
    columns = (f"create {key.kind}", "create table", "sql original statement")
    statement = next(shown[column] for column in columns if column in shown)
    return Definition(
        statement=statement or "",
        settings={name: shown[name] for name in _SETTINGS if name in shown},
        database_collation=shown.get("database collation", ""),
    )


def is_enabled(event: Definition) -> bool:
    return _status(event).is_keyword("ENABLE")


def with_status(event: Definition, status: Literal["ENABLE", "DISABLE"]) -> Definition:
    old = _status(event)
    return replace(event, statement=edited(event.statement, [Edit(old.start, old.end, status)]))


def _status(event: Definition) -> Token:
    """The server prints it before the body, and quotes every name that comes earlier."""
    tokens = split(event.statement, event.sql_mode)
    return next(token for token in tokens if token.is_keyword("ENABLE", "DISABLE"))
