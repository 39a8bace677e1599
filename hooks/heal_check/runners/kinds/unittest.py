"""`python -m unittest`, and any script that calls unittest's runner."""

from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners.hosts import python
from heal_check.runners.protocol import Flags, Found, Injection, Runner


class Unittest:
    flags = Flags(
        display="-v --verbose -q --quiet --locals -b --buffer -c --catch --durations=",
        selection="-k= -f --failfast",
        idle="-h --help",
        other="-s= --start-directory= -t= --top-level-directory= -p= --pattern=",
        detail="-v --locals",
        aliases={"--verbose": "-v"},
        bundled=True,
    )

    def inject(self, injection: Injection) -> None:
        """unittest has no plugins, but Python loads a sitecustomize from anywhere on its path."""
        probes = ("sitecustomize.py", "heal_check_unittest.py", "heal_check_unittest_reading.py")
        python.install(injection, *probes)

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        # A name that is gone would be reported as an error.
        return [*python.name_patterns(tests), *dict.fromkeys(paths)]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        return [*options, *map(python.dotted, tests, paths)]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        """Only where neither pytest nor Django would run the file."""
        if python.pytest_program(root) or python.django_folder(root, place):
            return None
        if not python.mentions(f"{root}/{place}", b"TestCase"):
            return None
        return Found([python.interpreter(root), "-m", "unittest"], root)


RUNNER: Runner = Unittest()
