"""Loads only some tables' rows from a dump, which is far faster than loading all of it.

It is an attempt: the caller compares the result, and loads the whole dump if that differs.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection

from heal_check.stores.engines.postgres.connections import literal
from heal_check.stores.engines.postgres.dump_text import DumpText
from heal_check.stores.engines.postgres.psql import Psql

# Foreign keys would forbid emptying a table, and triggers would fire on the loaded rows. Each row
# has the statement that removes one, and the statement that puts it back.
_OBSTACLES = """SELECT format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname),
    format('ALTER TABLE %s ADD CONSTRAINT %I %s;',
        conrelid::regclass, conname, pg_get_constraintdef(oid))
FROM pg_constraint WHERE contype = 'f' AND (conrelid IN ({tables}) OR confrelid IN ({tables}))
UNION ALL SELECT format('ALTER TABLE %s DISABLE TRIGGER %I;', tgrelid::regclass, tgname),
    format('ALTER TABLE %s ENABLE TRIGGER %I;', tgrelid::regclass, tgname)
FROM pg_trigger WHERE NOT tgisinternal AND tgenabled = 'O' AND tgrelid IN ({tables})"""


def try_to_reload(session: Psql, dump: str, names: Collection[str]) -> None:
    """Give those tables the dump's rows, and every sequence its position. On an error, nothing."""
    text = DumpText(dump)
    if not set(names) <= text.blocks.keys():
        return  # Large objects and materialized views have no rows there.
    blocks = [text.blocks[name] for name in names]
    if not all(block.table.isascii() and block.columns.isascii() for block in blocks):
        return  # They are in the database's encoding.
    tables = ", ".join(f"{literal(block.table)}::regclass" for block in blocks) or "NULL"
    obstacles = session.fetch(_OBSTACLES.format(tables=tables))
    ((encoding,),) = session.fetch("SELECT getdatabaseencoding()")

    with tempfile.TemporaryDirectory() as folder:
        commands = [removal for removal, _ in obstacles]
        for number, block in enumerate(blocks):
            path = f"{folder}/{number}"
            with open(path, "wb") as file:
                file.writelines(text.lines_of(block))
            commands.append(f"TRUNCATE ONLY {block.table};")
            source = f"FROM {literal(path)} (ENCODING {literal(encoding)})"
            commands.append(f"\\copy {block.table} ({block.columns}) {source}")
        commands += [putting_back for _, putting_back in obstacles]
        for sequence, setting in text.sequences.items():
            # No rollback takes a setval back, unless the same transaction restarted the sequence.
            commands += [f"ALTER SEQUENCE {sequence} RESTART;", setting]
        session.attempt(commands)
