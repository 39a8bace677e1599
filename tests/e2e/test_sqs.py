"""What is particular to SQS, on moto. The stores' contract suite has the rest."""

import json
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from heal_check.stores.engines.sqs import moving
from heal_check.stores.engines.sqs.queue import Queue
from heal_check.stores.errors import CannotCompare
from support.codes import UNREACHABLE
from support.killing import at_each_step
from support.stores.in_process import copies, reset, status
from support.stores.sqs import Sqs

BODIES = [f"job {number}" for number in range(25)]
SEND_BODIES = f"""import os, sys, boto3
sqs = boto3.client("sqs", endpoint_url=sys.argv[1])
for body in {BODIES!r}:
    sqs.send_message(
        QueueUrl=os.environ["STORE_URL"], MessageBody=body, MessageGroupId="g",
        MessageDeduplicationId=body[4:],
    )
"""


class Fifo(Sqs):
    suffix = ".fifo"


def created(repo, sample, setup="true"):
    repo.configure(
        f'[databases.main]\nurl = "{sample.url}"\nenv = ["STORE_URL"]\n'
        f'setup = "{setup}"\n{sample.settings}'
    )
    reset(repo)
    return Queue(sample.client, sample.name)


def consume(queue):
    bodies = []
    while batch := queue.call("receive_message", MaxNumberOfMessages=10).get("Messages"):
        for message in batch:
            bodies.append(message["Body"])
            queue.call("delete_message", ReceiptHandle=message["ReceiptHandle"])
    return bodies


def test_an_undo_brings_a_whole_group_back_in_order_even_after_a_kill(empty, servers):
    queue = created(empty, Fifo(empty, servers))
    identifiers = map(str, range(10_000))

    def fill():
        for body in BODIES:
            order = {"MessageGroupId": "g", "MessageDeduplicationId": next(identifiers)}
            queue.call("send_message", MessageBody=body, **order)

    # The first kill leaves a batch in flight, and the second comes after two are deleted.
    steps = ["heal_check.stores.engines.sqs.queue.Queue.delete"]
    for _ in at_each_step(empty, steps, "db", "reset", prepare=fill, stride=2):
        reset(empty)
        assert consume(queue) == []
        reset(empty, undo=True)
        assert consume(queue) == BODIES
    reset(empty, undo=True)
    assert consume(queue) == BODIES


def test_a_long_group_is_seeded_whole_and_its_state_is_unknown(empty, servers):
    empty.write("send.py", SEND_BODIES)
    queue = created(empty, Fifo(empty, servers), f"python send.py {servers.moto}")
    assert "unknown" in empty.heal("db", "status", code=UNREACHABLE).text
    assert consume(queue) == BODIES
    assert status(empty) == ("dirty", {("missing", "visible messages")})


def test_a_command_that_reports_receives_no_message(empty, servers):
    sample = Sqs(empty, servers)
    queue = created(empty, sample, sample.setup)
    with pytest.raises(CannotCompare, match="without receiving"):
        status(empty)
    with copies(empty, "dirty") as variables:
        assert Queue(sample.client, variables["STORE_URL"].rpartition("/")[2]).counts().visible == 0
    answer = queue.call("receive_message", AttributeNames=["All"], VisibilityTimeout=0)
    (message,) = answer["Messages"]
    assert message["Attributes"]["ApproximateReceiveCount"] == "1"
    assert reset(empty) == "already clean"


def test_no_message_is_sent_to_the_dead_letter_queue(empty, servers):
    sample = Sqs(empty, servers)
    queue = created(empty, sample)
    sample.client.create_queue(QueueName=f"{sample.name}-dead")
    dead = Queue(sample.client, f"{sample.name}-dead")
    policy = {"deadLetterTargetArn": dead.attributes()["QueueArn"], "maxReceiveCount": 1}
    queue.call("set_queue_attributes", Attributes={"RedrivePolicy": json.dumps(policy)})
    queue.call("send_message", MessageBody="tried once")
    queue.call("receive_message", VisibilityTimeout=0)

    found = {("leftover", "visible messages"), ("schema", "setting RedrivePolicy")}
    assert status(empty) == ("dirty", found)
    reset(empty)
    assert status(empty) == ("clean", set())
    reset(empty, undo=True)
    assert json.loads(queue.attributes()["RedrivePolicy"]) == policy
    assert consume(queue) == ["tried once"]
    assert consume(dead) == []


def test_a_message_in_flight_stops_a_reset_until_it_is_visible(empty, servers):
    queue = created(empty, Sqs(empty, servers))
    queue.call("send_message", MessageBody="busy")
    (message,) = queue.call("receive_message", VisibilityTimeout=600)["Messages"]
    assert status(empty) == ("dirty", {("leftover", "in-flight messages")})
    assert "1 in-flight message" in empty.heal("db", "reset", code=UNREACHABLE).stderr

    handle = message["ReceiptHandle"]
    queue.call("change_message_visibility", ReceiptHandle=handle, VisibilityTimeout=0)
    reset(empty)


def test_an_undo_outlasts_the_expiry_of_its_queues_messages(empty, servers):
    sample = Sqs(empty, servers)
    queue = created(empty, sample)
    queue.call("send_message", MessageBody="precious")
    reset(empty)
    (undo,) = [
        url
        for url in sample.client.list_queues(QueueNamePrefix=f"{sample.name}-heal-")["QueueUrls"]
        if url.rpartition("-")[2].startswith("u")
    ]
    assert consume(Queue(sample.client, undo.rpartition("/")[2])) == ["precious"]
    reset(empty, undo=True)
    assert consume(queue) == ["precious"]


@pytest.fixture
def one_message(empty, servers):
    sample = Sqs(empty, servers)
    sample.create_empty()
    queue = Queue(sample.client, sample.name)
    queue.call("send_message", MessageBody="shy")
    return queue, sample.client.meta.events


def test_an_empty_poll_is_not_taken_for_an_empty_queue(one_message):
    queue, events = one_message
    empty_polls = iter([(SimpleNamespace(status_code=200), {})] * 2)
    events.register("before-call.sqs.ReceiveMessage", lambda **_: next(empty_polls, None))
    assert [len(batch) for batch in moving.drain(queue)] == [1]


def test_a_message_that_could_not_be_deleted_is_an_error(one_message):
    queue, events = one_message
    failure = {"Id": "0", "Code": "InternalError", "Message": "Try later"}
    events.register(
        "after-call.sqs.DeleteMessageBatch", lambda parsed, **_: parsed.update(Failed=[failure])
    )
    with pytest.raises(ClientError, match="Try later"):
        list(moving.drain(queue))
