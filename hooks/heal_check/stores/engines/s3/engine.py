"""The engine for S3. Each run gets a bucket of its own.

The marker is in a bucket's tags. A note on this machine stands in for it where a bucket has none:
while heal is creating the bucket, and in a scratch one whose tags `setup` or a test has replaced.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from botocore.exceptions import ClientError

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import markers
from heal_check.stores.engines import aws
from heal_check.stores.engines.listing import Listing
from heal_check.stores.engines.s3 import overwriting, reader, settings, versions
from heal_check.stores.engines.s3.bucket import Bucket
from heal_check.stores.engines.s3.memo import TEMPORARY, Memo
from heal_check.stores.markers import Marker

_NAME = r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"


class S3(aws.AwsEngine):
    def __init__(self, database: Database, repo: Repo) -> None:
        super().__init__(database, repo, "s3", _NAME)
        self._memos: dict[str, Memo] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        with super().locked():
            try:
                yield
            finally:
                for name in list(self._memos):
                    self._close_memo(name)

    def _bucket(self, name: str) -> Bucket:
        return Bucket(self.client, name, self._memos.get(name))

    def _source(self, name: str) -> Bucket:
        """A bucket to read. Nobody writes to a seed, so its memo is kept for later runs."""
        if name not in self._memos and (self.marker(name) or {}).get("role") == "seed":
            self._memos[name] = Memo(self._memo_file(name))
        return self._bucket(name)

    def _memo_file(self, name: str) -> str:
        return f"{self.folder}/{name}.details"

    def _close_memo(self, name: str) -> None:
        if name in self._memos:
            self._memos.pop(name).close()

    def _note(self, name: str) -> str:
        return f"{self.folder}/{name}.marker"

    def scratch(self, tag: str) -> str:
        return self.prefix + tag

    def _all_buckets(self) -> Iterator[str]:
        position = {"MaxBuckets": 1000}
        while True:
            page = self.client.list_buckets(**position)
            yield from (bucket["Name"] for bucket in page.get("Buckets", ()))
            if not page.get("ContinuationToken"):
                return
            position["ContinuationToken"] = page["ContinuationToken"]

    def names(self) -> list[str]:
        return [name for name in self._all_buckets() if name.startswith(self.prefix)]

    def _is_being_created(self, name: str) -> bool:
        has_note = name == self.shared and os.path.exists(self._note(name))
        return has_note and name not in self._all_buckets()

    def exists(self, name: str) -> bool:
        return name in self._all_buckets() or self._is_being_created(name)

    def marker(self, name: str) -> Marker | None:
        try:
            found = aws.marker_in(self._bucket(name).tags())
        except ClientError as error:
            if aws.error_code(error) != "NoSuchBucket":
                raise
            found = None
        return found or markers.from_file(system.read_file(self._note(name))) or None

    def read(self, name: str) -> AbstractContextManager[Listing]:
        if self._is_being_created(name):
            return nullcontext(reader.nothing())
        return reader.read(self._source(name), self.shared)

    def size(self, name: str) -> int:
        histories = versions.histories(self._bucket(name))
        return sum(version.size or 0 for history in histories for version in history)

    def unsavable(self, name: str) -> list[str]:
        bucket = self._bucket(name)
        found = []
        if uploads := [upload["Key"] for upload in bucket.uploads()]:
            found.append(f"{text.count(len(uploads), 'unfinished upload')} ({text.some(uploads)})")
        archived = [
            history[0].key
            for history in versions.histories(bucket)
            if any(version.is_archived for version in history)
        ]
        if archived:
            found.append(f"{text.count(len(archived), 'archived object')} ({text.some(archived)})")
        if settings.lock(bucket):
            found.append("its object lock")
        return found

    def mark(self, name: str, marker: Marker) -> None:
        bucket = self._bucket(name)
        bucket.set_tags(bucket.tags() | aws.marker_tags(marker))
        if name == self.shared:
            system.remove_file(self._note(name))
        else:
            system.write_file(self._note(name), markers.to_file(marker))

    def create(self, name: str, marker: Marker) -> None:
        system.write_file(self._note(name), markers.to_file(marker))
        try:
            self._create_bucket(name)
        except ClientError:
            system.remove_file(self._note(name))
            raise
        self.mark(name, marker)

    def _create_bucket(self, name: str) -> None:
        region = self.client.meta.region_name
        if region == "us-east-1":
            self.client.create_bucket(Bucket=name)
        else:
            place = {"LocationConstraint": region}
            self.client.create_bucket(Bucket=name, CreateBucketConfiguration=place)

    def save(self, original: str, keep: str, marker: Marker) -> None:
        """From here on, the original's memo says which versions were saved."""
        self._close_memo(original)
        self._memos[original] = Memo(TEMPORARY)
        super().save(original, keep, marker)

    def overwrite(self, source: str, target: str) -> None:
        self._overwrite(source, target, only_if_saved=False)

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        # Where a person has accepted a loss, the undo is known to differ.
        self._overwrite(source, target, only_if_saved=not self.accepts_loss)

    def _overwrite(self, source: str, target: str, *, only_if_saved: bool) -> None:
        wanted = self._source(source)
        present = self._bucket(target)
        if present.versioning() and not wanted.versioning():
            self._start_afresh(target, only_if_saved=only_if_saved)
            only_if_saved = False
        overwriting.Overwrite(wanted, present).run(only_if_saved=only_if_saved)

    def _start_afresh(self, name: str, *, only_if_saved: bool) -> None:
        """Versioning can be suspended, but only a new bucket has never had it.

        S3 refuses to delete a bucket that has been written to since it was emptied.
        """
        marker = self.marker(name) or {}
        overwriting.empty(self._bucket(name), only_if_saved=only_if_saved)
        system.write_file(self._note(name), markers.to_file(marker))
        self.client.delete_bucket(Bucket=name)
        self._create_bucket(name)
        self.mark(name, marker)

    def finish_replace(self, name: str, marker: Marker) -> None:
        """Only makes sure that the bucket is there. The rest is as for any store."""
        if self._is_being_created(name):
            self._create_bucket(name)
            self.mark(name, marker)

    def seal(self, name: str) -> None:
        settings.pause_lifecycle(self._bucket(name))

    def drop(self, name: str) -> None:
        overwriting.empty(self._bucket(name))
        self.client.delete_bucket(Bucket=name)
        self._close_memo(name)
        system.remove_file(self._memo_file(name))
        system.remove_file(self._note(name))
