"""Tells the test's side of a project from the code under test.

`heal check` asks this of every changed file, and a pattern would take longer to compile than all
of those questions take to answer.
"""

_FOLDERS = {
    *("test", "tests", "spec", "specs", "e2e", "fixture", "fixtures", "snapshots", "golden"),
    *("testdata", "testutil", "testutils", "testhelper", "testhelpers", "testsupport"),
}
_STEMS = (
    "test",
    "tests",
    "conftest",
    "setuptests",
    "testutil",
    "testutils",
    "testhelper",
    "testhelpers",
)
_BEGINNINGS = ("test_", "jest_", "vitest_", "mocha_", "playwright_")
_ENDINGS = ("_test", "_tests", "_spec", "_cy", "_e2e")
_SNAPSHOTS = ("snap", "ambr", "golden")


def is_test_side(path: str) -> bool:
    """Whether a file serves the tests, by the conventions of names that runners share."""
    *folders, name = path.lower().replace("-", "_").split("/")
    for folder in folders:
        # JavaScript's runners mark their folders as in `__tests__` and `__snapshots__`.
        is_marked = folder.startswith("__") and folder.endswith("__")
        if is_marked or folder.replace("_", "") in _FOLDERS:
            return True
    stem, _, suffix = name.rpartition(".")
    stem = stem.replace(".", "_")
    return (
        suffix in _SNAPSHOTS
        or stem in _STEMS
        or stem.startswith(_BEGINNINGS)
        or stem.endswith(_ENDINGS)
    )
