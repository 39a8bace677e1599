"""SQS and its stand-ins. Each run gets a queue of its own.

Receiving a message changes it, so queues are compared by their counts. Delayed and in-flight messages cannot be read at
all: a reset discards them, and an undo cannot bring them back.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine, Marker, Table
from heal_check.stores.engines.aws import AwsEngine
from heal_check.stores.engines.listing import Lister, Listing

_COUNTS = {
    "visible messages": "",
    "delayed messages": "Delayed",
    "in-flight messages": "NotVisible",
}
_SETTINGS = (
    "VisibilityTimeout",
    "MessageRetentionPeriod",
    "MaximumMessageSize",
    "ContentBasedDeduplication",
)


def connect(database: Database, repo: Repo) -> Engine:
    return Sqs(database, repo, "sqs", r"[\w-]{1,75}(?:\.fifo)?")


class Sqs(AwsEngine):
    noun = "item"

    def _queues(self, prefix: str) -> dict[str, str]:
        pages = self.client.get_paginator("list_queues").paginate(QueueNamePrefix=prefix)
        return {url.rpartition("/")[2]: url for page in pages for url in page.get("QueueUrls", ())}

    def _address(self, name: str) -> str:
        return str(self.client.get_queue_url(QueueName=name)["QueueUrl"])

    def _attributes(self, name: str) -> dict[str, str]:
        return dict(
            self.client.get_queue_attributes(QueueUrl=self._address(name), AttributeNames=["All"])[
                "Attributes"
            ]
        )

    def url(self, name: str, like: str) -> str:
        return self._address(name) if like.startswith("sqs://") else super().url(name, like)

    def scratch(self, tag: str) -> str:
        return self.prefix + tag + ".fifo" * self.shared.endswith(".fifo")

    def names(self) -> list[str]:
        return list(self._queues(self.prefix))

    def exists(self, name: str) -> bool:
        return name in self._queues(name)

    def tags(self, name: str) -> dict[str, str]:
        return dict(self.client.list_queue_tags(QueueUrl=self._address(name)).get("Tags", {}))

    def set_tags(self, name: str, tags: Mapping[str, str]) -> None:
        self.client.tag_queue(QueueUrl=self._address(name), Tags=tags)

    def create(self, name: str, marker: Marker) -> None:
        like = self._attributes(self.shared) if self.exists(self.shared) else {}
        settings = {key: like[key] for key in _SETTINGS if key in like} | (
            {"FifoQueue": "true"} if name.endswith(".fifo") else {}
        )
        self.client.create_queue(QueueName=name, Attributes=settings, tags=self.marker_tags(marker))

    def _receive(self, name: str) -> Iterator[Any]:
        """Each visible message, which stays hidden for a while."""
        options = {
            "MaxNumberOfMessages": 10,
            "VisibilityTimeout": 30,
            "MessageAttributeNames": ["All"],
            "AttributeNames": ["All"],
        }
        address = self._address(name)
        while messages := self.client.receive_message(QueueUrl=address, **options).get("Messages"):
            yield from messages

    def _send(self, address: str, message: Any) -> None:
        group = message.get("Attributes", {}).get("MessageGroupId")
        order = (
            {"MessageGroupId": group, "MessageDeduplicationId": os.urandom(8).hex()}
            if address.endswith(".fifo")
            else {}
        )
        self.client.send_message(
            QueueUrl=address,
            MessageBody=message["Body"],
            MessageAttributes=message.get("MessageAttributes", {}),
            DelaySeconds=0,
            **order,
        )

    def overwrite(self, source: str, target: str) -> None:
        origin, address = self._address(source), self._address(target)
        for message in self._receive(target):
            self.client.delete_message(QueueUrl=address, ReceiptHandle=message["ReceiptHandle"])
        if any(
            self._counts(target).values()
        ):  # Only a purge reaches hidden messages, and one is allowed each minute.
            self.client.purge_queue(QueueUrl=address)
        for message in list(self._receive(source)):
            self._send(address, message)
            self.client.change_message_visibility(
                QueueUrl=origin, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=0
            )

    def drop(self, name: str) -> None:
        self.client.delete_queue(QueueUrl=self._address(name))

    def _counts(self, name: str) -> dict[str, int]:
        attributes = self._attributes(name)
        return {
            kind: int(attributes.get(f"ApproximateNumberOfMessages{suffix}", 0))
            for kind, suffix in _COUNTS.items()
        }

    @contextmanager
    def read(self, name: str) -> Iterator[Listing]:
        def numbered(count: int) -> Lister:
            return lambda: ({"number": number + 1} for number in range(count))

        yield Listing(
            {
                kind: (Table(["number"]), numbered(count))
                for kind, count in self._counts(name).items()
            }
        )
