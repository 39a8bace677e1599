"""Requests about one queue."""

from __future__ import annotations

import base64
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from heal_check.stores.engines import aws

LARGEST_BATCH = 10
HIDDEN_SECONDS = 10
"""How long a message that heal has received stays in flight, should heal be killed."""
SETTLING_SECONDS = 65
"""SQS's counts may lag by a minute."""


class Counts(NamedTuple):
    visible: int
    delayed: int
    in_flight: int


class Message(NamedTuple):
    id: str
    handle: str
    """With which it can be deleted, while it is in flight."""
    content: str
    """All that it takes to send it again, as JSON. Equal messages have equal text."""

    @property
    def group(self) -> str:
        return str(json.loads(self.content)["group"])


class Queue:
    def __init__(self, client: Any, name: str) -> None:
        self.name = name
        self.is_fifo = name.endswith(".fifo")
        self.url = str(client.get_queue_url(QueueName=name)["QueueUrl"])
        self.is_on_aws = "amazonaws" in str(urlsplit(client.meta.endpoint_url).hostname).split(".")
        self._client = client

    def call(self, operation: str, **arguments: object) -> Any:
        return getattr(self._client, operation)(QueueUrl=self.url, **arguments)

    def attributes(self) -> dict[str, str]:
        return dict(self.call("get_queue_attributes", AttributeNames=["All"])["Attributes"])

    def tags(self) -> dict[str, str]:
        return dict(self.call("list_queue_tags").get("Tags", {}))

    def counts(self) -> Counts:
        found = self.attributes()
        return Counts(
            visible=int(found.get("ApproximateNumberOfMessages", 0)),
            delayed=int(found.get("ApproximateNumberOfMessagesDelayed", 0)),
            in_flight=int(found.get("ApproximateNumberOfMessagesNotVisible", 0)),
        )

    def wait_until(self, condition: Callable[[Counts], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition(self.counts()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.5)
        return True

    def receive(self, wait_seconds: int = 1) -> list[Message]:
        """A poll that does not wait asks only some of SQS's servers, and may find nothing."""
        answer = self.call(
            "receive_message",
            MaxNumberOfMessages=LARGEST_BATCH,
            VisibilityTimeout=HIDDEN_SECONDS,
            WaitTimeSeconds=wait_seconds,
            MessageAttributeNames=["All"],
            AttributeNames=["All"],
        )
        return [
            Message(message["MessageId"], message["ReceiptHandle"], _content(message))
            for message in answer.get("Messages", ())
        ]

    def send(self, message: Message) -> None:
        """One at a time, since a batch may hold no more bytes than a single message."""
        content = json.loads(message.content)
        for attribute in content["attributes"].values():
            if "BinaryValue" in attribute:
                attribute["BinaryValue"] = base64.b64decode(attribute["BinaryValue"])
        arguments = {"MessageBody": content["body"], "MessageAttributes": content["attributes"]}
        if content["group"]:
            arguments["MessageGroupId"] = content["group"]
        if content["trace"]:
            trace = {"DataType": "String", "StringValue": content["trace"]}
            arguments["MessageSystemAttributes"] = {"AWSTraceHeader": trace}
        if self.is_fifo:
            # For five minutes SQS discards a message with an id that it has seen, even if deleted.
            arguments["MessageDeduplicationId"] = os.urandom(16).hex()
        else:
            arguments["DelaySeconds"] = 0
        self.call("send_message", **arguments)

    def delete(self, messages: Sequence[Message]) -> None:
        for failure in self._each("delete_message_batch", messages):
            raise aws.entry_error("DeleteMessageBatch", f"a message of {self.name}", failure)

    def release(self, messages: Sequence[Message]) -> None:
        """Make them visible again. One for which that fails comes back by itself."""
        list(self._each("change_message_visibility_batch", messages, VisibilityTimeout=0))

    def _each(
        self, operation: str, messages: Sequence[Message], **arguments: object
    ) -> Iterator[Mapping[str, str]]:
        """The entries that failed. SQS answers 200 for a batch, whatever became of them."""
        for batch in aws.batches(messages, LARGEST_BATCH):
            entries = [
                {"Id": str(number), "ReceiptHandle": message.handle, **arguments}
                for number, message in enumerate(batch)
            ]
            yield from self.call(operation, Entries=entries).get("Failed", ())


def _content(message: Mapping[str, Any]) -> str:
    attributes = {}
    for name, attribute in message.get("MessageAttributes", {}).items():
        if "BinaryValue" in attribute:
            value = {"BinaryValue": base64.b64encode(attribute["BinaryValue"]).decode()}
        else:
            value = {"StringValue": attribute["StringValue"]}
        attributes[name] = {"DataType": attribute["DataType"], **value}
    system = message.get("Attributes", {})
    content = {
        "body": message["Body"],
        "attributes": attributes,
        "group": system.get("MessageGroupId", ""),
        "trace": system.get("AWSTraceHeader", ""),
    }
    return json.dumps(content, sort_keys=True)
