"""What heal knows of a language: a row of cheap data, and the parts that read its source."""

from __future__ import annotations

from heal_check.languages.conventions import looks_like_tests

# `heal hash` and the agent hook read the registry, and cannot spare the time to import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Scanner


class Language:
    """A row of the registry. Each language's package subclasses it in its `__init__.py`.

    A method that returns a part imports it, so that no parser is loaded before it is needed.
    """

    name: str
    suffixes: tuple[str, ...]
    runner_configs: tuple[str, ...] = ()
    """The names of the files, other than source, that tell its runners which tests to run."""
    support_files: tuple[str, ...] = ()
    """The names of the source files that serve the tests, and hold none."""
    labels_cases = False
    """Whether an id that ends in brackets is a parameter case. Elsewhere they are in the title."""
    places_are_folders = False
    """Whether an id starts with the folder of the test's file, and not with the file."""
    name_endings: tuple[bytes, ...] = (b"(",)
    """What may follow the name of a test or suite where the source declares it."""

    def normaliser(self) -> Normaliser:
        raise NotImplementedError

    def scanner(self) -> Scanner:
        raise NotImplementedError

    def editor(self) -> Editor:
        raise NotImplementedError

    def edit_reader(self) -> EditReader | None:
        """What tells debug output from code, and which functions an edit touches."""
        return None

    def checks(self) -> CheckReader | None:
        """What reads a test's assertions, to tell how it went green."""
        return None

    def place_of(self, path: str) -> str:
        """How the ids of a file's tests start."""
        if self.places_are_folders:
            return path.rpartition("/")[0] or "."
        return path

    def may_affect_tests(self, path: str, read: Callable[[str], bytes]) -> bool:
        """Whether a change to a source file is worth parsing. `read` gives any file's content."""
        return looks_like_tests(path)

    def code_beside_tests(self, path: str, source: bytes) -> bytes:
        """The code under test that a test file also holds, where tests are written inline."""
        return b""
