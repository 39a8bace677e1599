"""Makes one object in a database, under the settings that it was first made with."""

from __future__ import annotations

from heal_check.stores.engines.mysql import table_text
from heal_check.stores.engines.mysql.definitions import Definition
from heal_check.stores.engines.mysql.session import Session, quoted


def set_option(session: Session, keyword: str, value: str) -> None:
    session.run(f"ALTER DATABASE {keyword} %s", value)


def make(session: Session, definition: Definition, collation: str) -> None:
    """Anything but a table. `collation` is the database's."""
    is_from_another_collation = definition.database_collation not in ("", collation)
    if is_from_another_collation:
        set_option(session, "COLLATE", definition.database_collation)
    try:
        with session.using(definition.settings):
            session.run(definition.statement)
    finally:
        if is_from_another_collation:
            set_option(session, "COLLATE", collation)


def make_table(session: Session, name: str, statement: str, source: str) -> None:
    """An empty table like the one of that name in the database `source`."""
    if table_text.may_have_lost_characters(statement):
        _make_table_like(session, name, statement, source)
    else:
        session.run(table_text.without_inherited_collations(statement))


def _make_table_like(session: Session, name: str, statement: str, source: str) -> None:
    """LIKE copies columns exactly. It leaves out foreign keys, and MySQL's renames checks."""
    table = quoted(name)
    session.run(f"CREATE TABLE {table} LIKE {quoted(source)}.{table}")
    with session.using({"character_set_results": "binary"}):
        made = table_text.clauses(session.run(f"SHOW CREATE TABLE {table}")[0][1])
    wanted = table_text.clauses(statement)
    if made == wanted:
        return

    # A new foreign key would rename and move the plain key that was once made for it.
    drops = [f"DROP KEY {clause.name}" for clause in made if clause.keyword == "KEY"]
    drops += [f"DROP CONSTRAINT {clause.name}" for clause in made if clause.keyword == "CONSTRAINT"]
    adds = [f"ADD {clause.text}" for clause in wanted if clause.keyword in ("KEY", "CONSTRAINT")]
    # A column that differs takes its default from a sequence, which is still the source's.
    adds += [
        f"MODIFY {clause.text}" for clause in wanted if not clause.keyword and clause not in made
    ]
    for changes in (drops, adds):
        session.run(f"ALTER TABLE {table} {', '.join(changes)}")
