"""A bucket's configuration: everything about it but its objects."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from heal_check.stores.engines import aws
from heal_check.stores.engines.s3.bucket import Bucket

Settings = dict[str, Any]
"""Each setting that a bucket has, under its name in the tables below."""

MEMO_KEY = ""
"""Where a memo has the settings. No object has an empty key."""

_PAUSED_TAG = f"{aws.TAG_PREFIX}paused"
"""In a seed or an undo, the lifecycle rules that heal has disabled there: one bit for each."""


class Setting(NamedTuple):
    get: str
    put: str
    delete: str = ""
    """Where there is no such request, `cleared` is put."""
    argument: str = ""
    """Of `put`, if that takes the whole answer of `get` in one."""
    cleared: object = None


def _usual(noun: str, argument: str = "") -> Setting:
    return Setting(f"get_{noun}", f"put_{noun}", f"delete_{noun}", argument)


def _lasting(noun: str, argument: str, cleared: object) -> Setting:
    return Setting(f"get_{noun}", f"put_{noun}", "", argument, cleared)


_SINGLE = {
    "ownership": _usual("bucket_ownership_controls"),
    "public access block": _usual("public_access_block"),
    "encryption": _usual("bucket_encryption"),
    "ACL": _lasting("bucket_acl", "AccessControlPolicy", {}),
    "CORS": _usual("bucket_cors", "CORSConfiguration"),
    "website": _usual("bucket_website", "WebsiteConfiguration"),
    "lifecycle": Setting(
        "get_bucket_lifecycle_configuration",
        "put_bucket_lifecycle_configuration",
        "delete_bucket_lifecycle",
    ),
    "logging": _lasting("bucket_logging", "BucketLoggingStatus", {}),
    "notifications": _lasting("bucket_notification_configuration", "NotificationConfiguration", {}),
    "replication": _usual("bucket_replication"),
    "acceleration": _lasting(
        "bucket_accelerate_configuration", "AccelerateConfiguration", {"Status": "Suspended"}
    ),
    "payment": _lasting(
        "bucket_request_payment", "RequestPaymentConfiguration", {"Payer": "BucketOwner"}
    ),
    # Last, since it may forbid the requests for the others.
    "policy": _usual("bucket_policy"),
}
# A bucket has any number of each of these. The value is the name of one in S3's requests.
_LISTED = {
    "analytics": "AnalyticsConfiguration",
    "intelligent_tiering": "IntelligentTieringConfiguration",
    "inventory": "InventoryConfiguration",
    "metrics": "MetricsConfiguration",
}
BEFORE_OBJECTS = ("ownership", "public access block")
"""These decide which grants an object may have."""
AFTER_OBJECTS = ("tags", *_LISTED, *(name for name in _SINGLE if name not in BEFORE_OBJECTS))


def read(bucket: Bucket, as_in: str) -> Settings:
    """As they would stand in the bucket named `as_in`. They take twenty requests to look up."""
    found = bucket.memo.get(MEMO_KEY, "") if bucket.memo else None
    if found is None:
        found = _look_up(bucket)
        if bucket.memo:
            bucket.memo.put(MEMO_KEY, "", found)
    if policy := found["policy"].get("Policy"):
        found["policy"] = {"Policy": _policy_for(policy, bucket.name, as_in)}
    if target := found.get("logging", {}).get("LoggingEnabled"):
        if target["TargetBucket"] == bucket.name:
            target["TargetBucket"] = as_in
    return {name: value for name, value in found.items() if value}


def _look_up(bucket: Bucket) -> Settings:
    found: Settings = {}
    for name, setting in _SINGLE.items():
        answer = bucket.ask(setting.get)
        if answer != setting.cleared:
            found[name] = answer
    for name in _LISTED:
        found[name] = _read_listed(bucket, name)
    tags = bucket.tags()
    found["tags"] = aws.users_tags(tags)
    found["versioning"] = bucket.versioning()
    found["object lock"] = lock(bucket)

    paused = int(tags.get(_PAUSED_TAG, "0"), 16)
    for position, rule in enumerate(found["lifecycle"].get("Rules", ())):
        if paused >> position & 1:
            rule["Status"] = "Enabled"
    # A memo holds JSON, so dates become text.
    as_json: Settings = json.loads(json.dumps(found, default=str))
    return as_json


def lock(bucket: Bucket) -> dict[str, Any]:
    answer = bucket.ask("get_object_lock_configuration")
    return dict(answer.get("ObjectLockConfiguration", {}))


def _read_listed(bucket: Bucket, name: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    position: dict[str, str] = {}
    while True:
        page = bucket.ask(f"list_bucket_{name}_configurations", **position)
        found |= {entry["Id"]: entry for entry in page.get(f"{_LISTED[name]}List", ())}
        if not page.get("NextContinuationToken"):
            return found
        position = {"ContinuationToken": page["NextContinuationToken"]}


def _policy_for(policy: str, source: str, target: str) -> str:
    """S3 accepts only a policy whose resources are in its own bucket."""
    own = re.compile(rf"\A(arn:[\w-]+:s3:::){re.escape(source)}(?=/|\Z)")
    moved = aws.with_strings(json.loads(policy), lambda value: own.sub(rf"\g<1>{target}", value))
    return json.dumps(moved)


def write(bucket: Bucket, present: Settings, wanted: Settings, names: tuple[str, ...]) -> None:
    """Change those of `names` that differ, and note that in `present`."""
    for name in names:
        value = wanted.get(name, {})
        if present.get(name, {}) == value:
            continue
        if name == "tags":
            bucket.set_tags(aws.reserved_tags(bucket.tags()) | value)
        elif name in _LISTED:
            _write_listed(bucket, name, present.get(name, {}), value)
        else:
            _write_single(bucket, name, value)
        present[name] = value


def _write_single(bucket: Bucket, name: str, value: dict[str, Any]) -> None:
    setting = _SINGLE[name]
    if not value and setting.delete:
        bucket.call(setting.delete)
    elif name == "lifecycle":
        others = {key: other for key, other in value.items() if key != "Rules"}
        bucket.call(setting.put, LifecycleConfiguration={"Rules": value["Rules"]}, **others)
    elif setting.argument:
        bucket.call(setting.put, **{setting.argument: value or setting.cleared})
    else:
        bucket.call(setting.put, **value)


def _write_listed(
    bucket: Bucket, name: str, present: dict[str, Any], wanted: dict[str, Any]
) -> None:
    for identifier in present.keys() - wanted.keys():
        bucket.call(f"delete_bucket_{name}_configuration", Id=identifier)
    for identifier, entry in wanted.items():
        bucket.call(f"put_bucket_{name}_configuration", Id=identifier, **{_LISTED[name]: entry})


def pause_lifecycle(bucket: Bucket) -> None:
    """Its rules would expire the objects of a bucket that is being kept."""
    lifecycle = bucket.ask(_SINGLE["lifecycle"].get)
    paused = 0
    for position, rule in enumerate(lifecycle.get("Rules", ())):
        if rule["Status"] == "Enabled":
            paused |= 1 << position
            rule["Status"] = "Disabled"
    if paused:
        bucket.set_tags(bucket.tags() | {_PAUSED_TAG: f"{paused:x}"})
        _write_single(bucket, "lifecycle", lifecycle)
