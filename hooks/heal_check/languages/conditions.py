"""When a skip applies: always, only on CI, or sometimes. Conditions are judged as they would be on CI."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_CI_VARIABLES = (
    r"CI|CONTINUOUS_INTEGRATION|GITHUB_ACTIONS?|GITHUB_(?:WORKFLOW|RUN_ID)|GITLAB_CI|TRAVIS(?:_?CI)?|CIRCLE_?CI|BUILDKITE"
    r"|JENKINS(?:_URL|_HOME)?|TF_BUILD|APPVEYOR|TEAMCITY_VERSION|DRONE|CIRRUS_CI|AZURE_PIPELINES|CODEBUILD_BUILD_ID"
)
_JOB_VARIABLES = (
    r"CIRCLE_(?:PROJECT_(?:REPO|USER)NAME|BUILD_(?:NUM|URL)|JOB|SHA1|WORKFLOW_ID|WORKING_DIRECTORY)"
    r"|GITHUB_(?:JOB|SHA|WORKSPACE|EVENT_NAME|RUN_(?:NUMBER|ATTEMPT))|RUNNER_OS"
    r"|TRAVIS_(?:(?:BUILD|JOB)_(?:ID|NUMBER)|BUILD_DIR|COMMIT|OS_NAME|REPO_SLUG)"
    r"|CI_(?:SERVER|(?:JOB|PIPELINE|PROJECT)_ID|JOB_NAME|PROJECT_DIR|COMMIT_SHA)"
    r"|BUILDKITE_(?:BUILD_(?:ID|NUMBER)|JOB_ID)|BITBUCKET_BUILD_NUMBER|BUILD_BUILDID|PROW_JOB_ID"
)
"""What a service sets in every job. Tokens, and variables that only some jobs get, are no sign of CI."""


def is_ci_variable(name: str) -> bool:
    return re.fullmatch(f"{_CI_VARIABLES}|{_JOB_VARIABLES}", name) is not None


def is_ci_name(name: str) -> bool:
    """Whether a flag or function that is defined elsewhere reads as "this is CI": `IS_CI`, `runningOnTravis`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.replace("GitHub", "Github")).upper().strip("_")
    core = re.sub(r"^(?:(?:IS|ON|IN|RUNNING|UNDER)_)*|_(?:ENV|ENVIRONMENT|BUILD)$", "", words)
    return re.fullmatch(_CI_VARIABLES, core) is not None


def is_ci_query(dotted: str) -> bool:
    """The same for a name with its package, where either part may say so: `env.IsCI`, `ci.IsRunning`, `cibuild.On`."""
    owner, _, name = dotted.rpartition(".")
    asks = re.fullmatch(r"(?:Is)?(?:Running|On|Active|Detected)", name) is not None
    return is_ci_name(name) or (asks and is_ci_name(re.sub(r"(?:env|build|info|util)$", "", owner)))


class When(NamedTuple):
    """Whether a condition holds on CI: True, False, or None for "it depends"."""

    holds: bool | None
    ci: bool = False
    """The answer rests on a CI variable."""

    def negated(self) -> When:
        return self if self.holds is None else When(not self.holds, self.ci)

    def both(self, other: When) -> When:
        if self.holds is False or other.holds is False:
            return When(False, all(side.ci for side in (self, other) if side.holds is False))
        return When(True, self.ci or other.ci) if self.holds and other.holds else SOMETIMES

    def either(self, other: When) -> When:
        return self.negated().both(other.negated()).negated()

    @property
    def kind(self) -> str | None:
        """The kind of mark that a skip under this condition is, or None if it never applies."""
        if self.holds:
            return "ci" if self.ci else "skip"
        return "conditional" if self.holds is None or self.ci else None


ALWAYS, NEVER, SOMETIMES, ON_CI = When(True), When(False), When(None), When(True, True)
_BY_KIND = {"skip": ALWAYS, "ci": ON_CI, "conditional": SOMETIMES}


def narrowed(kind: str, when: When) -> str | None:
    """The kind of a mark that is only reached under a condition."""
    if kind in _BY_KIND:
        return _BY_KIND[kind].both(when).kind
    return kind if when.kind else None


def every(conditions: Iterable[When]) -> When:
    result = ALWAYS
    for condition in conditions:
        result = result.both(condition)
    return result


def ci_equals(literal: object) -> When:
    """Whether a CI variable equals a literal. The name of a job or a system picks out only some runs."""
    word = str(literal).lower()
    if word in ("", "0", "false", "no", "none", "undefined", "null"):
        return ON_CI.negated()
    return (
        ON_CI if word in ("1", "true", "t", "yes", "y", "on", "drone", "woodpecker") else SOMETIMES
    )
