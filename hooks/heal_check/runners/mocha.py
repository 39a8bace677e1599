"""Mocha."""

from heal_check.model.ids import TestId
from heal_check.runners import Flags, node

PROGRAMS = (("mocha",),)
SUFFIXES = node.SUFFIXES
FLAGS = Flags(
    display="-R= --reporter= -O= --reporter-option= -c --color --no-color --full-trace --inline-diffs -s= --slow=",
    selection="-g= --grep= -f= --fgrep= -i --invert -b --bail --recursive --ignore= --exclude= --spec=",
    idle="-h --help -V --version --list-reporters --list-interfaces --dry-run -w --watch init",
    other="-r= --require= -t= --timeout= --retries= --config= --exit -p --parallel",
)


def single(test: TestId, path: str) -> list[str]:
    return [path, f"--grep=^{node.name_pattern(test)}"]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    return node.locate(root, place, "mocha", "mocha")
