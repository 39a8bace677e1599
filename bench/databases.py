"""Stores, and the team's ledger."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bench.harness import Bench, Command

TABLES = 50
MILLION = 1_000_000
SETUP = """import os, sqlite3
url = os.environ["DATABASE_URL"]
if url.startswith("sqlite"):
    db = sqlite3.connect(url.removeprefix("sqlite:///"))
    marks = "?, ?, ?, ?"
else:
    import psycopg
    db = psycopg.connect(url)
    marks = "%s, %s, %s, %s"
columns = "id integer PRIMARY KEY, email text UNIQUE, note text, amount numeric"
for table in range({tables}):
    db.execute(f"CREATE TABLE t{{table}} ({{columns}})")
    rows = [
        (n, f"user{{n}}@example.com", f"note {{n * 7919}} on table {{table}}", n / 4)
        for n in range({rows})
    ]
    db.cursor().executemany(f"INSERT INTO t{{table}} VALUES ({{marks}})", rows)
db.commit()
"""
WIDE_SETUP = f"""import os, psycopg
db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
for table in range({TABLES}):
    db.execute(f'''CREATE TABLE t{{table}} AS SELECT n AS id, md5(n::text)::uuid AS token,
        'user' || n AS name, n / 4.0 AS amount, n % 2 = 0 AS active, to_timestamp(n) AS created,
        to_timestamp(2 * n) AS updated, jsonb_build_object('plan', 'team', 'seats', n) AS settings,
        repeat(md5(n::text), 3) AS note
        FROM generate_series(1, {MILLION // TABLES}) n''')
"""
READY = """import sys, time
from heal_check.context import Context
from heal_check.execution.databases import Databases
context = Context()
context.stores
started = time.perf_counter()
with Databases(context, "bench"):
    print(time.perf_counter() - started, file=sys.stderr)
"""
CONFIG = '[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL"]\nsetup = "python setup_db.py"\n'
DIRT = "UPDATE t0 SET note = ''"


def _sqlite_url(name: str) -> str:
    return f"sqlite:///{name}.db"


def _project(bench: Bench, name: str, url: str, setup: str, settings: str = "") -> Path:
    config = CONFIG.format(url=url) + settings
    return bench.repository(name, {"setup_db.py": setup, "ready.py": READY, "heal.toml": config})


def stores(bench: Bench) -> None:
    from support import Servers

    with Servers() as servers:
        postgres = servers.postgres
        for rows, rounds in ((10_000, 5), (MILLION, 1)):
            script = SETUP.format(tables=TABLES, rows=rows // TABLES)
            for engine, url in (("SQLite", _sqlite_url), ("PostgreSQL", postgres.url)):
                name = f"{engine.lower()}{rows}"
                folder = _project(bench, name, url(name), script)
                setup = _setup_by_hand(folder, url("again"), postgres)
                ready = Command(folder, "python ready.py", times_itself=True)
                what = f"A {engine} copy is ready, {rows:,} rows"
                bench.compare(what, ready, "`setup`", setup, 0.2, rounds)
                whole = Command(folder, "heal db exec -- true")
                what = f"A whole `heal db exec -- true` on it, {rows:,} rows"
                bench.compare(what, whole, "`setup`", setup, None, rounds)
            goal = 1 / 3 if rows == MILLION else None
            status = _compare_status(bench, folder, postgres, f"{rows:,} rows", goal)
            postgres.sql(name, DIRT)
            bench.peak(f"the status of {rows:,} rows, one table changed", status._replace(code=1))
        folder = _project(bench, "wide", postgres.url("wide"), WIDE_SETUP)
        _compare_status(bench, folder, postgres, "the same with nine columns", 1 / 3)


def _setup_by_hand(folder: Path, url: str, postgres) -> Command:
    def empty() -> None:
        (folder / "again.db").unlink(missing_ok=True)
        postgres.sql("postgres", "DROP DATABASE IF EXISTS again")
        postgres.sql("postgres", "CREATE DATABASE again")

    return Command(folder, f"env DATABASE_URL={url} python setup_db.py", before=empty)


def _compare_status(bench: Bench, folder: Path, postgres, what: str, goal: float | None) -> Command:
    bench.run(Command(folder, "heal db reset"))
    status = Command(folder, "heal db status")
    dump = Command(folder, f"{postgres.bin}/pg_dump {postgres.url(folder.name)}")
    bench.compare(f"PostgreSQL status, {what}", status, "`pg_dump`", dump, goal, 5)
    return status


def resets(bench: Bench) -> None:
    """A reset of a million rows with one table changed, its undo proved."""
    from support import Servers

    script = SETUP.format(tables=TABLES, rows=MILLION // TABLES)
    with Servers() as servers:
        postgres = servers.postgres
        bench.env["PATH"] += f":{postgres.bin}"

        file_project = _project(bench, "reset_file", _sqlite_url("test"), script)

        def soil_file() -> None:
            with closing(sqlite3.connect(file_project / "test.db")) as db:
                db.executescript(DIRT)

        _compare_reset(bench, "SQLite", file_project, soil_file, "sqlite3 test.db .dump")

        for name, what, options in (
            ("cloned", "PostgreSQL", "CREATEDB"),
            ("in_place", "PostgreSQL without CREATEDB", ""),
        ):
            postgres.sql("postgres", f"CREATE ROLE {name} LOGIN {options}")
            postgres.sql("postgres", f"CREATE DATABASE {name} OWNER {name}")
            # Adopting takes a person at a terminal, so the marker is written here.
            marker = f'heal-check:{{"role": "shared", "name": "{name}"}}'
            postgres.sql("postgres", f"COMMENT ON DATABASE {name} IS '{marker}'")
            url = postgres.url(name, name)
            folder = _project(bench, name, url, script, 'mode = "shared"\n')
            _compare_reset(
                bench, what, folder, lambda name=name: postgres.sql(name, DIRT), f"pg_dump {url}"
            )


def _compare_reset(
    bench: Bench, engine: str, folder: Path, soil: Callable[[], object], dump: str
) -> None:
    bench.run(Command(folder, "heal db reset"))
    reset = Command(folder, "heal db reset", before=soil)
    what = f"a reset of {MILLION:,} rows in {engine}"
    bench.compare(what[0].upper() + what[1:], reset, "its dump", Command(folder, dump), None, 3)
    bench.peak(what, reset)


def ledger(bench: Bench) -> None:
    from support import Servers

    with Servers() as servers:
        postgres = servers.postgres
        refusals = {}
        for name in ("full", "empty"):
            database = f"{name}_ledger"
            postgres.sql("postgres", f"CREATE DATABASE {database}")
            config = f'[ledger]\nurl = "{postgres.url(database)}"\nproject = "shop"\n'
            files = {"test_a.py": "def test_a():\n    assert 0\n", "heal.toml": config}
            folder = bench.repository(name, files)
            bench.run(Command(folder, "heal run -- pytest", 1))
            refusals[name] = Command(folder, "heal run -- pytest", 10)
        postgres.sql(
            "full_ledger",
            f"""INSERT INTO heal_check.entries (project, id, entry)
            SELECT project, n::text, left(entry, 300)
            FROM (TABLE heal_check.entries LIMIT 1) e, generate_series(1, {MILLION}) n""",
        )
        what = f"A decision with {MILLION:,} attempts on the server"
        bench.compare(what, refusals["full"], "none", refusals["empty"], 1.2)


GROUPS = {"databases": stores, "resets": resets, "ledger": ledger}
