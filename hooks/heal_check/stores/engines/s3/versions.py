"""Lists every version of every key, and looks up what a listing does not show."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import md5
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from heal_check.stores.engines.aws import error_code
from heal_check.stores.engines.s3.bucket import Bucket

_ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")
_GRANTS = {
    "FULL_CONTROL": "GrantFullControl",
    "READ": "GrantRead",
    "READ_ACP": "GrantReadACP",
    "WRITE": "GrantWrite",
    "WRITE_ACP": "GrantWriteACP",
}
_HEADERS = (
    "CacheControl",
    "ContentDisposition",
    "ContentEncoding",
    "ContentLanguage",
    "ContentType",
    "Expires",
    "Metadata",
    "ServerSideEncryption",
    "SSEKMSKeyId",
    "WebsiteRedirectLocation",
)


class Version(NamedTuple):
    key: str
    id: str
    size: int | None
    """A delete marker has none."""
    etag: str
    storage_class: str
    is_latest: bool
    modified: str

    @property
    def identity(self) -> str:
        """Changes when the version is written again, though not with its tags or its ACL."""
        return f"{self.id} {self.etag} {self.modified} {self.storage_class}"

    @property
    def is_null(self) -> bool:
        """Whether it was written while versioning was off, so that the next such write ends it."""
        return self.id == "null"

    @property
    def is_from_parts(self) -> bool:
        return "-" in self.etag

    @property
    def is_archived(self) -> bool:
        return self.storage_class in _ARCHIVES

    @property
    def address(self) -> dict[str, str]:
        """For reading. Some stand-ins reject a version's id while versioning is off."""
        return {"Key": self.key} if self.is_latest else self.exact_address

    @property
    def exact_address(self) -> dict[str, str]:
        return {"Key": self.key, "VersionId": self.id}


class Details(NamedTuple):
    """What a copy of a version must have too."""

    size: int | None
    md5: str
    is_null: bool
    headers: dict[str, Any]
    tags: dict[str, str]
    acl: dict[str, str]
    """As arguments of PutObjectAcl. moto ignores an ACL in the body of that request."""


def histories(bucket: Bucket) -> Iterator[list[Version]]:
    """The versions of each key, oldest first, in the order of the keys."""
    for key, group in groupby(_entries(bucket), key=lambda entry: entry["Key"]):
        entries = sorted(group, key=_age, reverse=True)
        if any(_is_order_unclear(newer, older) for newer, older in pairwise(entries)):
            entries = _one_by_one(bucket, key, len(entries))
        yield [_version(entry) for entry in reversed(entries)]


def _entries(bucket: Bucket) -> Iterator[dict[str, Any]]:
    for page in bucket.pages("list_object_versions"):
        yield from sorted(_entries_of(page), key=lambda entry: entry["Key"])


def _entries_of(page: dict[str, Any]) -> list[dict[str, Any]]:
    return [*page.get("Versions", ()), *page.get("DeleteMarkers", ())]


def _age(entry: dict[str, Any]) -> tuple[bool, Any]:
    return entry["IsLatest"], entry["LastModified"]


def _is_order_unclear(newer: dict[str, Any], older: dict[str, Any]) -> bool:
    """Versions and delete markers come in two lists, and their times are whole seconds."""
    return _age(newer) == _age(older) and ("ETag" in newer) != ("ETag" in older)


def _one_by_one(bucket: Bucket, key: str, count: int) -> list[dict[str, Any]]:
    """A key is the first of those that start with it."""
    found: list[dict[str, Any]] = []
    for page in bucket.pages("list_object_versions", Prefix=key, MaxKeys=1):
        found += [entry for entry in _entries_of(page) if entry["Key"] == key]
        if len(found) >= count:
            break
    return found


def _version(entry: dict[str, Any]) -> Version:
    return Version(
        key=entry["Key"],
        id=entry.get("VersionId") or "null",
        size=entry["Size"] if "ETag" in entry else None,
        etag=entry.get("ETag", "").strip('"'),
        storage_class=entry.get("StorageClass", "STANDARD"),
        is_latest=entry["IsLatest"],
        modified=str(entry["LastModified"]),
    )


def details(bucket: Bucket, version: Version) -> Details:
    if found := remembered(bucket, version):
        return found
    found = look_up(bucket, version)
    if bucket.memo:
        bucket.memo.put(version.key, version.identity, _to_stored(found))
    return found


def remembered(bucket: Bucket, version: Version) -> Details | None:
    stored = bucket.memo.get(version.key, version.identity) if bucket.memo else None
    if stored is None:
        return None
    size, digest, is_null, headers, tags, acl = stored
    return Details(size, digest, is_null, headers, tags, acl)


def _to_stored(found: Details) -> list[object]:
    return [found.size, found.md5, found.is_null, found.headers, found.tags, found.acl]


def look_up(bucket: Bucket, version: Version) -> Details:
    if version.size is None:
        return Details(None, "", version.is_null, {}, {}, {})
    if version.is_archived:
        storage = {"StorageClass": version.storage_class}
        return Details(version.size, version.etag, version.is_null, storage, {}, {})
    head = _head(bucket, version)
    headers = {name: head[name] for name in _HEADERS if head.get(name)}
    if "Expires" in headers:
        headers["Expires"] = str(headers["Expires"])  # The driver gives a datetime.
    headers["StorageClass"] = version.storage_class
    tags = bucket.ask("get_object_tagging", **version.address).get("TagSet", ())
    return Details(
        size=version.size,
        md5=_md5(bucket, version, headers),
        is_null=version.is_null,
        headers=headers,
        tags={tag["Key"]: tag.get("Value", "") for tag in tags},
        acl=_acl(bucket, version),
    )


def _head(bucket: Bucket, version: Version) -> dict[str, Any]:
    if version.is_latest:
        return bucket.call("head_object", **version.address)
    # While versioning is suspended, moto answers a GET for an old version but not a HEAD.
    answer = bucket.call("get_object", **version.address)
    answer["Body"].close()
    return answer


def _acl(bucket: Bucket, version: Version) -> dict[str, Any]:
    """Empty for a new object's private ACL, which a bucket without ACLs refuses to be given."""
    try:
        answer = bucket.ask("get_object_acl", **version.address)
    except ClientError as error:
        # moto crashes on an object that was uploaded in parts and never given an ACL. S3's own
        # failures have a name for a code.
        if error_code(error) == "500" and version.is_from_parts:
            return {}
        raise
    grantees: dict[str, list[str]] = {}
    for grant in answer.get("Grants", ()):
        grantees.setdefault(_GRANTS[grant["Permission"]], []).append(_named(grant["Grantee"]))
    if grantees == {"GrantFullControl": [_named(answer.get("Owner", {}))]}:
        return {}
    return {argument: ", ".join(sorted(names)) for argument, names in grantees.items()}


def _named(grantee: dict[str, str]) -> str:
    if "URI" in grantee:
        return f'uri="{grantee["URI"]}"'
    return f'id="{grantee.get("ID", "")}"'


def _md5(bucket: Bucket, version: Version, headers: dict[str, Any]) -> str:
    """The ETag is not the content's MD5 after an upload in parts, or under a KMS key."""
    if not version.is_from_parts and "kms" not in headers.get("ServerSideEncryption", ""):
        return version.etag
    digest = md5(usedforsecurity=False)
    for chunk in bucket.call("get_object", **version.address)["Body"].iter_chunks(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()
