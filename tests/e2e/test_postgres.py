"""PostgreSQL, on a real server."""

import os
import shutil
import tomllib

import psycopg
import pytest

from support import ROOT
from support.killing import at_each_step
from support.shop import status

SCHEMA = """
CREATE TABLE users (id serial PRIMARY KEY, t text, made timestamptz DEFAULT now(), day date DEFAULT current_date,
                    token uuid DEFAULT gen_random_uuid(), score float8 DEFAULT 0.1, photo bytea DEFAULT 'a');
INSERT INTO users (t) VALUES ('admin');
CREATE TABLE "odd""name%" ("a""b" int);
CREATE SEQUENCE tickets;
"""
SETUP = (
    "import os, psycopg\npsycopg.connect(os.environ['DATABASE_URL'], "
    "autocommit=True).execute(open('schema.sql').read())\n"
)
TESTS = """import os, psycopg
def test_signup():
    db = psycopg.connect(os.environ['DATABASE_URL'], autocommit=True)
    db.execute("INSERT INTO users (t) VALUES ('new')")
    assert db.execute("SELECT count(*) FROM users").fetchone() == (2,)
"""


class Project:
    def __init__(self, repo, server):
        self.repo, self.server, self.name = repo, server, f"shop{os.urandom(3).hex()}"
        repo.write("schema.sql", SCHEMA)
        repo.write("setup_db.py", SETUP)
        repo.write("test_shop.py", TESTS)
        repo.env["PATH"] += f":{server.bin}"

    def configure(self, mode="shared", url=None, user="postgres"):
        url = url or self.server.url(self.name, user)
        self.repo.configure(
            f'[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL"]\nsetup = "python setup_db.py"\n'
            f'inputs = ["schema.sql"]\nmode = "{mode}"\n'
        )
        return self.repo

    def sql(self, statement):
        return self.server.sql(self.name, statement)

    def users(self):
        return sorted(name for (name,) in self.sql("SELECT t FROM users"))

    def by_hand(self, owner="postgres"):
        self.server.sql("postgres", f"CREATE DATABASE {self.name} OWNER {owner}")
        self.server.sql(self.name, SCHEMA, owner)

    def role(self, options=""):
        self.server.sql("postgres", f"CREATE ROLE {self.name} LOGIN {options}")
        return self.name

    def scratch(self):
        return sorted(
            name[-9] for name in self.server.databases() if name.startswith(f"{self.name}_heal_")
        )


@pytest.fixture
def pg(empty, servers):
    return Project(empty, servers.postgres)


def test_dirt_is_proved_and_reset(pg):
    repo = pg.configure()
    repo.pytest(code=0)
    repo.pytest(code=1)
    assert "t='new'" in repo.heal("db", "status", code=1).stdout
    assert (
        repo.heal("verify", "test_signup", "--json", code=1).json()["verdict"] == "dirty-database"
    )
    repo.pytest(flags=["--reset"], code=0)
    repo.heal("db", "reset", "--undo")
    assert pg.users() == ["admin", "new", "new"]
    assert pg.scratch() == ["s", "u"]


def test_runs_and_workers_get_clones_and_leaks_are_named(pg):
    repo = pg.configure("clone")
    assert "2 passed" in repo.pytest("-n", "2", "--dist", "each", code=0).stdout
    assert (
        "test_shop.py::test_signup left changes in users"
        in repo.heal("db", "leaks", "--", "pytest", code=1).stdout
    )
    assert pg.name not in pg.server.databases()
    assert pg.scratch() == ["s"]


@pytest.mark.parametrize("connected", [False, True])
def test_workers_start_with_what_the_controller_wrote_once_it_disconnects(pg, connected):
    pg.repo.write(
        "conftest.py",
        f"""
        import os, psycopg
        if "PYTEST_XDIST_WORKER" not in os.environ:
            db = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
            db.execute("INSERT INTO users (t) VALUES ('prepared')")
            {"pass" if connected else "db.close()"}
        """,
    )
    pg.repo.edit("test_shop.py", "(2,)", "(2,)" if connected else "(3,)")
    result = pg.configure("clone").pytest("-n", "2", "--dist", "each", code=0)
    assert result.stderr.count("still connected") == connected
    assert pg.scratch() == ["s"]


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
            {
                ("schema", "column users.extra"),
            },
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
    assert status(repo, int(state == "dirty")) == (state, found)
    repo.heal("db", "reset")
    assert status(repo, 0) == ("clean", set())


def test_a_database_seeded_by_hand_is_clean_but_not_heals(pg):
    pg.by_hand()
    pg.sql(f"UPDATE users SET day = day - 3; ALTER DATABASE {pg.name} SET TimeZone = 'Asia/Tokyo'")
    repo = pg.configure()
    repo.env |= {
        "PGTZ": "America/Lima",
        "PGOPTIONS": "-c extra_float_digits=-3 -c bytea_output=escape",
    }
    assert status(repo, 0)[0] == "clean"
    pg.sql("INSERT INTO users (t) VALUES ('precious')")
    repo.heal("db", "reset", code=1)
    assert pg.users() == ["admin", "precious"]


def test_a_reset_keeps_owner_grants_settings_and_comment(pg):
    role = pg.role()
    pg.by_hand(role)
    pg.sql(
        f"REVOKE CONNECT ON DATABASE {role} FROM PUBLIC; COMMENT ON DATABASE {role} IS 'ours'; DELETE FROM users"
    )
    pg.sql(
        f"ALTER DATABASE {role} SET search_path = a, public; ALTER ROLE {role} IN DATABASE {role} SET work_mem = '7MB'"
    )
    facts = f"""SELECT datdba, array(SELECT unnest(datacl)::text ORDER BY 1),
        split_part(shobj_description(oid, 'pg_database'), E'\\n', 1),
        array(SELECT setrole || setconfig::text FROM pg_db_role_setting WHERE setdatabase = oid ORDER BY 1)
        FROM pg_database WHERE datname = '{role}'"""
    before, repo = pg.sql(facts), pg.configure()
    repo.as_person("db", "adopt")
    repo.heal("db", "reset")
    assert (pg.users(), pg.sql(facts)) == (["admin"], before)


def test_a_63_byte_name_is_never_confused_with_its_clones(pg):
    pg.name = pg.name.ljust(63, "x")
    pg.by_hand()
    pg.sql("DELETE FROM users")
    pg.configure("clone").pytest("-n", "2", code=0)
    assert pg.users() == []
    pg.name += "x"
    assert "63 bytes" in pg.configure("clone").pytest(code=64).stderr


def test_dbname_overrides_the_path_in_clones_too(pg):
    pg.by_hand()
    pg.configure("clone", pg.server.url("decoy") + f"&dbname={pg.name}").pytest(code=0)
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


def test_an_owner_without_createdb_restores_in_place(pg):
    role = pg.role()
    pg.by_hand(role)
    pg.sql("INSERT INTO users (t) VALUES ('precious')")
    assert "nothing ran" in pg.configure("clone", user=role).pytest(code=69).stderr
    repo = pg.configure(user=role)
    assert "adopt" in repo.heal("db", "status", code=69).stdout
    repo.as_person("db", "adopt")
    assert "t='precious'" in repo.heal("db", "status", code=1).stdout
    assert pg.users() == ["admin", "precious"]
    repo.heal("db", "reset")
    assert (pg.users(), status(repo, 0)[0]) == (["admin"], "clean")
    repo.heal("db", "reset", "--undo")
    assert pg.users() == ["admin", "precious"]
    repo.write("schema.sql", "nonsense")
    repo.heal("db", "reset", code=69)
    assert pg.users() == ["admin", "precious"]


def test_open_connections_and_locks_stop_heal_and_lose_nothing(pg):
    repo = pg.configure()
    repo.pytest(code=0)
    with psycopg.connect(pg.server.url(pg.name)) as connection:
        assert "open connections" in repo.heal("db", "reset", code=69).stderr
        connection.execute("LOCK users")
        assert status(repo, 69)[0] == "unknown"
    assert pg.users() == ["admin", "new"]


def test_rows_that_a_policy_hides_are_unknown_not_clean(pg):
    repo = pg.configure(user=pg.role("CREATEDB"))
    repo.heal("db", "reset")
    pg.sql(
        'INSERT INTO "odd""name%" VALUES (1); ALTER TABLE "odd""name%" ENABLE ROW LEVEL SECURITY, FORCE ROW '
        "LEVEL SECURITY"
    )
    assert status(repo, 69)[0] == "unknown"


def test_an_unreachable_server_hides_the_password(pg, tmp_path):
    repo = pg.configure("clone", f"postgresql://app:s3cret-word@/shop?host={tmp_path}")
    for args in (["db", "status"], ["db", "reset"], ["run", "--", "pytest"]):
        assert "s3cret-word" not in repo.heal(*args, code=69).text


def test_a_test_that_reads_the_dirty_shared_database_gives_no_evidence(pg):
    repo = pg.configure()
    repo.pytest(code=0)
    repo.write(
        "test_shop.py",
        "import psycopg\ndef test_signup():\n    assert "
        f"len(psycopg.connect('{pg.server.url(pg.name)}').execute('TABLE users').fetchall()) == 1\n",
    )
    assert "may have read the shared" in repo.heal("verify", "test_signup", code=69).stderr


@pytest.mark.parametrize("in_place", [False, True])
def test_a_kill_at_each_step_of_a_reset_leaves_old_or_new(pg, in_place):
    role = pg.role("" if in_place else "CREATEDB")
    pg.by_hand(role)
    repo = pg.configure(user=role)
    repo.as_person("db", "adopt")
    pg.sql("DELETE FROM users")
    repo.heal("db", "reset")
    steps = [
        f"heal_check.stores.engines.postgres.engine.Postgres.{name}"
        for name in ("mark", "_rename", "drop")
    ] + ["subprocess.run"]
    for _ in at_each_step(
        repo, steps, "db", "reset", prepare=lambda: pg.sql("UPDATE users SET t = 'old'")
    ):
        assert pg.users() in (["old"], ["admin"])
        repo.heal("db", "reset")
        repo.heal("db", "reset", "--undo")
        assert pg.users() == ["old"]


def example(repo, name, url):
    shutil.copytree(ROOT / "examples" / name, repo.path, dirs_exist_ok=True)
    repo.env |= {"TEST_DATABASE_URL": url, "PYTEST_ADDOPTS": ""}
    repo.commit()
    return repo


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_alembic_example(pg, engine):
    repo = example(
        pg.repo,
        "sqlalchemy",
        pg.server.url(pg.name).replace("://", "+psycopg://") * (engine == "postgres"),
    )
    repo.sh("heal run -- pytest; heal run -- pytest")
    assert repo.heal("db", "leaks", "--json", "--", "pytest", code=1).json()["tests"] == [
        {"test": "test_shop.py::test_leaky", "tables": ["customers"]}
    ]


def test_the_django_example_follows_the_test_name(pg):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    for args in ([], [], ["-n", "2"], ["--create-db", "-k", "hermetic"]):
        repo.pytest(*args, code=0)
    assert [name[-9] for name in pg.server.databases() if pg.name in name] == ["s"]
    assert (
        "test_leaky left changes in shop_customer"
        in repo.heal("db", "leaks", "--", "pytest", code=1).stdout
    )
    repo.configure(repo.read("heal.toml") + 'mode = "shared"\n')
    repo.pytest("-n", "2", "--dist", "each", code=0)
    assert (
        f"test_{pg.name}_gw1: shop_customer: 1 leftover row"
        in repo.heal("db", "status", code=1).stdout
    )
    repo.pytest(flags=["--reset"], code=0)
    repo.pytest(code=1)
    assert repo.heal("verify", "test_leaky", "--json", code=1).json()["verdict"] == "dirty-database"
    assert pg.name not in pg.server.databases()


@pytest.mark.parametrize(
    ("file", "setup"),
    [
        ("manage.py", "manage.py migrate"),
        ("alembic.ini", "alembic upgrade"),
        ("prisma/schema.prisma", "prisma migrate"),
    ],
)
def test_init_proposes_a_store(empty, file, setup):
    empty.write(file, "")
    assert setup in empty.heal("init").stdout
    empty.sh(r"sed -i '/^# \[databases/,$ s/^# //' heal.toml")
    assert "TEST_DATABASE_URL" in empty.heal("db", "status", code=64).stderr


@pytest.mark.parametrize(
    ("file", "source", "env"),
    [
        (
            "app/settings.py",
            'DATABASES: dict = {"default": {"NAME": os.getenv("DB", "x")}}',
            {"DB": "{name}"},
        ),
        (
            "settings/base.py",
            'N = os.environ["PGDB"]\nDATABASES = {"default": {"NAME": N}}',
            {"PGDB": "{name}"},
        ),
        ("settings.py", 'DATABASES = {"default": env.db("SHOP_URL")}', ["SHOP_URL"]),
        (
            "settings.py",
            'DATABASES = {"default": dj_database_url.config(env="SHOP_URL")}',
            ["SHOP_URL"],
        ),
        (
            "settings.py",
            'DATABASES = {"default": dj_database_url.config(default=env("OLD"))}',
            ["DATABASE_URL"],
        ),
        (
            "settings.py",
            'DATABASES = {"default": {"NAME": BASE_DIR / "db.sqlite3"}}',
            ["DATABASE_URL"],
        ),
        (
            "prisma/schema.prisma",
            'url = env("DATABASE_URL")\ndirectUrl = env("RAW")',
            ["DATABASE_URL", "RAW"],
        ),
        (
            "prisma/schema/db.prisma",
            'url = env("PG")\n// directUrl = env("RAW")',
            ["DATABASE_URL", "PG"],
        ),
        (
            "prisma.config.ts",
            'datasource: { url: process.env["DIRECT_URL"],\nshadowDatabaseUrl: env("SHADOW") }',
            ["DATABASE_URL", "DIRECT_URL"],
        ),
    ],
)
def test_the_proposal_lists_the_variables_that_the_project_reads(empty, file, source, env):
    empty.write(file, source)
    if file.endswith(".py"):
        empty.write("manage.py", "")
    empty.heal("init")
    assert ("First make DATABASES read" in empty.read("heal.toml")) == ("BASE_DIR" in source)
    empty.sh(r"sed -i '/^# \[databases/,$ s/^# //' heal.toml")
    assert tomllib.loads(empty.read("heal.toml"))["databases"]["main"]["env"] == env


def test_django_is_not_migrated_through_a_variable_that_heal_does_not_set(pg):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    pg.server.sql("postgres", f"CREATE DATABASE {pg.name}")
    repo.env["DEVELOPMENT"] = pg.name
    repo.edit("settings.py", 'os.environ["DATABASE_URL"]', repr(pg.server.url("unused")))
    repo.edit(
        "settings.py",
        '_database.pop("dbname")',
        'os.getenv("DEVELOPMENT", _database.pop("dbname"))',
    )
    assert "through DEVELOPMENT. Add it" in repo.pytest(code=64).stderr
    repo.edit("heal.toml", '["DATABASE_URL"]', '["DEVELOPMENT"]')
    repo.pytest(code=0)
    assert pg.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []


def test_prisma_is_not_run_through_a_variable_that_heal_does_not_set(pg):
    repo = pg.configure("clone")
    repo.write("prisma.config.ts", 'export default { datasource: { url: env("MIGRATE") } };')
    repo.env["MIGRATE"] = pg.server.url("development")
    command = ["db", "exec", "--", "sh", "-c", ": prisma migrate deploy; printenv MIGRATE"]
    assert "through MIGRATE. Add it" in repo.heal(*command, code=69).stderr
    repo.pytest(code=0)
    repo.edit("heal.toml", '"DATABASE_URL"', '"DATABASE_URL", "MIGRATE"')
    assert f"{pg.name}_heal_" in repo.heal(*command).stdout


DJANGO_TESTS = """
from django.test import SimpleTestCase
from django.db import connection

class First(SimpleTestCase):
    databases = {"default"}
    def test_leaky(self):
        connection.cursor().execute("CREATE TABLE leaked AS SELECT 1 AS id")

class Second(SimpleTestCase):
    def test_fine(self):
        pass
"""


def test_leaks_are_not_hidden_by_the_databases_that_django_drops_or_adds(pg):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    assert (
        "with --reuse-db"
        in repo.heal("db", "leaks", "--", "pytest", "-o", "addopts=", code=69).stderr
    )
    moved = repo.heal(
        "db", "leaks", "--", "pytest", "-k", "hermetic", "-n", "2", "--dist", "each"
    ).stdout
    assert moved.count("sequence of shop_customer") == 1
    repo.write("test_own.py", DJANGO_TESTS)
    command = ["db", "leaks", "--", "python", "manage.py", "test", "test_own"]
    assert "Add --keepdb" in repo.heal(*command, code=69).stderr
    assert (
        "leaked: 1 leftover row" in repo.heal(*command, "--keepdb", "--parallel=2", code=1).stdout
    )
    assert [name[-9] for name in pg.server.databases() if pg.name in name] == ["s"]


@pytest.mark.parametrize(
    "command", ["python manage.py test test_own", "make test", "make test OPTIONS=--keepdb"]
)
def test_djangos_own_runner_is_not_stopped_by_the_copy(pg, command):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    repo.write("test_own.py", DJANGO_TESTS)
    repo.write("Makefile", "test:\n\tpython manage.py test test_own $(OPTIONS)\n")
    repo.sh(f"heal run -- {command}; heal run -- {command}")
    assert [name[-9] for name in pg.server.databases() if pg.name in name] == ["s"]
