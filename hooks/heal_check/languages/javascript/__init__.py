"""JavaScript, TypeScript and JSX: Jest, Vitest, Mocha, Playwright, node:test and Bun."""

from __future__ import annotations

from heal_check.languages.language import Language

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heal_check.languages.checks.reader import CheckReader
    from heal_check.languages.edits import EditReader
    from heal_check.languages.protocols import Editor, Normaliser, Packages, Scanner
    from heal_check.languages.toolchain import Toolchain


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
    build_settings = (".config.", "tsconfig", "jsconfig", ".lock", "-lock.")
    package_folders = ("node_modules",)
    caches = (".turbo", ".nx", ".next", "coverage")
    volatile = (
        *("NODE", "INIT_CWD", "PROJECT_CWD", "FNM_MULTISHELL_PATH"),
        *("LERNA_PACKAGE_NAME", "LERNA_ROOT_PATH"),
        *("NX_INVOCATION_ROOT_PID", "NX_STREAM_OUTPUT", "NX_WORKSPACE_ROOT"),
    )
    volatile_prefixes = (
        *("npm_", "PNPM_", "pnpm_", "YARN_", "BERRY_", "COREPACK_"),
        *("NODE_RUN_", "NX_TASK_", "NX_TERMINAL_"),
    )
    script_folders = (r"/(?:node_modules/\.bin|node-gyp-bin|yarn--\d+-[\d.]+|xfs-[0-9a-f]{8})$",)
    shell_links = ("/fnm_multishells/",)
    absent_files = (
        r"ENOENT: no such file or directory, \w+ '([^']+)'",
        r"spawn(?:Sync)? (\S+) ENOENT",
    )
    absent_modules = (r"Cannot find (?:module|package) '([^']+)'",)
    complaints = (r"error TS\d+", "prettier", "eslint")
    coverage = (r"^All files\s*\|\s*(\d+(?:\.\d+)?)",)
    reads_variables = (r"process\.env",)
    parses_env_file = (r"dotenv\.parse\(",)
    opens_file = ("readFile(Sync)?",)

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

    def packages(self) -> Packages:
        from heal_check.languages.javascript import packages

        return packages

    def toolchain(self) -> Toolchain:
        from heal_check.languages.javascript.scratch.toolchain import NodeToolchain

        return NodeToolchain(self.suffixes)
