"""What the name of a file says about it, in any language."""

_TEST_WORDS = ("test", "spec", "e2e", ".config.", ".cy.", ".mocharc")


def looks_like_tests(path: str) -> bool:
    """True of every test, test helper and runner config whose name follows a convention."""
    lowered = path.lower()
    return any(word in lowered for word in _TEST_WORDS)


def is_vendored(path: str) -> bool:
    """Whether a file is a copy of another project's, which a runner may collect all the same."""
    return "vendor" in path.split("/")[:-1]
