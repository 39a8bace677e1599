"""The engine for Redis. A name is an index, and the config sets some aside for scratch.

The first of those is the registry. It holds the markers, so they outlast a test's FLUSHDB and never
show up among its keys.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import redis

from heal_check.config.schema import Database
from heal_check.errors import Unreachable
from heal_check.git.repo import Repo
from heal_check.stores import markers, urls
from heal_check.stores.engine import Engine
from heal_check.stores.engines import messages
from heal_check.stores.engines.redis import scripts
from heal_check.stores.engines.redis.reader import Reader
from heal_check.stores.errors import Misconfigured
from heal_check.stores.markers import Marker

_MARKERS = "heal-check:markers"
_LEAST_INDEXES = 5
_TLS_SCHEMES = ("rediss", "valkeys")


class Redis(Engine):
    noun = "key"
    atomic = True
    copies_whole = True
    errors = (redis.RedisError,)

    def __init__(self, database: Database, repo: Repo) -> None:
        self._address = urls.ServerUrl.parse(database.url)
        shared = self._address.database
        indexes = [str(index) for index in dict.fromkeys(database.indexes)]
        if not shared.isdigit():
            raise Misconfigured(messages.no_index(database.name))
        if len(indexes) < _LEAST_INDEXES or shared in indexes:
            raise Misconfigured(messages.too_few_indexes(database.name, _LEAST_INDEXES))
        super().__init__(database, repo, shared, (self._address.server, shared))
        self._registry, *self._pool = indexes
        self._client = cache(self._connect)

    def _connect(self, index: str) -> Any:
        """The driver knows only three schemes."""
        if self._address.is_socket:
            scheme = "unix://"
        elif self._address.scheme.lower().startswith(_TLS_SCHEMES):
            scheme = "rediss://"
        else:
            scheme = "redis://"
        url = self._address._replace(scheme=scheme).at(index)
        # A script over many keys takes longer than the driver would wait, and must not run twice.
        return redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=None)

    def shown(self) -> str:
        return self._address.shown()

    def url(self, name: str, like: str) -> str:
        return urls.ServerUrl.parse(like).at(name)

    def locate(self, url: str) -> str | None:
        if urls.kind_of(url) != "redis" or "://" not in url:
            return None
        other = urls.ServerUrl.parse(url)
        if other.server != self._address.server:
            return None
        return other.database or "0"

    def scratch(self, tag: str) -> str:
        """Claims a free index. One that holds keys and has no marker is someone else's."""
        registry = self._client(self._registry)
        claim = markers.to_file({"role": "unfinished", "owner": self.key})
        for index in self._pool:
            if not self._client(index).dbsize() and registry.hsetnx(_MARKERS, index, claim):
                return index
        raise Unreachable(messages.no_free_index(self.database.name))

    def _markers(self) -> dict[str, Marker]:
        stored = self._client(self._registry).hgetall(_MARKERS)
        return {index.decode(): markers.from_file(marker) for index, marker in stored.items()}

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

    def _reader(self, name: str) -> Reader:
        return Reader(self._client(name), self._registry, name)

    @contextmanager
    def read(self, name: str) -> Iterator[Reader]:
        yield self._reader(name)

    def size(self, name: str) -> int:
        return self._reader(name).size()

    def mark(self, name: str, marker: Marker) -> None:
        self._client(self._registry).hset(_MARKERS, name, self._stored(marker))

    def _stored(self, marker: Marker) -> bytes:
        return markers.to_file({**marker, "owner": self.key})

    def create(self, name: str, marker: Marker) -> None:
        self.mark(name, marker)

    def copy(self, source: str, target: str, marker: Marker) -> None:
        self._require_room(source)
        super().copy(source, target, marker)

    def _require_room(self, source: str) -> None:
        """A full server makes room by evicting keys, which may be anyone's."""
        memory = self._client(source).info("memory")
        limit = memory.get("maxmemory")
        if limit and memory["used_memory"] + self.size(source) > limit:
            raise Unreachable(messages.no_room(self.database.name))

    def overwrite(self, source: str, target: str) -> None:
        self._client(source).eval(scripts.OVERWRITE, 0, self._registry, source, target)

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        """The index changes places with a copy of `source`, so `keep` gets all that it held."""
        kept = self.marker(keep) or {}
        self.drop(keep)
        self._swap(source, target, keep, kept, self.marker(target) or {})

    def save(self, original: str, keep: str, marker: Marker) -> None:
        """One script copies every key. Reading them back would only show which have expired."""
        self.copy_live(original, keep, marker)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        self._swap(source, target, keep, {"role": "undo"}, marker)

    def _swap(self, source: str, target: str, keep: str, kept: Marker, marker: Marker) -> None:
        """The undo is the very keys that were there, so no write can be missing from it."""
        self.copy(source, keep, {"role": "unfinished"})
        arguments = (
            self._registry,
            keep,
            target,
            _MARKERS,
            self._stored(kept),
            self._stored(marker),
        )
        self._client(target).eval(scripts.SWAP, 0, *arguments)

    def seal(self, name: str) -> None:
        self._client(name).eval(scripts.SEAL, 0, self._registry, name)

    def drop(self, name: str) -> None:
        self._client(name).flushdb()
        steps = self._client(self._registry).pipeline()
        steps.delete(scripts.KEY_LIVES + name, scripts.FIELD_LIVES + name)
        steps.hdel(_MARKERS, name)
        steps.execute()
