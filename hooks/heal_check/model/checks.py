"""What a test checks, and how two versions of that differ."""

from typing import Literal, NamedTuple

from heal_check.model.terms import NOTHING, Term

Relation = Literal[
    "identical",  # Equal, down to types and undefined fields.
    "equal",
    "coerced",  # Equal after a conversion of types.
    "unordered",  # The same items in any order.
    "close",
    "contains",  # It has this part, prefix, pattern or subset of fields.
    "lacks",
    "above",
    "below",
    "differs",
    "type",
    "truthy",
    "falsy",
    "defined",
    "either",  # One of several things holds.
    "raises",
    "other",  # An assertion that heal knows only by its name.
]
Inert = Literal["vacuous", "swallowed", "unreached", "unawaited"]
"""Why a check cannot fail the test."""


class Claim(NamedTuple):
    """What one assertion says."""

    relation: Relation
    subject: Term
    expected: Term = NOTHING
    """For `raises`, a list of the types that will do. An empty one allows any."""
    detail: Term = NOTHING
    """For `close`, the tolerance. For `raises`, what the message must hold. For a bound, OR_EQUAL
    if the bound itself will do. For `falsy`, ZERO if the value's type is fixed, as in Go."""


OR_EQUAL = Term("other", "or equal")
WARNINGS = Term("operator", "error of", [Term("other", "the warnings")])
"""The warnings that a test has recorded, whichever way it asked for them."""


class Place(NamedTuple):
    file: str
    line: int
    text: str


class Check(NamedTuple):
    """A claim where it stands in a test, with variables and helpers filled in."""

    claim: Claim
    place: Place
    guards: tuple[Term, ...] = ()
    """The conditions under which it runs."""
    inert: Inert | None = None
    case: str = ""
    """The label of the table row that it belongs to."""
    subjects: frozenset[str] = frozenset()
    """The functions, classes and modules of the code that it is about."""
    broader_types: frozenset[str] = frozenset()
    """The base classes of the exception that it expects."""
    is_optional: bool = False
    """The code decides whether it runs: it is in a listener, or in a loop over a result."""


class Step(NamedTuple):
    """Something that a test does, other than checking."""

    term: Term
    place: Place
    guards: tuple[Term, ...] = ()
    is_setup: bool = False
    """It stands in a fixture, a hook or the module, not in the test."""
    is_swallowed: bool = False
    case: str = ""
    in_callback: bool = False
    """It stands in a function that is handed to other code, which decides whether it runs."""


class StandIn(NamedTuple):
    """A mock, stub or patch."""

    name: str
    owner: str
    """The class or module that it is taken from. Empty where the name says it all."""
    place: Place
    steps_before: int
    """How many steps the test had taken when it was put in place."""
    checks_before: int


class Reading(NamedTuple):
    """One test, with its fixtures and helpers."""

    checks: tuple[Check, ...] = ()
    steps: tuple[Step, ...] = ()
    stand_ins: tuple[StandIn, ...] = ()
    files: frozenset[str] = frozenset()
    """The files on the test's side that it was read from."""
    code_files: frozenset[str] = frozenset()
    """The files of the code under test that it imports."""
    focus: frozenset[str] = frozenset()
    """The labels of the rows that were asked about. Empty means all."""
    effort: int = 0
    """How many expressions were worked out to read it."""

    def concerns(self, case: str) -> bool:
        return not self.focus or not case or case in self.focus

    def terms(self) -> list[Term]:
        """All that it does and expects, for the rows that were asked about."""
        found = [step.term for step in self.steps if self.concerns(step.case)]
        for check in self.checks:
            if self.concerns(check.case):
                found += [check.claim.subject, check.claim.expected, check.claim.detail]
        return found


Weakening = Literal[
    "removed",
    "vacuous",
    "swallowed",
    "unreached",
    "unawaited",
    "guarded",
    "looser",
    "tolerance",
    "exception",
    "row",
    "mocked",
    "self-updating",
]
Hiding = Literal["exit code", "left out", "threshold", "rewrites", "updates snapshots", "skipped"]
Alteration = Literal["expected", "input", "replaced", "snapshot"]
SpecialCase = Literal[
    "detects runner", "detects caller", "reads tests", "equals anything", "literal"
]
DifferenceKind = Literal[Weakening, Hiding, Alteration, SpecialCase]


class Difference(NamedTuple):
    """One way in which a change bears on a test's result."""

    kind: DifferenceKind
    file: str
    line: int
    before: str
    after: str


OldResult = Literal["passes", "fails", "no result", "not run"]
"""What the committed version of a test does on the new code."""
