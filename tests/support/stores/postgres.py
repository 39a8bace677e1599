"""PostgreSQL databases, judged by `pg_dump --create` of the server's own version."""

import os
import re
import subprocess
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from support.servers import postgres_programs
from support.stores.sample import Sample

OLDEST = 13
NEWEST = 18
SCHEMA = Path(__file__).with_suffix(".sql").read_text()
DIRT = {
    "rows": "DELETE FROM users; INSERT INTO users (photo) VALUES ('\\x80')",
    "a new large object": "SELECT lo_from_bytea(0, 'upload')",
    "a large object's bytes": "SELECT lo_put(4242, 0, 'x')",
    "a domain's check": "ALTER DOMAIN positive DROP CONSTRAINT above_zero",
    "a function's attributes": "ALTER FUNCTION next_one SECURITY DEFINER",
    "a partition": "ALTER TABLE events DETACH PARTITION first_events",
    "inheritance": "ALTER TABLE cats NO INHERIT animals",
    "a sequence's step": "ALTER SEQUENCE tickets INCREMENT 6",
    "a sequence's owner": "ALTER SEQUENCE tickets OWNED BY animals.name",
    "an enum": "ALTER TYPE mood ADD VALUE 'mad'",
    "a collation": 'ALTER TABLE "odd""name%" ALTER "a:b" TYPE text COLLATE "C"',
    "storage options": "ALTER TABLE users SET (fillfactor = 80)",
    "a column's statistics": "ALTER TABLE users ALTER t SET STATISTICS 7",
    "clustering": "ALTER TABLE users CLUSTER ON users_pkey",
    "a grant": "REVOKE SELECT ON users FROM PUBLIC",
    "a grant on a column": "REVOKE UPDATE (t) ON users FROM PUBLIC",
    "default privileges": "ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO PUBLIC",
    "a comment": "COMMENT ON COLUMN users.t IS NULL",
    "a disabled trigger": "ALTER TABLE users DISABLE TRIGGER watching",
    "a rule": "DROP RULE keeping ON animals",
    "a policy's roles": "ALTER POLICY visible ON animals TO CURRENT_USER",
    "an operator": "ALTER OPERATOR @+ (NONE, int) SET SCHEMA billing",
    "a cast": "DROP CAST (mood AS int)",
    "extended statistics": "DROP STATISTICS together",
    "text search": "ALTER TEXT SEARCH CONFIGURATION words DROP MAPPING FOR email",
    "a publication": "ALTER PUBLICATION feed ADD TABLE users",
    "an emptied materialized view": "REFRESH MATERIALIZED VIEW one WITH NO DATA",
    "a setting": "ALTER DATABASE {name} SET work_mem = '7MB'",
}
_FEW = ("rows", "a new large object", "a function's attributes", "a publication", "a setting")


class _Sample(Sample):
    kind = "postgres"
    dirt = DIRT
    kill_steps: ClassVar = [
        f"heal_check.stores.engines.postgres.engine.Postgres.{step}"
        for step in ("mark", "_rename", "drop")
    ]
    late_write = "INSERT INTO users (photo) VALUES ('late')"
    last_step_before_overwriting = (
        "heal_check.stores.engines.postgres.engine.Postgres._from_template"
    )
    server_version = None
    client_version = None
    role_options = "CREATEDB"
    database_options = ""

    def __init__(self, repo, servers):
        self.server = servers.postgres_of(self.server_version)
        self.name = f"shop{os.urandom(3).hex()}"
        self.server.sql("postgres", f"CREATE ROLE {self.name} LOGIN {self.role_options}")
        self.url = self.server.url(self.name, self.name)
        self.setup = 'psql -Xq -v ON_ERROR_STOP=1 -f schema.sql "$STORE_URL"'
        repo.write("schema.sql", SCHEMA)
        repo.env["PATH"] += f":{self.server.bin}"
        if self.client_version:
            clients = repo.path.parent / "clients"
            clients.mkdir()
            for program in ("psql", "pg_dump"):
                (clients / program).symlink_to(postgres_programs(self.client_version) / program)
            repo.env["PATH"] = f"{clients}:{repo.env['PATH']}"

    def create_empty(self):
        options = f"OWNER {self.name} TEMPLATE template0 {self.database_options}"
        self.server.sql("postgres", f"CREATE DATABASE {self.name} {options}")

    def soil(self, change):
        self.server.sql(self.name, change.format(name=self.name), self.name)

    def judge(self, url):
        name = urlsplit(url).path[1:]
        command = [self.server.bin / "pg_dump", "--create", self.server.url(name)]
        dump = subprocess.run(command, check=True, capture_output=True).stdout
        lines = dump.replace(name.encode(), self.name.encode()).splitlines()
        left_out = rb"--|$|\\(un)?restrict |COMMENT ON DATABASE "
        return [_reworded(line) for line in lines if not re.match(left_out, line)]


def _reworded(line):
    """The server casts a list of strings in one way at first, and in another after a restore."""
    if b"ARRAY[" in line and b"'new'" in line:
        return re.sub(rb"::(character varying|text(\[\])?)|[()]", b"", line)
    return line


class Newest(_Sample):
    id = f"postgres{NEWEST}-icu"
    server_version = NEWEST
    database_options = "LOCALE_PROVIDER icu ICU_LOCALE 'de-DE' ICU_RULES '&a < g'"


class Oldest(_Sample):
    id = f"postgres{OLDEST}"
    server_version = OLDEST
    dirt: ClassVar = {label: DIRT[label] for label in _FEW}


class _InPlace(_Sample):
    """An owner without CREATEDB, for whom heal needs the client programs."""

    role_options = ""
    has_copies = False
    last_step_before_overwriting = "heal_check.stores.engines.postgres.psql.dump"
    dirt: ClassVar = {label: DIRT[label] for label in _FEW}
    kill_steps: ClassVar = [
        "heal_check.stores.engines.postgres.in_place.InPlace.mark",
        "heal_check.stores.engines.postgres.in_place.InPlace.drop",
        "heal_check.stores.engines.postgres.psql.Psql.load",
        "heal_check.stores.engines.postgres.psql.Psql.commit",
    ]


class OldestInPlace(_InPlace):
    id = f"postgres{OLDEST}-in-place-with-client{NEWEST}"
    server_version = OLDEST
    client_version = NEWEST


class NewestInPlace(_InPlace):
    id = f"postgres{NEWEST}-in-place"
    rewrites_only_what_differs = True
    server_version = NEWEST
    client_version = NEWEST


SAMPLES = [Newest, Oldest, OldestInPlace, NewestInPlace]
