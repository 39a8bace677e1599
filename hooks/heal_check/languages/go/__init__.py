"""Go."""

from __future__ import annotations

from heal_check.languages.language import Language

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Scanner
    from heal_check.languages.toolchain import Toolchain


class Go(Language):
    name = "go"
    suffixes = (".go",)
    runner_configs = ("Makefile", "GNUmakefile")
    places_are_folders = True
    build_settings = ("go.mod", "go.sum", "go.work")
    absent_files = (
        r"\b(?:open|stat|lstat|fork/exec) (\S+): no such file or directory",
        r'exec: "([^"]+)": executable file not found',
    )
    absent_modules = (
        r"no required module provides package ([^\s;]+)",
        r"missing go\.sum entry for module providing package ([^\s;]+)",
    )
    complaints = ("gofmt",)
    coverage = (r"^total:.*?(\d+(?:\.\d+)?)%",)
    reads_variables = ("Getenv", "LookupEnv")
    parses_env_file = (r"godotenv\.Read\(",)
    opens_file = ("Open", "ReadFile")

    def normaliser(self) -> Normaliser:
        from heal_check.languages.go import normal

        return normal

    def scanner(self) -> Scanner:
        from heal_check.languages.go import scan

        return scan

    def editor(self) -> Editor:
        from heal_check.languages.go import marking

        return marking

    def edit_reader(self) -> EditReader:
        from heal_check.languages.go import edits

        return edits

    def checks(self) -> CheckReader:
        from heal_check.languages.go.checks import reader

        return reader

    def toolchain(self) -> Toolchain:
        from heal_check.languages.go.toolchain import GoToolchain

        return GoToolchain()
