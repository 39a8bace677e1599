"""Cases whose ids change from run to run, as with a timestamp, share their function's streak."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from heal_check import languages
from heal_check.attempts import renames
from heal_check.attempts.edits import Edits
from heal_check.model import ids
from heal_check.model.entries import FAILURES, Entry
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.streak import Streak
from heal_check.rerun.gate import Gate


def merges(
    gate: Gate,
    streaks: Mapping[TestId, Streak],
    outcomes: Sequence[Outcome],
    held: Collection[TestId],
) -> list[Entry]:
    """Entries that move a case's streak to its function.

    That is done where the same command ran as many cases as before, from an unchanged file, and
    the one that failed is not among them.
    """
    reported = {outcome.test for outcome in outcomes}.union(held)
    missing = [streak for test, streak in streaks.items() if test not in reported]
    entries = []
    cases = Counter(ids.function(test) for test in reported if ids.label(test) is not None)
    for streak in missing:
        function = languages.function_of(streak.test)
        last = streak.last_failure_in(gate.context.worktree)
        if (
            function == streak.test
            or not last
            or last.get("selection") != gate.invocation.selection
        ):
            continue
        tree = gate.states.snapshot.tree
        if cases[function] == last.get("cases"):
            if not Edits(gate.context).touches(last["tree"], tree, ids.place(function)):
                entries.append(renames.rename_entry(gate.context, streak.test, function))
    return entries


def fold(streaks: Mapping[TestId, Streak], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes, with one for all the cases of each function that has their streak."""
    folded: dict[TestId, Outcome] = {}
    for outcome in outcomes:
        test = outcome.test
        function = languages.function_of(test)
        if function != test and _holds_its_cases(streaks.get(function)):
            test = function
        earlier = folded.get(test)
        if earlier is None or _gravity(outcome) > _gravity(earlier):
            folded[test] = outcome._replace(test=test)
    return list(folded.values())


def _holds_its_cases(streak: Streak | None) -> bool:
    """Its first failure was a case's, and not the function's from before it had cases."""
    return streak is not None and "cases" in streak.failures[0]


def _gravity(outcome: Outcome) -> int:
    if outcome.result in FAILURES:
        return 2
    return 0 if outcome.result == "passed" else 1
