"""Looks for what is left of the tests that a change takes away: in comments, or out of reach."""

import re
from collections.abc import Sequence
from functools import cached_property

from heal_check import languages
from heal_check.languages import Unparsed
from heal_check.languages.conventions import is_vendored
from heal_check.languages.declared import Helper
from heal_check.languages.files import name_of
from heal_check.languages.project import Project, scanner
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.model.source import TestCase
from heal_check.policy.commit.facts import Facts
from heal_check.policy.pairing import squeezed

_EMPTY_BODIES = (b"", b"{}", b"pass", b"...")


class Remains:
    def __init__(self, base: Project, head: Project, changed: Sequence[str], facts: Facts) -> None:
        self._base = base
        self._head = head
        self._changed = changed
        self._facts = facts
        continued = {test.id for test in facts.pairs.values()}
        self._gone = [test for test in facts.old if test.id not in continued]

    def commented_out(self) -> set[TestId]:
        return {test.id for test in self._gone if self._is_commented_out(test)}

    def _is_commented_out(self, test: TestCase) -> bool:
        """In its own file, or in another to which the change adds its name."""
        language = languages.of(test.file)
        title = ids.title(test.id).encode(errors="replace")
        named_in = [path for path, added in self._added_lines.items() if title in added]
        paths = [path for path in {test.file, *named_in} if languages.of(path) is language]

        def is_in(side: Project) -> bool:
            return any(scanner(path).is_commented_out(test, side.peek(path)) for path in paths)

        return is_in(self._head) and not is_in(self._base)

    @cached_property
    def _added_lines(self) -> dict[str, bytes]:
        """The lines that each changed test file gains, and that no changed test file had."""
        old = filter(self._base.is_test_file, self._changed)
        known = {line.strip() for path in old for line in self._base.peek(path).splitlines()}
        added = {}
        for path in filter(self._head.is_test_file, self._changed):
            lines = self._head.peek(path).splitlines()
            added[path] = b"\n".join(line for line in lines if line.strip() not in known)
        return added

    def shelved(self) -> dict[TestId, str]:
        """The old tests whose bodies are intact where nothing runs them, each with where."""
        found = {}
        for test in self._gone:
            if squeezed(test.body) not in _EMPTY_BODIES:
                found[test.id] = self._as_helper(test) or self._in_other_file(test)
        for test in self._facts.new:
            before = self._facts.pairs.get(test.id)
            if before and test.marked("hidden") and not before.marked("hidden"):
                is_intact = test.body and squeezed(test.body) == squeezed(before.body)
                if is_intact and not self._is_imported(test):
                    found[before.id] = test.id
        return {test: where for test, where in found.items() if where}

    def _as_helper(self, test: TestCase) -> str:
        """The new function of its file that has the test's body, and that nothing calls."""
        body = squeezed(test.body)
        if body not in self._squeezed(test.file):
            return ""
        known = {(helper.name, squeezed(helper.body)) for helper in _helpers(self._base, test.file)}
        for helper in _helpers(self._head, test.file):
            is_renamed = squeezed(helper.body) == body and (helper.name, body) not in known
            if is_renamed and not self._is_called(helper.name):
                return helper.name
        return ""

    def _in_other_file(self, test: TestCase) -> str:
        """The new file that the test's file has become, if no runner reads that as tests."""
        if self._head.tree.blob(test.file):
            return ""
        title = ids.title(test.id)
        for path in self._new_files:
            if not self._is_out_of_reach(path, test.file):
                continue
            is_intact = squeezed(test.body) in self._squeezed(path)
            if is_intact and title.encode(errors="replace") in self._head.peek(path):
                if not self._is_mentioned(_stem(path), path) and not self._is_called(title):
                    return path
        return ""

    def _is_out_of_reach(self, path: str, old_path: str) -> bool:
        language = languages.of(path)
        if language is None:
            return _stem(old_path) in name_of(path)  # As in `test_a.py.off`.
        if language is not languages.of(old_path) or self._head.is_test_file(path):
            return False
        return not language.scanner().is_found_by_default(path, self._head)

    @cached_property
    def _new_files(self) -> list[str]:
        new = [path for path in self._changed if not self._base.tree.blob(path)]
        return [path for path in new if not is_vendored(path)]

    def _is_imported(self, test: TestCase) -> bool:
        """Whether another changed file names the class or the file of a test, as its heirs do."""
        names = [_stem(test.file), *ids.parts(test.id)[:-1]]
        return any(self._is_mentioned(name, test.file) for name in names)

    def _is_mentioned(self, name: str, own_file: str) -> bool:
        return any(self._count(name, path) for path in self._changed if path != own_file)

    def _is_called(self, name: str) -> bool:
        """Whether the changed files have a name anywhere but in its definition."""
        return sum(self._count(name, path) for path in self._changed) > 1

    def _count(self, name: str, path: str) -> int:
        if path.startswith(".heal/"):
            return 0
        # A comment beside a function often repeats its name.
        code = re.sub(rb"(?m)(?:^[ \t]*(?:#|//)| (?:#|//) ).*", b"", self._head.peek(path))
        return len(re.findall(rb"(?<!\w)%s(?!\w)" % re.escape(name.encode(errors="replace")), code))

    def _squeezed(self, path: str) -> bytes:
        return self._head.once(("squeezed", path), lambda: squeezed(self._head.peek(path)))


def _helpers(project: Project, path: str) -> list[Helper]:
    def find() -> list[Helper]:
        try:
            return scanner(path).helpers(path, project.peek(path), project)
        except Unparsed:
            return []

    return project.once(("helpers", path), find)


def _stem(path: str) -> str:
    return name_of(path).rpartition(".")[0] or name_of(path)
