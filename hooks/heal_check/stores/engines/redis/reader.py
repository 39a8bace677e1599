"""Reads one index, a page of keys at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from heal_check.stores.engines.listing import Item, Listing
from heal_check.stores.engines.redis import scripts
from heal_check.stores.reading import Table

_COLUMNS = ["key", "type", "digest", "expires"]


class Reader(Listing):
    def __init__(self, client: Any, registry: str, index: str) -> None:
        super().__init__({"keys": (Table(_COLUMNS, ["key"]), self._keys)})
        self._client = client
        self._registry = registry
        self._index = index

    def digest(self, name: str, columns: Sequence[str]) -> tuple[int, str]:
        if list(columns) != _COLUMNS:
            return super().digest(name, columns)
        count = 0
        total = 0
        for keys, high, low in self._pages(scripts.SUM):
            count += keys
            total += (high << 32) + low
        return count, str(total)

    def size(self) -> int:
        """The server's estimate, in bytes."""
        return sum(self._pages(scripts.SIZE))

    def _keys(self) -> Iterator[Item]:
        for page in self._pages(scripts.LIST):
            for key, kind, digest, expires in page:
                yield {
                    "key": _readable(key),
                    "type": kind.decode(),
                    "digest": digest.decode(),
                    "expires": bool(expires),
                }

    def _pages(self, script: str) -> Iterator[Any]:
        cursor = b"0"
        while True:
            cursor, found = self._client.eval(script, 0, self._registry, self._index, cursor)
            yield found
            if cursor == b"0":
                return


def _readable(key: bytes) -> str | bytes:
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key
