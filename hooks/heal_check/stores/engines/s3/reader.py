"""Reads a bucket as three tables and its settings."""

from __future__ import annotations

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

from heal_check.stores.engines import aws
from heal_check.stores.engines.listing import Item, Listing
from heal_check.stores.engines.s3 import settings, versions
from heal_check.stores.engines.s3.bucket import Bucket
from heal_check.stores.engines.spool import Spool
from heal_check.stores.reading import Table

_DETAILS = ["size", "md5", "headers", "tags", "acl", "unversioned"]
_OBJECTS = Table(["key", *_DETAILS], ["key"])
_OLD_VERSIONS = Table(["key", "number", *_DETAILS], ["key", "number"])
_UPLOADS = Table(["key"])
_REQUESTS_AT_ONCE = 8
_KEYS_AT_ONCE = 200


def nothing() -> Listing:
    return Listing(
        {
            "objects": (_OBJECTS, list),
            "old versions": (_OLD_VERSIONS, list),
            "unfinished uploads": (_UPLOADS, list),
        }
    )


@contextmanager
def read(bucket: Bucket, shared: str) -> Iterator[Listing]:
    with Spool[Item]() as spool:

        @cache
        def every_version() -> Spool[Item]:
            """Each takes three requests, so they are looked up once for both tables."""
            for item in _items(bucket):
                spool.append(item)
            return spool

        def objects() -> Iterator[Item]:
            return (item for item in every_version() if item["is_current"])

        def old_versions() -> Iterator[Item]:
            return (item for item in every_version() if not item["is_current"])

        def uploads() -> Iterator[Item]:
            return ({"key": upload["Key"]} for upload in bucket.uploads())

        def described_settings() -> dict[str, str]:
            found = settings.read(bucket, shared)
            return {f"setting {name}": _text(value) for name, value in found.items()}

        tables = {
            "objects": (_OBJECTS, objects),
            "old versions": (_OLD_VERSIONS, old_versions),
            "unfinished uploads": (_UPLOADS, uploads),
        }
        yield Listing(tables, described_settings)


def _items(bucket: Bucket) -> Iterator[Item]:
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        for histories in aws.batches(versions.histories(bucket), _KEYS_AT_ONCE):
            for items in pool.map(partial(_items_of_key, bucket), histories):
                yield from items


def _items_of_key(bucket: Bucket, history: list[versions.Version]) -> list[Item]:
    items: list[Item] = []
    for number, version in enumerate(history, start=1):
        details = versions.details(bucket, version)
        is_delete_marker = version.size is None
        items.append(
            {
                "key": version.key,
                "number": number,
                "is_current": number == len(history) and not is_delete_marker,
                "size": "deleted" if is_delete_marker else version.size,
                "md5": details.md5,
                "headers": _text(details.headers),
                "tags": _text(details.tags),
                "acl": _text(details.acl),
                "unversioned": details.is_null,
            }
        )
    return items


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)
