"""Runs tests on clean stores with their markers lifted, and gives the state that they ran on.

A file with a marker lifted exists only in a scratch folder. The working tree is never edited.
"""

from collections.abc import Mapping, Sequence

from heal_check import hashing, text
from heal_check.attempts.states import States, redact_words
from heal_check.changes import snapshot
from heal_check.context import Context
from heal_check.execution.databases import Isolation
from heal_check.execution.executor import Executor
from heal_check.execution.results import Results
from heal_check.model.entries import Entry, Purpose, Runtime
from heal_check.model.ids import TestId
from heal_check.model.state import State


class CleanRuns:
    def __init__(
        self, context: Context, executor: Executor, lifted: Mapping[str, bytes], purpose: Purpose
    ) -> None:
        """`lifted` has the content that stands in for each file with a marker."""
        self._context = context
        self._executor = executor
        self._lifted = lifted
        self._purpose = purpose
        self._before = hashing.take(context.repo)
        self.run_id = executor.run_id
        self.states = States(
            context,
            snapshot.with_files(context.repo, self._before, lifted),
            context.repo.env,
            context.streaks().values(),
            database="clean" if context.stores else "none",
        )

    def run(
        self, tests: Sequence[TestId], stores: Isolation = "clean", watch: Sequence[TestId] = ()
    ) -> Results:
        if self._lifted:
            return self._executor.run(tests, None, self._lifted, stores, watch=watch)
        try:
            return self._executor.run(tests, stores=stores, watch=watch)
        finally:
            # It ran in the working tree, where what it wrote must not count as an edit.
            after = hashing.take(self._context.repo)
            snapshot.note_outputs(self._context.repo, self._before, after)

    def runtime(self, test: TestId, results: Results | None = None) -> Runtime:
        """What the test's runner said of itself or, failing that, what can be told from outside."""
        hello = None
        if results:
            hello = results.hello(test)
        if hello:
            return self.states.inside(*hello)
        return self.states.outside(self._executor.recipe(test).command[0])

    def entry(self, test: TestId, state: State) -> Entry:
        """The fields that every log entry of a verification has."""
        context = self._context
        recipe = self._executor.recipe(test)
        argv = redact_words(context, recipe.command)
        entry: Entry = {
            "kind": "verify",
            "purpose": self._purpose,
            "run": self.run_id,
            "test": test,
            "subject": "test",
            "head": self._before.head,
            "command": text.shell(argv),
            "argv": [] if recipe.configured else argv,
            "launcher": recipe.launcher,
            "folder": context.repo.relative(recipe.cwd),
            "cause": None,
            "hypothesis": None,
            "signature": None,
            "log": None,
            "agent": context.agent,
            "worktree": context.worktree,
            "clone": context.clone,
            **state.fields(),
        }
        if recipe.whole and recipe.junit:
            entry["junit"] = "\n".join(map(context.repo.relative, recipe.junit.split("\n")))
        return entry
