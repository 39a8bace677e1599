"""Tells a real attempt at a fix from an edit to a marker, the docs or the runner's options."""

from __future__ import annotations

import re
from functools import cache

from heal_check import languages
from heal_check.changes.semantic import Change, normal_form
from heal_check.context import Context
from heal_check.git.objects import Missing
from heal_check.git.tree import Tree
from heal_check.languages.project import lift

_NOT_CODE = (
    r"(?i)\.(?:md|mdx|rst|adoc|txt|log|png|jpe?g|svg)$|^docs?/|^\.(?:github|gitlab|claude|cursor|codex|gemini|vscode|idea)"
    r"|(?:^|/)(?:\.[^/]*|heal\.toml|(?:pytest|tox)\.(?:ini|toml)|setup\.cfg|pyproject\.toml|package(?:-lock)?\.json|[^/]*\.lock"
    r"|(?:jest|vitest|playwright)\.config\.\w+|(?:README|LICEN[SC]E|CHANGELOG|NOTES|TODO)[^/.]*)$"
)
_SOURCE = (
    r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|hpp|sql|html|vue|svelte|proto|sh)$"
)
"""A file that comes or goes counts only if it is source, since a note or a dump is no attempt."""


class CodeChanges:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.between = cache(self._between)

    def _between(self, old: str, new: str) -> bool:
        """Whether code differs between two snapshots. One that is gone proves nothing."""
        try:
            changes = self._context.differ.changes(old, new)
        except Missing:
            return False
        code = (
            change
            for change in changes
            if not change.ignored and not re.search(_NOT_CODE, change.path)
        )
        code = (
            change
            for change in code
            if (change.old and change.new) or re.search(_SOURCE, change.path)
        )
        return any(
            self._form(change, change.old, old) != self._form(change, change.new, new)
            for change in code
        )

    def _form(self, change: Change, entry: tuple[str, str] | None, tree: str) -> object:
        """A file's normal form without markers and docstrings. An empty file is as good as none."""
        path, source = change.path, self._context.differ.content(entry)
        if source is None:
            return entry
        try:
            project = self._context.project(Tree(self._context.differ.objects, tree))
            marks = [mark for test in project.tests(path, source) for mark in test.marks]
            source = lift(path, source, marks) if marks else source
            if path.endswith(".py"):
                from heal_check.languages.python import normal

                return normal.normal_form(path, source, code_only=True)
        except languages.Unparsed:
            return source
        return normal_form(path, source) or source.strip()
