"""Gathers the facts of one change. Only changed files, and what depends on them, are parsed.

A change seldom needs every kind of fact, so each kind's module is imported where it is needed.
"""

import re
from collections import Counter
from collections.abc import Sequence

from heal_check import languages
from heal_check.context import Context
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.languages.conventions import is_vendored
from heal_check.languages.project import Project, scanner
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, TestCase
from heal_check.policy.commit.changes import covers_any, is_running
from heal_check.policy.commit.facts import Facts, Unreadable
from heal_check.policy.pairing import pair

_OUT_OF_SIGHT = Mark("hidden", 0, "the runner does not look there")

# Numbers, and the keywords and values that any test may share with any code.
_NO_NAME = (
    rb"(?i)\d+|\w\w?|not|and|for|with|try|def|let|var|nil|err|none|null|true|false|assert|return"
)


def gather(
    context: Context, base: Tree, head: Tree, changed: Sequence[str], failing: Sequence[TestId]
) -> Facts:
    policy = context.config_of(base)  # A change cannot approve itself.
    old = Project(base, policy.markers)
    new = Project(head, policy.markers)
    facts = compare(old, new, changed, failing)
    starts_disabled = any(test.disabled and test.id not in facts.pairs for test in facts.new)
    if starts_disabled or _touches_heal(changed):
        from heal_check.commit import record_changes

        listings = record_changes.gather(context, old, new, changed, facts)
        facts = facts._replace(listings=listings)
    return facts._replace(
        mode=policy.quarantine,
        born_disabled=policy.born_disabled,
        by_agent=context.agent is not None,
    )


def compare(
    base: Project, head: Project, changed: Sequence[str], failing: Sequence[TestId] = ()
) -> Facts:
    """The facts that the source of two trees holds."""
    scans = _Scans(base, head)
    sources = [path for path in changed if languages.of(path) or languages.configured_by(path)]
    reached = {other for path in sources for other in scanner(path).dependents(path, base, head)}
    if sources:
        reached.update(_files_with_skips(head, failing))
    # The records may be about any test, and a failing one may have a table outside its function.
    trims = not failing and not _touches_heal(changed)
    for path in sorted({*sources, *reached}):
        if scans.is_judged(path):
            scans.add(path, trim=trims and path not in reached)

    pairs = pair(scans.old, scans.new)
    new = [_where_it_is(test, pairs.get(test.id), base, head) for test in scans.new]
    facts = Facts(scans.old, new, pairs, unreadable=scans.unreadable, failing=failing)
    facts = _without_vendored(facts)
    if len(facts.pairs) < len(facts.old) or any(test.marked("hidden") for test in facts.new):
        from heal_check.commit.remains import Remains

        remains = Remains(base, head, changed, facts)
        facts = facts._replace(commented_out=remains.commented_out(), shelved=remains.shelved())
    if any(test.marked("conditional") for test in facts.new):
        from heal_check.commit.conditional_skips import never_run

        facts = facts._replace(never_run=never_run(base, head, changed, facts, scans.sources))
    if failing:
        removed = frozenset(name for path in changed for name in _lost_names(base, head, path))
        code_changes = any(
            base.code_under_test(path) != head.code_under_test(path) for path in changed
        )
        facts = facts._replace(removed_names=removed, code_changes=code_changes)
    return facts


class _Scans:
    """The tests of some files, in both trees."""

    def __init__(self, base: Project, head: Project) -> None:
        self._base = base
        self._head = head
        self.old: list[TestCase] = []
        self.new: list[TestCase] = []
        self.unreadable: list[Unreadable] = []
        self.sources: dict[str, bytes | None] = {}
        """What was scanned of each file of the new tree."""

    def is_judged(self, path: str) -> bool:
        if is_vendored(path) and not (self._base.tree.blob(path) and self._head.tree.blob(path)):
            return False
        return self._base.is_test_file(path) or self._head.is_test_file(path)

    def add(self, path: str, *, trim: bool) -> None:
        old = None
        new = None
        try:
            old = self._base.read(path)
            new = self._head.read(path)
            if not (trim and old and new and self._add_trimmed(path, old, new)):
                self._add(path, old, new)
        except Unparsed as error:
            is_deleted = self._head.tree.blob(path) is None
            if not is_deleted and not is_vendored(path):
                from heal_check.commit import text_markers

                markers = text_markers.added(path, old or b"", new or b"", self._head.markers)
                self.unreadable.append(Unreadable(path, error.line, str(error), markers))

    def _add_trimmed(self, path: str, old: bytes, new: bytes) -> bool:
        try:
            self._add(path, *scanner(path).trim(old, new))
        except Unparsed:
            return False  # Trimming is done on text, and may have cut into a string.
        return True

    def _add(self, path: str, old: bytes | None, new: bytes | None) -> None:
        old_tests = self._base.tests(path, old, inherited=True)
        self.new += self._head.tests(path, new, inherited=True)
        self.old += old_tests
        self.sources[path] = new


def _touches_heal(changed: Sequence[str]) -> bool:
    return any(path.startswith(".heal/") for path in changed)


def _files_with_skips(project: Project, tests: Sequence[TestId]) -> set[str]:
    """The files of these tests that may have a skip, whose condition any change could flip."""
    named = filter(ids.has_name, tests)
    paths = {path for test in named for path in project.files_that_may_declare(test)}
    return {path for path in paths if re.search(rb"(?i)skip|xfail|runif|cfg", project.peek(path))}


def _where_it_is(test: TestCase, before: TestCase | None, base: Project, head: Project) -> TestCase:
    """A test that has moved to where the runner does not look is hidden."""
    if before is None or before.file == test.file:
        return test
    if scanner(test.file).is_found_by_default(test.file, head):
        return test
    if not scanner(before.file).is_found_by_default(before.file, base):
        return test
    return test._replace(marks=(*test.marks, _OUT_OF_SIGHT))


def _without_vendored(facts: Facts) -> Facts:
    """Vendored tests come and go with their upstream. Only one that ran must go on running."""
    continued = {before.id for before in facts.pairs.values()}

    def counts(test: TestCase) -> bool:
        ran = test.id in continued and is_running(test)
        return not is_vendored(test.file) or ran or covers_any(test, facts.failing)

    pairs = {after: before for after, before in facts.pairs.items() if counts(before)}
    new = [test for test in facts.new if test.id in pairs or not is_vendored(test.file)]
    return facts._replace(old=list(filter(counts, facts.old)), new=new, pairs=pairs)


def _lost_names(base: Project, head: Project, path: str) -> set[bytes]:
    before = _words(base.code_under_test(path))
    after = _words(head.code_under_test(path))
    if after.total() >= before.total():
        return set()
    return {word for word in before.keys() - after.keys() if not re.fullmatch(_NO_NAME, word)}


def _words(code: bytes) -> Counter[bytes]:
    without_comments = re.sub(rb"(?m)(?:#|//).*", b"", code)
    return Counter(re.findall(rb"\w+", without_comments))
