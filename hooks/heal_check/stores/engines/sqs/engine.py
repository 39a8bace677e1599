"""The engine for SQS. Each run gets a queue of its own.

SQS cannot list a queue, so a reset moves the messages: each batch is written to the undo's journal
and queue, read back, and only then deleted. Delayed and in-flight messages cannot be read at all.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial

from heal_check import system, text
from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.engines import aws, messages
from heal_check.stores.engines.listing import Item, Listing
from heal_check.stores.engines.sqs import moving, settings
from heal_check.stores.engines.sqs.journal import Journal
from heal_check.stores.engines.sqs.queue import SETTLING_SECONDS, Counts, Queue
from heal_check.stores.errors import CannotCompare
from heal_check.stores.markers import Marker
from heal_check.stores.messages import finishing_reset
from heal_check.stores.reading import Table
from heal_check.stores.reports import Difference

_NAME = r"[\w-]{1,75}(?:\.fifo)?"
_VISIBLE = "visible messages"
_PURGE_SECONDS = 60


class Sqs(aws.AwsEngine):
    def __init__(self, database: Database, repo: Repo) -> None:
        super().__init__(database, repo, "sqs", _NAME)

    def _queue(self, name: str) -> Queue:
        return Queue(self.client, name)

    def _journal_path(self, name: str) -> str:
        return f"{self.folder}/{name}.messages"

    def url(self, name: str, like: str) -> str:
        if like.startswith("sqs://"):
            return self._queue(name).url
        return super().url(name, like)

    def scratch(self, tag: str) -> str:
        suffix = ".fifo" if self.shared.endswith(".fifo") else ""
        return self.prefix + tag + suffix

    def _starting_with(self, prefix: str) -> list[str]:
        """Without MaxResults, SQS stops at 1,000 queues and does not say that there are more."""
        paginator = self.client.get_paginator("list_queues")
        pages = paginator.paginate(QueueNamePrefix=prefix, MaxResults=1000)
        return [url.rpartition("/")[2] for page in pages for url in page.get("QueueUrls", ())]

    def names(self) -> list[str]:
        return self._starting_with(self.prefix)

    def exists(self, name: str) -> bool:
        return name in self._starting_with(name)

    def marker(self, name: str) -> Marker | None:
        try:
            return aws.marker_in(self._queue(name).tags())
        except self.client.exceptions.QueueDoesNotExist:
            # SQS goes on listing a queue for a while after it is deleted.
            return None

    def _counts(self, name: str) -> Counts:
        if os.path.exists(self._journal_path(name)):
            with Journal(self._journal_path(name)) as journal:
                if journal.is_complete():
                    return Counts(visible=journal.count(), delayed=0, in_flight=0)
        return self._queue(name).counts()

    @contextmanager
    def read(self, name: str) -> Iterator[Listing]:
        """Only counts and settings, since receiving a message changes it."""
        titles = (_VISIBLE, "delayed messages", "in-flight messages")
        tables = {
            title: (Table(["number"]), partial(_numbered, count))
            for title, count in zip(titles, self._counts(name), strict=True)
        }
        yield Listing(tables, settings.read(self._queue(name), self.shared).described)

    def closer_look(self, name: str, seed: str) -> list[Difference]:
        queue = self._queue(name)
        is_ignored = any(fnmatchcase(_VISIBLE, glob) for glob in self.database.ignore)
        if is_ignored or not queue.counts().visible:
            return []
        if not self.may_write:
            # Even a message that is released at once counts as received, and its consumer may
            # give up on it for that.
            raise CannotCompare(messages.cannot_look(self.database.name))
        with self._contents(seed) as expected:
            found = moving.look(queue) if moving.can_be_looked_at(queue, expected) else []
            if len(found) < expected.count():
                raise CannotCompare(messages.cannot_look(self.database.name))
            if moving.are_equal(queue, found, expected):
                return []
        return [Difference("changed", _VISIBLE, f"{_VISIBLE}: they are not the seed's")]

    def unsavable(self, name: str) -> list[str]:
        counts = self._counts(name)
        hidden = {"delayed message": counts.delayed, "in-flight message": counts.in_flight}
        return [text.count(count, noun) for noun, count in hidden.items() if count]

    def mismatches(self, original: str, copy: str) -> list[str]:
        expected = self._counts(original).visible
        self._queue(copy).wait_until(lambda counts: counts.visible >= expected, SETTLING_SECONDS)
        return super().mismatches(original, copy)

    def mark(self, name: str, marker: Marker) -> None:
        self._queue(name).call("tag_queue", Tags=aws.marker_tags(marker))

    def create(self, name: str, marker: Marker) -> None:
        attributes = {}
        if self.exists(self.shared):
            shared = self._queue(self.shared).attributes()
            attributes = {key: shared[key] for key in settings.INHERITED if key in shared}
        if name.endswith(".fifo"):
            attributes["FifoQueue"] = "true"
        self.client.create_queue(
            QueueName=name, Attributes=attributes, tags=aws.marker_tags(marker)
        )

    def _record(self, name: str) -> None:
        with Journal(self._journal_path(name)) as journal:
            if not journal.is_complete():
                moving.record(self._queue(name), journal)

    @contextmanager
    def _contents(self, name: str) -> Iterator[Journal]:
        """The messages of a scratch queue."""
        self._record(name)
        with Journal(self._journal_path(name)) as journal:
            yield journal
        if (self.marker(name) or {}).get("role") == "clone":
            # Tests go on changing it.
            system.remove_file(self._journal_path(name))

    def seal(self, name: str) -> None:
        if not self.unsavable(name):
            self._record(name)

    def copy(self, source: str, target: str, marker: Marker) -> None:
        self.create(target, marker)
        self._fill(source, target)

    def _fill(self, source: str, target: str) -> None:
        original = self._queue(source)
        wanted = settings.read(original, target)
        if source != self.shared:
            with self._contents(source) as journal:
                moving.fill(self._queue(target), journal, wanted)
            return
        settings.write(self._queue(target), wanted)
        if total := sum(original.counts()):
            system.say(messages.copied_without_messages(self.database.name, total))

    def rescue(self, name: str) -> str:
        rescued = self.new_name("rescued")
        self.create(rescued, {"role": "rescued"})
        with Journal(self._journal_path(rescued)) as journal:
            moving.take(self._queue(name), self._queue(rescued), journal, but=())
        system.say(finishing_reset(self.database.name, rescued))
        return rescued

    def overwrite_saved(self, source: str, target: str, keep: str) -> None:
        """Saving took the messages out. One that has arrived since then stays."""
        self._fill(source, target)

    def overwrite(self, source: str, target: str) -> None:
        for _ in moving.drain(self._queue(target)):
            pass
        self._fill(source, target)

    def replace(self, source: str, target: str, keep: str, marker: Marker) -> None:
        before = self.marker(target) or {}
        self.require_whole(self.unsavable(target))
        # Whatever could fail in reading the source fails now.
        self._record(source)
        self._prepare_undo(target, keep)
        self.mark(target, {**before, "seed": None, "pending": source, "next": marker})
        self._move(source, target, keep)
        self.mark(target, marker)

    def _prepare_undo(self, original: str, keep: str) -> None:
        """An empty queue, which provably has the settings of the original."""
        self.create(keep, {"role": "unfinished"})
        wanted = settings.read(self._queue(original), keep)
        settings.write(self._queue(keep), wanted)
        saved = settings.read(self._queue(keep), keep).described()
        self.require_whole(
            [name for name, value in wanted.described().items() if saved.get(name) != value]
        )
        with Journal(self._journal_path(keep)):
            self.mark(keep, {"role": "undo"})

    def _move(self, source: str, target: str, keep: str) -> None:
        queue = self._queue(target)
        with Journal(self._journal_path(keep)) as undo, self._contents(source) as new:
            # Once the undo is complete, the queue may hold some of the new messages already.
            moving.take(queue, self._queue(keep), undo, but=new if undo.is_complete() else ())
        if self.accepts_loss and any(queue.counts()):
            self._purge(queue)
        self._fill(source, target)

    def _purge(self, queue: Queue) -> None:
        """Only this reaches hidden messages. On AWS it also takes those of the next minute."""
        try:
            queue.call("purge_queue")
        except self.client.exceptions.PurgeQueueInProgress:
            time.sleep(_PURGE_SECONDS)
            queue.call("purge_queue")
        if queue.is_on_aws:
            time.sleep(_PURGE_SECONDS)

    def finish_replace(self, name: str, marker: Marker) -> Marker | None:
        """Counts cannot tell a queue that is half moved from one that is untouched."""
        source = marker["pending"]
        keep = marker.get("next", {}).get("undo")
        if not self.exists(source) or not keep or not os.path.exists(self._journal_path(keep)):
            return None
        with Journal(self._journal_path(keep)) as undo:
            moving.recover_in_flight(self._queue(name), undo)
        self._move(source, name, keep)
        return marker["next"]

    def drop(self, name: str) -> None:
        self._queue(name).call("delete_queue")
        system.remove_file(self._journal_path(name))


def _numbered(count: int) -> Iterator[Item]:
    return ({"number": number + 1} for number in range(count))
