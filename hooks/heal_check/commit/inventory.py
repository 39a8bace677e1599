"""Every disabled test of a tree.

A file is scanned again only when it, or something that it depended on, has changed.
"""

import functools
import os
from typing import Any

from heal_check import cache, languages, system, text
from heal_check.context import Context
from heal_check.git.tree import ON_DISK
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.model.source import Mark, TestCase

_Row = tuple[Any, ...]
_Scan = tuple[dict[str, str], list[_Row]]
"""The version of each file that a scan read, and the disabled tests that it found."""


def disabled_tests(
    context: Context, project: Project, *, keep: bool = True
) -> tuple[list[TestCase], dict[str, Unparsed]]:
    """The tests that are skipped always or on CI, and the files that do not parse.

    `keep` updates the cache.
    """
    file = f"{context.home.cache}/inventory"
    key = (version_of_scanners(), sorted(project.markers))
    known: dict[str, _Scan] = cache.load(file, key) or {}
    version = functools.cache(functools.partial(_version, project))
    scans = {}
    unparsed = {}
    for path in project.test_files():
        if path in known and all(version(other) == was for other, was in known[path][0].items()):
            scans[path] = known[path]
            continue
        project.reads = set()
        try:
            rows = [_to_row(test) for test in project.tests(path) if _is_listed(test)]
        except Unparsed as error:
            unparsed[path] = error
            continue
        scans[path] = ({other: version(other) for other in list(project.reads)}, rows)
    if keep and scans != known and _can_write(context):
        cache.save(file, scans, key)
    tests = [_from_row(path, row) for path, (_, rows) in scans.items() for row in rows]
    return tests, unparsed


def _is_listed(test: TestCase) -> bool:
    return test.disabled is not None and not test.marked("hidden")


def _to_row(test: TestCase) -> _Row:
    return test.id, test.line, [tuple(mark) for mark in test.marks], test.body, test.case_of


def _from_row(path: str, row: _Row) -> TestCase:
    test, line, marks, body, case_of = row
    return TestCase(test, path, line, tuple(Mark(*mark) for mark in marks), body, case_of=case_of)


def _version(project: Project, path: str) -> str:
    """What changes with a file's content, or with the list of a folder's files."""
    if path.endswith("/"):
        return text.digest(project.folder(path[:-1]))
    blob = project.tree.files().get(path, "")
    if blob == ON_DISK:
        return text.digest(project.peek(path))
    return blob


def _can_write(context: Context) -> bool:
    try:
        context.home.prepare()
    except OSError:
        return False
    return True


@functools.cache
def version_of_scanners() -> str:
    """It changes with heal's own source, since another release may see other markers."""
    paths = [
        f"{folder}/{name}"
        for folder, _, names in os.walk(os.path.dirname(languages.__file__))
        for name in names
        if languages.of(name)
    ]
    return text.digest(*map(system.read_file, [*sorted(paths), __file__]))
