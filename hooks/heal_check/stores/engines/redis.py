"""Redis. A name is an index. Scratch databases come from the indexes that the config sets aside.

The first of those holds the markers, so they outlast a test's FLUSHDB and never show up among its keys.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import redis

from heal_check.config.schema import Database
from heal_check.errors import Unreachable, UsageError
from heal_check.git.repo import Repo
from heal_check.stores import urls
from heal_check.stores.engine import Engine, Marker, Table
from heal_check.stores.engines.listing import Listing

_MARKERS, _LIVES = "heal-check:markers", "heal-check:ttls:"
_LEAST_INDEXES = 5
# Values are compared by meaning, since equal hashes and sets may have different DUMP bytes.
_DIGESTS = """local found = {}
for _, key in ipairs(KEYS) do
  local kind, parts = redis.call('TYPE', key).ok, {}
  if kind == 'string' then parts = {redis.call('GET', key)}
  elseif kind == 'list' then parts = redis.call('LRANGE', key, 0, -1)
  elseif kind == 'zset' then parts = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  elseif kind == 'set' then parts = redis.call('SMEMBERS', key); table.sort(parts)
  elseif kind == 'hash' then
    local flat = redis.call('HGETALL', key)
    for i = 1, #flat, 2 do parts[#parts + 1] = #flat[i] .. ':' .. flat[i] .. flat[i + 1] end
    table.sort(parts)
  elseif kind == 'stream' then parts = {redis.call('XRANGE', key, '-', '+'), redis.call('XINFO', 'GROUPS', key)}
  elseif kind ~= 'none' then parts = {redis.call('DUMP', key)} end
  found[#found + 1] = {kind, redis.sha1hex(cmsgpack.pack(parts))}
end
return found"""
# One script is one atomic step. A seed's keys must not expire, so their lives are kept beside the markers.
_OVERWRITE = """local source, target, registry, lives = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
redis.call('SELECT', target); redis.call('FLUSHDB')
local cursor = '0'
repeat
  redis.call('SELECT', source)
  local page = redis.call('SCAN', cursor, 'COUNT', 1000); cursor = page[1]
  for _, key in ipairs(page[2]) do redis.call('COPY', key, key, 'DB', target, 'REPLACE') end
until cursor == '0'
redis.call('SELECT', registry)
local kept = redis.call('HGETALL', lives .. source)
redis.call('SELECT', target)
for i = 1, #kept, 2 do redis.call('PEXPIRE', kept[i], kept[i + 1]) end"""


def connect(database: Database, repo: Repo) -> Engine:
    return Redis(database, repo)


class Redis(Engine):
    noun = "key"
    atomic = True
    errors = (redis.RedisError,)

    def __init__(self, database: Database, repo: Repo) -> None:
        self._address = address = urls.ServerUrl.parse(database.url)
        shared, indexes = (
            address.database,
            [str(index) for index in dict.fromkeys(database.indexes)],
        )
        if not shared.isdigit():
            raise UsageError(
                f"databases.{database.name}.url names no index. Add one, as in redis://localhost/1: heal never guesses."
            )
        if len(indexes) < _LEAST_INDEXES or shared in indexes:
            raise UsageError(
                f"databases.{database.name}.indexes must set aside at least {_LEAST_INDEXES} other indexes for "
                "heal, as in indexes = [8, 9, 10, 11, 12, 13, 14, 15]."
            )
        super().__init__(database, repo, shared, (address.server, shared))
        self._registry, *self._pool = indexes
        self._client = cache(self._connect)

    def _connect(self, index: str) -> Any:
        url = self._address._replace(scheme="unix://") if self._address.is_socket else self._address
        return redis.Redis.from_url(url.at(index), socket_connect_timeout=5)

    def _markers(self) -> dict[str, Marker]:
        return {
            index.decode(): json.loads(marker)
            for index, marker in self._client(self._registry).hgetall(_MARKERS).items()
        }

    def shown(self) -> str:
        return self._address.shown()

    def url(self, name: str, like: str) -> str:
        return urls.ServerUrl.parse(like).at(name)

    def locate(self, url: str) -> str | None:
        other = urls.ServerUrl.parse(url) if urls.kind_of(url) == "redis" and "://" in url else None
        return (other.database or "0") if other and other.server == self._address.server else None

    def scratch(self, tag: str) -> str:
        """Claims a free index. One that holds keys and has no marker is someone else's."""
        claim = json.dumps({"role": "unfinished", "owner": self.key})
        for index in self._pool:
            if not self._client(index).dbsize() and self._client(self._registry).hsetnx(
                _MARKERS, index, claim
            ):
                return index
        raise Unreachable(
            f"every index that databases.{self.database.name}.indexes sets aside is in use. "
            "Add more, or run fewer workers."
        )

    def names(self) -> list[str]:
        return [
            index
            for index, marker in self._markers().items()
            if marker.get("owner") == self.key and index in self._pool
        ]

    def exists(self, name: str) -> bool:
        """An index that is empty and unmarked has nothing to lose."""
        return name in self._markers() or bool(self._client(name).dbsize())

    def marker(self, name: str) -> Marker | None:
        return self._markers().get(name)

    def mark(self, name: str, marker: Marker) -> None:
        self._client(self._registry).hset(_MARKERS, name, json.dumps(marker | {"owner": self.key}))

    def create(self, name: str, marker: Marker) -> None:
        self.mark(name, marker)

    def overwrite(self, source: str, target: str) -> None:
        self._client(source).eval(_OVERWRITE, 0, source, target, self._registry, _LIVES)

    def seal(self, name: str) -> None:
        client = self._client(name)
        for keys in _pages(client):
            asking = client.pipeline(transaction=False)
            for key in keys:
                asking.pttl(key)
            if lives := {
                key: life for key, life in zip(keys, asking.execute(), strict=True) if life > 0
            }:
                self._client(self._registry).hset(_LIVES + name, mapping=lives)
                for key in lives:
                    asking.persist(key)
                asking.execute()

    def drop(self, name: str) -> None:
        self._client(name).flushdb()
        self._client(self._registry).pipeline().delete(_LIVES + name).hdel(_MARKERS, name).execute()

    @contextmanager
    def read(self, name: str) -> Iterator[Listing]:
        yield Listing(
            {"keys": (Table(["key", "type", "digest"], ["key"]), lambda: _keys(self._client(name)))}
        )


def _pages(client: Any) -> Iterator[list[bytes]]:
    cursor = None
    while cursor != 0:
        cursor, keys = client.scan(cursor or 0, count=1000)
        yield keys


def _keys(client: Any) -> Iterator[dict[str, object]]:
    for keys in _pages(client):
        for key, (kind, digest) in zip(keys, client.eval(_DIGESTS, len(keys), *keys), strict=True):
            if kind != b"none":  # It has expired since the scan.
                yield {
                    "key": key.decode(errors="backslashreplace"),
                    "type": kind.decode(),
                    "digest": digest.decode()[:16],
                }
