"""Stores: the databases, caches, buckets and queues that tests can leave dirty."""
