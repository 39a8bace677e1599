"""What is particular to MySQL and MariaDB. The stores' contract suite has the rest."""

import json
import re

import pytest

from heal_check.errors import Unreachable
from support.codes import FAILED, NO, OK, UNREACHABLE
from support.killing import KILLED, killed_at
from support.repo import wait_for
from support.stores.in_process import after_each_call, copies, reset, status
from support.stores.mysql import MariaDB, MySQL

SCHEMA = [
    "CREATE TABLE users (id int AUTO_INCREMENT PRIMARY KEY, a text, b text, f float, k binary(2))",
    "CREATE TABLE orders (user int, FOREIGN KEY (user) REFERENCES users (id))",
    "CREATE TABLE audits (user int)",
    "INSERT INTO users VALUES (1, 'x', NULL, 1234567, x'fffe')",
    "INSERT INTO orders VALUES (1)",
    "CREATE TRIGGER audit AFTER INSERT ON orders FOR EACH ROW INSERT INTO {db}.audits VALUES (1)",
    "CREATE VIEW totals AS SELECT count(*) n FROM orders",
]
TESTS = """import os, pymysql, pytest, sqlalchemy

def test_order():
    engine = sqlalchemy.create_engine(os.environ["STORE_URL"], isolation_level="AUTOCOMMIT")
    db = engine.raw_connection().cursor()
    with pytest.raises(pymysql.IntegrityError):
        db.execute("INSERT INTO orders VALUES (5)")
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("SELECT n, (SELECT count(*) FROM audits) FROM totals")
    assert db.fetchall() == ((2, 1),)
"""


class Project:
    def __init__(self, repo, sample):
        self.repo = repo
        self.server = sample.server
        self.name = sample.name
        self.sample = sample

    def configure(self, schema=SCHEMA, mode="shared", url=None):
        self.repo.write("schema.json", json.dumps(schema))
        self.repo.write("test_shop.py", TESTS)
        self.repo.configure(
            f'[databases.main]\nurl = "{url or self.sample.url}"\nenv = ["STORE_URL"]\n'
            f'setup = "{self.sample.setup}"\nmode = "{mode}"\n'
        )
        return self.repo

    def sql(self, *statements):
        return self.server.sql(self.name, *statements)

    def scratch_databases(self):
        return {name for name in self.server.databases() if name.startswith(f"{self.name}_")}


@pytest.fixture(params=[MariaDB, MySQL], ids=lambda sample: sample.id)
def either(request, empty, servers):
    return Project(empty, request.param(empty, servers))


@pytest.fixture
def mariadb(empty, servers):
    return Project(empty, MariaDB(empty, servers))


def test_each_worker_of_a_plain_user_gets_a_working_copy(either):
    name = either.name
    either.server.sql(None, f"CREATE USER {name}@localhost")
    repo = either.configure(mode="clone", url=either.server.url(name, user=name))
    assert "nothing ran" in repo.pytest(code=UNREACHABLE).stderr

    either.server.sql(None, f"GRANT ALL ON `{name}\\_%`.* TO {name}@localhost")
    assert "2 passed" in repo.pytest("-n", "2", "--dist", "each", code=OK).stdout
    assert len(either.scratch_databases()) == 1


def test_verify_copies_a_dirty_database_without_writing_to_it(mariadb):
    repo = mariadb.configure()
    repo.pytest(code=OK)
    repo.pytest(code=FAILED)
    before = mariadb.server.dump(mariadb.name)
    verified = repo.heal("verify", "test_order", "--json", code=NO)
    assert verified.json()["verdict"] == "dirty-database"
    assert mariadb.server.dump(mariadb.name) == before


def test_a_reset_rewrites_only_the_dirty_tables_and_hashes_a_clean_one_twice(mariadb):
    repo = mariadb.configure()
    reset(repo)
    mariadb.sql("DELETE FROM orders", "SET GLOBAL log_output = 'TABLE', general_log = 1")
    reset(repo)
    written = mariadb.sql(
        "SET GLOBAL general_log = 0",
        "SELECT CONVERT(argument, CHAR) FROM mysql.general_log "
        f"WHERE argument LIKE 'INSERT%FROM `{mariadb.name}_heal%'",
    )
    assert [statement.split()[2] for (statement,) in written] == ["`orders`"]
    hashed = mariadb.sql(
        "SELECT 1 FROM mysql.general_log WHERE argument LIKE 'SELECT COUNT(*), SUM(%FROM `users`'"
    )
    assert len(hashed) == 2  # In the shared database, and in its undo.


DIRT = [
    (["BEGIN", "INSERT INTO users () VALUES ()", "ROLLBACK"], "drifted", {("sequence", "users")}),
    (["UPDATE users SET b = a, a = NULL"], "dirty", {("changed", "users")}),
    (["UPDATE users SET f = 1234568"], "dirty", {("changed", "users")}),
    (["UPDATE users SET k = x'feff'"], "dirty", {("changed", "users")}),
    (["INSERT INTO audits VALUES (1), (1)"], "dirty", {("leftover", "audits")}),
    (
        ["ALTER TABLE users DROP b", "DROP TRIGGER audit"],
        "dirty",
        {("schema", "table users"), ("schema", "trigger audit")},
    ),
]


def test_status_names_what_differs(either):
    repo = either.configure()
    for statements, state, differences in DIRT:
        reset(repo)
        either.sql(*statements)
        assert status(repo) == (state, differences), statements


def test_a_row_that_is_longer_than_a_packet_is_compared(mariadb):
    half = "REPEAT('x', @@max_allowed_packet DIV 2 + 1)"
    repo = mariadb.configure(
        [
            "CREATE TABLE files (a longblob, b longblob)",
            f"INSERT INTO files VALUES ({half}, {half})",
        ]
    )
    reset(repo)
    mariadb.sql("UPDATE files SET b = CONCAT(b, 'y')")
    assert status(repo) == ("dirty", {("leftover", "files"), ("missing", "files")})


def test_a_foreign_database_and_an_open_transaction_lose_nothing(mariadb):
    mariadb.sample.create_empty()
    mariadb.sample.soil(SCHEMA)
    repo = mariadb.configure()
    assert status(repo) == ("clean", set())
    mariadb.sql("DELETE FROM orders")
    before = mariadb.server.dump(mariadb.name)
    repo.heal("db", "reset", code=NO)

    repo.as_person("db", "adopt")
    with mariadb.server.connect(mariadb.name) as connection:
        connection.cursor().execute("SELECT * FROM orders")
        assert "was left as it is" in repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert mariadb.server.dump(mariadb.name) == before
    reset(repo)
    assert status(repo) == ("clean", set())


def test_a_table_that_is_made_during_a_reset_is_in_the_undo(mariadb):
    repo = mariadb.configure()
    reset(repo)
    mariadb.sql("DELETE FROM orders")
    late = "CREATE TABLE IF NOT EXISTS late SELECT 'precious' AS word"
    with after_each_call("heal_check.stores.engine.Engine.save", lambda: mariadb.sql(late)):
        reset(repo)
    reset(repo, undo=True)
    assert mariadb.sql("SELECT word FROM late") == [("precious",)]


def test_a_row_that_is_written_between_the_comparison_and_the_copy_is_in_the_undo(mariadb):
    repo = mariadb.configure()
    reset(repo)
    mariadb.sql("DELETE FROM orders")
    late = "UPDATE users SET a = 'precious'"
    with after_each_call(
        "heal_check.stores.seeding.seeds.Seeds.compare", lambda: mariadb.sql(late)
    ):
        reset(repo)
    assert status(repo) == ("clean", set())
    reset(repo, undo=True)
    assert mariadb.sql("SELECT a FROM users") == [("precious",)]


def test_an_undo_that_lacks_a_row_of_a_clean_table_stops_the_reset(mariadb):
    def damage_the_undo():
        (undo,) = [name for name in mariadb.scratch_databases() if name.split("_")[-1][0] == "u"]
        mariadb.server.sql(undo, "UPDATE users SET a = 'lost'")

    repo = mariadb.configure()
    reset(repo)
    mariadb.sql("DELETE FROM orders")
    with (
        after_each_call("heal_check.stores.engines.mysql.engine.MySQL.seal", damage_the_undo),
        pytest.raises(Unreachable, match="could not save this for an undo: the contents of users"),
    ):
        reset(repo)
    assert mariadb.sql("SELECT * FROM orders") == []


def test_a_seed_whose_setup_creates_a_user_and_a_role_is_rebuilt(either):
    user = f"{either.name}_app"
    role = f"{either.name}_reading"
    accounts = [
        f"CREATE USER {user}@localhost IDENTIFIED BY 'first'",
        f"CREATE ROLE {role}",
        f"GRANT SELECT ON {{db}}.users TO {role}",
        f"GRANT {role} TO {user}@localhost",
    ]
    repo = either.configure([*SCHEMA, *accounts])
    repo.write("heal.toml", repo.read("heal.toml") + 'inputs = ["schema.json"]\n')
    reset(repo)
    either.sql(f"ALTER USER {user}@localhost IDENTIFIED BY 'changed by hand'")
    either.sql(f"GRANT SELECT ON {either.name}.orders TO {user}@localhost")

    def account():
        return [
            either.sql(f"SHOW {what} {user}@localhost") for what in ("CREATE USER", "GRANTS FOR")
        ]

    before = account()
    repo.write("schema.json", json.dumps([*SCHEMA, *accounts, "nonsense"]))
    with pytest.raises(Unreachable, match="nonsense"):
        reset(repo)
    assert account() == before

    repo.write("schema.json", json.dumps([*SCHEMA, *accounts, "CREATE TABLE later (n int)"]))
    steps = "heal_check.stores.seeding.setup.Setup.run"
    assert killed_at(repo, 2, [steps], "db", "reset").returncode == KILLED
    reset(repo)
    assert either.sql("SELECT * FROM later") == []
    assert account() == before


def test_a_database_in_dotenv_is_saved_past_an_open_transaction_and_a_broken_view(either, capfd):
    repo = either.configure(mode="clone")
    reset(repo)
    dev = f"dev_{either.name}"
    either.sql(f"CREATE DATABASE {dev}")
    either.server.sql(
        dev,
        "CREATE TABLE notes SELECT 'precious' AS word",
        "CREATE TABLE gone (n int)",
        "CREATE VIEW broken AS SELECT n FROM gone",
        "DROP TABLE gone",
        "CREATE EVENT tidy ON SCHEDULE EVERY 1 DAY STARTS NOW() + INTERVAL 1 DAY DO DO 1",
    )
    repo.write(".env", f"DEV_URL={either.server.url(dev)}\n")
    with either.server.connect(dev) as connection:
        connection.cursor().execute("UPDATE notes SET word = 'changed'")
        with copies(repo, None):
            connection.commit()
    saved = re.search(r"before is in (\w+)", capfd.readouterr().err)[1]
    assert either.server.sql(saved, "SELECT word FROM notes") == [("precious",)]
    running = "SHOW EVENTS WHERE status = 'ENABLED'"
    assert either.server.sql(saved, running) == []


def test_a_view_that_cannot_be_made_again_stops_a_reset(either):
    repo = either.configure()
    reset(repo)
    either.sql("DROP TABLE orders", "UPDATE users SET a = 'precious'")
    assert ("schema", "table orders") in status(repo)[1]
    assert "view totals" in repo.heal("db", "reset", code=UNREACHABLE).stderr
    assert either.sql("SELECT a FROM users") == [("precious",)]

    repo.as_person("db", "reset", "--accept-loss")
    assert status(repo) == ("clean", set())


def test_events_run_in_the_shared_database_but_not_in_its_seed(either):
    tick = "CREATE EVENT tick ON SCHEDULE EVERY 1 SECOND DO INSERT INTO ticks VALUES (1)"
    repo = either.configure(["CREATE TABLE ticks (n int)", tick])

    def ticks(database):
        return either.server.sql(database, "SELECT count(*) FROM ticks")[0][0]

    reset(repo)
    (seed,) = either.scratch_databases()
    at_first = ticks(seed)
    wait_for(lambda: ticks(either.name) >= at_first + 2)
    assert ticks(seed) == at_first
    either.sql("DROP EVENT tick")


def test_a_sequence_drifts_and_is_set_back(mariadb):
    repo = mariadb.configure(
        ["CREATE SEQUENCE numbers", "CREATE TABLE invoices (id int DEFAULT nextval(numbers))"]
    )
    reset(repo)
    mariadb.sql("SELECT nextval(numbers)")
    assert status(repo) == ("drifted", {("sequence", "numbers")})
    reset(repo)
    for _ in range(2):
        assert mariadb.sql("INSERT INTO invoices () VALUES ()", "SELECT id FROM invoices") == [(1,)]
        reset(repo)
