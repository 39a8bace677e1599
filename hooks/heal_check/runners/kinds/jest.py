"""Jest."""

from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners import RUNNERS
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner, without


class Jest:
    flags = Flags(
        display="""--verbose --silent --colors --color --no-color --no-colors --json --outputFile=
            --reporters= --expand -e --noStackTrace --useStderr --logHeapUsage
            --testLocationInResults --coverageReporters=""",
        selection="""-t= --testNamePattern= --testPathPattern= --testPathPatterns=
            --testPathIgnorePatterns= --runTestsByPath --findRelatedTests -o --onlyChanged -f
            --onlyFailures --changedSince= --lastCommit -b --bail --shard= --selectProjects=
            --passWithNoTests""",
        idle="""-h --help -v --version --listTests --showConfig --clearCache --init --watch
            --watchAll""",
        other="""-i --runInBand -u --updateSnapshot --ci --coverage --forceExit --detectOpenHandles
            --no-cache -c= --config= -w= --maxWorkers= --rootDir= --env=
            --randomize --seed= --roots= --projects= --preset= --setupFiles= --setupFilesAfterEnv=
            --globalSetup= --globalTeardown= --testEnvironment= --testRunner= --testSequencer=
            --resolver= --modulePaths= --cacheDirectory= --coverageDirectory=
            --collectCoverageFrom=""",
        detail="--verbose --expand --logHeapUsage --silent=false",
        hiding="--silent --silent=true --noStackTrace",
        shuffling="--randomize --seed",
        reports="--outputFile --json --reporters=jest-junit",
        aliases={"-e": "--expand"},
    )

    def inject(self, injection: Injection) -> None:
        node.preload(injection, RUNNERS["jest"].script, "jest.cjs")
        # The Jest executor of nx calls it as a library.
        node.preload(injection, r"/nx/(?:dist/)?bin/run-executor\.js$", "jest.cjs")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        names = node.name_option("--testNamePattern", tests, "^")
        return ["--runTestsByPath", *dict.fromkeys(paths), *names]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, "-w --maxWorkers -i --runInBand")
        return [*self.select(tests, paths), "--runInBand", *kept]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return node.with_seed(options, "--seed", r"(?m)^Seed: +(-?\d+)$", output)

    def detect(self, root: str, place: str) -> Found | None:
        return node.locate(root, place, "jest")


RUNNER: Runner = Jest()
