"""Takes messages out of a queue, looks at them where they are, and puts them in."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator

from botocore.exceptions import ClientError

from heal_check.errors import Unreachable
from heal_check.stores.engines import aws, messages
from heal_check.stores.engines.sqs import settings
from heal_check.stores.engines.sqs.journal import Journal
from heal_check.stores.engines.sqs.queue import (
    HIDDEN_SECONDS,
    LARGEST_BATCH,
    SETTLING_SECONDS,
    Message,
    Queue,
)
from heal_check.stores.engines.sqs.settings import Settings

_MOST_TO_LOOK_AT = 1000


def drain(queue: Queue) -> Iterator[list[Message]]:
    """Each batch is deleted when the next is asked for, so the caller can save it first."""
    deadline = time.monotonic() + SETTLING_SECONDS
    # A stand-in has one server, so waiting for it to find nothing would be a second lost.
    wait_seconds = 1 if queue.is_on_aws else 0
    while True:
        if batch := queue.receive(wait_seconds):
            yield batch
            queue.delete(batch)
            deadline = time.monotonic() + SETTLING_SECONDS
            continue
        # Even a poll that waits may come back empty from a queue that is not. Only what is
        # received is deleted, so a message that the count misses too stays where it is.
        left = queue.counts().visible
        if not left:
            return
        if time.monotonic() > deadline:
            raise Unreachable(messages.queue_holds_back(queue.name, left))
        wait_seconds = 1


def _save(batch: list[Message], journal: Journal) -> None:
    journal.add(batch)
    if not all(map(journal.holds, batch)):
        raise Unreachable(messages.JOURNAL_IS_DAMAGED)


def record(queue: Queue, journal: Journal) -> None:
    """Write down the messages of a scratch queue, by taking them out and putting them back."""
    own = settings.read(queue, queue.name)
    settings.write(queue, own.for_moving())
    if journal.count():
        recover_in_flight(queue, journal)
    for batch in drain(queue):
        _save(batch, journal)
    journal.mark_complete()
    fill(queue, journal, own)


def take(queue: Queue, keep: Queue, journal: Journal, but: Iterable[Message]) -> None:
    """Move the messages to a journal and to its queue, `but` for those that heal itself put in."""
    heals_own = Counter(message.content for message in but)
    settings.write(queue, settings.read(queue, queue.name).for_moving())
    for batch in drain(queue):
        users = []
        for message in batch:
            if heals_own[message.content]:
                heals_own[message.content] -= 1
            else:
                users.append(message)
        _save(users, journal)
        for message in users:
            _send_if_it_fits(keep, message)
    journal.mark_complete()


def _send_if_it_fits(keep: Queue, message: Message) -> None:
    """A queue may hold a message that is over its present size limit. The journal has that too."""
    try:
        keep.send(message)
    except ClientError as error:
        if aws.error_code(error) != "InvalidParameterValue":
            raise


def recover_in_flight(queue: Queue, journal: Journal) -> None:
    """After a kill: bring back the batch that heal had received and not yet deleted."""
    queue.release(journal.last(LARGEST_BATCH))
    # If it was not even written down, it shows up again by itself.
    queue.wait_until(lambda counts: not counts.in_flight, HIDDEN_SECONDS + 2)


def fill(queue: Queue, contents: Iterable[Message], wanted: Settings) -> None:
    settings.write(queue, wanted.for_moving())
    for message in contents:
        queue.send(message)
    settings.write(queue, wanted)


def look(queue: Queue) -> list[Message]:
    """As many visible messages as can be seen without deleting or losing any.

    Each counts as received once more, which under a redrive policy could send it away.
    """
    if queue.attributes().get("RedrivePolicy"):
        return []
    expected = min(queue.counts().visible, _MOST_TO_LOOK_AT)
    seen: dict[str, Message] = {}
    try:
        while len(seen) < expected:
            batch = {message.id: message for message in queue.receive()}
            is_news = not batch.keys() <= seen.keys()
            seen |= batch
            if not is_news:
                break
    finally:
        queue.release(list(seen.values()))
    return list(seen.values())


def can_be_looked_at(queue: Queue, journal: Journal) -> bool:
    """Whether `look` would see all of these messages, if they were in that queue."""
    if journal.count() > _MOST_TO_LOOK_AT:
        return False
    groups = Counter(message.group for message in journal)
    return not queue.is_fifo or all(size <= LARGEST_BATCH for size in groups.values())


def are_equal(queue: Queue, first: Iterable[Message], second: Iterable[Message]) -> bool:
    return _in_comparable_order(queue, first) == _in_comparable_order(queue, second)


def _in_comparable_order(queue: Queue, contents: Iterable[Message]) -> list[str]:
    """Only a FIFO queue keeps an order, and only within a group."""
    if queue.is_fifo:
        return [message.content for message in sorted(contents, key=lambda each: each.group)]
    return sorted(message.content for message in contents)
