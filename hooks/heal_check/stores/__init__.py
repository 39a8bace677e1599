"""Stores: the databases, caches, buckets and queues that tests can leave dirty."""

from typing import TYPE_CHECKING, Any

from heal_check.stores.reports import Difference as Difference

if TYPE_CHECKING:
    from heal_check.stores.store import Store as Store


def open_store(database: Any, repo: Any) -> "Store":
    from heal_check.stores import registry

    return registry.open_store(database, repo)
