"""`heal why`: finds the cause of a failure by experiment, or reuses the answer that it has."""

from heal_check import hashing, languages, system, text
from heal_check.attempts import escalation, naming
from heal_check.attempts.recovery import recover
from heal_check.attempts.states import States
from heal_check.changes import snapshot
from heal_check.context import Context
from heal_check.diagnosis import facts, messages, saved_results
from heal_check.diagnosis.explanation import Explanation, Finding
from heal_check.diagnosis.history import History, without_marker
from heal_check.diagnosis.progress import Progress
from heal_check.diagnosis.reasoning.cause import CauseSearch, Facts
from heal_check.diagnosis.reasoning.recorded_runs import Observation, RecordedRuns, Step, Trial
from heal_check.diagnosis.running import TrialRunner
from heal_check.diagnosis.saved_results import SavedResults
from heal_check.execution.executor import Executor
from heal_check.ledger import output
from heal_check.model import ids
from heal_check.model.entries import Entry, Subject
from heal_check.model.ids import TestId
from heal_check.model.state import State
from heal_check.runners import RUNNERS, runner

MAX_RUNS = 60
MAX_SECONDS = 300


def why(
    context: Context,
    name: str,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    progress: bool = False,
) -> Explanation:
    """`name` is a test's id, or any unambiguous end of it. The budget is for this call alone."""
    context.ledger.connect()
    recover(context)
    test = _resolve(context, name)
    context.home.prepare()
    runs = max_runs or MAX_RUNS
    seconds = max_seconds or MAX_SECONDS
    explanation = _explain(context, test, runs, seconds, progress)
    if explanation.cause in ("environment", "unknown") and explanation.details["complete"]:
        # A script may set up what the test needs, and hide the runner from the probes.
        command = facts.command_that_names(context, test)
        if command and explanation.runs < runs:
            seconds_left = seconds - explanation.seconds
            return _explain(context, command, runs - explanation.runs, seconds_left, progress)
    return explanation


def _explain(
    context: Context, test: TestId, max_runs: int, max_seconds: float, progress: bool
) -> Explanation:
    lock = saved_results.lock(context, test)
    if not lock.acquire(block=False):
        if progress:
            system.say("waiting for another `heal why` about the same test")
        lock.acquire()
    shown = Progress(is_shown=progress)
    try:
        return _Case(context, test, shown).solve(max_runs, max_seconds)
    finally:
        shown.end()
        lock.release()


def _resolve(context: Context, name: str) -> TestId:
    """The name of a function whose cases fail means the first of them."""
    found = naming.in_source(context, name)
    if len({languages.function_of(test) for test in found}) == 1:
        return found[0]
    return naming.resolve(context, name)


class _Case:
    def __init__(self, context: Context, test: TestId, progress: Progress) -> None:
        self._context = context
        self._test = test
        self._progress = progress
        streaks = context.streaks()
        self._subject: Subject = streaks[test].subject if test in streaks else "test"
        self._failure = facts.failure_to_explain(context, test)
        self._on_disk = hashing.take(context.repo)
        # Typing a skip changes nothing about why the test fails.
        lifted = without_marker(context.project(), test)
        self._snapshot = snapshot.with_files(context.repo, self._on_disk, lifted)
        self._entries = facts.own_entries(context, test)
        states = States(context, self._snapshot, context.repo.env, streaks.values())
        runtime = (self._failure or Entry()).get("runtime") or states.outside(program="")
        self._state: State = states.state(runtime, launcher="")
        self._other_variables = states.changed_variables(self._failure) if self._failure else []
        self._runs = 0

    def solve(self, max_runs: int, max_seconds: float) -> Explanation:
        context = self._context
        with Executor(context, self._like(), self._progress.tick, allow_whole=True) as executor:
            recipe = executor.recipe(self._test)
            known = facts.gather(
                context, self._test, self._failure, self._state, self._entries, recipe
            )
            known = known._replace(other_variables=self._other_variables)
            history = History(context, self._test, self._snapshot.tree, self._entries)
            kept = SavedResults(context, self._test, self._state_key(history, known))
            finding = self._reusable(kept, known)
            is_reused = finding is not None
            if finding is None:
                trials = TrialRunner(
                    context, executor, history, self._subject, self._failure, known
                )
                runs = self._recorded_runs(trials, kept, max_runs, max_seconds)
                finding = CauseSearch(runs, history, known).conclude()
                self._complete(finding, executor, known)
                self._keep(kept, finding)
        if not is_reused:
            # A trial in the working tree may have written files there, which are no edit.
            snapshot.note_outputs(context.repo, self._on_disk, hashing.take(context.repo))
        explanation = self._explanation(finding, kept.seconds, is_reused=is_reused)
        self._log(explanation, finding)
        return explanation

    def _like(self) -> Entry | None:
        """The failing run, with the seed by which it was shuffled."""
        if self._failure is None:
            return None
        like: Entry = {**self._failure, "subject": self._subject}
        runtime = like.get("runtime") or {}
        saved = output.locate(self._context.home, like.get("log"))
        if saved and runtime.get("runner") in RUNNERS:
            said = text.decode(system.read_file(saved) or b"")
            options = runner(runtime["runner"]).pinned(
                runtime.get("options", []), said, ids.place(self._test)
            )
            like["runtime"] = {**runtime, "options": options}
        return like

    def _state_key(self, history: History, known: Facts) -> str:
        """All that a trial's result may depend on, besides the trial itself."""
        state = self._state
        installed = (state.dependencies, state.installed, state.interpreter)
        started = (state.environment, state.options, state.folder)
        commits = (self._snapshot.head, history.base)
        return text.digest(state.code_hash, installed, started, commits, *known.dirt)

    def _reusable(self, kept: SavedResults, known: Facts) -> Finding | None:
        finding = kept.finding
        if finding is None or not finding.details["complete"]:
            return None
        if kept.about == self._failure_id:
            return finding
        # It has failed again since, which may have shown something that the trials did not.
        if finding.cause != "unknown" and finding.signature == known.signature:
            return finding
        kept.record.clear()
        kept.seconds = 0.0
        return None

    @property
    def _failure_id(self) -> str:
        return self._failure.get("id", "") if self._failure else ""

    def _recorded_runs(
        self, trials: TrialRunner, kept: SavedResults, max_runs: int, max_seconds: float
    ) -> RecordedRuns:
        progress = self._progress
        seconds_before = kept.seconds

        def perform(trial: Trial, step: Step) -> Observation:
            self._runs += 1
            progress.begin(messages.doing(self._runs, trial, step))
            seen = trials.run(trial)
            if self._runs == 1:
                kept.depends_on([*trials.ignored_files_read(), *seen.missing])
            return seen

        def save() -> None:
            kept.seconds = seconds_before + progress.seconds
            kept.save()

        def is_out_of_time() -> bool:
            # However short the time, each call gets one run further.
            return self._runs > 0 and progress.seconds >= max_seconds

        return RecordedRuns(perform, kept.record, max_runs, is_out_of_time, save)

    def _complete(self, finding: Finding, executor: Executor, known: Facts) -> None:
        details = finding.details
        if "polluters" in details:
            polluters = details["polluters"]
            details["command"] = executor.command_to_type(
                [*polluters, self._test], shuffled=known.all_preceded(polluters)
            )
        if "diff" in details:
            details["diff"] = self._context.redact(details["diff"])

    def _keep(self, kept: SavedResults, finding: Finding) -> None:
        """A service can be started, or a cache cleared, with no trace in the state."""
        is_outside = finding.cause == "environment" or finding.details.get("reason") == "no result"
        if is_outside:
            kept.forget()
            return
        kept.finding = finding
        kept.about = self._failure_id
        kept.save()
        kept.prune_others()

    def _explanation(self, finding: Finding, seconds: float, *, is_reused: bool) -> Explanation:
        heal = self._context.heal
        return Explanation(
            self._test,
            finding.cause,
            summary=messages.summary(self._test, finding, heal),
            message=messages.message(self._test, finding, heal, seconds, reused=is_reused),
            details=finding.details,
            runs=sum(finding.details["tried"].values()),
            seconds=seconds,
            reused=is_reused,
        )

    def _log(self, explanation: Explanation, finding: Finding) -> None:
        context = self._context
        entry: Entry = {
            "kind": "why",
            "test": self._test,
            "worktree": context.worktree,
            "agent": context.agent,
            "head": self._snapshot.head,
            "tree": self._snapshot.tree,
            "code_hash": self._state.code_hash,
            "answer": explanation.answer(),
            "old": finding.old,
            "signature_id": text.digest(finding.signature),
        }
        with context.ledger.transaction() as view:
            streak = view.streaks.get(self._test)
            is_logged = explanation.reused and (streak is None or streak.answer == entry["answer"])
            if not is_logged:
                view.append([entry])
        escalation.update_ticket(context, self._test)
