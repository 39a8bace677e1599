"""Python: pytest and unittest."""

from __future__ import annotations

from heal_check.languages.conventions import looks_like_tests
from heal_check.languages.language import Language
from heal_check.languages.python.names import CONFTEST, PYTEST_CONFIGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Packages, Scanner
    from heal_check.languages.toolchain import Toolchain


class Python(Language):
    name = "python"
    suffixes = (".py",)
    runner_configs = PYTEST_CONFIGS
    support_files = (CONFTEST,)
    labels_cases = True
    name_endings = (b"(", b":")
    build_settings = (".lock",)
    package_folders = ("site-packages",)
    caches = ("__pycache__", ".mypy_cache", ".ruff_cache", ".tox", ".nox", "htmlcov")
    cached_suffixes = (".pyc",)
    volatile = (
        *("VIRTUAL_ENV_PROMPT", "__PYVENV_LAUNCHER__", "UV", "PY_COLORS"),
        *("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"),
        *("POE_ACTIVE", "POE_CONF_DIR", "POE_CWD", "POE_EXTRA_ARGS", "POE_PWD", "POE_ROOT"),
        "POE_VERBOSITY",
    )
    volatile_prefixes = ("UV_RUN_", "UV_INTERNAL_")
    absent_files = (r"No such file or directory: '([^']+)'",)
    absent_modules = (r"No module named '([^']+)'",)
    complaints = (
        "indentation ?error|taberror",
        r"would reformat|would be reformatted|\b[EWFDI]\d{3}\b",
    )
    coverage = (r"^TOTAL\b.*?(\d+(?:\.\d+)?)%",)
    reads_variables = (r"\benviron\b", "getenv", "load_dotenv")
    parses_env_file = (r"dotenv_values\(",)
    opens_file = ("open", "Path", "read_?file")

    def normaliser(self) -> Normaliser:
        from heal_check.languages.python import normal

        return normal

    def scanner(self) -> Scanner:
        from heal_check.languages.python import scan

        return scan

    def editor(self) -> Editor:
        from heal_check.languages.python import marking

        return marking

    def edit_reader(self) -> EditReader:
        from heal_check.languages.python import edits

        return edits

    def checks(self) -> CheckReader:
        from heal_check.languages.python.checks import reader

        return reader

    def packages(self) -> Packages:
        from heal_check.languages.python import packages

        return packages

    def toolchain(self) -> Toolchain:
        from heal_check.languages.python.scratch.toolchain import PythonToolchain

        return PythonToolchain()

    def may_affect_tests(self, path: str, read: Callable[[str], bytes]) -> bool:
        if looks_like_tests(path):
            return True
        # With `python_files`, pytest collects files of any name.
        folder = ""
        for part in path.split("/"):
            if any(b"python_files" in read(folder + name) for name in PYTEST_CONFIGS):
                return True
            folder += f"{part}/"
        return False
