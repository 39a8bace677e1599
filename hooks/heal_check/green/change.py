"""A change as tests and code: which test continues which, and what each of them checks."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain
from typing import get_args

from heal_check import languages
from heal_check.green import fields, files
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

MAX_EFFORT = 200_000
"""Tests that were not red are read until this much is spent, which takes a few seconds."""
_EFFORT_IN_VAIN = 20_000
"""What a test counts for if it could not be followed to its end."""
_MAX_EDITED_TESTS = 30
_GIVES_A_WARNING = rb"(?i)(?:warn|deprecat)\w*\(|^@\S*deprecat"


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
        self.effort = 0
        """How many expressions have been worked out and compared so far."""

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
    def _gains(self) -> dict[TestId, list[Check]]:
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
        limit = self.effort + MAX_EFFORT
        for test in edited[:_MAX_EDITED_TESTS]:
            if self.effort > limit:
                break
            try:
                checks = self._read(self.head, test, test.id).checks
                known = set()
                if before := earlier.get(test.id):
                    known = {old.claim for old in self._read(self.base, before, before.id).checks}
            except Unparsed:
                continue
            found[test.id] = [check for check in checks if check.claim not in known]
        return found

    def _read(self, project: Project, test: TestCase, reported: TestId) -> Reading:
        """A reading whose effort is counted. Raises Unparsed."""
        try:
            found = reading(project, test, reported)
        except Unparsed:
            self.effort += _EFFORT_IN_VAIN
            raise
        self.effort += found.effort + sum(term.size for term in found.terms())
        return found

    def differences(self, before: TestCase, after: TestCase, reported: TestId) -> list[Difference]:
        """Raises Unparsed."""
        old = self._read(self.base, before, reported)
        new = self._read(self.head, after, reported)
        if essence(old) == essence(new):
            return []
        code = Code(
            changed=any(languages.of(path) is languages.of(after.file) for path in self.code_files),
            words=frozenset(self._words_of_the_code(old, new, after)),
            removed=self._removed_names,
            warns_less=self._warns_less,
            is_the_same_file=self._is_the_same_file,
            gains_a_field=partial(self._gains_a_field, after, new),
        )
        found = comparison.differences(old, new, code)
        if not any(item.kind in get_args(Weakening) for item in found):
            return found
        return comparison.differences(old, new, code, self.gained_checks(after.id))

    def gained_checks(self, apart_from: TestId = "") -> list[Check]:
        """What the change's tests have come to check."""
        gains = [checks for test, checks in self._gains.items() if test != apart_from]
        return list(chain.from_iterable(gains))

    def _is_the_same_file(self, old: str, new: str) -> bool:
        before = files.blobs_named(self.edits.base, old)
        after = files.blobs_named(self.edits.head, new)
        return bool(after) and (not before or not before.isdisjoint(after))

    def _gains_a_field(self, test: TestCase, read: Reading, keys: set[str]) -> bool:
        """A file that the test does not import may still build the object, if it has its keys."""
        imported = self.code_of(test, read)
        for path in self.code_files:
            reader = reader_of(path)
            is_related = path in imported or keys <= self._words(self.head, path)
            if reader and is_related and fields.gains_one(self.base, self.head, path, reader):
                return True
        return False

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
    def _warns_less(self) -> bool:
        return sum(self.edits.lines(path).gain(_GIVES_A_WARNING) for path in self.code_files) < 0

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
        [(check.claim, check.guards, check.inert, check.is_optional) for check in read.checks],
        [(step.term, step.guards, step.is_swallowed) for step in read.steps],
        [(stand_in.name, stand_in.owner) for stand_in in read.stand_ins],
    )
