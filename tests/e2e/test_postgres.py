"""PostgreSQL, on a real server."""

import psycopg
import pytest

from support.codes import FAILED, NO, OK, UNREACHABLE, USAGE
from support.postgres_shop import SCHEMA, PostgresShop
from support.shop import status
from support.stores.postgres import NEWEST


@pytest.fixture
def pg(empty, servers):
    return PostgresShop(empty, servers.postgres)


def test_dirt_is_proved_and_reset(pg):
    repo = pg.configure()
    repo.pytest(code=OK)
    repo.pytest(code=FAILED)
    assert "t='new'" in repo.heal("db", "status", code=NO).stdout
    verified = repo.heal("verify", "test_signup", "--json", code=NO).json()
    assert verified["verdict"] == "dirty-database"
    repo.pytest(flags=["--reset"], code=OK)
    repo.heal("db", "reset", "--undo")
    assert pg.users() == ["admin", "new", "new"]
    assert pg.scratch() == ["seed", "undo"]


def test_runs_and_workers_get_clones_and_leaks_are_named(pg):
    repo = pg.configure("clone")
    assert "2 passed" in repo.pytest("-n", "2", "--dist", "each", code=OK).stdout
    leaks = repo.heal("db", "leaks", "--", "pytest", code=NO).stdout
    assert "test_shop.py::test_signup left changes in users" in leaks
    assert pg.name not in pg.server.databases()
    assert pg.scratch() == ["seed"]


@pytest.mark.parametrize(
    ("ending", "rows", "warnings"), [("db.close()", "(3,)", 0), ("pass", "(2,)", 1)]
)
def test_workers_start_with_what_the_controller_wrote_once_it_disconnects(
    pg, ending, rows, warnings
):
    pg.repo.write(
        "conftest.py",
        f"""
        import os, psycopg
        if "PYTEST_XDIST_WORKER" not in os.environ:
            db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
            db.execute("INSERT INTO users (t) VALUES ('prepared')")
            {ending}
        """,
    )
    pg.repo.edit("test_shop.py", "(2,)", rows)
    result = pg.configure("clone").pytest("-n", "2", "--dist", "each", code=OK)
    assert result.stderr.count("still connected") == warnings
    assert pg.scratch() == ["seed"]


@pytest.mark.parametrize(
    ("dirt", "state", "found"),
    [
        ("UPDATE users SET t = t", "clean", set()),
        (
            "BEGIN; INSERT INTO users DEFAULT VALUES; ROLLBACK",
            "drifted",
            {("sequence", "users (users_id_seq)")},
        ),
        ("SELECT setval('tickets', 500, false)", "drifted", {("sequence", "tickets")}),
        ("UPDATE users SET score = 0.1 + 1e-16", "dirty", {("changed", "users")}),
        ("DELETE FROM users", "dirty", {("missing", "users")}),
        ('INSERT INTO "odd""name%" VALUES (1), (1)', "dirty", {("leftover", 'odd"name%')}),
        (
            "ALTER TABLE users ADD extra int",
            "dirty",
            {("schema", "column users.extra")},
        ),
        (
            "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'users_pkey'::regclass",
            "dirty",
            {("migration", "index users_pkey")},
        ),
    ],
)
def test_status(pg, dirt, state, found):
    repo = pg.configure()
    repo.heal("db", "reset")
    pg.sql(dirt)
    code = NO if state == "dirty" else OK
    assert status(repo, code) == (state, found)
    repo.heal("db", "reset")
    assert status(repo, OK) == ("clean", set())


def test_a_database_seeded_by_hand_is_clean_but_not_heals(pg):
    pg.by_hand()
    pg.sql(f"UPDATE users SET day = day - 3; ALTER DATABASE {pg.name} SET TimeZone = 'Asia/Tokyo'")
    repo = pg.configure()
    repo.env |= {
        "PGTZ": "America/Lima",
        "PGOPTIONS": "-c extra_float_digits=-3 -c bytea_output=escape",
    }
    assert status(repo, OK)[0] == "clean"
    pg.sql("INSERT INTO users (t) VALUES ('precious')")
    repo.heal("db", "reset", code=NO)
    assert pg.users() == ["admin", "precious"]


@pytest.mark.parametrize("zone", ["Etc/GMT+12", "Pacific/Kiritimati"])
def test_the_date_of_seeding_is_no_dirt_in_any_time_zone(pg, zone):
    """At every hour, one of these two zones is on another day than UTC."""
    pg.by_hand()
    fixed_date = "ALTER TABLE users ADD born date DEFAULT '2001-02-03';"
    pg.sql(f"{fixed_date} UPDATE users SET day = day - 3")
    repo = pg.configure()
    repo.write("schema.sql", SCHEMA + fixed_date)
    repo.env["PGTZ"] = zone
    assert status(repo, OK)[0] == "clean"
    pg.sql("UPDATE users SET born = born + 1")
    assert status(repo, NO)[0] == "dirty"


def test_a_reset_keeps_owner_grants_settings_and_comment(pg):
    role = pg.role()
    pg.by_hand(role)
    pg.sql(
        f"""REVOKE CONNECT ON DATABASE {pg.name} FROM PUBLIC;
        COMMENT ON DATABASE {pg.name} IS 'ours';
        ALTER DATABASE {pg.name} CONNECTION LIMIT 50;
        ALTER DATABASE {pg.name} SET search_path = a, public;
        ALTER ROLE {role} IN DATABASE {pg.name} SET work_mem = '7MB';
        DELETE FROM users"""
    )
    facts = f"""SELECT datdba, datconnlimit, array(SELECT unnest(datacl)::text ORDER BY 1),
        split_part(shobj_description(oid, 'pg_database'), E'\\n', 1),
        array(SELECT setrole || setconfig::text FROM pg_db_role_setting
            WHERE setdatabase = oid ORDER BY 1)
        FROM pg_database WHERE datname = '{pg.name}'"""
    before = pg.sql(facts)
    repo = pg.configure()
    repo.as_person("db", "adopt")
    repo.heal("db", "reset")
    assert pg.users() == ["admin"]
    assert pg.sql(facts) == before


def test_a_seed_from_before_the_database_had_its_collation_is_not_used(empty, servers):
    pg = PostgresShop(empty, servers.postgres_of(NEWEST))
    pg.repo.write(
        "test_shop.py",
        """
        import os, psycopg
        def test_order():
            db = psycopg.connect(os.environ["DATABASE_URL"])
            assert db.execute("SELECT 'a' < 'B'").fetchone() == (True,)
        """,
    )
    repo = pg.configure("clone")
    repo.heal("db", "exec", "--", "pytest", code=FAILED)
    options = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"
    pg.server.sql("postgres", f"CREATE DATABASE {pg.name} {options}")
    repo.heal("db", "exec", "--", "pytest", code=OK)


def test_a_database_of_bytes_that_are_not_text_is_compared(pg):
    pg.server.sql("postgres", f"CREATE DATABASE {pg.name} TEMPLATE template0 ENCODING SQL_ASCII")
    repo = pg.configure()
    repo.as_person("db", "adopt")
    repo.heal("db", "reset")
    pg.sql("INSERT INTO users (t) VALUES (E'\\xff'); COMMENT ON TABLE users IS E'\\xfe'")
    _, found = status(repo, NO)
    assert {("leftover", "users"), ("schema", "comment on table public.users")} < found


def test_drop_keeps_saved_data_unless_told_and_never_the_shared_database(pg):
    repo = pg.configure()
    repo.heal("db", "reset")
    pg.sql("DELETE FROM users")
    repo.heal("db", "reset")
    assert "(undo)" in repo.heal("db", "drop").stdout
    assert pg.scratch() == ["undo"]
    repo.heal("db", "drop", "--all")
    assert pg.scratch() == []
    assert pg.users() == ["admin"]


def test_a_63_byte_name_is_never_confused_with_its_clones(pg):
    pg.name = pg.name.ljust(63, "x")
    pg.by_hand()
    pg.sql("DELETE FROM users")
    pg.configure("clone").pytest("-n", "2", code=OK)
    assert pg.users() == []
    pg.name += "x"
    assert "63 bytes" in pg.configure("clone").pytest(code=USAGE).stderr


def test_dbname_overrides_the_path_in_clones_too(pg):
    pg.by_hand()
    pg.configure("clone", pg.server.url("decoy") + f"&dbname={pg.name}").pytest(code=OK)
    assert pg.users() == ["admin"]


@pytest.mark.parametrize(
    ("scheme", "query"),
    [
        ("postgres", "&schema=public"),
        ("postgresql+psycopg2", ""),
        ("jdbc:postgresql", "&pgbouncer=true"),
    ],
)
def test_the_url_keeps_its_dialect(pg, scheme, query):
    url = f"{scheme}://postgres:p#w@/{pg.name}?host={pg.server.folder}{query}"
    pg.repo.configure(f'[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL", "DB_NAME"]\n')
    given, name = pg.repo.heal(
        "db", "exec", "--", "printenv", "DATABASE_URL", "DB_NAME"
    ).stdout.split()
    assert name.startswith(f"{pg.name}_heal_")
    assert given == url.replace(pg.name, name)


def test_open_connections_and_locks_stop_heal_and_lose_nothing(pg):
    repo = pg.configure()
    repo.pytest(code=OK)
    with psycopg.connect(pg.server.url(pg.name)) as connection:
        assert "open connections" in repo.heal("db", "reset", code=UNREACHABLE).stderr
        connection.execute("LOCK users")
        assert status(repo, UNREACHABLE)[0] == "unknown"
    assert pg.users() == ["admin", "new"]


def test_rows_that_a_policy_hides_are_unknown_not_clean(pg):
    repo = pg.configure(user=pg.role("CREATEDB"))
    repo.heal("db", "reset")
    pg.sql("ALTER TABLE users ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert status(repo, UNREACHABLE)[0] == "unknown"


def test_an_unreachable_server_hides_the_password(pg, tmp_path):
    repo = pg.configure("clone", f"postgresql://app:s3cret-word@/shop?host={tmp_path}")
    for args in (["db", "status"], ["db", "reset"], ["run", "--", "pytest"]):
        assert "s3cret-word" not in repo.heal(*args, code=UNREACHABLE).text


def test_a_test_that_reads_the_dirty_shared_database_gives_no_evidence(pg):
    repo = pg.configure()
    repo.pytest(code=OK)
    repo.write(
        "test_shop.py",
        f"""
        import psycopg
        def test_signup():
            db = psycopg.connect("{pg.server.url(pg.name)}")
            assert len(db.execute("TABLE users").fetchall()) == 1
        """,
    )
    assert "may have read the shared" in repo.heal("verify", "test_signup", code=UNREACHABLE).stderr
