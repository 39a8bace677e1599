"""Fingerprints of a database, and the differences between one and its seed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from heal_check import text
from heal_check.stores import Difference
from heal_check.stores.engine import Reader, Row, Table

Survey = dict[str, Any]
"""`tables` (each with `columns`, `key`, `digest` and `stamp`), `schema` and `counters`, as plain data for a cache."""
Masks = Mapping[str, Sequence[str]]
"""For each table, the columns that differ from one run of `setup` to the next."""

_SAMPLES = 3
_MIGRATION_TABLES = (
    "alembic_version",
    "django_migrations",
    "_prisma_migrations",
    "schema_migrations",
    "flyway_schema_history",
)


def take(reader: Reader, ignore: Sequence[str], seed: Survey | None = None) -> Survey:
    def counts(name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in ignore)

    tables = {}
    for name, table in reader.tables().items():
        if counts(name):
            found = {
                "columns": list(table.columns),
                "key": list(table.key),
                "stamp": reader.stamp(name),
            }
            known = seed["tables"].get(name, {}) if seed else {}
            untouched = found["stamp"] is not None and found.items() <= known.items()
            tables[name] = found | {
                "digest": known["digest"] if untouched else list(reader.digest(name, table.columns))
            }
    counters = {
        name: value for name, value in reader.counters().items() if counts(name.partition(" (")[0])
    }
    return {"tables": tables, "schema": reader.schema(), "counters": counters}


def content(survey: Survey) -> object:
    """What is equal for two databases with the same contents."""
    return (
        {name: table["digest"] for name, table in survey["tables"].items()},
        survey["schema"],
        survey["counters"],
    )


def differing(seed: Survey, live: Survey) -> list[str]:
    """The tables that both have, with other rows."""
    return [
        name
        for name, table in live["tables"].items()
        if name in seed["tables"] and table["digest"] != seed["tables"][name]["digest"]
    ]


def volatile_columns(seed: Reader, twin: Reader, days: Sequence[str]) -> dict[str, list[str]]:
    """Columns that differ between two seeds. Two made on one day agree on `current_date`, so `days` finds those."""
    from itertools import islice

    masks, others = {}, twin.tables()
    for name, table in seed.tables().items():
        if name in others:
            same = seed.digest(name, table.columns) == twin.digest(name, table.columns)
            found = {
                c
                for c in table.columns
                if not same and seed.digest(name, [c]) != twin.digest(name, [c])
            }
            for _, _, values in islice(seed.rows(name, table), 20):
                found.update(
                    c
                    for c, value in zip(table.columns, values, strict=True)
                    if str(value).startswith(tuple(days))
                )
            masks[name] = sorted(found)
    return masks


def structure(seed: Survey, live: Survey) -> Iterator[Difference]:
    """Schema drift, half-applied migrations and sequences."""
    old, new = seed["schema"], live["schema"]
    for name in sorted(old.keys() | new.keys()):
        if "INVALID" in new.get(name, "") and "INVALID" not in old.get(name, ""):
            yield Difference("migration", name, f"{name} is invalid: a migration stopped half way")
        elif old.get(name) != new.get(name):
            how = (
                "is not in the seed"
                if name not in old
                else "is missing"
                if name not in new
                else "differs from the seed's"
            )
            yield Difference("schema", name, f"schema drift: {name} {how}")
    for name, value in sorted(live["counters"].items()):
        if seed["counters"].get(name, value) != value:
            yield Difference(
                "sequence",
                name,
                f"sequence of {name} is at {value}, and the seed's is at {seed['counters'][name]}",
            )


def rows(
    name: str, readers: tuple[Reader, Reader], seed: Survey, live: Survey, masks: Masks, noun: str
) -> Iterator[Difference]:
    """The leftover, missing and changed rows of one table, by a merge of two ordered streams."""
    known = seed["tables"].get(name, live["tables"][name])
    columns = [
        c
        for c in known["columns"]
        if c in live["tables"][name]["columns"] and c not in masks.get(name, ())
    ]
    table = Table(
        columns, known["key"] if known["key"] and set(known["key"]) <= set(columns) else columns
    )
    found: dict[str, tuple[int, list[str]]] = {}
    before = readers[0].rows(name, table) if name in seed["tables"] else iter(())
    for kind, row in _merge(before, readers[1].rows(name, table)):
        count, samples = found.get(kind, (0, []))
        if count < _SAMPLES:
            samples.append(
                text.line(
                    ", ".join(f"{c}={_shown(v)}" for c, v in zip(columns, row[2], strict=True)), 160
                )
            )
        found[kind] = count + 1, samples
    for kind, (count, samples) in sorted(found.items()):
        message = f"{name}: {text.count(count, f'{kind} {noun}')}"
        if name.rpartition(".")[2] in _MIGRATION_TABLES:
            kind, message = (
                "migration",
                f"{message}: its migrations are not the seed's, or one is half applied",
            )
        yield Difference(kind, name, message, count, tuple(samples))


def _shown(value: object) -> str:
    return (
        "NULL"
        if value is None
        else repr(value[:80])
        if isinstance(value, str | bytes)
        else str(value)
    )


def _merge(seed: Iterator[Row], live: Iterator[Row]) -> Iterator[tuple[str, Row]]:
    old, new = next(seed, None), next(live, None)
    while old or new:
        if new and (not old or new[0] < old[0]):
            yield "leftover", new
            new = next(live, None)
        elif old and (not new or old[0] < new[0]):
            yield "missing", old
            old = next(seed, None)
        elif old and new:
            if old[1] != new[1]:
                yield "changed", new
            old, new = next(seed, None), next(live, None)
