"""A SQLite file, judged by the `.dump` of SQLite's own shell."""

import sqlite3
import subprocess
from contextlib import closing
from typing import ClassVar

from support.stores.sample import Sample
from support.tools import require

SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA user_version = 7;
CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT COLLATE NOCASE DEFAULT 'a  b', anything,
    shout TEXT GENERATED ALWAYS AS (upper(name)) STORED);
INSERT INTO users (name, anything) VALUES
    ('admin', 1), (CAST(x'ff00fe' AS TEXT), x'00ff'), ('', 0.1), (NULL, 9e999);
CREATE TABLE pairs (a, b REFERENCES users, PRIMARY KEY (a, b)) WITHOUT ROWID;
INSERT INTO pairs VALUES (1, 1);
CREATE TABLE "odd""name" (n);
INSERT INTO "odd""name" VALUES (1), (1);
CREATE TABLE sqlitelike (n);
CREATE INDEX named ON users (lower(name)) WHERE name IS NOT NULL;
CREATE VIEW greeting AS SELECT 'hello  there' AS words;
CREATE TRIGGER noting AFTER DELETE ON pairs BEGIN INSERT INTO sqlitelike VALUES (old.a); END;
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO notes VALUES ('some words');
"""
SETUP = """import os, sqlite3
db = sqlite3.connect(os.environ["STORE_URL"].removeprefix("sqlite:///"))
db.executescript(open("schema.sql").read())
db.close()
"""


class Sqlite(Sample):
    id = "sqlite"
    kind = "sqlite"
    dirt: ClassVar = {
        "rows": "DELETE FROM pairs; INSERT INTO users (name) VALUES (CAST(x'80' AS TEXT))",
        "two equal rows": 'DELETE FROM "odd""name"',
        "the type of a value": "UPDATE users SET anything = 1.0 WHERE id = 1",
        "a row with invalid text": "UPDATE users SET anything = x'01' WHERE id = 2",
        "spaces in a literal": "DROP VIEW greeting;"
        "CREATE VIEW greeting AS SELECT 'hello there' AS words",
        "an index": "DROP INDEX named",
        "a virtual table's rows": "INSERT INTO notes VALUES ('more')",
        "statistics": "ANALYZE",
        "the user version": "PRAGMA user_version = 8",
    }
    late_write = "INSERT INTO users (name) VALUES ('late')"
    kill_steps: ClassVar = [
        f"heal_check.stores.engines.sqlite.Sqlite.{step}"
        for step in ("mark", "overwrite", "overwrite_saved", "drop")
    ]

    def __init__(self, repo, servers):
        self.path = repo.path / "test.db"
        self.url = f"sqlite:///{self.path}"
        self.setup = "python seed.py"
        repo.write("schema.sql", SCHEMA)
        repo.write("seed.py", SETUP)

    def create_empty(self):
        self.path.touch()

    def soil(self, change):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(change)

    def judge(self, url):
        commands = [".dump", "PRAGMA user_version", "PRAGMA page_size", "PRAGMA journal_mode"]
        shell = [require("sqlite3"), "-readonly", url.removeprefix("sqlite:///"), *commands]
        return subprocess.run(shell, check=True, capture_output=True).stdout.splitlines()


SAMPLES = [Sqlite]
