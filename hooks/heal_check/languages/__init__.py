"""The registry of languages. Nothing outside this package knows one from another."""

from __future__ import annotations

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.go import Go
from heal_check.languages.javascript import JavaScript
from heal_check.languages.language import Language
from heal_check.languages.python import Python
from heal_check.languages.rust import Rust
from heal_check.languages.unparsed import Unparsed

TYPE_CHECKING = False  # The agent hook cannot spare the time to import `typing`.
if TYPE_CHECKING:
    from heal_check.languages.protocols import Packages
    from heal_check.languages.toolchain import Toolchain

__all__ = ["Language", "Unparsed", "looks_like_tests"]

LANGUAGES: tuple[Language, ...] = (Python(), JavaScript(), Go(), Rust())

SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
RUNNER_CONFIGS = tuple(name for language in LANGUAGES for name in language.runner_configs)
BUILD_SETTINGS = tuple(part for language in LANGUAGES for part in language.build_settings)
PACKAGE_FOLDERS = tuple(name for language in LANGUAGES for name in language.package_folders)
CACHES = tuple(name for language in LANGUAGES for name in language.caches)


def named(name: str) -> Language:
    return next(language for language in LANGUAGES if language.name == name)


def of(path: str) -> Language | None:
    """The language of a source file."""
    for language in LANGUAGES:
        if path.endswith(language.suffixes):
            return language
    return None


def packages() -> list[Packages]:
    parts = [language.packages() for language in LANGUAGES]
    return [part for part in parts if part is not None]


def toolchains() -> list[Toolchain]:
    """Of every language, since the tests of one may start the tools of another."""
    return [language.toolchain() for language in LANGUAGES]


def configured_by(path: str) -> Language | None:
    """The language whose test runners may read a file that is not source."""
    name = path.rpartition("/")[2]
    for language in LANGUAGES:
        if name in language.runner_configs:
            return language
    return None


def is_support_file(path: str) -> bool:
    """Whether a source file serves the tests and holds none, as `conftest.py` does."""
    name = path.rpartition("/")[2]
    return any(name in language.support_files for language in LANGUAGES)


def place_of(path: str) -> str:
    """How the ids of a file's tests start."""
    language = of(path)
    if language is None:
        return path
    return language.place_of(path)


def function_of(test: str) -> str:
    """The id of the function, if a test is one of its parameter cases. Otherwise the same id."""
    from heal_check.model import ids

    language = of(ids.place(test))
    if language and language.labels_cases:
        return ids.function(test)
    return test
