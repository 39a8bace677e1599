"""A project whose test leaves a row behind, so that its second run on one database fails."""

import sqlite3
from contextlib import closing

SCHEMA = """
import os, sqlite3
with sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///")) as db:
    db.execute("PRAGMA journal_mode = WAL")
    db.execute(
        "CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, email TEXT UNIQUE, made TEXT)"
    )
    db.execute("INSERT INTO users VALUES (1, 'admin@example.com', hex(randomblob(4)))")
"""
TESTS = """
import os, sqlite3

def connect():
    return sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///"))

def test_reads():
    assert connect().execute("SELECT 1 FROM users").fetchone()

def test_signup():
    with connect() as db:
        db.execute("INSERT INTO users (email) VALUES ('new@example.com')")
"""
CONFIG = """
[databases.main]
url = "sqlite:///test.db"
env = ["DATABASE_URL"]
setup = "python migrate.py"
inputs = ["migrate.py"]
mode = "{mode}"
"""


def shop(repo, mode):
    repo.write("migrate.py", SCHEMA)
    repo.write("test_shop.py", TESTS)
    repo.configure(CONFIG.format(mode=mode).lstrip())
    return repo


def status(repo, code):
    """The state, and each difference's kind and subject."""
    (report,) = repo.heal("db", "status", "--json", code=code).json()["databases"]
    return report["state"], {(found["kind"], found["subject"]) for found in report["differences"]}


def sql(repo, script, file="test.db"):
    """Run statements on a SQLite file, and return the last one's rows."""
    with closing(sqlite3.connect(repo.path / file, isolation_level=None)) as db:
        for statement in script.split(";"):
            rows = db.execute(statement).fetchall()
    return rows


def append(repo, name, more):
    repo.write(name, repo.read(name) + more)
