"""Gathers the facts of one change for the commit gate.

Only changed files, and the helpers that they call, are parsed.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from heal_check import languages, text
from heal_check.commit.record_changes import Paperwork
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.languages.project import Project, scanner
from heal_check.model.ids import TestId
from heal_check.model.source import Finding, TestCase
from heal_check.model.streak import Streak
from heal_check.policy import commit
from heal_check.policy.pairing import pair


class Comparison:
    def __init__(self, context: Context, base: Tree, head: Tree, changed: Sequence[str]) -> None:
        self._context, self._changed = context, changed
        self._policy = context.config_of(base)  # A change cannot approve itself.
        self._base, self._head = (
            Project(base, self._policy.markers),
            Project(head, self._policy.markers),
        )
        self._own_files = any(path.startswith(".heal/") for path in changed)
        self.old: list[TestCase] = []
        self.new: list[TestCase] = []
        self._notes: list[Finding] = []
        sources = [
            path for path in changed if languages.package_of(path) or languages.configured_by(path)
        ]
        reached = {
            other
            for path in sources
            for other in scanner(path).dependents(path, self._base, self._head)
        }
        for path in sorted({*sources, *reached}):
            if self._base.is_test_file(path) or self._head.is_test_file(path):
                self._scan(path, trim=path not in reached and not self._own_files)
        self.pairs = pair(self.old, self.new)

    def findings(self, *, carry: bool = False) -> list[Finding]:
        context, streaks = self._context, self._streaks()
        failing = [test for test, streak in streaks.items() if streak.failing_in(context.worktree)]
        continued = {test.id for test in self.pairs.values()}
        gone = [test for test in self.old if test.id not in continued]
        paperwork = Paperwork(context, self._base, self._head, self._changed, failing)
        if self._own_files or any(test.disabled and test.id not in self.pairs for test in self.new):
            paperwork.examine(self.pairs)
        facts = commit.Facts(
            self.old,
            self.new,
            context.heal,
            self._policy.quarantine,
            by_agent=context.agent is not None,
            failing=failing,
            streaks=list(streaks),
            added_records=paperwork.added,
            records=paperwork.sound,
            commented_out={test.id for test in gone if self._is_commented_out(test)},
            removes_code=bool(failing) and any(map(self._loses_code, self._changed)),
            adopted=paperwork.adopted,
        )
        findings = [*commit.judge(facts, self.pairs), *paperwork.findings, *self._notes]
        if carry and failing and all(finding.level != "error" for finding in findings):
            self._carry(failing)
        return findings

    def _scan(self, path: str, *, trim: bool) -> None:
        sources: list[bytes | None] = [None, None]
        try:
            sources = [self._base.read(path), self._head.read(path)]
            old, new = sources
            sides = (
                self._parse(path, *scanner(path).trim(old, new)) if trim and old and new else None
            )
            old_tests, new_tests = sides or self._tests(path, old, new)
        except Unparsed as error:
            self._notes += _by_text(path, sources[0], sources[1], error, self._policy.markers)
            return
        self.old += old_tests
        self.new += new_tests

    def _tests(
        self, path: str, old: bytes | None, new: bytes | None
    ) -> tuple[list[TestCase], list[TestCase]]:
        return self._base.tests(path, old, inherited=True), self._head.tests(
            path, new, inherited=True
        )

    def _parse(
        self, path: str, old: bytes, new: bytes
    ) -> tuple[list[TestCase], list[TestCase]] | None:
        try:
            return self._tests(path, old, new)
        except Unparsed:  # Trimming is done on text, and may have cut into a string.
            return None

    def _streaks(self) -> dict[TestId, Streak]:
        if not os.path.exists(self._context.home.log) and not self._context.written.ledger:
            return {}
        try:
            return self._context.streaks()
        except (OSError, HealError) as error:
            self._notes.append(
                Finding(
                    None,
                    ".heal/attempts.jsonl",
                    1,
                    "no-log",
                    "warning",
                    f"the log cannot be read, so failing tests are not known: {error}",
                )
            )
            return {}

    def _is_commented_out(self, test: TestCase) -> bool:
        """In its own file, or in another to which the change adds its name."""
        language, name = scanner(test.file), test.id.rpartition("::")[2].encode(errors="replace")
        files = [test.file, *(path for path, added in self._added.items() if name in added)]
        files = [path for path in dict.fromkeys(files) if scanner(path) is language]

        def is_in(side: Project) -> bool:
            return any(language.is_commented_out(test, side.peek(path)) for path in files)

        return is_in(self._head) and not is_in(self._base)

    @cached_property
    def _added(self) -> dict[str, bytes]:
        """The lines that each changed test file gains, and that no changed test file had."""
        files = list(filter(self._head.is_test_file, self._changed))
        old = filter(self._base.is_test_file, self._changed)
        known = {line.strip() for path in old for line in self._base.peek(path).splitlines()}
        return {
            path: b"\n".join(
                line for line in self._head.peek(path).splitlines() if line.strip() not in known
            )
            for path in files
        }

    def _loses_code(self, path: str) -> bool:
        if (
            not languages.package_of(path)
            or self._base.is_test_file(path)
            or path.endswith("conftest.py")
        ):
            return False
        before, after = (
            Counter(re.findall(rb"\w+", re.sub(rb"(?m)(?:#|//).*", b"", side.peek(path))))
            for side in (self._base, self._head)
        )
        return after.total() < before.total() and bool(before.keys() - after.keys())

    def _carry(self, failing: list[TestId]) -> None:
        from heal_check.streaks.renames import rename_entries

        if entries := rename_entries(self._context, self.pairs, failing):
            try:
                with self._context.ledger.transaction() as view:
                    view.append(entries)
            except OSError:  # The next run follows the rename by itself.
                pass


def _by_text(
    path: str, old: bytes | None, new: bytes | None, error: Unparsed, markers: Sequence[str]
) -> Iterator[Finding]:
    """For a file that does not parse: any line that looks like a marker and was not there before."""
    if old is not None and new is None:
        return
    yield Finding(
        None,
        path,
        error.line,
        "unparsed",
        "warning",
        f"this test file does not parse ({error}), so it was checked as text only.",
    )
    suspect = re.compile(
        "|".join([scanner(path).SUSPECT, *(rf"\b{re.escape(marker)}\b" for marker in markers)])
    )
    before, after = (_suspect_lines(side or b"", suspect) for side in (old, new))
    known = Counter(line for _, line in before)
    for number, line in after if len(after) > len(before) else ():
        known[line] -= 1
        if known[line] < 0 and ".heal/quarantine/" not in line:
            message = f"this new line looks like a marker: {text.line(line, 100)}. Remove it, or make the file parse."
            yield Finding(None, path, number, "disabled", "error", message)


def _suspect_lines(source: bytes, suspect: re.Pattern[str]) -> list[tuple[int, str]]:
    """Comments and imports aside, and lines that stand under a condition other than CI."""
    lines = text.decode(source).split("\n")
    return [
        (index + 1, line.strip())
        for index, line in enumerate(lines)
        if suspect.search(line)
        and not line.lstrip().startswith(("#", "// ", "import ", "from "))
        and not re.match(
            r"(?s)\s*(?:if|elif|except)\b(?!.*\b(?:CI|True)\b).*:\s*$", _opening(lines, index)
        )
    ]


def _opening(lines: Sequence[str], index: int) -> str:
    """The statement whose block holds a line, going by indentation."""
    depth, opening = len(lines[index]) - len(lines[index].lstrip()), ""
    for line in reversed(lines[max(index - 30, 0) : index]):
        content = line.lstrip()
        outside = bool(content) and len(line) - len(content) < depth and not content.startswith("#")
        if outside or opening:
            opening = f"{line}\n{opening}"
        if outside and not content.startswith((")", "]")):
            break
    return opening
