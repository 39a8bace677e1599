"""The tests of one tree, in any language."""

from collections.abc import Iterable

from heal_check import languages
from heal_check.languages.conventions import is_vendored
from heal_check.languages.declared import INHERITED
from heal_check.languages.files import Files
from heal_check.languages.language import Language
from heal_check.languages.protocols import Editor, Scanner
from heal_check.languages.unparsed import Unparsed
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, TestCase

_NOT_OURS = frozenset((*languages.PACKAGE_FOLDERS, "testdata", "__fixtures__", ".heal"))


class Project(Files):
    def is_test_file(self, path: str) -> bool:
        language = languages.of(path)
        if language is None or not _NOT_OURS.isdisjoint(path.split("/")[:-1]):
            return False
        return language.scanner().is_test_file(path, self)

    def test_files(self, folder: str = "") -> list[str]:
        """The project's own test files, so none that are vendored."""
        own = [path for path in self.below(folder) if not is_vendored(path)]
        return [path for path in own if self.is_test_file(path)]

    def code_under_test(self, path: str) -> bytes:
        """The part of a source file that is no test, and does not serve the tests."""
        language = languages.of(path)
        if language is None or languages.is_support_file(path):
            return b""
        if self.is_test_file(path):
            return language.code_beside_tests(path, self.peek(path))
        return self.peek(path)

    def tests(
        self, path: str, source: bytes | None = None, *, inherited: bool = False
    ) -> list[TestCase]:
        """The tests in a file, or in other content for it. Raises Unparsed.

        `inherited` adds an entry for each class that runs tests which are written in another file.
        """
        if source is None:
            source = self.read(path)
        if source is None or not self.is_test_file(path):
            return []
        try:
            found = scanner(path).scan(path, source, self)
        except (RecursionError, MemoryError):
            raise Unparsed("it is nested too deeply") from None
        return [test for test in found if inherited or INHERITED not in test.marks]

    def declarations(self, test: TestId) -> list[TestCase]:
        """The declarations that include a test which a runner reported, the most specific first."""
        found = [
            declared
            for path in self.files_that_may_declare(test)
            for declared in self.tests(path)
            if ids.covers(declared.id, test)
        ]
        return sorted(found, key=lambda declared: (declared.id != test, -len(declared.id)))

    def files_that_may_declare(self, test: TestId) -> list[str]:
        place = ids.place(test)
        if self.tree.blob(place):
            if self.is_test_file(place):
                return [place]
            return []
        # The place is a folder. Only the files that mention the test's function need parsing.
        function = "".join(ids.parts(test)[:1]).encode(errors="replace")
        paths = self.folder("" if place == "." else place)
        return [path for path in paths if self.is_test_file(path) and function in self.peek(path)]


def scanner(path: str) -> Scanner:
    """The scanner for a source file, or for a runner's config."""
    return _language(path).scanner()


def editor(path: str) -> Editor:
    return _language(path).editor()


def _language(path: str) -> Language:
    language = languages.of(path) or languages.configured_by(path)
    if language is None:
        raise Unparsed("heal does not read its language")
    return language


def lift(path: str, source: bytes, marks: Iterable[Mark]) -> bytes:
    """The source without these markers."""
    edits = {mark.edit for mark in marks if mark.edit}
    lifted = source
    # From the end, so that offsets stay true. An edit that overlaps a later one is left out.
    limit = len(source)
    for start, end, replacement in sorted(edits, reverse=True):
        if end <= limit:
            lifted = lifted[:start] + replacement + lifted[end:]
            limit = start
    if lifted == source:
        return source
    return editor(path).tidy(lifted, source)
