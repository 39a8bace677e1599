"""Gathers the facts on which a result is charged or free, and asks the policy."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

from heal_check import text
from heal_check.attempts import reach
from heal_check.attempts.edits import Edits
from heal_check.attempts.states import States
from heal_check.context import Context
from heal_check.model import ids
from heal_check.model.entries import Entry, Execution, Look
from heal_check.model.ids import TestId
from heal_check.model.outcomes import Outcome
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy import charging, rerun
from heal_check.policy.state import Request

_TREES_COMPARED = 5


@lru_cache(maxsize=1000)
def signature_id(signature: str) -> str:
    return text.digest(signature)


def failure_fields(outcome: Outcome) -> Entry:
    """What the runner said of a failure, as the log keeps it."""
    fields: Entry = {
        "test": outcome.test,
        "result": outcome.result,
        "signature": outcome.signature,
        "signature_id": signature_id(outcome.signature),
        "error": text.line(outcome.message),
        "seconds": round(outcome.seconds, 3),
        "cut": outcome.signature == outcome.message and outcome.result != "failed",
    }
    if outcome.frame:
        fields["frame"] = text.line(outcome.frame)
    if outcome.position:
        fields["position"] = list(outcome.position)
    if outcome.rewritten:
        fields["rewritten"] = True
    return fields


class Assessor:
    """Assesses the results of one run. A run that was killed has no `states` any more."""

    def __init__(self, context: Context, states: States | None) -> None:
        self._context = context
        self._states = states

    def passed(self, streak: Streak, state: State, kind: Execution) -> Entry:
        request = self._request(streak, state)
        if self._states and request.visit and self._states.visits.has_moved_forward(streak):
            request = request._replace(visit=False)  # A merge has brought the fix.
        return charging.assess_pass(streak, request, kind)

    def failed(
        self,
        streak: Streak | None,
        state: State,
        outcome: Outcome,
        kind: Execution,
        *,
        look: Look | None = None,
        alone: bool = True,
        failing: int = 1,
        fixed: Collection[TestId] = (),
        totals: Mapping[str, float] | None = None,
    ) -> Entry:
        """`look` is one that the gate granted before the run."""
        limits = self._context.config.limits
        failure = charging.Failure(
            signature_id=signature_id(outcome.signature),
            kind=kind,
            look=look,
            alone=alone,
            failing=failing,
            fixed=fixed,
            position=outcome.position,
            totals=totals or {},
        )
        if streak is None:
            return charging.assess_failure(None, failure, limits)
        request = self._request(streak, state)
        if rerun.failure_on_state(streak, request):
            failure = failure._replace(edit="none")
        elif request.visit:
            failure = failure._replace(look="visit")
        else:
            failure = failure._replace(
                edit=self._edit(streak, request, outcome, alone=alone),
                moved=self._has_moved(streak, state, outcome),
            )
        fields = charging.assess_failure(streak, failure, limits)
        if self._states and request.visit and self._states.visits.shows_old(streak):
            fields["old"] = True
        return fields

    def verification(
        self, streak: Streak | None, state: State, outcome: Outcome, run: str
    ) -> Entry:
        """The log fields of a verification that failed."""
        fields = failure_fields(outcome)
        fields.update(reach.save(self._context, run, state.tree, [outcome]).get(outcome.test, {}))
        if streak and self._repeats_a_failure(streak, state):
            failure = charging.Failure(fields["signature_id"], "verify", edit="none")
            return fields | charging.assess_failure(streak, failure, self._context.config.limits)
        return fields | self.failed(streak, state, outcome, "verify")

    def _repeats_a_failure(self, streak: Streak, state: State) -> bool:
        """A verification runs on a clean copy, which makes no attempt of it."""
        request = self._request(streak, state)
        of_the_copy = ("database", "leftover files", "timeout")
        return any(request.matches(entry, but=of_the_copy) for entry in streak.failures)

    def _request(self, streak: Streak, state: State) -> Request:
        if self._states is None:
            return Request(state, self._context.worktree)
        return self._states.request(state, streak)

    @cached_property
    def _edits(self) -> Edits:
        return Edits(self._context)

    def _edit(
        self, streak: Streak, request: Request, outcome: Outcome, *, alone: bool
    ) -> charging.Edit:
        """Going back to an earlier attempt, with a print added, is debug output too."""
        if self._states is None or outcome.broken:
            return "change"
        signature = signature_id(outcome.signature)
        worked_on = [
            entry
            for entry in streak.failures
            if entry.get("worktree") == request.worktree and entry.get("look") != "visit"
        ]
        latest_on_tree = {entry.get("tree"): entry for entry in worked_on}
        candidates = sorted(latest_on_tree.values(), key=lambda entry: entry["at"], reverse=True)
        for earlier in candidates[:_TREES_COMPARED]:
            if earlier.get("signature_id") != signature or request.differences(earlier) != ["code"]:
                continue
            before = self._states.reaches.of(earlier)
            edit = self._edits.classify(
                earlier["tree"], request.state.tree, outcome.reach, before, alone=alone
            )
            if edit != "change":
                return edit
        return "change"

    def _has_moved(self, streak: Streak, state: State, outcome: Outcome) -> bool:
        """A statement also lands on another line when the test's own file is edited above it."""
        last = streak.last_failure_in(self._context.worktree)
        if last is None or not outcome.position or list(outcome.position) == last.get("position"):
            return False
        if _statement(text.line(outcome.frame)) != _statement(last.get("frame", "")):
            return True
        return not self._edits.touches(last.get("tree", ""), state.tree, ids.place(outcome.test))


def _statement(frame: str) -> str:
    return frame.partition(": ")[2]
