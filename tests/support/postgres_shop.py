"""The shop project on PostgreSQL: its test leaves a row behind, so a second run on it fails."""

import os

SCHEMA = """
CREATE TABLE users (
    id serial PRIMARY KEY,
    t text,
    made timestamptz DEFAULT now(),
    day date DEFAULT current_date,
    token uuid DEFAULT gen_random_uuid(),
    score float8 DEFAULT 0.1,
    photo bytea DEFAULT 'a');
INSERT INTO users (t) VALUES ('admin');
CREATE TABLE "odd""name%" ("a""b" int);
CREATE SEQUENCE tickets;
"""
SETUP = """import os, psycopg
psycopg.connect(os.environ["DATABASE_URL"], autocommit=True).execute(open("schema.sql").read())
"""
TESTS = """import os, psycopg
def test_signup():
    db = psycopg.connect(os.environ['DATABASE_URL'], autocommit=True)
    db.execute("INSERT INTO users (t) VALUES ('new')")
    assert db.execute("SELECT count(*) FROM users").fetchone() == (2,)
"""
CONFIG = """[databases.main]
url = "{url}"
env = ["DATABASE_URL"]
setup = "python setup_db.py"
inputs = ["schema.sql"]
mode = "{mode}"
"""
_PURPOSES = {"s": "seed", "u": "undo", "c": "clone", "r": "rescued", "k": "standby"}


class PostgresShop:
    def __init__(self, repo, server):
        self.repo = repo
        self.server = server
        self.name = f"shop{os.urandom(3).hex()}"
        repo.write("schema.sql", SCHEMA)
        repo.write("setup_db.py", SETUP)
        repo.write("test_shop.py", TESTS)
        repo.env["PATH"] += f":{server.bin}"

    def configure(self, mode="shared", url=None, user="postgres"):
        url = url or self.server.url(self.name, user)
        self.repo.configure(CONFIG.format(url=url, mode=mode))
        return self.repo

    def sql(self, statement):
        return self.server.sql(self.name, statement)

    def users(self, database=None):
        rows = self.server.sql(database or self.name, "SELECT t FROM users")
        return sorted(name for (name,) in rows)

    def by_hand(self, owner="postgres", name=None):
        """Create and seed a database without heal."""
        name = name or self.name
        self.server.sql("postgres", f"CREATE DATABASE {name} OWNER {owner}")
        self.server.sql(name, SCHEMA, owner)
        return name

    def role(self, options=""):
        self.server.sql("postgres", f"CREATE ROLE {self.name} LOGIN {options}")
        return self.name

    def scratch(self):
        """What each of heal's own databases is for, by the letter that its tag starts with."""
        names = [name for name in self.server.databases() if f"{self.name}_heal_" in name]
        tags = [name.rpartition("_")[2] for name in names]
        return sorted(_PURPOSES.get(tag[0], tag) for tag in tags)
