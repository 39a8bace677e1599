"""The parts of a language. Each is a module, which mypy checks where the language returns it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from heal_check.languages.declared import Helper
from heal_check.languages.files import Files
from heal_check.model.source import TestCase


class Normaliser(Protocol):
    def normal_form(self, path: str, source: bytes, *, code_only: bool = False) -> object:
        """A value that is equal for sources that differ only cosmetically. Raises Unparsed.

        None means that this file can only be compared byte for byte. With `code_only`, docstrings
        and comments for linters do not count either.
        """


class Scanner(Protocol):
    SUSPECT: str
    """A pattern for lines that may disable a test. It is used on files that do not parse."""

    def is_test_file(self, path: str, files: Files) -> bool: ...

    def is_found_by_default(self, path: str, files: Files) -> bool:
        """Whether a runner looks for tests in a file that it is not told of. True if in doubt."""

    def scan(self, path: str, source: bytes, files: Files) -> list[TestCase]:
        """The tests that a file declares. Raises Unparsed."""

    def helpers(self, path: str, source: bytes, files: Files) -> list[Helper]:
        """The functions of a file that no runner calls by itself. Raises Unparsed."""

    def dependents(self, path: str, base: Files, head: Files) -> Iterable[str]:
        """Other files whose tests may be disabled by the change to this one."""

    def is_commented_out(self, test: TestCase, source: bytes) -> bool:
        """Whether a test that the file no longer declares is still there, in a comment."""

    def trim(self, old: bytes, new: bytes) -> tuple[bytes, bytes]:
        """Both versions of a file, without the tests that the change cannot have touched.

        This only saves time, so it may return them as they are. Lines keep their numbers.
        """


class Editor(Protocol):
    def add_marker(self, source: bytes, test: TestCase, note: str, files: Files) -> bytes:
        """The source with a skip marker on one test. Raises Refused where none fits."""

    def tidy(self, source: bytes, before: bytes) -> bytes:
        """The source without whatever only the markers that were lifted from `before` needed."""


class Packages(Protocol):
    """Every run asks, so this part imports no parser."""

    def likely_sites(self, root: str, program: str, environ: Mapping[str, str]) -> list[str]:
        """The folders of packages that a program may use, and that a probe would have reported."""

    def installed(
        self, root: str, folder: str, sites: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """What a runner that starts in `folder` has installed: names, and stamps.

        The names are the same on any machine. A stamp is a path that an install writes afresh.
        """
