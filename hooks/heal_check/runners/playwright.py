"""Playwright Test."""

from heal_check.model.ids import TestId, literal_pattern
from heal_check.runners import Flags, node

PROGRAMS = (("playwright", "test"),)
SUFFIXES = node.SUFFIXES
FLAGS = Flags(
    display="--reporter= --quiet --trace= --output=",
    selection="-g= --grep= --grep-invert= --project= --shard= --last-failed --only-changed -x --max-failures= "
    "--pass-with-no-tests",
    idle="-h --help --list --ui --debug",
    other="-c= --config= -j= --workers= --retries= --timeout= --headed -u --update-snapshots",
)


def single(test: TestId, path: str) -> list[str]:
    return [literal_pattern(path), f"--grep={node.name_pattern(test).removesuffix('$')}"]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    found = node.locate(root, place, "playwright", "playwright")
    return found and ([*found[0], "test"], found[1])
