"""One run's folder under `.heal/runs`, and the execution of a command with the probes in it.

Every `heal run` imports this module, and a refused one starts nothing. So what only a started
command needs is imported where it is used.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from heal_check import system, text
from heal_check.context import Context
from heal_check.execution.head_start import HeadStart
from heal_check.model.ids import TestId

if TYPE_CHECKING:
    from heal_check.runners.channel import Channel, Handler
    from heal_check.runners.process import Finished

ACTIVE = "HEAL_ACTIVE"
"""Names the repository that a run is gating, so that a `heal run` inside it does not gate again."""


def new_run_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + os.urandom(4).hex()


def start_of(run: str) -> float | None:
    """The second in which a run began, which its id gives."""
    import calendar  # Only experiments ask.

    try:
        return calendar.timegm(time.strptime(run.rpartition("-")[0], "%Y%m%d-%H%M%S"))
    except ValueError:
        return None


@contextmanager
def run_folder(context: Context, run: str) -> Iterator[str]:
    """The folder is locked while the run lives. One that is found unlocked is a killed run's."""
    context.home.prepare()
    folder = f"{context.home.runs}/{run}"
    lock = system.Lock(context.home.run_lock(run))
    with system.Lock(f"{context.home.shared}/cache/runs.lock"):
        system.make_folder(folder, 0o700)
        lock.acquire()
    try:
        with context.ledger.hold(run):
            yield folder
    finally:
        remove_folder(folder)
        lock.release()


def remove_folder(top: str) -> None:
    """Remove a run's folder, and the scratch folder that it links to."""
    if os.path.islink(f"{top}/scratch"):
        from heal_check.execution.scratch import location

        location.give_back(top)
    for folder, _, names in os.walk(top, topdown=False):
        for name in names:
            system.remove_file(f"{folder}/{name}")
        try:
            os.rmdir(folder)
        except OSError:
            # A process that outlived the run has written there again. The next run clears it.
            pass


class Launch(NamedTuple):
    command: Sequence[str]
    cwd: str
    environ: Mapping[str, str]
    timeout: float | None = None
    echo: tuple[int, int] | None = (1, 2)
    root: str | None = None
    """The top of the tree that it runs in, if that is not the working tree."""
    head_start: HeadStart | None = None


class Execution:
    """A command with the probes in it. `prepare` tells them what to do, and `run` starts it."""

    def __init__(
        self, context: Context, folder: str, launch: Launch, variables: Mapping[str, str]
    ) -> None:
        """`variables` point the tests at their stores."""
        from heal_check.runners import injection

        self._context = context
        self._folder = folder
        self._launch = launch
        self._variables = variables
        self._root = launch.root or context.root
        environ = {**launch.environ, **variables, ACTIVE: self._root}
        self._command, self.environ = injection.inject(
            launch.command, environ, folder, context.home.cache, carried=[*variables, ACTIVE]
        )

    def prepare(
        self,
        handlers: Mapping[str, "Handler"],
        *,
        watch: Iterable[TestId] = (),
        tests: Sequence[TestId] = (),
        audit: bool = False,
        after_each: bool = False,
        off_limits: Iterable[str] = (),
    ) -> "Channel":
        """`runners.channel.plan` says what each option means."""
        from heal_check.runners import channel

        plan = channel.plan(
            self._root,
            self._context.home.salt(),
            self._variables,
            watch=watch,
            tests=tests,
            audit=audit,
            after_each=after_each,
            off_limits=off_limits,
        )
        self._channel = channel.Channel(self._folder, handlers)
        self._channel.open(plan)
        return self._channel

    def run(self, tick: Callable[[], object] | None = None) -> "Finished":
        """`tick` is called many times a second while the command runs."""
        from heal_check.runners.process import supervise

        channel = self._channel

        def poll() -> None:
            channel.poll()
            if tick:
                tick()

        waiting = None
        if self._launch.head_start:
            waiting = self._launch.head_start.take(self._command, self.environ)
        finished = supervise(
            self._command,
            self.environ,
            cwd=self._launch.cwd,
            timeout=self._launch.timeout,
            echo=self._launch.echo,
            tick=poll,
            on_stop=channel.stop,
            waiting=waiting,
        )
        channel.poll()
        traces = "".join(
            f"\n[heal: the traceback of {test}]\n{trace}\n"
            for test, trace in channel.traces.items()
        )
        return finished._replace(output=finished.output + text.plain(traces))
