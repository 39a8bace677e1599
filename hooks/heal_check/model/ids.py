"""Test ids. This is the one module that knows how they are spelled.

An id is a *place* and the parts of a *name*, joined by `::`. The place is the file from the top of
the repository, or in Go the package's folder. A parameter case ends in its *label*, in brackets:

    tests/test_login.py::TestSession::test_expired[admin]

A label may hold anything, `::` included. An id that is only a place stands for a file or package
that failed as a whole.
"""

import re

TestId = str

_SEPARATOR = "::"
_PLACEHOLDERS = r"(?:\$\{[^}]*\}|\$[\w.#]+|%[psdifjoOc#$])+"
_MAX_WILDCARDS = 5


def join(*parts: str) -> TestId:
    return _SEPARATOR.join(parts)


def place(test: TestId) -> str:
    return test.partition(_SEPARATOR)[0]


def name(test: TestId) -> str:
    """All that follows the place."""
    return test.partition(_SEPARATOR)[2]


def has_name(test: TestId) -> bool:
    """Whether the id names something inside its place."""
    return _SEPARATOR in test


def parts(test: TestId) -> list[str]:
    """The parts of the name: its suites, and then its title."""
    return test.split(_SEPARATOR)[1:]


def title(test: TestId) -> str:
    """The last part of the name."""
    return test.rpartition(_SEPARATOR)[2]


def dotted(test: TestId) -> str:
    """The id as a path of modules, which is how unittest and Django spell it."""
    module = place(test).rpartition(".")[0].replace("/", ".")
    return ".".join([module, *parts(test)])


def moved(test: TestId, new_place: str) -> TestId:
    """The same name in another place."""
    if not has_name(test):
        return new_place
    return join(new_place, name(test))


def is_below(test: TestId, parent: TestId) -> bool:
    """Whether a test lies inside a file, a suite or another test."""
    return test.startswith(parent + _SEPARATOR)


def function(test: TestId) -> TestId:
    """The id without the label of a parameter case."""
    if not test.endswith("]") or "[" not in name(test):
        return test
    return join(place(test), name(test).partition("[")[0])


def label(test: TestId) -> str | None:
    """The label of a parameter case, or None for any other id."""
    size = len(function(test))
    if size == len(test):
        return None
    return test[size + 1 : -1]


def with_label(test: TestId, case_label: str) -> TestId:
    return f"{test}[{case_label}]"


def numbered(test: TestId, number: int) -> TestId:
    """The id of the second, third or later test with one title."""
    return f"{test}#{number}"


def unnumbered(test: TestId) -> TestId:
    return test.partition("#")[0]


def covers(declared: TestId, reported: TestId) -> bool:
    """Whether a test as the source declares it includes a test as a runner reports it.

    It includes itself, its cases, its subtests, and the titles that its template expands to.
    """
    if reported == declared:
        return True
    if reported.startswith((f"{declared}[", declared + _SEPARATOR, f"{declared}#")):
        return True
    template = name(declared)
    if "%" not in template and "$" not in template:
        return False
    if not is_below(reported, place(declared)):
        return False
    return re.fullmatch(title_pattern(template), name(reported), re.S) is not None


def literal_pattern(words: str) -> str:
    """A pattern that Python, JavaScript and Go all read as these very words."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", words).replace("\n", "\\n")


def title_pattern(template: str) -> str:
    """A pattern for the titles that a template, such as `adds %i to $total`, expands to."""
    pieces = re.split(_PLACEHOLDERS, template)
    if len(pieces) > _MAX_WILDCARDS + 1:
        # Each further wildcard would multiply the time that a failing match takes.
        pieces = [*pieces[:_MAX_WILDCARDS], pieces[-1]]
    return ".*".join(literal_pattern(piece) for piece in pieces)


def id_pattern(declared: TestId) -> str:
    """A pattern for the whole ids that a declared test expands to."""
    return join(literal_pattern(place(declared)), title_pattern(name(declared)))
