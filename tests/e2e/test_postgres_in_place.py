"""PostgreSQL for an owner who may not create databases, where an undo is a dump."""

import json

import psycopg
import pytest

from heal_check.stores.errors import CannotCompare
from support.codes import NO, OK, UNREACHABLE
from support.killing import at_each_step
from support.postgres_shop import PostgresShop
from support.servers import postgres_programs
from support.shop import append, status
from support.stores import in_process
from support.stores.postgres import NEWEST, OLDEST

PRECIOUS = ["admin", "precious"]


def owned_shop(repo, server):
    pg = PostgresShop(repo, server)
    pg.by_hand(pg.role())
    pg.sql("INSERT INTO users (t) VALUES ('precious')")
    pg.configure(user=pg.name)
    return pg


@pytest.fixture
def pg(empty, servers):
    return owned_shop(empty, servers.postgres)


def use_pg_dump(pg, script):
    """Put a shell script in the place of pg_dump."""
    pg.repo.write("../programs/pg_dump", f"#!/bin/bash\n{script}\n").chmod(0o755)
    pg.repo.env["PATH"] = f"{pg.repo.path.parent}/programs:{pg.repo.env['PATH']}"


def test_it_restores_in_place(pg):
    repo = pg.repo
    assert "adopt" in repo.heal("db", "status", code=UNREACHABLE).stdout
    repo.as_person("db", "adopt")
    assert "t='precious'" in repo.heal("db", "status", code=NO).stdout
    assert pg.users() == PRECIOUS
    repo.pytest(flags=["--reset"], code=OK)
    repo.heal("db", "reset", "--undo")
    assert pg.users() == PRECIOUS

    repo.write("schema.sql", "nonsense")
    assert "setup of main failed" in repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert pg.users() == PRECIOUS
    assert "nothing ran" in pg.configure("clone", user=pg.name).pytest(code=UNREACHABLE).stderr


def test_a_reset_reloads_only_the_tables_that_differ_where_that_gives_the_seed(pg):
    more = """
        CREATE TABLE orders (who int REFERENCES users);
        CREATE TABLE audits (n int);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO audits VALUES (1); RETURN NEW; END';
        CREATE TRIGGER auditing AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION audit();
        INSERT INTO orders VALUES (1);
        CREATE TABLE checked (n int);
        INSERT INTO checked VALUES (-1);
        ALTER TABLE checked ADD CHECK (n > 0) NOT VALID;
    """
    append(pg.repo, "schema.sql", more)
    pg.repo.as_person("db", "adopt")
    in_process.reset(pg.repo)
    identity = "SELECT 'orders'::regclass::oid"
    before = pg.sql(identity)
    pg.sql("INSERT INTO users (t) VALUES ('left')")
    in_process.reset(pg.repo)
    assert pg.sql(identity) == before
    assert in_process.status(pg.repo) == ("clean", set())

    # Its row can be loaded only before the check is added, as the whole dump does.
    pg.sql("DELETE FROM checked")
    in_process.reset(pg.repo)
    assert pg.sql("TABLE checked") == [(-1,)]


def test_status_does_not_build_a_seed_in_the_database(pg):
    pg.repo.as_person("db", "adopt")
    append(pg.repo, "schema.sql", "CREATE TABLE more ();")
    table = pg.sql("SELECT 'users'::regclass::oid")
    assert "`heal db reset`" in pg.repo.heal("db", "status", code=UNREACHABLE).stdout
    pg.repo.heal("doctor", code=None)
    assert pg.sql("SELECT 'users'::regclass::oid") == table


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        ("sed -i /precious/d $file", "the contents of users"),
        ("sed -i '/ADD CONSTRAINT/d; /^ALTER TABLE ONLY public.users$/d' $file", "users_pkey"),
        ("echo 'nonsense;' >>$file", "syntax error"),
        ("echo 'DROP TABLE public.users; COMMIT;' >>$file", "heal_guard"),
        (": >$file", "the contents of users"),
        ("echo 'disk full' >&2; exit 1", "disk full"),
    ],
)
def test_a_dump_that_is_not_whole_costs_nothing(pg, damage, told):
    pg.repo.as_person("db", "adopt")
    use_pg_dump(pg, f'{pg.server.bin}/pg_dump "$@"; file=${{@: -1}}; {damage}')
    said = pg.repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert "was left as it is" in said
    assert told in said
    assert pg.users() == PRECIOUS


def test_a_client_that_is_older_than_the_server_costs_nothing(empty, servers):
    pg = owned_shop(empty, servers.postgres_of(NEWEST))
    use_pg_dump(pg, f'exec {postgres_programs(OLDEST)}/pg_dump "$@"')
    assert "at least as new" in pg.repo.as_person("db", "adopt", code=UNREACHABLE).stderr
    assert pg.users() == PRECIOUS


def test_what_a_dump_cannot_hold_stops_a_reset_until_a_person_accepts_the_loss(pg):
    pg.repo.as_person("db", "adopt")
    # A dump refreshes a materialized view, so rows that only the view still has would be lost.
    stale = "CREATE MATERIALIZED VIEW old AS TABLE users; DELETE FROM users WHERE t = 'admin'"
    pg.server.sql(pg.name, stale, pg.name)
    assert "the contents of old" in pg.repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert pg.users() == ["precious"]
    assert "as much as could be saved" in pg.repo.as_person("db", "reset", "--accept-loss").stdout
    assert pg.users() == ["admin"]
    pg.repo.heal("db", "reset", "--undo")
    assert pg.users() == ["precious"]


def test_a_kill_while_the_seed_is_built_loses_nothing(pg):
    repo = pg.repo
    repo.as_person("db", "adopt")
    steps = [
        "heal_check.stores.engines.postgres.psql.Psql.commit",
        "heal_check.stores.engines.postgres.psql.dump",
    ]

    def outdate_the_seed():
        append(repo, "schema.sql", "\n")

    for _ in at_each_step(repo, steps, "db", "reset", prepare=outdate_the_seed):
        repo.heal("db", "reset")
        repo.heal("db", "reset", "--undo")
        assert pg.users() == PRECIOUS


def test_status_does_not_load_a_seed_from_release_0_1_0(pg):
    """That release kept no record of a seed, so the text of two dumps is compared."""
    repo = pg.repo
    repo.as_person("db", "adopt")
    in_process.reset(repo)
    for record in repo.path.glob(".heal/stores/*/*.record"):
        record.unlink()
    pg.server.sql("postgres", f"ALTER ROLE {pg.name} SET default_transaction_read_only = on")
    with psycopg.connect(pg.server.url(pg.name)) as reading:
        reading.execute("TABLE users")  # A load would have to wait for this transaction.
        assert in_process.status(repo) == ("clean", set())
    pg.sql("SELECT nextval('tickets')")
    assert in_process.status(repo) == ("drifted", {("sequence", "tickets")})
    pg.sql("ALTER TABLE users ALTER t SET DEFAULT 'other'")
    with pytest.raises(CannotCompare, match="worded otherwise"):
        in_process.status(repo)
    pg.sql("INSERT INTO users (t) VALUES ('left')")
    assert ("leftover", "users") in in_process.status(repo)[1]


def test_a_database_that_release_0_1_0_left_empty_gets_its_contents_back(empty, servers):
    """That release had no records of its dumps, and stopped for good at one that did not load."""
    pg = owned_shop(empty, servers.postgres_of(OLDEST))
    repo = pg.repo
    repo.as_person("db", "adopt")
    (record,) = repo.path.glob(".heal/stores/*/*.record")
    record.unlink()
    saved = record.with_name("s0000.sql")
    pg_dump = postgres_programs(NEWEST) / "pg_dump"
    repo.run(pg_dump, "--file", saved, pg.server.url(pg.name), code=OK)
    saved.with_suffix(".sql.marker").write_text('{"role": "unfinished"}')
    marker = json.dumps({"role": "shared", "pending": str(saved), "name": pg.name})
    pg.sql(f"DROP TABLE users; COMMENT ON DATABASE {pg.name} IS 'heal-check:{marker}'")

    assert "A reset was interrupted" in repo.heal("db", "status", code=NO).stdout
    repo.heal("db", "reset")
    assert status(repo, OK) == ("clean", set())
    repo.heal("db", "reset", "--undo")
    assert pg.users() == PRECIOUS
