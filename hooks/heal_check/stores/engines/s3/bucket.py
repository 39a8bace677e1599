"""Requests about one bucket."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from heal_check.stores.engines.aws import error_code
from heal_check.stores.engines.s3.memo import Memo

# What S3 answers when a setting was never made, and a stand-in when it has no such feature.
_ABSENT = (
    "NoSuchBucketPolicy",
    "NoSuchCORSConfiguration",
    "NoSuchLifecycleConfiguration",
    "NoSuchPublicAccessBlockConfiguration",
    "NoSuchTagSet",
    "NoSuchWebsiteConfiguration",
    "ObjectLockConfigurationNotFoundError",
    "OwnershipControlsNotFoundError",
    "ReplicationConfigurationNotFoundError",
    "ServerSideEncryptionConfigurationNotFoundError",
    "MethodNotAllowed",
    "NotImplemented",
    "UnsupportedArgument",
    "UnsupportedOperation",
)


class Bucket(NamedTuple):
    client: Any
    name: str
    memo: Memo | None = None
    """Without one, each version is looked up anew."""

    def forget(self, key: str) -> None:
        """Its versions are about to change."""
        if self.memo:
            self.memo.forget(key)

    def call(self, operation: str, **arguments: object) -> dict[str, Any]:
        answer: dict[str, Any] = getattr(self.client, operation)(Bucket=self.name, **arguments)
        del answer["ResponseMetadata"]
        return answer

    def ask(self, operation: str, **arguments: object) -> dict[str, Any]:
        """Empty if there is no such setting."""
        try:
            return self.call(operation, **arguments)
        except ClientError as error:
            if error_code(error) not in _ABSENT:
                raise
            return {}

    def pages(self, operation: str, **arguments: object) -> Iterator[dict[str, Any]]:
        yield from self.client.get_paginator(operation).paginate(Bucket=self.name, **arguments)

    def uploads(self) -> Iterator[dict[str, Any]]:
        """Those that were begun and not finished."""
        for page in self.pages("list_multipart_uploads"):
            yield from page.get("Uploads", ())

    def tags(self) -> dict[str, str]:
        found = self.ask("get_bucket_tagging").get("TagSet", ())
        return {tag["Key"]: tag.get("Value", "") for tag in found}

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self.call("put_bucket_tagging", Tagging=tag_set(tags))

    def versioning(self) -> str:
        """Enabled, Suspended, or nothing if it was never turned on."""
        return str(self.ask("get_bucket_versioning").get("Status", ""))

    def set_versioning(self, status: str) -> None:
        self.call("put_bucket_versioning", VersioningConfiguration={"Status": status})


def tag_set(tags: Mapping[str, str]) -> dict[str, object]:
    return {"TagSet": [{"Key": key, "Value": value} for key, value in tags.items()]}
