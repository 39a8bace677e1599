"""What is particular to Redis and Valkey. The stores' contract suite has the rest."""

import pytest

from support.codes import NO, OK, UNREACHABLE
from support.shop import append
from support.stores.in_process import reset, status
from support.stores.redis import Redis, Valkey

TESTS = """import os, redis

def test_session():
    db = redis.Redis.from_url(os.environ["STORE_URL"])
    assert db.incr("session") == 2
    assert db.ttl("session") > 0
"""


def configured(repo, sample):
    repo.configure(
        f'[databases.cache]\nurl = "{sample.url}"\nenv = ["STORE_URL"]\n'
        f'setup = "{sample.setup}"\n{sample.settings}'
    )
    return sample.client


@pytest.fixture
def index(empty, servers):
    """Gives a client for an index, by default the shared one."""
    return configured(empty, Redis(empty, servers))


def test_keys_are_compared_by_meaning(empty, index):
    reset(empty)
    index().delete("user")
    index().hset("user", mapping={"b": 2, "a": 1})
    assert status(empty) == ("clean", set())

    index().set("left", 1)
    index().set(b"\xfe", 1)
    shown = empty.heal("db", "status", code=NO).stdout
    assert "key='left'" in shown
    assert "key=b'\\xfe'" in shown


def test_nothing_expires_in_a_seed_or_an_undo(empty, servers):
    index = configured(empty, Valkey(empty, servers))
    reset(empty)
    index().set("left", 1, ex=500)
    reset(empty)
    kept = [index(number) for number in range(9, 16) if index(number).dbsize()]
    assert [db.ttl("session") for db in kept] == [-1, -1]
    assert [db.execute_command("HTTL", "user", "FIELDS", 1, "b") for db in kept] == [[-1], [-1]]

    reset(empty, undo=True)
    assert 0 < index().ttl("left") <= 500


def test_keys_that_expire_during_a_reset_do_not_stop_it(empty, index):
    reset(empty)
    writes = index().pipeline(transaction=False)
    for number in range(1, 10_000):
        writes.set(f"brief {number}", 1, px=3 * number)
    writes.execute()
    reset(empty)
    assert status(empty) == ("clean", set())


def test_no_copy_is_made_that_would_evict_keys(empty, index):
    append(empty, "seed.py", "db.set('large', b'x' * 20_000_000)\n")
    reset(empty)
    index().set("left", 1)
    index().config_set("maxmemory-policy", "allkeys-lru")
    index().config_set("maxmemory", index().info("memory")["used_memory"] + 10_000_000)
    assert "maxmemory" in empty.heal("db", "reset", code=UNREACHABLE).stderr
    assert index().exists("large", "left") == 2
    assert index().info("stats")["evicted_keys"] == 0

    index().config_set("maxmemory", 200_000_000)
    reset(empty)


def test_copies_use_only_free_indexes_that_are_set_aside(empty, index):
    index().set("precious", 1)
    index(9).set("precious", 1)
    empty.write("test_session.py", TESTS)
    assert "2 passed" in empty.pytest("-n", "2", "--dist", "each", code=OK).stdout
    assert "Add more" in empty.pytest("-n", "5", "--dist", "each", code=UNREACHABLE).stderr
    empty.heal("db", "reset", code=NO)
    assert [number for number in range(16) if index(number).dbsize()] == [1, 8, 9, 10]
    assert index().keys() == index(9).keys() == [b"precious"]
