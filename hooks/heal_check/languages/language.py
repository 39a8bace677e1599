"""What heal knows of a language: a row of cheap data, and the parts that read its source."""

from __future__ import annotations

from heal_check.languages.conventions import looks_like_tests

# `heal hash` and the agent hook read the registry, and cannot spare the time to import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Packages, Scanner
    from heal_check.languages.toolchain import Toolchain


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
    folder_module = ""
    """The name, less its ending, of the file that holds the module which its folder names."""
    name_endings: tuple[bytes, ...] = (b"(",)
    """What may follow the name of a test or suite where the source declares it."""
    build_settings: tuple[str, ...] = ()
    """Parts of the names of the files that its compiler or package manager reads."""
    package_folders: tuple[str, ...] = ()
    """The names of the folders into which its dependencies are installed."""
    caches: tuple[str, ...] = ()
    """The names of the folders that its tools make again when they are missing."""
    cached_suffixes: tuple[str, ...] = ()
    """How the names of such files end."""
    volatile: tuple[str, ...] = ()
    """The variables that its tools set anew for each shell or script."""
    volatile_prefixes: tuple[str, ...] = ()
    """The same, where a tool owns every name that begins so."""
    script_folders: tuple[str, ...] = ()
    """Patterns for the folders that its tools put on the PATH for one script."""
    shell_links: tuple[str, ...] = ()
    """A folder on the PATH that has one of these in it is one shell's link to a version."""
    absent_files: tuple[str, ...] = ()
    """Patterns for its errors about a file or program that is not there, which they capture."""
    absent_modules: tuple[str, ...] = ()
    """The same, for a dependency."""
    complaints: tuple[str, ...] = ()
    """Patterns for what its compilers, linters and formatters say of a file's text."""
    coverage: tuple[str, ...] = ()
    """Patterns that capture the percentage in the total of its coverage tools."""
    reads_variables: tuple[str, ...] = ()
    """Patterns for source that reads the environment, or loads a `.env` file into it."""
    parses_env_file: tuple[str, ...] = ()
    """Patterns for `git grep -E`, for source that takes a `.env` file's values for itself."""
    opens_file: tuple[str, ...] = ()
    """The same kind of pattern, for the names of the functions that are given a file to read."""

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

    def packages(self) -> Packages | None:
        """What lists its installed dependencies, unless a committed file pins them all."""
        return None

    def toolchain(self) -> Toolchain:
        """What its tools need in a scratch folder."""
        from heal_check.languages.toolchain import Plain

        return Plain()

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
