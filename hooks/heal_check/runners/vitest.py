"""Vitest."""

from heal_check.model.ids import TestId
from heal_check.runners import Flags, node

PROGRAMS = (("vitest", "run"), ("vitest",))
SUFFIXES = node.SUFFIXES
FLAGS = Flags(
    display="--reporter= --outputFile= --silent --color --no-color --hideSkippedTests --printConsoleTrace --run "
    "--includeTaskLocation --logHeapUsage --expandSnapshotDiff --disableConsoleIntercept",
    selection="-t= --testNamePattern= --changed --bail= --shard= --project= --dir= --exclude= --passWithNoTests "
    "related",
    idle="-h --help -v --version list init bench watch dev -w --watch --ui --standalone",
    other="-u --update --coverage --globals --no-isolate --no-file-parallelism -c= --config= -r= --root= --pool= "
    "--maxWorkers= --retry= --environment= --mode=",
)


def single(test: TestId, path: str) -> list[str]:
    return ["--run", path, f"--testNamePattern=^ ?{node.name_pattern(test)}"]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    return node.locate(root, place, "vitest", "vitest")
