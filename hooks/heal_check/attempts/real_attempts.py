"""Counts real attempts at a fix, which a quarantine needs.

A real attempt is a failure after a change to code within the test's reach. A look is none, and
neither is an edit to a marker, the docs or the runner's options.
"""

import re
from collections.abc import Sequence
from functools import cache

from heal_check import languages, runners
from heal_check.attempts.edits import Edits
from heal_check.attempts.reach import Reaches
from heal_check.changes.semantic import Change, normal_form
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.project import lift
from heal_check.model.entries import Entry
from heal_check.model.streak import Streak
from heal_check.policy.charging import count_real_attempts

_PROSE = re.compile(
    r"(?i)\.(?:md|mdx|rst|adoc|txt|log|png|jpe?g|svg)$|^docs?/"
    r"|(?:^|/)(?:README|LICEN[SC]E|CHANGELOG|NOTES|TODO)[^/.]*$"
)
_SETTINGS = re.compile(r"^\.|/\.[^/]*$|^heal\.toml$|\.lock$|-lock\.\w+$")
_OTHER_SOURCE = (
    *(".java", ".kt", ".rb", ".php", ".cs", ".c", ".cc", ".cpp", ".h", ".hpp"),
    *(".sql", ".html", ".vue", ".svelte", ".proto", ".sh"),
)


def count(context: Context, streak: Streak | None, coming_tree: str | None = None) -> int:
    """`coming_tree` is a snapshot on which the test is taken to fail once more."""
    failures = streak.failures if streak else []
    if coming_tree:
        failures.append({"worktree": context.worktree, "tree": coming_tree})
    return count_real_attempts(failures, _Judge(context, failures).is_real)


class _Judge:
    def __init__(self, context: Context, failures: Sequence[Entry]) -> None:
        self._context = context
        self._edits = Edits(context)
        self._changes_code = cache(self._compare)
        self._saved = Reaches(context)
        known = [failure for failure in failures if failure.get("reach")]
        self._reaches = {failure["tree"]: self._saved.of(failure) for failure in known}

    def is_real(self, earlier: Entry, later: Entry) -> bool:
        old = earlier.get("tree", "")
        new = later.get("tree", "")
        if not self._changes_code(old, new):
            return False
        if self._was_rebuilt(earlier, later):
            return True  # The edit has reached it through a build.
        if later.get("signature_id", earlier.get("signature_id")) != earlier.get("signature_id"):
            return self._edits.classify(old, new, None, None, alone=True) == "change"
        reach = self._reaches.get(new)
        return self._edits.classify(old, new, reach, self._reaches.get(old), alone=True) == "change"

    def _was_rebuilt(self, earlier: Entry, later: Entry) -> bool:
        if earlier.get("partial_reach") != later.get("partial_reach"):
            # Their digests cover different files, as after a Go test's first failure.
            then = self._saved.contents(earlier)
            now = self._saved.contents(later)
            return any(then[path] != now[path] for path in then.keys() & now.keys())
        return later.get("outside", earlier.get("outside")) != earlier.get("outside")

    def _compare(self, old: str, new: str) -> bool:
        """Whether code differs between two snapshots. One that is gone proves nothing."""
        try:
            changes = self._edits.changes(old, new)
        except Missing:
            return False
        for change in filter(_is_code, changes):
            if self._form(change.path, change.old, old) != self._form(change.path, change.new, new):
                return True
        return False

    def _form(self, path: str, entry: tuple[str, str] | None, tree: str) -> object:
        """A file's normal form without markers and docstrings. An empty file is as good as none."""
        differ = self._context.differ
        source = differ.content(entry)
        if source is None:
            return entry
        language = languages.of(path)
        if language is None:
            return normal_form(path, source) or source.strip()
        try:
            tests = self._context.project(Tree(differ.objects, tree)).tests(path, source)
            source = lift(path, source, [mark for test in tests for mark in test.marks])
            return language.normaliser().normal_form(path, source, code_only=True) or source.strip()
        except (languages.Unparsed, RecursionError):
            return source


def _is_code(change: Change) -> bool:
    path = change.path
    if change.ignored or _PROSE.search(path) or _SETTINGS.search(path):
        return False
    name = path.rpartition("/")[2]
    if name in languages.RUNNER_CONFIGS or name.startswith(runners.CONFIGS):
        return False
    # A file that comes or goes counts only if it is source, since a note or a dump is no attempt.
    return bool(change.old and change.new) or path.endswith(languages.SUFFIXES + _OTHER_SOURCE)
