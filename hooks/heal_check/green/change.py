"""A change as tests and code: which test continues which, and what each of them checks."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain
from typing import get_args

from heal_check import languages
from heal_check.green import files
from heal_check.green.files import Edits
from heal_check.languages import Unparsed
from heal_check.languages.checks.reader import CheckReader
from heal_check.languages.files import folder_of
from heal_check.languages.project import Project
from heal_check.model import ids
from heal_check.model.checks import Check, Difference, Reading, Weakening
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.policy.green import comparison
from heal_check.policy.green.code import Code
from heal_check.policy.pairing import pair

_MAX_EDITED_TESTS = 30


def reader_of(path: str) -> CheckReader | None:
    language = languages.of(path)
    if not language:
        return None
    return language.checks()


def reading(project: Project, test: TestCase, reported: TestId) -> Reading:
    """Raises Unparsed. In a language whose assertions heal cannot read, a test checks nothing."""
    reader = reader_of(test.file)
    if reader is None:
        return Reading(files=frozenset([test.file]))
    try:
        return project.once(
            ("reading", test.id, reported), lambda: reader.read(test, reported, project)
        )
    except (RecursionError, MemoryError):
        raise Unparsed("it is nested too deeply") from None


def declaration(project: Project, *reported: TestId) -> TestCase | None:
    """The function that declares a test, under the first of its ids that the tree has."""
    for test in dict.fromkeys(reported):
        for declared in project.once(("declarations", test), partial(project.declarations, test)):
            if not declared.case_of:
                return declared
    return None


class Change:
    def __init__(self, edits: Edits, markers: Sequence[str] = ()) -> None:
        self.edits = edits
        self.base = Project(edits.base, markers)
        self.head = Project(edits.head, markers)
        self.code_files = [path for path in edits.changed if files.is_code(path)]
        self.test_sources = [path for path in edits.changed if files.is_test_source(path)]
        self.size_read = 0
        """How many terms the tests that were compared so far come to."""

    def tests(self, project: Project, path: str) -> list[TestCase]:
        """Raises Unparsed."""
        found = project.once(("tests", path), lambda: project.tests(path))
        return [test for test in found if not test.case_of]

    @cached_property
    def scanned(self) -> files.Scanned:
        if self.edits.scanned:
            given = [[test for test in side if not test.case_of] for side in self.edits.scanned]
            return given[0], given[1]
        old: list[TestCase] = []
        new: list[TestCase] = []
        for path in self.test_sources:
            try:
                before, after = (self.tests(side, path) for side in (self.base, self.head))
            except Unparsed:  # The skip gate says so.
                continue
            old += before
            new += after
        return old, new

    @cached_property
    def _successors(self) -> dict[TestId, TestCase]:
        old, new = self.scanned
        by_id = {test.id: test for test in new}
        return {before.id: by_id[after] for after, before in pair(old, new).items()}

    def successor(self, before: TestCase) -> TestCase | None:
        """The test that continues one of the base's. Raises Unparsed."""
        if before.file not in self.edits.changed:
            return before
        if before.id in self._scanned_ids:
            return self._successors.get(before.id)
        untouched = self.tests(self.head, before.file)
        return next((test for test in untouched if test.id == before.id), None)

    @cached_property
    def _scanned_ids(self) -> set[TestId]:
        return {test.id for test in self.scanned[0]}

    @cached_property
    def _gained_checks(self) -> dict[TestId, list[Check]]:
        """What each running test that the change adds or edits has come to check."""
        old, new = self.scanned
        earlier = {
            self._successors[test.id].id: test for test in old if test.id in self._successors
        }
        edited = [
            test
            for test in new
            if not test.marks and (test.id not in earlier or earlier[test.id].body != test.body)
        ]
        found = {}
        for test in edited[:_MAX_EDITED_TESTS]:
            try:
                checks = reading(self.head, test, test.id).checks
                known = set()
                if before := earlier.get(test.id):
                    known = {check.claim for check in reading(self.base, before, before.id).checks}
            except Unparsed:
                continue
            found[test.id] = [check for check in checks if check.claim not in known]
        return found

    def differences(self, before: TestCase, after: TestCase, reported: TestId) -> list[Difference]:
        """Raises Unparsed."""
        old = reading(self.base, before, reported)
        new = reading(self.head, after, reported)
        self.size_read += sum(term.size for term in (*old.terms(), *new.terms()))
        if essence(old) == essence(new):
            return []
        code = Code(
            changed=any(languages.of(path) is languages.of(after.file) for path in self.code_files),
            words=frozenset(self._words_of_the_code(old, new, after)),
            removed=self._removed_names,
            is_the_same_file=self._is_the_same_file,
        )
        found = comparison.differences(old, new, code)
        if not any(item.kind in get_args(Weakening) for item in found):
            return found
        others = [checks for test, checks in self._gained_checks.items() if test != after.id]
        return comparison.differences(old, new, code, list(chain.from_iterable(others)))

    def _is_the_same_file(self, old: str, new: str) -> bool:
        before = files.blobs_named(self.edits.base, old)
        after = files.blobs_named(self.edits.head, new)
        return bool(after) and (not before or not before.isdisjoint(after))

    def code_of(self, test: TestCase, read: Reading) -> list[str]:
        """The files of code that a test imports, or that share its package."""
        found = [path for path in read.code_files if files.is_code(path)]
        if ids.place(test.id) != test.file:
            found += filter(files.is_code, self.head.folder(folder_of(test.file)))
        return found

    def _words_of_the_code(self, old: Reading, new: Reading, test: TestCase) -> set[str]:
        paths = {*self.code_of(test, old), *self.code_of(test, new), *self.code_files}
        return {word for path in paths for word in self._words(self.head, path)}

    @staticmethod
    def _words(project: Project, path: str) -> set[str]:
        return project.once(("words", path), lambda: files.words(project.peek(path)))

    @cached_property
    def _removed_names(self) -> frozenset[str]:
        before, after = (
            {word for path in self.code_files for word in self._words(side, path)}
            for side in (self.base, self.head)
        )
        return frozenset(before - after)


def essence(read: Reading) -> object:
    """All of a reading but where things stand."""
    return (
        [(check.claim, check.guards, check.inert) for check in read.checks],
        [(step.term, step.guards, step.is_swallowed) for step in read.steps],
        [(stand_in.name, stand_in.owner) for stand_in in read.stand_ins],
    )
