"""Stores: the databases, caches, buckets and queues that tests can leave dirty."""

from heal_check.stores.reports import Difference as Difference
