"""Signs that a project's tests use a database which heal has not been told about."""

import os
import re

from heal_check import text
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.home import DATA_FILES
from heal_check.model.entries import Entry

_MANIFESTS = r"(?:^|/)(?:requirements[^/]*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|package\.json|go\.mod)$"
_DRIVERS = (
    r"(?im)(?:^\s*|[\"'/])(psycopg2?|asyncpg|pg8000|pymysql|mysqlclient|mysql2?|aiosqlite|sqlalchemy|sqlmodel|django|peewee"
    r"|pymongo|mongoose|mongodb|redis|ioredis|pg|pgx|lib/pq|prisma|knex|typeorm|sequelize|drizzle-orm|(?:better-|go-)?sqlite3"
    r"|gorm|go-sql-driver)(?:-binary)?(?=[\"'\s\[<>=~!/]|$)"
)
_MIGRATIONS = r"(?:^|/)(?:migrations|alembic|db/migrate)/"
_DUPLICATE = r"(?i)unique constraint|duplicate (?:key|entry)|IntegrityError|UniqueViolation"


def in_failures(root: str, failures: list[Entry], leftovers: list[str]) -> str | None:
    """A sign in what the failing runs said or wrote, in words."""
    if any(re.search(_DUPLICATE, failure.get("error") or "") for failure in failures):
        return "the failure is a duplicate key"
    began = min(
        (failure["at"] - (failure.get("run_seconds") or 60) - 1 for failure in failures),
        default=float("inf"),
    )
    files = (
        path for path in leftovers if path.endswith(DATA_FILES) and os.path.isfile(f"{root}/{path}")
    )
    return next(
        (f"its runs write {path}" for path in files if os.path.getmtime(f"{root}/{path}") > began),
        None,
    )


def in_project(tree: Tree) -> str | None:
    """A sign in the project's files, in words."""
    for path in sorted(tree.files()):
        if re.search(_MIGRATIONS, path):
            return f"there are migrations in {path.rpartition('/')[0]}"
        if re.search(_MANIFESTS, path) and "node_modules/" not in path:
            try:
                content = re.sub(r"(?m)^\s*#.*", "", text.decode(tree.read(path) or b""))
            except Missing:
                continue
            if driver := re.search(_DRIVERS, content):
                return f"{path} lists {driver[1]}"
    return None
