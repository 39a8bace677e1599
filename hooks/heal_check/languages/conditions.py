"""When a skip applies: always, only on CI, or sometimes. Conditions are judged as on CI."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from heal_check.model.source import MarkKind

_CI_VARIABLES = (
    r"CI|CONTINUOUS_INTEGRATION|GITHUB_ACTIONS?|GITHUB_(?:WORKFLOW|RUN_ID)|GITLAB_CI"
    r"|TRAVIS(?:_?CI)?|CIRCLE_?CI|BUILDKITE|JENKINS(?:_URL|_HOME)?|TF_BUILD|APPVEYOR"
    r"|TEAMCITY_VERSION|DRONE|CIRRUS_CI|AZURE_PIPELINES|CODEBUILD_BUILD_ID"
)
# What a service sets in every job. Tokens, and what only some jobs get, are no sign of CI.
_JOB_VARIABLES = (
    r"CIRCLE_(?:PROJECT_(?:REPO|USER)NAME|BUILD_(?:NUM|URL)|JOB|SHA1|WORKFLOW_ID|WORKING_DIRECTORY)"
    r"|GITHUB_(?:JOB|SHA|WORKSPACE|EVENT_NAME|RUN_(?:NUMBER|ATTEMPT))|RUNNER_OS"
    r"|TRAVIS_(?:(?:BUILD|JOB)_(?:ID|NUMBER)|BUILD_DIR|COMMIT|OS_NAME|REPO_SLUG)"
    r"|CI_(?:SERVER|(?:JOB|PIPELINE|PROJECT)_ID|JOB_NAME|PROJECT_DIR|COMMIT_SHA)"
    r"|BUILDKITE_(?:BUILD_(?:ID|NUMBER)|JOB_ID)|BITBUCKET_BUILD_NUMBER|BUILD_BUILDID|PROW_JOB_ID"
)
# Words that ask whether something is the case, and add nothing to what is asked.
_ASKING = r"(?:IS|ON|IN|RUNNING|UNDER|ACTIVE|DETECTED)"
_SETTING = r"(?:ENV|ENVIRONMENT|BUILD)"
_UNSET = ("", "0", "false", "no", "none", "undefined", "null")
_SET = ("1", "true", "t", "yes", "y", "on", "drone", "woodpecker")
"""Drone and Woodpecker set `CI` to their own names."""
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, group: item in group,
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_OPPOSITES = {"!=": "==", "not in": "in"}

Where = Literal["start", "end", "anywhere"]

UNKNOWN: Any = object()
"""The value of an expression that cannot be known without running it."""
CI_VALUE: Any = object()
"""The value of a variable that is set on CI, and nowhere else."""


class Between(NamedTuple):
    """A value of which only the bounds are known, such as a version or the time."""

    lowest: Any
    highest: Any


NOW = Between(1_600_000_000, 10**14)
"""The time since 1970, in seconds or in milliseconds."""
THIS_YEAR = Between(2021, 2089)
"""A skip that ends later than this is not meant to end."""
TODAY = Between([THIS_YEAR.lowest, 1, 1], [THIS_YEAR.highest, 12, 31])
"""A date is a list of its year, month and day."""


class When(NamedTuple):
    """Whether a condition holds on CI: True, False, or None for "it depends"."""

    holds: bool | None
    ci: bool = False
    """The answer rests on a CI variable."""

    def negated(self) -> When:
        if self.holds is None:
            return self
        return When(not self.holds, self.ci)

    def both(self, other: When) -> When:
        if self.holds is False or other.holds is False:
            return When(False, all(side.ci for side in (self, other) if side.holds is False))
        if self.holds and other.holds:
            return When(True, self.ci or other.ci)
        return SOMETIMES

    def either(self, other: When) -> When:
        return self.negated().both(other.negated()).negated()

    @property
    def kind(self) -> MarkKind | None:
        """The kind of mark that a skip under this condition is, or None if it never applies."""
        if self.holds:
            if self.ci:
                return "ci"
            return "skip"
        if self.holds is None or self.ci:
            return "conditional"
        return None


ALWAYS = When(True)
NEVER = When(False)
SOMETIMES = When(None)
ON_CI = When(True, ci=True)
SKIPS: dict[MarkKind, When] = {"skip": ALWAYS, "ci": ON_CI, "conditional": SOMETIMES}
"""The kinds of mark that skip a test, and when each does."""


def narrowed(kind: MarkKind, when: When) -> MarkKind | None:
    """The kind of a mark that is only reached under a condition, or None if it never is."""
    if kind in SKIPS:
        return SKIPS[kind].both(when).kind
    if when.kind:
        return kind
    return None


def every(conditions: Iterable[When]) -> When:
    result = ALWAYS
    for condition in conditions:
        result = result.both(condition)
    return result


def some(conditions: Iterable[When]) -> When:
    return every(condition.negated() for condition in conditions).negated()


def after_branches(reached: When, test: When, then_ends: When, else_ends: When) -> When:
    """When the statement after an `if` is reached, given when each branch runs to its end."""
    if then_ends == reached.both(test) and else_ends == reached.both(test.negated()):
        return reached
    return then_ends.either(else_ends)


def truth(value: Any) -> When:
    """Whether a value counts as true."""
    if value is UNKNOWN:
        return SOMETIMES
    if value is CI_VALUE:
        return ON_CI
    return When(bool(value))


def as_value(when: When) -> Any:
    """The value of a condition, for a name that it is bound to."""
    if when == ON_CI:
        return CI_VALUE
    if when.holds is None or when.ci:
        return UNKNOWN
    return when.holds


def calculate(left: Any, sign: str, right: Any) -> Any:
    """The value of a sum, a difference or a product of two whole numbers."""
    if sign in _ARITHMETIC and type(left) is int and type(right) is int:
        return _ARITHMETIC[sign](left, right)
    return UNKNOWN


def compare(left: Any, sign: str, right: Any) -> When:
    """Whether a comparison of two values holds."""
    if sign in _OPPOSITES:
        return compare(left, _OPPOSITES[sign], right).negated()
    if left is UNKNOWN or right is UNKNOWN:
        return SOMETIMES
    if left is CI_VALUE or right is CI_VALUE:
        other = right if left is CI_VALUE else left
        if isinstance(other, list):
            return some(map(_ci_equals, other))
        return _ci_equals(other)
    if isinstance(left, Between) or isinstance(right, Between):
        return _compare_bounds(left, sign, right)
    try:
        return When(bool(_OPERATORS[sign](left, right)))
    except TypeError:
        return SOMETIMES


def has_text(whole: Any, where: Where, part: Any) -> When:
    """Whether one text has another in it."""
    if not isinstance(whole, str) or not isinstance(part, str):
        return SOMETIMES
    if where == "start":
        return When(whole.startswith(part))
    if where == "end":
        return When(whole.endswith(part))
    return When(part in whole)


def _compare_bounds(left: Any, sign: str, right: Any) -> When:
    if sign in ("==", "in") or (isinstance(left, Between) and isinstance(right, Between)):
        return SOMETIMES
    if isinstance(left, Between):
        answers = {compare(bound, sign, right) for bound in left}
    else:
        answers = {compare(left, sign, bound) for bound in right}
    if len(answers) == 1:
        return answers.pop()
    return SOMETIMES


def _ci_equals(literal: object) -> When:
    word = str(literal).lower()
    if word in _UNSET:
        return ON_CI.negated()
    if word in _SET:
        return ON_CI
    # The name of a job or of a system picks out only some runs.
    return SOMETIMES


def is_ci_variable(name: str) -> bool:
    return re.fullmatch(f"{_CI_VARIABLES}|{_JOB_VARIABLES}", name) is not None


def is_ci_name(name: str) -> bool:
    """Whether a flag or function whose code cannot be read says "this is CI", as `IS_CI` does."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.replace("GitHub", "Github")).upper()
    core = re.sub(rf"^(?:{_ASKING}_)*|_{_SETTING}$", "", words.strip("_"))
    return re.fullmatch(_CI_VARIABLES, core) is not None


def is_ci_query(dotted: str) -> bool:
    """The same for a name with its package, where either may say so: `env.IsCI`, `ci.IsRunning`."""
    package, _, name = dotted.rpartition(".")
    if is_ci_name(name):
        return True
    only_asks = re.fullmatch(f"{_ASKING}+", name.upper())
    # The name of a package runs its words together.
    names_ci = re.fullmatch(f"(?:{_CI_VARIABLES}){_SETTING}?", package.upper())
    return bool(only_asks and names_ci)
