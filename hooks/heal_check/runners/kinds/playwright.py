"""Playwright Test."""

from collections.abc import Sequence

from heal_check.model.ids import TestId, literal_pattern
from heal_check.runners import RUNNERS
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner, without


class Playwright:
    flags = Flags(
        display="--reporter= --quiet --trace= --output=",
        selection="""-g= --grep= --grep-invert= --project= --shard= --last-failed --only-changed -x
            --max-failures= --pass-with-no-tests""",
        idle="-h --help --list --ui --debug",
        other="-c= --config= -j= --workers= --retries= --timeout= --headed -u --update-snapshots",
        detail="--trace=on --trace=retain-on-failure",
        reports="--reporter=junit --reporter=json --reporter=html",
    )

    def inject(self, injection: Injection) -> None:
        node.preload(injection, RUNNERS["playwright"].script, "playwright.cjs")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        # The name that is matched begins with the project and the file, and ends with any tags.
        names = node.name_option("--grep", tests, start="", end="")
        return [*map(literal_pattern, dict.fromkeys(paths)), *names]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, "-j --workers")
        return [*self.select(tests, paths), "--workers=1", *kept]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        found = node.locate(root, place, "playwright")
        if found is None:
            return None
        return Found([*found.launcher, "test"], found.cwd)


RUNNER: Runner = Playwright()
