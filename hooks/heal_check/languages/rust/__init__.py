"""Rust: `cargo test` and nextest. Tests are often written inline, beside the code."""

from __future__ import annotations

from heal_check.languages.language import Language

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Scanner
    from heal_check.languages.toolchain import Toolchain


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    runner_configs = ("Cargo.toml",)
    folder_module = "mod"
    name_endings = (b"(", b" {")
    build_settings = ("Cargo.toml", "Cargo.lock", "build.rs", "rust-toolchain")
    caches = ("target",)
    complaints = (r"\berror\[E\d+\]", "could not compile")
    coverage = (r"(\d+(?:\.\d+)?)% coverage",)
    reads_variables = ("env::var",)
    opens_file = ("open", "read_to_string")

    def normaliser(self) -> Normaliser:
        from heal_check.languages.rust import normal

        return normal

    def scanner(self) -> Scanner:
        from heal_check.languages.rust import scan

        return scan

    def editor(self) -> Editor:
        from heal_check.languages.rust import marking

        return marking

    def edit_reader(self) -> EditReader:
        from heal_check.languages.rust import edits

        return edits

    def toolchain(self) -> Toolchain:
        from heal_check.languages.rust.toolchain import CargoToolchain

        return CargoToolchain()

    def may_affect_tests(self, path: str, read: Callable[[str], bytes]) -> bool:
        return True

    def code_beside_tests(self, path: str, source: bytes) -> bytes:
        from heal_check.languages.rust import scan

        return scan.code_beside_tests(path, source)
