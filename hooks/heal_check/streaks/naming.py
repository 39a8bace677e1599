"""Finds the test that a user means. Any unambiguous suffix of its id will do."""

from __future__ import annotations

import os
from collections.abc import Iterable

from heal_check import text
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.languages import Unparsed
from heal_check.model.ids import TestId


def matching(
    context: Context, name: str, candidates: Iterable[TestId], *, whole_words: bool = False
) -> list[TestId]:
    tests, (place, joint, rest) = list(dict.fromkeys(candidates)), name.partition("::")
    local = (
        context.repo.relative(os.path.join(context.cwd, place)) + joint + rest
        if "\0" not in place
        else name
    )
    ends = f"::{name}", f"/{name}", "::" + name.replace(" > ", "::"), "::" + name.replace("/", "::")
    rules = (
        lambda test: test in (name, local),
        lambda test: test.endswith(ends),
        lambda test: (
            "[" in test
            and (test.partition("[")[0].endswith(ends) or test.partition("[")[0] in (name, local))
        ),
        lambda test: bool(name) and not whole_words and test.endswith(name),
    )
    return next((found for rule in rules if (found := list(filter(rule, tests)))), [])


def only(name: str, found: list[TestId], known: Iterable[TestId], where: str) -> TestId:
    if len(found) == 1:
        return found[0]
    if found:
        listing = "".join(f"\n  {text.name(test)}" for test in found[:10])
        raise UsageError(
            f"{text.name(name)} could be any of {len(found)} tests. Give more of its id:{listing}"
        )
    import difflib

    by_title = {test.rpartition("::")[2]: test for test in known}
    near = difflib.get_close_matches(name.rpartition("::")[2], by_title, 1)
    hint = (
        f"Did you mean {text.name(by_title[near[0]])}?"
        if near
        else "An id looks like tests/test_login.py::test_expired."
    )
    raise UsageError(f"unknown test: no test {where} matches {text.name(name)}. {hint}")


def in_source(context: Context, name: str) -> list[TestId]:
    """The tests that a name could mean: those with an open streak, or else those that the working tree declares."""
    function, bracket, case = name.partition("[") if name.endswith("]") else (name, "", "")
    if not case.isascii():  # pytest escapes a case's label.
        case = case.encode("unicode_escape").decode()
    for spelling in dict.fromkeys((name, function + bracket + case)):
        if found := matching(context, spelling, context.streaks(), whole_words=True):
            return found
    declared = _declared(context, name)
    if exact := matching(context, name, declared):
        return exact
    return [
        test + bracket + case
        for test in matching(context, function, declared)
        if test.partition("::")[0].endswith(".py")
    ] or matching(context, name, context.streaks())


def resolve(context: Context, name: str) -> TestId:
    found = in_source(context, name)
    return only(
        name,
        found,
        [] if found else [*context.streaks(), *_declared(context, "")],
        "in this working tree",
    )


def _declared(context: Context, name: str) -> list[TestId]:
    project, tests = context.project(), []
    title = name.partition("[")[0].replace(" > ", "::").rpartition("::")[2].partition("/")[0]
    needle = max(title.replace("_", " ").split() or [""], key=len).encode(errors="replace")
    for path in project.test_files()[: None if name else 300]:
        try:
            tests += (
                [test.id for test in project.tests(path)] if needle in project.peek(path) else []
            )
        except Unparsed:
            continue
    return tests
