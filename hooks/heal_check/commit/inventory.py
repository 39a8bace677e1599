"""Every disabled test of a tree.

A file is scanned again only when it, or something that it depended on, has changed.
"""

from __future__ import annotations

import os
from typing import Any

from heal_check import cache, languages, system, text
from heal_check.context import Context
from heal_check.git.tree import ON_DISK
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model.source import Mark, TestCase


def disabled_tests(
    context: Context, project: Project, *, keep: bool = True
) -> tuple[list[TestCase], dict[str, Unparsed]]:
    """The tests that are skipped always or on CI, and the files that do not parse. `keep` updates the cache."""
    file, key = f"{context.home.cache}/inventory", (_scanners(), sorted(project.markers))
    known: dict[str, Any] = cache.load(file, key) or {}
    files, kept, tests, unparsed = project.tree.files(), {}, [], {}
    versions: dict[str, str] = {}

    def version(path: str) -> str:
        if path not in versions:
            blob = str(project.folder(path[:-1])) if path.endswith("/") else files.get(path, "")
            versions[path] = (
                text.digest(project.peek(path))
                if blob == ON_DISK
                else text.digest(blob)
                if path.endswith("/")
                else blob
            )
        return versions[path]

    for path in project.test_files():
        reads, rows = known.get(path, (None, None))
        if reads is None or any(version(other) != was for other, was in reads.items()):
            project.reads = set()
            try:
                rows = [
                    (test.id, test.line, [tuple(mark) for mark in test.marks], test.body)
                    for test in project.tests(path)
                    if test.disabled and not test.marked("hidden")
                ]
            except Unparsed as error:
                unparsed[path] = error
                continue
            reads = {other: version(other) for other in list(project.reads)}
        kept[path] = reads, rows
        tests += [
            TestCase(test, path, line, tuple(Mark(*mark) for mark in marks), body)
            for test, line, marks, body in rows
        ]
    if keep and kept != known:
        try:
            context.home.prepare()
        except OSError:
            return tests, unparsed
        cache.save(file, kept, key)
    return tests, unparsed


def _scanners() -> str:
    """Changes with heal's own source, since another release may see other markers."""
    walked = os.walk(os.path.dirname(languages.__file__))
    paths = sorted(
        f"{folder}/{name}" for folder, _, names in walked for name in names if name.endswith(".py")
    )
    return text.digest(*map(system.read_file, paths))
