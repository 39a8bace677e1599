"""Seeds whose migrations create a role, which outlasts any one database."""

import pytest

from support import wait_for
from support.codes import NO, OK, UNREACHABLE
from support.postgres_shop import PostgresShop
from support.shop import append, status
from support.stores.postgres import NEWEST, OLDEST

MIGRATION = """
CREATE ROLE {role} LOGIN PASSWORD 'secret';
GRANT {role} TO CURRENT_USER;
GRANT USAGE, CREATE ON SCHEMA public TO {role};
GRANT SELECT, UPDATE (t) ON users TO {role};
GRANT USAGE ON SEQUENCE tickets TO {role};
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role};
CREATE POLICY visible ON users TO {role} USING (true);
CREATE TABLE owned ();
ALTER TABLE owned OWNER TO {role};
"""
READS = "CREATE TABLE later AS SELECT 1 AS n;"


def shop_with_a_role(repo, server, options="SUPERUSER"):
    pg = PostgresShop(repo, server)
    pg.reader = f"{pg.name}_reader"
    append(repo, "schema.sql", MIGRATION.format(role=pg.reader))
    pg.configure(user=pg.role(options))
    return pg


def roles(pg):
    query = f"""SELECT oid, rolname, rolpassword FROM pg_authid
        WHERE rolname LIKE '{pg.name}%' OR rolname LIKE 'heal_aside%' ORDER BY oid"""
    return pg.server.sql("postgres", query)


@pytest.mark.parametrize(
    ("version", "options"), [(OLDEST, "SUPERUSER"), (NEWEST, "CREATEDB CREATEROLE")]
)
def test_the_seed_is_rebuilt_and_the_shared_database_keeps_its_grants(
    empty, servers, version, options
):
    pg = shop_with_a_role(empty, servers.postgres_of(version), options)
    empty.heal("db", "reset")
    before = roles(pg)

    append(empty, "schema.sql", f"{READS} ALTER ROLE {pg.reader} SET work_mem = '7MB';")
    assert status(empty, NO)[1] == {("schema", "table later"), ("schema", "column later.n")}
    assert roles(pg) == before
    assert pg.server.sql(pg.name, "SELECT t FROM users", pg.reader) == [("admin",)]

    empty.heal("db", "reset")
    query = "SELECT n, current_setting('work_mem') FROM later"
    assert pg.server.sql(pg.name, query, pg.reader) == [(1, "7MB")]


def test_a_failed_or_killed_rebuild_leaves_the_role_as_it_was(empty, servers):
    pg = shop_with_a_role(empty, servers.postgres)
    empty.heal("db", "reset")
    before = roles(pg)
    migrations = empty.read("schema.sql")

    empty.write("schema.sql", f"{migrations} COMMIT; SELECT 1 / 0;")
    assert "division by zero" in empty.heal("db", "reset", code=UNREACHABLE).stderr
    assert roles(pg) == before

    empty.write("schema.sql", f"{migrations} COMMIT; SELECT pg_sleep(1000);")
    rebuild = empty.start("heal", "db", "reset")
    wait_for(lambda: len(roles(pg)) > len(before))
    rebuild.kill()
    rebuild.communicate()
    empty.write("schema.sql", migrations)
    assert status(empty, OK) == ("clean", set())
    assert roles(pg) == before


def test_a_role_that_heal_did_not_see_made_is_left_alone(empty, servers):
    pg = shop_with_a_role(empty, servers.postgres)
    pg.server.sql("postgres", f"CREATE ROLE {pg.reader}")
    before = roles(pg)
    assert "only where it is missing" in empty.heal("db", "reset", code=UNREACHABLE).stderr
    assert roles(pg) == before
