"""A queue's configuration: its attributes and its tags."""

from __future__ import annotations

import json
from typing import NamedTuple

from heal_check.stores.engines import aws
from heal_check.stores.engines.sqs.queue import Queue

INHERITED = (
    "VisibilityTimeout",
    "MessageRetentionPeriod",
    "MaximumMessageSize",
    "ContentBasedDeduplication",
)
"""A new queue takes these from the shared one, which something other than `setup` may have made."""

_POLICIES = ("Policy", "RedrivePolicy", "RedriveAllowPolicy")
_CLEARED_BY_EMPTY_TEXT = (*_POLICIES, "KmsMasterKeyId")
_ATTRIBUTES = (
    *INHERITED,
    *_CLEARED_BY_EMPTY_TEXT,
    "DelaySeconds",
    "ReceiveMessageWaitTimeSeconds",
    "KmsDataKeyReusePeriodSeconds",
    "SqsManagedSseEnabled",
    "DeduplicationScope",
    "FifoThroughputLimit",
)
_USUAL_MESSAGE_SIZE = 262_144


class Settings(NamedTuple):
    attributes: dict[str, str]
    tags: dict[str, str]

    def described(self) -> dict[str, str]:
        found = {f"setting {name}": value for name, value in self.attributes.items()}
        if self.tags:
            found["setting tags"] = json.dumps(self.tags, sort_keys=True)
        return found

    def for_moving(self) -> Settings:
        """With nothing that would delay a message, refuse it, or send it to a dead-letter queue."""
        size = max(int(self.attributes.get("MaximumMessageSize", 0)), _USUAL_MESSAGE_SIZE)
        attributes = self.attributes | {"DelaySeconds": "0", "MaximumMessageSize": str(size)}
        attributes.pop("RedrivePolicy", None)
        return Settings(attributes, self.tags)


def read(queue: Queue, as_in: str) -> Settings:
    """As they would stand in the queue named `as_in`: a policy names its own queue."""
    found = queue.attributes()
    own = found["QueueArn"]
    other = own.removesuffix(queue.name) + as_in
    attributes = {name: found[name] for name in _ATTRIBUTES if found.get(name)}
    for name in attributes.keys() & set(_POLICIES):
        policy = json.loads(attributes[name])
        moved = aws.with_strings(policy, lambda value: other if value == own else value)
        attributes[name] = json.dumps(moved)
    if "KmsMasterKeyId" not in attributes:
        attributes.pop("KmsDataKeyReusePeriodSeconds", None)
    return Settings(attributes, aws.users_tags(queue.tags()))


def write(queue: Queue, wanted: Settings) -> None:
    present = read(queue, queue.name)
    attributes = {name: "" for name in _CLEARED_BY_EMPTY_TEXT if name in present.attributes}
    attributes |= wanted.attributes
    changes = {
        name: value for name, value in attributes.items() if present.attributes.get(name) != value
    }
    if changes:
        queue.call("set_queue_attributes", Attributes=changes)
    if surplus := sorted(present.tags.keys() - wanted.tags.keys()):
        queue.call("untag_queue", TagKeys=surplus)
    if wanted.tags and wanted.tags != present.tags:
        queue.call("tag_queue", Tags=wanted.tags)
