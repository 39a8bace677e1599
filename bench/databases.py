"""Stores, and the team's ledger."""

from bench.harness import Bench, Command

TABLES = 50
SETUP = """import os, sqlite3
url = os.environ["DATABASE_URL"]
if url.startswith("sqlite"):
    db = sqlite3.connect(url.removeprefix("sqlite:///"))
else:
    import psycopg
    db = psycopg.connect(url)
mark = "?" if url.startswith("sqlite") else "%s"
for table in range({tables}):
    db.execute(f"CREATE TABLE t{{table}} (id integer PRIMARY KEY, email text UNIQUE, note text, amount numeric)")
    rows = [(n, f"user{{n}}@example.com", f"note {{n * 7919}} on table {{table}}", n / 4) for n in range({rows})]
    db.cursor().executemany(f"INSERT INTO t{{table}} VALUES ({{', '.join([mark] * 4)}})", rows)
db.commit()
"""
WIDE_SETUP = f"""import os, psycopg
db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
for table in range({TABLES}):
    db.execute(f'''CREATE TABLE t{{table}} AS SELECT n AS id, md5(n::text)::uuid AS token, 'user' || n AS name,
        n / 4.0 AS amount, n % 2 = 0 AS active, to_timestamp(n) AS created, to_timestamp(2 * n) AS updated,
        jsonb_build_object('plan', 'team', 'seats', n) AS settings, repeat(md5(n::text), 3) AS note
        FROM generate_series(1, {1_000_000 // TABLES}) n''')
"""
READY = """import sys, time
from heal_check.workflows.context import Context
from heal_check.workflows.databases import Databases
context = Context()
context.stores
started = time.perf_counter()
with Databases(context, "bench"):
    print(time.perf_counter() - started, file=sys.stderr)
"""
CONFIG = '[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL"]\nsetup = "python setup_db.py"\n'


def stores(bench: Bench) -> None:
    from support import Servers

    with Servers() as servers:
        postgres = servers.postgres
        for rows in (10_000, 1_000_000):
            script, rounds = (
                SETUP.format(tables=TABLES, rows=rows // TABLES),
                5 if rows < 100_000 else 1,
            )
            for engine, url in (("SQLite", "sqlite:///{}.db".format), ("PostgreSQL", postgres.url)):
                name = f"{engine.lower()}{rows}"
                folder = bench.repository(
                    name,
                    {
                        "setup_db.py": script,
                        "ready.py": READY,
                        "heal.toml": CONFIG.format(url=url(name)),
                    },
                )

                def empty(folder=folder) -> None:
                    (folder / "again.db").unlink(missing_ok=True)
                    postgres.sql("postgres", "DROP DATABASE IF EXISTS again")
                    postgres.sql("postgres", "CREATE DATABASE again")

                setup = Command(
                    folder, f"env DATABASE_URL={url('again')} python setup_db.py", before=empty
                )
                for what, command, goal in (
                    (
                        f"A {engine} copy is ready",
                        Command(folder, "python ready.py", times_itself=True),
                        0.2,
                    ),
                    (
                        "A whole `heal db exec -- true` on it",
                        Command(folder, "heal db exec -- true"),
                        None,
                    ),
                ):
                    bench.compare(f"{what}, {rows:,} rows", command, "`setup`", setup, goal, rounds)
            bench.run(Command(folder, "heal db reset"))
            status, dump = (
                Command(folder, "heal db status"),
                Command(folder, f"{postgres.bin}/pg_dump {url(name)}"),
            )
            bench.compare(
                f"PostgreSQL status, {rows:,} rows",
                status,
                "`pg_dump`",
                dump,
                1 / 3 if rows > 10_000 else None,
                5,
            )
            postgres.sql(name, "UPDATE t0 SET note = ''")
            bench.peak(f"the status of {rows:,} rows, one table changed", status._replace(code=1))
        folder = bench.repository(
            "wide", {"setup_db.py": WIDE_SETUP, "heal.toml": CONFIG.format(url=url("wide"))}
        )
        bench.run(Command(folder, "heal db reset"))
        status, dump = (
            Command(folder, "heal db status"),
            Command(folder, f"{postgres.bin}/pg_dump {url('wide')}"),
        )
        bench.compare(
            "The same, with nine columns in place of four", status, "`pg_dump`", dump, 1 / 3, 5
        )


def ledger(bench: Bench) -> None:
    from support import Servers

    with Servers() as servers:
        refusals = []
        for name in ("full", "empty"):
            servers.postgres.sql("postgres", f"CREATE DATABASE {name}_ledger")
            config = (
                f'[ledger]\nurl = "{servers.postgres.url(f"{name}_ledger")}"\nproject = "shop"\n'
            )
            folder = bench.repository(
                name, {"test_a.py": "def test_a():\n    assert 0\n", "heal.toml": config}
            )
            bench.run(Command(folder, "heal run -- pytest", 1))
            refusals.append(Command(folder, "heal run -- pytest", 10))
        copies = (
            "SELECT project, n::text, left(entry, 300) FROM (TABLE heal_check.entries LIMIT 1) e, "
            "generate_series(1, 1000000) n"
        )
        servers.postgres.sql(
            "full_ledger", f"INSERT INTO heal_check.entries (project, id, entry) {copies}"
        )
        bench.compare(
            "A decision with 1,000,000 attempts on the server",
            refusals[0],
            "none",
            refusals[1],
            1.2,
        )


GROUPS = {"databases": stores, "ledger": ledger}
