"""What a language supplies, for heal to tell how a test went green."""

from collections.abc import Iterator
from typing import Protocol

from heal_check.languages.files import Files
from heal_check.model.checks import Reading
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.model.terms import Term


class CheckReader(Protocol):
    RUNNER_SIGNS: str
    """A pattern for the expressions by which code can tell that a test runner started it."""
    CALLER_SIGNS: str
    """A pattern for those by which it can tell who called it."""

    def lower(self, path: str, source: bytes) -> Term:
        """A file as a block of terms. Raises Unparsed."""

    def read(self, test: TestCase, reported: TestId, files: Files) -> Reading:
        """What a declared test does and checks. `reported` may name one row. Raises Unparsed."""

    def rewrites(self, module: Term) -> Iterator[Term]:
        """The statements of a file on the test's side that turn a failure into a success."""
