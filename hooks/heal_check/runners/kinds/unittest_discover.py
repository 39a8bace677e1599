"""`python -m unittest discover`, which takes a folder and patterns in place of names."""

from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners.hosts import python
from heal_check.runners.kinds.unittest import Unittest
from heal_check.runners.protocol import Found, Runner


class Discover(Unittest):
    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        return python.name_patterns(tests)

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        return [*options, *python.name_patterns(tests)]

    def detect(self, root: str, place: str) -> Found | None:
        """Its start folder cannot be guessed, so it is used only as it was logged."""
        return None


RUNNER: Runner = Discover()
