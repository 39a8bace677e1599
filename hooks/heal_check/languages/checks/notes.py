"""What a walk has seen so far, and the conditions under which it stands."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from heal_check.languages.checks import claims
from heal_check.model.checks import Check, Claim, Inert, Place, StandIn, Step
from heal_check.model.terms import FALSE, NOTHING, TRUE, Term

_LOOK_BACK = 20
"""How many steps before a check its subject is looked for."""

Mark = tuple[int, int]
"""How many checks and steps had been seen at some moment."""


class Flow(NamedTuple):
    """Where the walk stands."""

    guards: tuple[Term, ...] = ()
    exit: str = ""
    """The statement after which nothing here is reached: return, break, continue or never."""
    case: str = ""
    is_setup: bool = False
    in_callback: bool = False
    """It is in a function that was handed to other code, which may or may not call it."""
    is_optional: bool = False
    """It is in a listener, or in a loop over a result of the code, so it may never run."""
    inside: tuple[int, ...] = ()
    """The identities of the functions that are being walked through, the outermost first."""

    @property
    def depth(self) -> int:
        return len(self.inside)


class Notes:
    def __init__(self, origins: Mapping[str, str]) -> None:
        self.flow = Flow()
        self.place = Place("", 1, "")
        self.checks: list[Check] = []
        self.steps: list[Step] = []
        self.stand_ins: list[StandIn] = []
        self._bound_at: dict[Term, int] = {}
        """For each value that was put in a variable, how many steps had been taken by then."""
        self._bound: dict[int, Term] = {}
        """Those values by their identity, since two objects may have been made in the same way."""
        self._origins = origins

    @contextmanager
    def within(self, **changes: Any) -> Iterator[None]:
        """Change the flow for a while. Whatever else happens to it meanwhile ends with that."""
        outer = self.flow
        self.flow = outer._replace(**changes)
        try:
            yield
        finally:
            self.flow = outer

    def guard(self, condition: Term) -> None:
        self.flow = self.flow._replace(guards=(*self.flow.guards, condition))

    def mark(self) -> Mark:
        return len(self.checks), len(self.steps)

    def check(self, claim: Claim, broader_types: frozenset[str] = frozenset()) -> None:
        inert: Inert | None = None
        if self.flow.exit:
            inert = "unreached"
        elif claims.always_holds(claim) and not self._may_differ(claim):
            inert = "vacuous"
        subjects = self._subjects(claim.subject) or self._subjects(self.last_action())
        flow = self.flow
        check = Check(claim, self.place, flow.guards, inert, flow.case, subjects, broader_types)
        self.checks.append(check._replace(is_optional=flow.is_optional))

    def _may_differ(self, claim: Claim) -> bool:
        """Both sides read the same, but one was saved earlier, or is asked of another object."""
        is_saved = self._bound_at.get(claim.subject, len(self.steps)) < len(self.steps)
        owners = zip(claim.subject.chain()[:-1], claim.expected.chain(), strict=False)
        return is_saved or any(
            first is not second and id(first) in self._bound and id(second) in self._bound
            for first, second in owners
        )

    def binding(self, value: Term) -> None:
        self._bound_at[value] = len(self.steps)
        self._bound[id(value)] = value

    def step(self, term: Term) -> None:
        flow = self.flow
        if not flow.exit:
            step = Step(term, self.place, flow.guards, flow.is_setup)
            self.steps.append(step._replace(case=flow.case, in_callback=flow.in_callback))

    def stand_in(self, name: str, owner: str = "") -> None:
        if not self.flow.exit:
            stand_in = StandIn(name, owner, self.place, len(self.steps), len(self.checks))
            self.stand_ins.append(stand_in)

    def last_action(self, since: int = 0) -> Term:
        """The last step that calls the code under test, or else the last of any kind."""
        recent = self.steps[max(since, len(self.steps) - _LOOK_BACK) :]
        steps = [step.term for step in reversed(recent) if not step.is_setup]
        calling = (term for term in steps if term.code_names())
        return next(calling, next(iter(steps), NOTHING))

    def is_established(self, condition: Term) -> bool:
        """Whether an earlier check has made sure of it, as is done to narrow a type."""
        live = [check.claim for check in self.checks if not check.inert and not check.guards]

        def follows(claim: Claim) -> bool:
            about = [other for other in live if other.subject == claim.subject]
            if claim.relation == "falsy":
                return claim in live or any(other.expected == FALSE for other in about)
            if claim.relation == "coerced":
                return claim in live or claim._replace(relation="equal") in live
            if claim.relation not in ("truthy", "defined"):
                return claim in live
            return any(
                other.relation in ("truthy", "defined", "type") or other.expected == TRUE
                for other in about
            )

        return all(map(follows, claims.condition(condition)))

    def disarm(self, since: Mark, inert: Inert) -> None:
        """The checks since a mark cannot fail the test."""
        start = since[0]
        self.checks[start:] = [
            check._replace(inert=check.inert or inert) for check in self.checks[start:]
        ]

    def swallow(self, since: Mark, *, assertions: bool) -> None:
        """Errors since a mark are caught. Even if failed assertions are not, they are passed by."""
        first_step = since[1]
        self.steps[first_step:] = [
            step._replace(is_swallowed=True) for step in self.steps[first_step:]
        ]
        if assertions:
            self.disarm(since, "swallowed")
        else:
            self.guard_since(since, Term("other", "no error is caught"))

    def guard_since(self, since: Mark, condition: Term) -> None:
        """The checks since a mark count only under a condition."""
        start = since[0]
        self.checks[start:] = [
            check._replace(guards=(*check.guards, condition)) for check in self.checks[start:]
        ]

    def _subjects(self, term: Term) -> frozenset[str]:
        """The names along the outermost chain that starts in the code, and its module's."""
        for part in term.walk():
            root = part.root
            if root.kind == "code":
                origin = self._origins.get(root.value, "")
                stem = origin
                if "/" in origin:  # It is a path, and not a dotted name.
                    stem = origin.rpartition(".")[0]
                modules = stem.replace(".", "/").split("/")
                return frozenset([*part.dotted.split("."), *modules, origin]) - {""}
        return frozenset()
