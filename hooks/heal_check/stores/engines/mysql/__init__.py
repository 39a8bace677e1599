"""MySQL and MariaDB."""

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine
from heal_check.stores.engines.mysql.engine import MySQL


def connect(database: Database, repo: Repo) -> Engine:
    return MySQL(database, repo)
