"""Evidence that a project's tests use a database which heal has not been told about."""

import os
import re

from heal_check import text
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.home import DATA_FILES
from heal_check.languages import PACKAGE_FOLDERS
from heal_check.model.entries import Entry

_MANIFEST = r"""(?x) (?:^|/)
    (?: requirements[^/]*\.(?:txt|in) | pyproject\.toml | setup\.(?:py|cfg) | Pipfile
      | package\.json | go\.mod | Cargo\.toml )$
"""
_DRIVER = r"""(?imx) (?:^\s*|["'/])
    ( psycopg2? | asyncpg | pg8000 | pymysql | mysqlclient | mysql2? | aiosqlite | sqlalchemy
    | sqlmodel | django | peewee | pymongo | mongoose | mongodb | redis | ioredis | pg | pgx
    | lib/pq | prisma | knex | typeorm | sequelize | drizzle-orm | (?:better-|go-)?sqlite3
    | gorm | go-sql-driver | sqlx | diesel | rusqlite | sea-orm | tokio-postgres )
    (?:-binary)? (?=["'\s\[<>=~!/]|$)
"""
_MIGRATIONS = r"(?:^|/)(?:migrations|alembic|db/migrate)/"
_DUPLICATE_KEY = r"(?i)unique constraint|duplicate (?:key|entry)|IntegrityError|UniqueViolation"
_ASSUMED_RUN_SECONDS = 60


def in_failures(root: str, failures: list[Entry], leftovers: list[str]) -> str | None:
    """Evidence in what the failing runs said or wrote, in words."""
    if not failures:
        return None
    if any(re.search(_DUPLICATE_KEY, failure.get("error") or "") for failure in failures):
        return "the failure is a duplicate key"
    first_run_began = min(map(_began, failures))
    for path in leftovers:
        file = f"{root}/{path}"
        if path.endswith(DATA_FILES) and os.path.isfile(file):
            if os.path.getmtime(file) > first_run_began:
                return f"its runs write {path}"
    return None


def _began(failure: Entry) -> float:
    """A second early, since file times can be that coarse."""
    return failure["at"] - (failure.get("run_seconds") or _ASSUMED_RUN_SECONDS) - 1


def in_project(tree: Tree) -> str | None:
    """Evidence in the project's files, in words."""
    for path in sorted(tree.files()):
        if re.search(_MIGRATIONS, path):
            return f"there are migrations in {os.path.dirname(path)}"
        if re.search(_MANIFEST, path) and not set(path.split("/")) & set(PACKAGE_FOLDERS):
            try:
                content = text.decode(tree.read(path) or b"")
            except Missing:
                continue
            without_comments = re.sub(r"(?m)^\s*#.*", "", content)
            if driver := re.search(_DRIVER, without_comments):
                return f"{path} lists {driver[1]}"
    return None
