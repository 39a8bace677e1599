"""Changes to the snapshots, golden files and other data that a test is compared with."""

from heal_check import languages, text
from heal_check.green import files
from heal_check.green.change import Change
from heal_check.languages.checks.sides import is_test_side
from heal_check.languages.files import folder_of, name_of
from heal_check.model import ids
from heal_check.model.checks import Difference
from heal_check.model.source import TestCase

_SHOWN_LINES = 3


def data_of(change: Change, test: TestCase) -> list[str]:
    """The changed files that the test's file names, or that are named after the test."""
    source = text.decode(change.base.peek(test.file) + change.head.peek(test.file))
    stem = name_of(test.file).partition(".")[0]

    def belongs(path: str) -> bool:
        name = name_of(path)
        if name in source and "." in name:
            return True
        if not is_test_side(path):
            return False
        is_named_after_it = name.partition(".")[0] == stem or ids.parts(test.id)[0] in path
        # A golden file's name is often put together from its folder and the case's label.
        is_in_its_folder = path.startswith(folder_of(test.file)) and any(
            f"{quote}{name_of(folder_of(path))}" in source for quote in "\"'`/"
        )
        return is_named_after_it or is_in_its_folder or f"/{stem}/" in path

    return [path for path in change.edits.changed if not languages.of(path) and belongs(path)]


def differences(change: Change, test: TestCase) -> list[Difference]:
    found = []
    for path in data_of(change, test):
        old = files.content(change.edits.base, path)
        if not old:
            continue
        if b"\0" in old:
            found.append(Difference("snapshot", path, 1, "", ""))
            continue
        lines = change.edits.lines(path)
        before = b" ".join(lines.removed[:_SHOWN_LINES])
        after = b" ".join(line for _, line in lines.added[:_SHOWN_LINES])
        line = lines.first_added[0]
        found.append(Difference("snapshot", path, line, text.decode(before), text.decode(after)))
    return found
