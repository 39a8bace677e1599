"""Makes one bucket equal to another, touching only the versions and settings that differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby

from boto3.s3.transfer import TransferConfig

from heal_check.stores.engines import aws
from heal_check.stores.engines.s3 import settings, versions
from heal_check.stores.engines.s3.bucket import Bucket, tag_set
from heal_check.stores.engines.s3.versions import Details, Version
from heal_check.stores.engines.spool import Spool
from heal_check.stores.errors import WrittenMeanwhile

LARGEST_SINGLE_COPY = 5 * 1000**3
_PART_SIZE = 256 * 1024**2
_LARGEST_DELETE = 1000


class Overwrite:
    def __init__(self, source: Bucket, target: Bucket) -> None:
        self._source = source
        self._target = target
        self._wanted = settings.read(source, target.name)
        self._present = _settings_now(target)

    def run(self, *, only_if_saved: bool = False) -> None:
        """With `only_if_saved`, it raises `WrittenMeanwhile` rather than remove what is new."""
        # A listing cannot go on from a version that has been deleted, so the plan comes first.
        with Spool[Version]() as surplus, Spool[Version]() as missing:
            for wanted, present in self._pairs():
                same = self._shared_past(wanted, present)
                for version in present[same:]:
                    surplus.append(version)
                for version in wanted[same:]:
                    missing.append(version)
            if only_if_saved:
                _require_saved(self._target, self._present, surplus)
            else:
                _abort_uploads(self._target)
            self._target.forget(settings.MEMO_KEY)
            if surplus and "versioning" in self._present:
                # While it is suspended, moto deletes all of a key's versions for any one of them.
                self._set_versioning("Enabled")
            delete(self._target, surplus)
            settings.write(self._target, self._present, self._wanted, settings.BEFORE_OBJECTS)
            for version in missing:
                self._add(version)
        if "versioning" in self._wanted:
            self._set_versioning(self._wanted["versioning"])
        settings.write(self._target, self._present, self._wanted, settings.AFTER_OBJECTS)

    def _pairs(self) -> Iterator[tuple[list[Version], list[Version]]]:
        """Each key's history in the source and in the target."""
        wanted = ((history[0].key, 0, history) for history in versions.histories(self._source))
        present = ((history[0].key, 1, history) for history in versions.histories(self._target))
        for _, group in groupby(merge(wanted, present), key=lambda entry: entry[0]):
            sides = {side: history for _, side, history in group}
            yield sides.get(0, []), sides.get(1, [])

    def _shared_past(self, wanted: list[Version], present: list[Version]) -> int:
        """How many of a key's oldest versions are right already. Those keep their ids."""
        count = 0
        for new, old in zip(wanted, present, strict=False):
            if new.size != old.size:
                break
            if versions.details(self._source, new) != versions.details(self._target, old):
                break
            count += 1
        return count

    def _set_versioning(self, status: str) -> None:
        if self._present.get("versioning") != status:
            self._target.set_versioning(status)
            self._present["versioning"] = status

    def _add(self, version: Version) -> None:
        if version.is_archived:
            # It cannot be read. `S3.unsavable` names it, so nobody relies on this copy for it.
            return
        self._target.forget(version.key)
        if not version.is_null:
            self._set_versioning("Enabled")
        elif "versioning" in self._present or version.size is None:
            self._set_versioning("Suspended")

        if version.size is None:
            self._target.call("delete_object", Key=version.key)
            return
        details = versions.details(self._source, version)
        if "ServerSideEncryption" not in details.headers:
            # The bucket's default came after this object, and would apply to its copy.
            settings.write(self._target, self._present, {}, ("encryption",))
        self._copy(version, details)

    def _copy(self, version: Version, details: Details) -> None:
        """By itself, a copy loses the ACL and the storage class. One in parts loses everything."""
        origin = {"Bucket": self._source.name, **version.address}
        if (version.size or 0) <= LARGEST_SINGLE_COPY:
            self._target.call(
                "copy_object",
                Key=version.key,
                CopySource=origin,
                MetadataDirective="REPLACE",
                TaggingDirective="REPLACE",
                **details.headers,
            )
        else:
            in_parts = TransferConfig(LARGEST_SINGLE_COPY, multipart_chunksize=_PART_SIZE)
            self._target.client.copy(
                origin, self._target.name, version.key, dict(details.headers), Config=in_parts
            )
        if details.tags:
            self._target.call("put_object_tagging", Key=version.key, Tagging=tag_set(details.tags))
        if details.acl:
            self._target.call("put_object_acl", Key=version.key, **details.acl)


def _settings_now(bucket: Bucket) -> settings.Settings:
    return settings.read(bucket._replace(memo=None), bucket.name)


def _require_saved(bucket: Bucket, present: settings.Settings, doomed: Iterable[Version]) -> None:
    """S3 has no lock, so this is the last look. The bucket's memo has what was saved."""
    if any(bucket.uploads()) or present != settings.read(bucket, bucket.name):
        raise WrittenMeanwhile(f"{bucket.name} changed after it was saved.")
    for version in doomed:
        if versions.remembered(bucket, version) != versions.look_up(bucket, version):
            raise WrittenMeanwhile(f"{version.key} was written after {bucket.name} was saved.")


def _abort_uploads(bucket: Bucket) -> None:
    for upload in list(bucket.uploads()):
        bucket.call("abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"])


def delete(bucket: Bucket, doomed: Iterable[Version]) -> None:
    """S3 answers 200 even if it deleted none of a batch, and lists the failures in the body."""
    for batch in aws.batches(doomed, _LARGEST_DELETE):
        for version in batch:
            bucket.forget(version.key)
        addresses = [version.exact_address for version in batch]
        answer = bucket.call("delete_objects", Delete={"Objects": addresses, "Quiet": True})
        for failure in answer.get("Errors", ()):
            raise aws.entry_error("DeleteObjects", f"{bucket.name}/{failure['Key']}", failure)


def empty(bucket: Bucket, *, only_if_saved: bool = False) -> None:
    """For a bucket that is about to be deleted. `only_if_saved` is as for `Overwrite.run`."""
    with Spool[Version]() as everything:
        for history in versions.histories(bucket):
            for version in history:
                everything.append(version)
        if only_if_saved:
            _require_saved(bucket, _settings_now(bucket), everything)
        else:
            _abort_uploads(bucket)
        if bucket.versioning() == "Suspended":
            # Otherwise moto cannot delete a delete marker.
            bucket.set_versioning("Enabled")
        delete(bucket, everything)
