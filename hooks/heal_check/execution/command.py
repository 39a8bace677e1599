"""One run's folder under `.heal/runs`, and the execution of a command with the probes in it."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from heal_check import system, text
from heal_check.context import Context
from heal_check.model.ids import TestId, literal_pattern, title_pattern

if TYPE_CHECKING:
    from heal_check.runners.channel import Channel, Handler
    from heal_check.runners.process import Finished

ACTIVE = "HEAL_ACTIVE"
"""Names the repository that a run is already gating, so that a `heal run` inside it does not gate again."""


def new_run_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + os.urandom(4).hex()


@contextmanager
def run_folder(context: Context, run: str) -> Iterator[str]:
    """The folder is locked while the run lives. One that is found unlocked belongs to a run that was killed."""
    context.home.prepare()
    folder, lock = f"{context.home.runs}/{run}", system.Lock(context.home.run_lock(run))
    with system.Lock(f"{context.home.shared}/cache/runs.lock"):
        os.makedirs(folder, 0o700)
        lock.acquire()
    try:
        with context.ledger.hold(run):
            yield folder
    finally:
        remove_folder(folder)
        lock.release()


def remove_folder(top: str) -> None:
    for folder, _, names in os.walk(top, topdown=False):
        for name in names:
            system.remove_file(f"{folder}/{name}")
        try:
            os.rmdir(folder)
        except (
            OSError
        ):  # A process that outlived the run has written there again. The next run clears it.
            pass


class Launch(NamedTuple):
    command: Sequence[str]
    cwd: str
    environ: Mapping[str, str]
    timeout: float | None = None
    echo: tuple[int, int] | None = (1, 2)


class Execution:
    def __init__(
        self, context: Context, folder: str, launch: Launch, variables: Mapping[str, str]
    ) -> None:
        from heal_check.runners import injection

        self._context, self._folder, self._launch, self._variables = (
            context,
            folder,
            launch,
            variables,
        )
        environ = {**launch.environ, **variables, ACTIVE: context.root}
        self._command, self.environ = injection.inject(
            launch.command, environ, folder, context.home.cache
        )

    def prepare(
        self,
        handlers: Mapping[str, "Handler"],
        *,
        watch: Iterable[TestId] = (),
        only: TestId | None = None,
        audit: bool = False,
        after_each: bool = False,
    ) -> "Channel":
        from heal_check.runners.channel import Channel

        place, _, title = (only or "").partition("::")
        self._channel = Channel(self._folder, handlers)
        plan = {
            "root": self._context.root,
            "salt": self._context.home.salt(),
            "variables": list(self._variables),
        }
        selection = {
            "watch": list(watch),
            "only": only,
            "pattern": f"{literal_pattern(place)}::{title_pattern(title)}",
        }
        self._channel.open(plan | selection | {"audit": audit, "after_each": after_each})
        return self._channel

    def run(self) -> "Finished":
        from heal_check.runners.process import supervise

        launch, channel = self._launch, self._channel
        finished = supervise(
            self._command,
            self.environ,
            cwd=launch.cwd,
            timeout=launch.timeout,
            echo=launch.echo,
            tick=channel.poll,
            on_stop=channel.stop,
        )
        channel.poll()
        traces = (
            f"\n[heal: the traceback of {test}]\n{trace}\n"
            for test, trace in channel.traces.items()
        )
        return finished._replace(output=finished.output + text.plain("".join(traces)))
