"""Finds the test that a user means. Any unambiguous end of its id will do."""

import os
from collections.abc import Callable, Iterable

from heal_check import languages, text
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.model import ids
from heal_check.model.ids import TestId

_MAX_LISTED = 10
_FILES_SEARCHED_FOR_A_HINT = 300


def resolve(context: Context, name: str) -> TestId:
    """The one test that a name means. Raises UsageError."""
    found = in_source(context, name)
    known = []
    if not found:
        known = [*context.streaks(), *_declared(context, "")]
    return only(name, found, known, "in this working tree")


def in_source(context: Context, name: str) -> list[TestId]:
    """The tests that a name could mean: those with a streak, or else those that are declared."""
    function, label = _split_label(name)
    streaks = context.streaks()
    for spelling in dict.fromkeys((name, function + label)):
        found = matching(context, spelling, streaks, whole_words=True)
        if found:
            return found
    declared = _declared(context, name)
    found = matching(context, name, declared)
    if found:
        return found
    # The source need not spell a parameter case out.
    cases = [test + label for test in matching(context, function, declared)]
    cases = [case for case in cases if languages.function_of(case) != case]
    return cases or matching(context, name, streaks)


def matching(
    context: Context, name: str, candidates: Iterable[TestId], *, whole_words: bool = False
) -> list[TestId]:
    """The candidates that the strictest rule with any match picks."""
    whole_ids = (name, _from_the_top(context, name))
    # Runners print the parts of a name with these between them.
    spellings = (name, ids.join(*name.split(" > ")), ids.join(*name.split("/")))
    endings = (f"/{name}", *(ids.join("", spelling) for spelling in spellings))

    def is_named(test: TestId) -> bool:
        return test in whole_ids or test.endswith(endings)

    rules: list[Callable[[TestId], bool]] = [
        lambda test: test in whole_ids,
        is_named,
        lambda test: is_named(ids.function(test)),
        lambda test: f".{ids.dotted(test)}".endswith(f".{name}"),
        lambda test: _is_module_path(name, test),
    ]
    if name and not whole_words:
        rules.append(lambda test: test.endswith(name))
    tests = list(dict.fromkeys(candidates))
    for rule in rules:
        found = [test for test in tests if rule(test)]
        if found:
            return found
    return []


def _is_module_path(name: str, test: TestId) -> bool:
    """Whether a name is the end of a test's path of modules, as cargo prints it."""
    file = ids.place(test)
    language = languages.of(file)
    if language is None:
        return False
    modules = file.rpartition(".")[0].split("/")
    if modules[-1] == language.folder_module:
        modules.pop()
    return ids.join("", *modules, *ids.parts(test)).endswith(ids.join("", name))


def only(name: str, found: list[TestId], known: Iterable[TestId], where: str) -> TestId:
    """The one match, or an error that lists the matches or suggests a `known` test."""
    if len(found) == 1:
        return found[0]
    if found:
        listing = "".join(f"\n  {text.name(test)}" for test in found[:_MAX_LISTED])
        raise UsageError(
            f"{text.name(name)} could be any of {len(found)} tests. Give more of its id:{listing}"
        )
    import difflib

    by_title = {ids.title(test): test for test in known}
    hint = "An id looks like tests/test_login.py::test_expired."
    for near in difflib.get_close_matches(ids.title(name), by_title, n=1):
        hint = f"Did you mean {text.name(by_title[near])}?"
    raise UsageError(f"unknown test: no test {where} matches {text.name(name)}. {hint}")


def _from_the_top(context: Context, name: str) -> TestId:
    """The id, if the name starts with a path from the working folder."""
    if "\0" in name:
        return name
    return ids.moved(name, context.repo.relative(os.path.join(context.cwd, ids.place(name))))


def _split_label(name: str) -> tuple[str, str]:
    """The function, and the label with its brackets, escaped as pytest escapes it."""
    if not name.endswith("]") or "[" not in name:
        return name, ""
    function, _, label = name.partition("[")
    if not label.isascii():
        label = label.encode("unicode_escape").decode()
    return function, f"[{label}"


def _declared(context: Context, name: str) -> list[TestId]:
    """Only the files that hold the longest word of the title are parsed."""
    project = context.project()
    title = ids.title(name.partition("[")[0].rpartition(" > ")[2])
    words = title.rpartition(".")[2].partition("/")[0].replace("_", " ").split()
    needle = max(words, key=len, default="").encode(errors="replace")
    files = project.test_files()
    if not name:
        files = files[:_FILES_SEARCHED_FOR_A_HINT]
    tests = []
    for path in files:
        if needle in project.peek(path):
            try:
                tests += [test.id for test in project.tests(path)]
            except languages.Unparsed:
                continue
    return tests
