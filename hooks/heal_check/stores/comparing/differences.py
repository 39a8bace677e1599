"""Puts into words how a database differs from its seed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from heal_check import text
from heal_check.stores.comparing.fingerprints import Fingerprint, TableSummary, unequal_keys
from heal_check.stores.reading import HALF_BUILT, Reader, Row, Table
from heal_check.stores.reports import Difference, DifferenceKind

Masks = Mapping[str, Sequence[str]]
"""For each table, the columns that differ from one run of `setup` to the next."""

_SAMPLES = 3
_ROWS_SEARCHED_FOR_DATES = 20
_MIGRATION_TABLES = (
    "alembic_version",
    "django_migrations",
    "_prisma_migrations",
    "schema_migrations",
    "flyway_schema_history",
)


def changed_tables(seed: Fingerprint, live: Fingerprint) -> list[str]:
    """The tables that both have, with other rows."""
    return [
        name
        for name, table in live.tables.items()
        if name in seed.tables and table.content != seed.tables[name].content
    ]


def new_tables_with_rows(seed: Fingerprint, live: Fingerprint) -> list[str]:
    return [name for name, table in live.tables.items() if name not in seed.tables and table.rows]


def in_schema(seed: Fingerprint, live: Fingerprint) -> Iterator[Difference]:
    for name in unequal_keys(seed.schema, live.schema):
        if live.schema.get(name, "").endswith(HALF_BUILT):
            yield Difference("migration", name, f"{name} is invalid: a migration stopped half way")
        elif name not in seed.schema:
            yield Difference("schema", name, f"schema drift: {name} is not in the seed")
        elif name not in live.schema:
            yield Difference("schema", name, f"schema drift: {name} is missing")
        else:
            yield Difference("schema", name, f"schema drift: {name} differs from the seed's")


def in_counters(seed: Fingerprint, live: Fingerprint) -> Iterator[Difference]:
    """Sequences that have moved. One that is new or missing is a difference in the schema."""
    for name, position in sorted(live.counters.items()):
        expected = seed.counters.get(name, position)
        if position != expected:
            message = f"sequence of {name} is at {position}, and the seed's is at {expected}"
            yield Difference("sequence", name, message)


def comparable(seed: TableSummary, live: TableSummary, masked: Sequence[str]) -> Table:
    """The columns to compare. Rows are paired by their key or, without one, by all columns."""
    columns = [name for name in seed.columns if name in live.columns and name not in masked]
    if seed.key and set(seed.key) <= set(columns):
        return Table(columns, seed.key)
    return Table(columns, columns)


def in_rows(
    name: str, table: Table, seed_rows: Iterator[Row], live_rows: Iterator[Row], noun: str
) -> Iterator[Difference]:
    """The leftover, missing and changed rows of one table, with a few samples of each."""
    counts = Counter[DifferenceKind]()
    samples = defaultdict[DifferenceKind, list[str]](list)
    for kind, values in _merge(seed_rows, live_rows):
        counts[kind] += 1
        if counts[kind] <= _SAMPLES:
            samples[kind].append(_shown_row(table.columns, values))
    for kind, count in sorted(counts.items()):
        message = f"{name}: {text.count(count, f'{kind} {noun}')}"
        if name.rpartition(".")[2] in _MIGRATION_TABLES:
            message += ": its migrations are not the seed's, or one is half applied"
            yield Difference("migration", name, message, count, tuple(samples[kind]))
        else:
            yield Difference(kind, name, message, count, tuple(samples[kind]))


def _merge(
    seed: Iterator[Row], live: Iterator[Row]
) -> Iterator[tuple[DifferenceKind, Sequence[object]]]:
    """Walk two streams that are ordered by key, so that neither is held in memory."""
    old = next(seed, None)
    new = next(live, None)
    while old and new:
        old_key, old_digest, old_values = old
        new_key, new_digest, new_values = new
        if new_key < old_key:
            yield "leftover", new_values
        elif old_key < new_key:
            yield "missing", old_values
        elif old_digest != new_digest:
            yield "changed", new_values
        if old_key <= new_key:
            old = next(seed, None)
        if new_key <= old_key:
            new = next(live, None)
    while old:
        yield "missing", old[2]
        old = next(seed, None)
    while new:
        yield "leftover", new[2]
        new = next(live, None)


def _shown_row(columns: Sequence[str], values: Sequence[object]) -> str:
    pairs = zip(columns, values, strict=True)
    return text.line(", ".join(f"{column}={_shown(value)}" for column, value in pairs), 160)


def _shown(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str | bytes):
        return repr(value[:80])
    return str(value)


def volatile_columns(seed: Reader, twin: Reader, days: Sequence[str]) -> dict[str, list[str]]:
    """The columns that differ between two seeds, such as those that hold `now()`.

    Two seeds of one day agree on `current_date`, so a column that holds one of `days` counts too.
    """
    masks = {}
    twin_tables = twin.tables()
    for name, table in seed.tables().items():
        if name not in twin_tables:
            continue
        volatile = _columns_with_dates(seed, name, table, days)
        if seed.digest(name, table.columns) != twin.digest(name, table.columns):
            volatile.update(
                column
                for column in table.columns
                if seed.digest(name, [column]) != twin.digest(name, [column])
            )
        masks[name] = sorted(volatile)
    return masks


def _columns_with_dates(reader: Reader, name: str, table: Table, days: Sequence[str]) -> set[str]:
    found = set()
    for _, _, values in islice(reader.rows(name, table), _ROWS_SEARCHED_FOR_DATES):
        for column, value in zip(table.columns, values, strict=True):
            if str(value).startswith(tuple(days)):
                found.add(column)
    return found
