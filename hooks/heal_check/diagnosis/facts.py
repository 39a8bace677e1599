"""Gathers what the log, the source and the stores say about a failure, before any trial."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from heal_check import languages
from heal_check.attempts.reach import Reaches
from heal_check.context import Context
from heal_check.diagnosis.explanation import LeftOut
from heal_check.diagnosis.reasoning.cause import Facts
from heal_check.execution import databases, order
from heal_check.execution.recipes import Recipe
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model import ids
from heal_check.model.entries import Entry, is_failure
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Reach
from heal_check.model.state import State

_SMALL_SUITE_FILES = 10
"""Up to this many test files, running all the earlier ones is worth it without any sign."""


def own_entries(context: Context, test: TestId) -> list[Entry]:
    """This worktree's lines of the log that are about the test, or sum a run up."""
    return [
        entry
        for entry in context.ledger.history(context.worktree)
        if entry.get("worktree") == context.worktree
        and (entry.get("test") == test or entry["kind"] == "run")
    ]


def failure_to_explain(context: Context, test: TestId) -> Entry | None:
    """The last failure of the test's streak, here if there is one."""
    streak = context.streaks().get(test)
    failures = streak.failures if streak else []
    here = [entry for entry in failures if entry.get("worktree") == context.worktree]
    # A verification runs it alone, so an ordinary run says more about how it is started.
    ordinary = [entry for entry in here if entry["kind"] != "verify"]
    return next(reversed(ordinary or here or failures), None)


def command_that_names(context: Context, test: TestId) -> TestId | None:
    """If the log has no failure of the test's own: a failing command whose error names it."""
    streaks = context.streaks()
    if test in streaks or not ids.has_name(test):
        return None
    name = rf"(?<!\w){re.escape(ids.title(test))}(?!\w)"
    for streak in streaks.values():
        failure = streak.last_failure_in(context.worktree)
        if streak.subject == "command" and failure and re.search(name, failure.get("error", "")):
            return streak.test
    return None


def gather(
    context: Context,
    test: TestId,
    failure: Entry | None,
    state: State,
    entries: Sequence[Entry],
    recipe: Recipe,
) -> Facts:
    logged = failure or Entry()
    reach = Reaches(context).of(logged) or Reach()
    preceded_by, beside = _recorded_order(context, test, logged)
    can_order = not recipe.whole and ids.has_name(test)
    left_out: list[LeftOut] = [] if can_order else ["order"]
    shared = [store.name for store in context.stores if not store.clones]
    dirt = [each for each in databases.dirt(context) if each.name in shared] if shared else []
    is_wide = logged.get("width", 1) > 1
    same_runs = [entry for entry in entries if entry.get("code_hash") == state.code_hash]
    facts = Facts(
        signature=logged.get("signature"),
        error=logged.get("error", ""),
        refused=sorted(reach.refused),
        missing=sorted(reach.missing),
        written=ignored(context, sorted(reach.written & reach.files)),
        same_state=failure is not None and _is_same(State.of(failure), state),
        passed_on_this_state=any(_is_plain_pass(entry, state) for entry in same_runs),
        began_dirty=logged.get("database") == "dirty",
        dirt=databases.describe(dirt),
        left_by=_last_run_on_clean_stores(entries) if dirt else None,
        left_out=left_out,
    )
    if not can_order:
        return facts
    others = [*preceded_by, *beside]
    declared = _declared_before(context, test, others, _ran_without_failing(same_runs))
    return facts._replace(
        preceded_by=preceded_by,
        beside=beside,
        usually_after=declared.likely,
        whole_suite_before=declared.whole_suite,
        order_is_lost=is_wide and not others,
    )


def ignored(context: Context, paths: list[str]) -> list[str]:
    """Those of the files that git ignores."""
    if not paths:
        return []
    tree = context.project().tree
    return [path for path in paths if tree.blob(path) is None]


def _is_same(then: State, now: State) -> bool:
    return (
        then.code_hash == now.code_hash
        and then.dependencies == now.dependencies
        and then.environment == now.environment
    )


def _is_plain_pass(entry: Entry, state: State) -> bool:
    return entry.get("result") == "passed" and _is_same(State.of(entry), state)


def _ran_without_failing(entries: Sequence[Entry]) -> bool:
    """Whether there was a run of several tests in which this one may have passed."""
    failed = {entry.get("run") for entry in entries if is_failure(entry)}
    return any(entry.get("width", 0) > 1 and entry.get("run") not in failed for entry in entries)


def _recorded_order(
    context: Context, test: TestId, failure: Entry
) -> tuple[list[TestId], list[TestId]]:
    """The tests that its worker ran before it, and the other tests of the same language."""
    preceded_by: list[TestId] = []
    beside: list[TestId] = []
    language = languages.of(ids.place(test))
    for tests in order.load(context, failure.get("run", "")).values():
        if test in tests:
            place = tests.index(test)
            preceded_by += tests[:place]
            beside += tests[place + 1 :]
        else:
            beside += [other for other in tests if languages.of(ids.place(other)) is language]
    return _separate_from(test, preceded_by), _separate_from(test, beside)


def _separate_from(test: TestId, others: Sequence[TestId]) -> list[TestId]:
    """To ask for a parent is to ask for all its subtests, so only those without any are kept."""
    parents = {
        ids.join(ids.place(other), *ids.parts(other)[:size])
        for other in (*others, test)
        for size in range(1, len(ids.parts(other)))
    }
    return [
        other
        for other in dict.fromkeys(others)
        if other not in parents and not ids.covers(test, other)
    ]


class _Declared(NamedTuple):
    likely: Sequence[TestId] = ()
    whole_suite: Sequence[TestId] = ()


def _declared_before(
    context: Context, test: TestId, in_its_run: Sequence[TestId], may_have_passed: bool
) -> _Declared:
    """The tests that the source declares before this one.

    The likely ones are in its own file and in the files of its run. If a wider run on this code
    `may_have_passed`, all are likely.
    """
    project = context.project()
    try:
        declarations = project.declarations(test)
    except Unparsed:
        return _Declared()
    if not declarations:
        return _Declared()
    own_file = declarations[0].file
    files = [path for path in project.test_files() if languages.of(path) is languages.of(own_file)]
    is_small = len(files) <= _SMALL_SUITE_FILES
    files = [path for path in files if path <= own_file]
    if may_have_passed:
        return _Declared(likely=_tests_up_to(project, files, test))
    places = {ids.place(other) for other in (test, *in_its_run)}
    near = [path for path in files if languages.place_of(path) in places]
    likely = _tests_up_to(project, near, test)
    if not is_small:
        return _Declared(likely)
    return _Declared(likely, _tests_up_to(project, files, test))


def _tests_up_to(project: Project, files: Sequence[str], test: TestId) -> list[TestId]:
    earlier: list[TestId] = []
    for path in files:
        try:
            cases = project.tests(path)
        except Unparsed:
            continue
        for case in cases:
            if ids.covers(case.id, test):
                return _separate_from(test, earlier)
            earlier.append(case.id)
    return []


def _last_run_on_clean_stores(entries: Sequence[Entry]) -> dict[str, str] | None:
    """It began on clean stores and they are dirty since, so it or something after it left them."""
    for entry in reversed(entries):
        if entry["kind"] == "run" and entry.get("database") in ("clean", "drifted"):
            return {"run": entry["run"], "time": entry["time"], "command": entry["command"]}
    return None
