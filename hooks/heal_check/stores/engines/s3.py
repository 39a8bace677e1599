"""S3 and its stand-ins. Each run gets a bucket of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from botocore.exceptions import ClientError

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine, Marker, Table
from heal_check.stores.engines.aws import AwsEngine, error_code
from heal_check.stores.engines.listing import Listing


def connect(database: Database, repo: Repo) -> Engine:
    return S3(database, repo, "s3", r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")


class S3(AwsEngine):
    noun = "item"

    def _pages(self, operation: str, bucket: str, *fields: str) -> Iterator[Any]:
        for page in self.client.get_paginator(operation).paginate(Bucket=bucket):
            yield from (item for field in fields for item in page.get(field, ()))

    def _buckets(self) -> list[str]:
        return [bucket["Name"] for bucket in self.client.list_buckets()["Buckets"]]

    def _versions(self, bucket: str) -> list[Any]:
        """Oldest first. A plain listing shows neither old versions nor what is behind a delete marker."""
        found = list(self._pages("list_object_versions", bucket, "Versions", "DeleteMarkers"))[::-1]
        return sorted(found, key=lambda version: (version["IsLatest"], version["LastModified"]))

    def scratch(self, tag: str) -> str:
        return self.prefix + tag

    def names(self) -> list[str]:
        return [name for name in self._buckets() if name.startswith(self.prefix)]

    def exists(self, name: str) -> bool:
        return name in self._buckets()

    def tags(self, name: str) -> dict[str, str]:
        try:
            return {
                tag["Key"]: tag.get("Value", "")
                for tag in self.client.get_bucket_tagging(Bucket=name)["TagSet"]
            }
        except ClientError as error:
            if error_code(error) not in ("NoSuchTagSet", "NoSuchBucket"):
                raise
            return {}

    def set_tags(self, name: str, tags: Mapping[str, str]) -> None:
        self.client.put_bucket_tagging(
            Bucket=name, Tagging={"TagSet": [{"Key": k, "Value": v} for k, v in tags.items()]}
        )

    def create(self, name: str, marker: Marker) -> None:
        region = self.client.meta.region_name
        self.client.create_bucket(
            Bucket=name,
            **(
                {}
                if region == "us-east-1"
                else {"CreateBucketConfiguration": {"LocationConstraint": region}}
            ),
        )
        self.mark(name, marker)

    def overwrite(self, source: str, target: str) -> None:
        self._empty(target)
        if self.client.get_bucket_versioning(Bucket=source).get("Status") == "Enabled":
            self.client.put_bucket_versioning(
                Bucket=target, VersioningConfiguration={"Status": "Enabled"}
            )
        for version in self._versions(source):
            if "ETag" in version:
                origin = {"Bucket": source, "Key": version["Key"]} | (
                    {} if version["VersionId"] == "null" else {"VersionId": version["VersionId"]}
                )
                self.client.copy_object(Bucket=target, Key=version["Key"], CopySource=origin)
            else:
                self.client.delete_object(Bucket=target, Key=version["Key"])

    def _empty(self, bucket: str) -> None:
        for upload in list(self._pages("list_multipart_uploads", bucket, "Uploads")):
            self.client.abort_multipart_upload(
                Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"]
            )
        versions = [
            {"Key": version["Key"], "VersionId": version["VersionId"]}
            for version in self._versions(bucket)
        ]
        for start in range(0, len(versions), 1000):
            self.client.delete_objects(
                Bucket=bucket, Delete={"Objects": versions[start : start + 1000]}
            )

    def drop(self, name: str) -> None:
        self._empty(name)
        self.client.delete_bucket(Bucket=name)

    def _content(self, bucket: str, item: Any) -> str:
        """An upload in parts gives equal content another ETag, so such an object is read."""
        if "-" not in item["ETag"]:
            return str(item["ETag"].strip('"'))
        from hashlib import md5

        digest = md5(usedforsecurity=False)
        for chunk in self.client.get_object(Bucket=bucket, Key=item["Key"])["Body"].iter_chunks(
            1 << 20
        ):
            digest.update(chunk)
        return digest.hexdigest()

    @contextmanager
    def read(self, name: str) -> Iterator[Listing]:
        def objects() -> Iterator[dict[str, object]]:
            for item in self._pages("list_objects_v2", name, "Contents"):
                yield {"key": item["Key"], "size": item["Size"], "md5": self._content(name, item)}

        def versions() -> Iterator[dict[str, object]]:
            for item in self._pages("list_object_versions", name, "Versions", "DeleteMarkers"):
                if not item["IsLatest"] or "ETag" not in item:
                    yield {"key": item["Key"], "size": item.get("Size", "deleted")}

        def uploads() -> Iterator[dict[str, object]]:
            return (
                {"key": item["Key"]}
                for item in self._pages("list_multipart_uploads", name, "Uploads")
            )

        yield Listing(
            {
                "objects": (Table(["key", "size", "md5"], ["key"]), objects),
                "old versions": (Table(["key", "size"]), versions),
                "unfinished uploads": (Table(["key"]), uploads),
            }
        )
