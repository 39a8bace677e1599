"""One command as it was given to `heal run`, and how its run ended."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from heal_check import text
from heal_check.agents import registry
from heal_check.attempts.states import States, redact_words
from heal_check.context import Context
from heal_check.execution.command import new_run_id
from heal_check.model import ids
from heal_check.model.entries import Entry
from heal_check.model.ids import TestId
from heal_check.runners import commands

_MAX_NOTE = 1000


class Options(NamedTuple):
    command: Sequence[str]
    cause: str | None = None
    hypothesis: str | None = None
    timeout: float | None = None
    reset: bool = False
    junit: str | None = None


class Result(NamedTuple):
    """How a run through the gate ended."""

    exit_code: int
    message: str = ""
    """What heal has to say, for the agent."""
    refused: tuple[TestId, ...] = ()
    failed: tuple[TestId, ...] = ()
    output: str = ""
    """The runner's output, with secrets hidden. Of a very long one, the start and the end.

    For a refused repeat, it is the output that was saved.
    """


class Invocation:
    def __init__(self, context: Context, options: Options, environ: Mapping[str, str]) -> None:
        self.context = context
        self.options = options
        self.environ = environ
        self.run = new_run_id()
        self.timeout = options.timeout or context.config.timeout
        self.folder = context.repo.relative(context.cwd)
        self.known = commands.recognise(options.command)
        """The command's parts, if it starts a known runner directly."""
        self._words = commands.canonical(options.command)
        launcher = self._words
        if self.known:
            launcher = self.known.launcher
            arguments = self.known.arguments
            self._words = [*launcher, *arguments.selection, *arguments.options]
        self.launcher = text.digest(*launcher, size=8)

    @cached_property
    def selection(self) -> str:
        """A digest that is equal for commands which differ only in what they display."""
        words = [word.replace(self.context.root, "") for word in self._words]
        return text.digest(self.context.home.salt(), self.folder, *words)

    @cached_property
    def name(self) -> TestId:
        """The name under which the command is tracked when it gives no per-test results."""
        line = text.shell(redact_words(self.context, self._words))
        if self.folder == ".":
            return line
        return f"{line} (in {self.folder})"

    @cached_property
    def named_places(self) -> set[str]:
        """The files and packages that the command line names."""
        if not self.known:
            return set()
        repo = self.context.repo
        words = self.known.arguments.selection
        return {repo.relative(f"{self.context.cwd}/{ids.place(word)}") for word in words}

    @property
    def detail(self) -> Sequence[str]:
        return self.known.arguments.detail if self.known else ()

    @cached_property
    def hiding(self) -> Sequence[str]:
        if self.known:
            return self.known.arguments.hiding
        return commands.hiding_options(self.options.command)

    @property
    def junit(self) -> str | None:
        """Where the command writes its report, from the working folder or absolute."""
        if self.options.junit:
            return self.options.junit
        configured = self.context.config.junit
        if configured and not self.known:
            return f"{self.context.root}/{configured}"
        return None

    @cached_property
    def reports(self) -> str | None:
        """That place or, for a build tool, those that it usually writes to, one on each line."""
        if self.junit or not commands.any_tool_of(self.options.command):
            return self.junit
        from heal_check.runners import junit  # Most commands have a probe, and no report.

        return junit.default_place(self.options.command)

    def safe_words(self, earlier: Entry | None = None) -> list[str]:
        """The command without its secrets.

        The search for those visits every folder, so words that an `earlier` entry of the log
        already has as they are go without it.
        """
        words = list(self.options.command)
        if earlier and earlier.get("argv") == words:
            return words
        return redact_words(self.context, words)

    def fields(self, states: States, earlier: Entry | None = None) -> Entry:
        """The log fields that every entry of this run has."""
        context = self.context
        argv = self.safe_words(earlier)
        return {
            "run": self.run,
            "attempt": None,
            "code_hash": states.code_hash,
            "tree": states.snapshot.tree,
            "head": states.snapshot.head,
            "command": text.shell(argv),
            "cause": self._note(self.options.cause),
            "hypothesis": self._note(self.options.hypothesis),
            "agent": context.agent,
            "person": context.person,
            "session": registry.session(self.environ),
            "database": states.database,
            "signature": None,
            "log": None,
            "worktree": context.worktree,
            "clone": context.clone,
            "pristine": states.snapshot.pristine,
            "argv": argv,
            "launcher": len(self.known.launcher) if self.known else 0,
            "selection": self.selection,
            "folder": self.folder,
        }

    def _note(self, words: str | None) -> str | None:
        if not words:
            return None
        return text.line(self.context.redact(words), _MAX_NOTE)
