"""Stores under Alembic, Django and Prisma, with the example projects."""

import shutil

import pytest

from support import ROOT
from support.codes import FAILED, NO, OK, UNREACHABLE, USAGE
from support.postgres_shop import PostgresShop


@pytest.fixture
def pg(empty, servers):
    return PostgresShop(empty, servers.postgres)


def example(repo, name, url):
    shutil.copytree(ROOT / "examples" / name, repo.path, dirs_exist_ok=True)
    repo.env |= {"TEST_DATABASE_URL": url, "PYTEST_ADDOPTS": ""}
    repo.commit()
    return repo


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_alembic_example(pg, engine):
    # Without a URL, the example's default applies.
    urls = {"sqlite": "", "postgres": pg.server.url(pg.name).replace("://", "+psycopg://")}
    repo = example(pg.repo, "sqlalchemy", urls[engine])
    repo.sh("heal run -- pytest; heal run -- pytest")
    assert repo.heal("db", "leaks", "--json", "--", "pytest", code=NO).json()["tests"] == [
        {"test": "test_shop.py::test_leaky", "tables": ["customers"]}
    ]


def test_the_django_example_follows_the_test_name(pg):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    for args in ([], [], ["-n", "2"], ["--create-db", "-k", "hermetic"]):
        repo.pytest(*args, code=OK)
    assert pg.scratch() == ["seed"]
    assert (
        "test_leaky left changes in shop_customer"
        in repo.heal("db", "leaks", "--", "pytest", code=NO).stdout
    )
    repo.configure(repo.read("heal.toml") + 'mode = "shared"\n')
    repo.pytest("-n", "2", "--dist", "each", code=OK)
    assert (
        f"test_{pg.name}_gw1: shop_customer: 1 leftover row"
        in repo.heal("db", "status", code=NO).stdout
    )
    repo.pytest(flags=["--reset"], code=OK)
    repo.pytest(code=FAILED)
    assert (
        repo.heal("verify", "test_leaky", "--json", code=NO).json()["verdict"] == "dirty-database"
    )
    assert pg.name not in pg.server.databases()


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
    assert "through DEVELOPMENT. Add it" in repo.pytest(code=USAGE).stderr
    repo.edit("heal.toml", '["DATABASE_URL"]', '["DEVELOPMENT"]')
    repo.pytest(code=OK)
    assert pg.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []


def test_prisma_is_not_run_through_a_variable_that_heal_does_not_set(pg):
    repo = pg.configure("clone")
    repo.write("prisma.config.ts", 'export default { datasource: { url: env("MIGRATE") } };')
    repo.env["MIGRATE"] = pg.server.url("development")
    command = ["db", "exec", "--", "sh", "-c", ": prisma migrate deploy; printenv MIGRATE"]
    assert "through MIGRATE. Add it" in repo.heal(*command, code=UNREACHABLE).stderr
    repo.pytest(code=OK)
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
        in repo.heal("db", "leaks", "--", "pytest", "-o", "addopts=", code=UNREACHABLE).stderr
    )
    moved = repo.heal(
        "db", "leaks", "--", "pytest", "-k", "hermetic", "-n", "2", "--dist", "each"
    ).stdout
    assert moved.count("sequence of shop_customer") == 1
    repo.write("test_own.py", DJANGO_TESTS)
    command = ["db", "leaks", "--", "python", "manage.py", "test", "test_own"]
    assert "Add --keepdb" in repo.heal(*command, code=UNREACHABLE).stderr
    assert (
        "leaked: 1 leftover row" in repo.heal(*command, "--keepdb", "--parallel=2", code=NO).stdout
    )
    assert pg.scratch() == ["seed"]


@pytest.mark.parametrize(
    "command", ["python manage.py test test_own", "make test", "make test OPTIONS=--keepdb"]
)
def test_djangos_own_runner_is_not_stopped_by_the_copy(pg, command):
    repo = example(pg.repo, "django", pg.server.url(pg.name))
    repo.write("test_own.py", DJANGO_TESTS)
    repo.write("Makefile", "test:\n\tpython manage.py test test_own $(OPTIONS)\n")
    repo.sh(f"heal run -- {command}; heal run -- {command}")
    assert pg.scratch() == ["seed"]
