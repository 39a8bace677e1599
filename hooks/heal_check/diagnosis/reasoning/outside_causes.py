"""Reads, from a failure, the signs that something outside the code is at fault.

A test may try a closed port or an absent file on purpose. So what a probe saw counts only if the
error speaks of it too.
"""

import os
import re
from collections.abc import Sequence

from heal_check.diagnosis.explanation import Details
from heal_check.languages import LANGUAGES
from heal_check.runners import reach

_ABSENT_FILES = [pattern for language in LANGUAGES for pattern in language.absent_files]
_ABSENCE = r"(?i)no such|not ?found|missing|exist|ENOENT|cannot (?:find|open)|unable to open"
_ABSENT_MODULES = [pattern for language in LANGUAGES for pattern in language.absent_modules]


def signs(error: str, refused: Sequence[str] = (), missing: Sequence[str] = ()) -> Details:
    """The services that refused a test, and the files that it missed. Empty if there are none."""
    details: Details = {}
    if services := _services(error, refused):
        details["services"] = services
    elif paths := _paths(error, missing):
        details["missing"] = paths
    return details


def absent_modules(error: str) -> list[str]:
    return [name for pattern in _ABSENT_MODULES for name in re.findall(pattern, error)]


def _services(error: str, refused: Sequence[str]) -> list[str]:
    if not reach.speaks_of_a_refusal(error):
        return []
    return sorted({*refused, *reach.refused_in(error)})


def _paths(error: str, missing: Sequence[str]) -> list[str]:
    if not re.search(_ABSENCE, error):
        return []
    seen = sorted(path for path in missing if os.path.basename(path) in error)
    return seen or [path for pattern in _ABSENT_FILES for path in re.findall(pattern, error)]
