"""Jest."""

from heal_check.model.ids import TestId
from heal_check.runners import Flags, node

PROGRAMS = (("jest",),)
SUFFIXES = node.SUFFIXES
FLAGS = Flags(
    display="--verbose --silent --colors --color --no-color --no-colors --json --outputFile= --reporters= --expand -e "
    "--noStackTrace --useStderr --logHeapUsage --testLocationInResults --coverageReporters=",
    selection="-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns= "
    "--runTestsByPath "
    "--findRelatedTests -o --onlyChanged -f --onlyFailures --changedSince= --lastCommit -b --bail --shard= "
    "--selectProjects= --passWithNoTests",
    idle="-h --help -v --version --listTests --showConfig --clearCache --init --watch --watchAll",
    other="-i --runInBand -u --updateSnapshot --ci --coverage --forceExit --detectOpenHandles --no-cache -c= --config= "
    "-w= --maxWorkers= --rootDir= --env=",
)


def single(test: TestId, path: str) -> list[str]:
    return ["--runTestsByPath", path, f"--testNamePattern=^{node.name_pattern(test)}"]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    return node.locate(root, place, "jest", "jest")
