"""JavaScript, TypeScript and JSX: Jest, Vitest, Mocha, Playwright, node:test and Bun."""

from __future__ import annotations

from heal_check.languages.language import Language

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Scanner


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    runner_configs = (
        "package.json",
        "jest.config.json",
        ".mocharc.json",
        ".mocharc.yml",
        ".mocharc.yaml",
    )
    name_endings = (b"'", b'"', b"`")

    def normaliser(self) -> Normaliser:
        from heal_check.languages.javascript import normal

        return normal

    def scanner(self) -> Scanner:
        from heal_check.languages.javascript import scan

        return scan

    def editor(self) -> Editor:
        from heal_check.languages.javascript import marking

        return marking

    def edit_reader(self) -> EditReader:
        from heal_check.languages.javascript import edits

        return edits

    def checks(self) -> CheckReader:
        from heal_check.languages.javascript.checks import reader

        return reader
