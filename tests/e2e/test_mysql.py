"""MariaDB, on a real server."""

import os

import pymysql
import pytest

from support.killing import at_each_step
from support.shop import status

SCHEMA = """SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';;
CREATE TABLE users (id int AUTO_INCREMENT PRIMARY KEY, a text, b text, f float, twice int AS (id2 * 2), id2 int,
                    made timestamp(6) DEFAULT current_timestamp(6));;
CREATE TABLE orders (user int, FOREIGN KEY (user) REFERENCES users (id));;
CREATE TABLE `odd``name%` (`a``b` int);;
INSERT INTO users (id, a, f, id2) VALUES (0, 'x', 1234567, 4);;
INSERT INTO orders VALUES (0);;
CREATE TRIGGER audit AFTER INSERT ON orders FOR EACH ROW INSERT INTO `odd``name%` VALUES (1);;
CREATE VIEW z_users AS SELECT id FROM users;;
CREATE VIEW a_count AS SELECT count(*) n FROM z_users"""
CONNECT = """import os, sqlalchemy
def connect():
    return sqlalchemy.create_engine(os.environ['DATABASE_URL'], isolation_level='AUTOCOMMIT').raw_connection().cursor()
if __name__ == '__main__':
    cursor = connect()
    for statement in open('schema.sql').read().split(';;'):
        cursor.execute(statement)
"""
TESTS = """import pymysql, pytest
from db import connect
def test_copy():
    db = connect()
    db.execute('SELECT id, twice, (SELECT count(*) FROM `odd``name%`) FROM users')
    assert db.fetchall() == ((0, 8, 0),)
    with pytest.raises(pymysql.IntegrityError):
        db.execute('INSERT INTO orders VALUES (5)')
    db.execute('INSERT INTO users () VALUES ()')
    db.execute('INSERT INTO orders VALUES (1)')
    db.execute('SELECT n, (SELECT count(*) FROM `odd``name%`) FROM a_count')
    assert db.fetchall() == ((2, 1),)
"""


@pytest.fixture
def name():
    return f"shop{os.urandom(3).hex()}"


@pytest.fixture
def server(servers):
    return servers.mariadb


def project(repo, url, mode="shared"):
    for file, content in (("schema.sql", SCHEMA), ("db.py", CONNECT), ("test_shop.py", TESTS)):
        repo.write(file, content)
    repo.configure(
        f'[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL"]\nsetup = "python db.py"\nmode = "{mode}"\n'
    )
    return repo


def test_a_clone_keeps_keys_triggers_views_and_generated_columns(empty, server, name):
    server.sql(None, f"CREATE USER {name}@localhost")
    repo = project(empty, server.url(name, name), "clone")
    assert "nothing ran" in repo.pytest(code=69).stderr
    server.sql(None, f"GRANT ALL ON `{name}\\_%`.* TO {name}@localhost")
    assert "2 passed" in repo.pytest("-n", "2", "--dist", "each", code=0).stdout
    assert len([other for other in server.databases() if name in other]) == 1


def test_a_reset_rewrites_only_what_is_dirty_and_can_be_undone(empty, server, name):
    repo = project(empty, server.url(name))
    repo.pytest(code=0)
    repo.pytest(code=1)
    assert repo.heal("verify", "test_copy", "--json", code=1).json()["verdict"] == "dirty-database"
    repo.pytest(flags=["--reset"], code=0)
    repo.heal("db", "reset")
    repo.heal("db", "reset", "--undo")
    assert server.sql(name, "SELECT * FROM a_count") == [(2,)]
    repo.heal("db", "reset")
    server.sql(name, "DELETE FROM orders")
    server.sql(None, "SET GLOBAL log_output = 'TABLE', general_log = 1")
    repo.heal("db", "reset")
    written = server.sql(
        None,
        "SET GLOBAL general_log = 0",
        f"SELECT CONVERT(argument, CHAR) FROM mysql.general_log WHERE argument LIKE 'INSERT%FROM `{name}_heal%'",
    )
    assert [statement.split()[2] for (statement,) in written] == ["`orders`"]


@pytest.mark.parametrize(
    ("dirt", "state", "found"),
    [
        (
            ["BEGIN", "INSERT INTO users () VALUES ()", "ROLLBACK"],
            "drifted",
            {("sequence", "users")},
        ),
        (["UPDATE users SET b = a, a = NULL"], "dirty", {("changed", "users")}),
        (["UPDATE users SET f = 1234568"], "dirty", {("changed", "users")}),
        (["INSERT INTO `odd``name%` VALUES (1), (1)"], "dirty", {("leftover", "odd`name%")}),
        (["BEGIN", "CREATE TABLE half (a int)", "ROLLBACK"], "dirty", {("schema", "table half")}),
        (
            ["ALTER TABLE users DROP b", "DROP TRIGGER audit"],
            "dirty",
            {("schema", "table users"), ("schema", "trigger audit")},
        ),
    ],
)
def test_status(empty, server, name, dirt, state, found):
    repo = project(empty, server.url(name))
    repo.heal("db", "reset")
    server.sql(name, *dirt)
    assert status(repo, int(state == "dirty")) == (state, found)
    repo.heal("db", "reset")
    assert status(repo, 0) == ("clean", set())


def test_a_foreign_database_and_an_open_transaction_lose_nothing(empty, server, name):
    server.sql(None, f"CREATE DATABASE {name}")
    server.sql(name, *SCHEMA.split(";;"))
    repo = project(empty, server.url(name))
    assert status(repo, 0)[0] == "clean"
    server.sql(name, "UPDATE users SET a = 'precious'")
    repo.heal("db", "reset", code=1)
    repo.as_person("db", "adopt")
    with pymysql.connect(unix_socket=server.socket, user="root", database=name) as connection:
        connection.cursor().execute("SELECT * FROM users FOR UPDATE")
        repo.heal("db", "reset", code=69)
    assert server.sql(name, "SELECT a FROM users") == [("precious",)]
    repo.heal("db", "reset")
    assert status(repo, 0)[0] == "clean"


def test_a_kill_at_each_step_of_a_reset_leaves_old_or_new_rows(empty, server, name):
    repo = project(empty, server.url(name))
    repo.heal("db", "reset")

    def dirty():
        repo.heal("db", "reset")
        server.sql(name, "UPDATE users SET a = 'old'", "DELETE FROM orders")

    rows = "SELECT a, (SELECT count(*) FROM orders) FROM users"
    for _ in at_each_step(
        repo, ["heal_check.stores.engines.mysql.run"], "db", "reset", prepare=dirty, stride=4
    ):
        assert server.sql(name, rows) in ([("old", 0)], [("x", 1)])
        repo.heal("db", "reset")
        assert status(repo, 0)[0] == "clean"
        repo.heal("db", "reset", "--undo")
        assert server.sql(name, rows) == [("old", 0)]
