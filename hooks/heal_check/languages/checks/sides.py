"""Tells the test's side of a project from the code under test."""

import re

_FOLDERS = (
    r"(?:^|/)(?:tests?|specs?|e2e|__\w+__|test[-_]?(?:data|utils?|helpers?|support)"
    r"|fixtures?|snapshots|golden)/"
)
_FILES = (
    r"(?:^|/)(?:test[-_][^/]*|tests?\.\w+|conftest\.py|setupTests\.\w+|test(?:util|helper)s?\.\w+"
    r"|(?:jest|vitest|mocha|playwright)[.-][^/]*)$|[._-](?:tests?|spec|cy|e2e)\.\w+$"
    r"|\.(?:snap|ambr|golden)$"
)


def is_test_side(path: str) -> bool:
    """Whether a file serves the tests, by the conventions of names that runners share."""
    return re.search(f"{_FOLDERS}|{_FILES}", path, re.IGNORECASE) is not None
