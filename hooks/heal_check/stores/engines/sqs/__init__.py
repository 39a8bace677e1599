"""SQS and its stand-ins."""

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine
from heal_check.stores.engines.sqs.engine import Sqs


def connect(database: Database, repo: Repo) -> Engine:
    return Sqs(database, repo)
