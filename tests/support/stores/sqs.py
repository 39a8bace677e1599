"""A queue with settings and messages, judged by what the service hands out."""

import json
from typing import ClassVar

from support.stores.aws import AwsSample, without_marker

_NOT_SETTINGS = ("QueueArn", "CreatedTimestamp", "LastModifiedTimestamp")


def build(sqs, name):
    url = sqs.get_queue_url(QueueName=name)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["QueueArn"]
    grant = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": arn}
    policy = json.dumps({"Statement": [grant]})
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "77", "Policy": policy})
    sqs.tag_queue(QueueUrl=url, Tags={"team": "shop"})
    attributes = {
        "raw": {"DataType": "Binary", "BinaryValue": b"\xff\x00"},
        "count": {"DataType": "Number.int", "StringValue": "3"},
    }
    sqs.send_message(QueueUrl=url, MessageBody="seed 😀", MessageAttributes=attributes)


def address(sqs, name):
    return sqs.get_queue_url(QueueName=name)["QueueUrl"]


def _send_many(sqs, name):
    for number in range(12):
        sqs.send_message(QueueUrl=address(sqs, name), MessageBody=f"left {number}")


def _swap_the_message(sqs, name):
    url = address(sqs, name)
    (message,) = sqs.receive_message(QueueUrl=url)["Messages"]
    sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    sqs.send_message(QueueUrl=url, MessageBody="another")


def _change_settings(sqs, name):
    url = address(sqs, name)
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"DelaySeconds": "600"})
    sqs.tag_queue(QueueUrl=url, Tags={"left": "behind"})


class Sqs(AwsSample):
    id = "sqs"
    kind = "sqs"
    build = staticmethod(build)
    dirt: ClassVar = {
        "messages": _send_many,
        "another message in its place": _swap_the_message,
        "settings": _change_settings,
    }
    unsavable: ClassVar = {
        "a delayed message": lambda sqs, name: sqs.send_message(
            QueueUrl=address(sqs, name), MessageBody="later", DelaySeconds=600
        ),
    }
    kill_steps: ClassVar = [
        "heal_check.stores.engines.sqs.engine.Sqs.mark",
        "heal_check.stores.engines.sqs.moving.fill",
    ]

    last_step_before_overwriting = "heal_check.stores.engines.sqs.engine.Sqs._prepare_undo"
    unreadable_dirt = ("another message in its place",)

    @staticmethod
    def late_write(sqs, name):
        sqs.send_message(QueueUrl=address(sqs, name), MessageBody="late")

    def create_empty(self):
        self.client.create_queue(QueueName=self.name)

    def judge(self, url):
        name = url.rpartition("/")[2]
        queue = {"QueueUrl": address(self.client, name)}
        attributes = self.client.get_queue_attributes(**queue, AttributeNames=["All"])["Attributes"]
        settings = {
            key: value.replace(name, "QUEUE")
            for key, value in attributes.items()
            if value and key not in _NOT_SETTINGS
        }
        tags = without_marker(self.client.list_queue_tags(**queue).get("Tags", {}))

        messages = []
        options = {"MaxNumberOfMessages": 10, "MessageAttributeNames": ["All"]}
        while batch := self.client.receive_message(**queue, **options).get("Messages"):
            messages += batch
        for message in messages:
            handle = message["ReceiptHandle"]
            self.client.change_message_visibility(
                **queue, ReceiptHandle=handle, VisibilityTimeout=0
            )
        contents = [(message["Body"], message.get("MessageAttributes")) for message in messages]
        return settings, tags, sorted(contents, key=lambda content: content[0])


SAMPLES = [Sqs]
