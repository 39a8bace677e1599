"""Vitest."""

from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners import RUNNERS
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner, without


class Vitest:
    flags = Flags(
        display="""--reporter= --outputFile= --outputFile.junit= --outputFile.json= --silent --color
            --no-color --hideSkippedTests --printConsoleTrace --run --includeTaskLocation
            --logHeapUsage --expandSnapshotDiff --disableConsoleIntercept""",
        selection="""-t= --testNamePattern= --changed --bail= --shard= --project= --dir= --exclude=
            --passWithNoTests related""",
        idle="-h --help -v --version list init bench watch dev -w --watch --ui --standalone",
        other="""-u --update --coverage --globals --no-isolate --no-file-parallelism -c= --config=
            -r= --root= --pool= --maxWorkers= --retry= --environment= --mode=
            --sequence.shuffle --sequence.shuffle.tests --sequence.shuffle.files
            --sequence.seed= --workspace= --coverage.reportsDirectory= --coverage.include=""",
        detail="""--reporter=verbose --reporter=tree --printConsoleTrace --expandSnapshotDiff
            --logHeapUsage --disableConsoleIntercept --silent=false""",
        hiding="--silent --silent=true",
        shuffling="""--sequence.shuffle --sequence.shuffle.tests --sequence.shuffle.files
            --sequence.seed""",
        reports="""--outputFile --outputFile.junit --outputFile.json --reporter=junit
            --reporter=json""",
    )

    def inject(self, injection: Injection) -> None:
        node.preload(injection, RUNNERS["vitest"].script, "vitest.cjs")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        # Before Vitest 3, a full name begins with a space.
        names = node.name_option("--testNamePattern", tests, "^ ?")
        return ["--run", *dict.fromkeys(paths), *names]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, "--maxWorkers --no-file-parallelism")
        return [*self.select(tests, paths), "--no-file-parallelism", *kept]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        printed = r'Running tests with seed "(\d+)"'
        return node.with_seed(options, "--sequence.seed", printed, output)

    def detect(self, root: str, place: str) -> Found | None:
        return node.locate(root, place, "vitest")


RUNNER: Runner = Vitest()
