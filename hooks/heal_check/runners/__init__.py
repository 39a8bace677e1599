"""The registry of test runners. Every list of their programs, files and variables derives from it.

The agent hook reads it before each command, so it imports nothing: `typing` alone would add a third
to that hook's time. A runner's own module is loaded when it is first needed.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from heal_check.runners.protocol import Runner

    Host = Literal["python", "node", "native"]


class Summary:
    """Patterns for how a runner sums a run up, where that is not like `2 failed, 5 passed`."""

    def __init__(
        self,
        *,
        passed: str = "",
        failed: str = "",
        one_failure: str = "",
        total: str = "",
        other_counts: tuple[str, ...] = (),
    ) -> None:
        self.passed = passed
        """Shows that at least one test has passed."""
        self.failed = failed
        self.one_failure = one_failure
        """Matches once for each failed test, where it may print no count."""
        self.total = total
        """Captures how many tests ran."""
        self.other_counts = other_counts
        """How the lines begin that count something else than tests."""


class Row:
    """What is known of a runner without loading it."""

    def __init__(
        self,
        module: str,
        *,
        host: Host,
        programs: tuple[str, ...],
        suffixes: tuple[str, ...],
        headings: tuple[str, ...],
        orders: bool,
        script: str = "",
        has_own_folders: bool = False,
        set_up_errors: tuple[str, ...] = (),
        configs: tuple[str, ...] = (),
        variables: tuple[str, ...] = (),
        volatile: tuple[str, ...] = (),
        caches: tuple[str, ...] = (),
        typed: str = "",
        summary: Summary | None = None,
    ) -> None:
        self.module = module
        """The module in `kinds` whose `RUNNER` is the runner."""
        self.host = host
        """What its process is: an interpreter that loads a probe, or a program of its own."""
        self.script = script
        """For a Node runner, a pattern for the real path of the script that starts it."""
        self.programs = tuple(tuple(program.split()) for program in programs)
        """Each run of words that starts it, the longest first."""
        self.suffixes = suffixes
        """How the names of its test files end."""
        self.headings = headings
        """How a line begins that opens a failure in its output, indentation aside."""
        self.orders = orders
        """Whether its probe can run tests in a given order."""
        self.has_own_folders = has_own_folders
        """Whether each test runs in its package's folder, wherever the command is typed."""
        self.set_up_errors = set_up_errors
        """How a line begins that says that shared set-up failed before its probe could report."""
        self.configs = configs
        """How the names of its config files begin."""
        self.variables = variables
        """How the variables begin that its launchers set, and that say nothing about the tests."""
        self.volatile = volatile
        """The variables that it sets itself, or that are compared as its options are."""
        self.caches = caches
        """The folders in which it keeps caches."""
        self.typed = typed or programs[0]
        """How a person usually starts it."""
        self.summary = summary or Summary()


_PYTHON_VARIABLES = (
    *("VIRTUAL_ENV", "LC_CTYPE", "PYTHONHASHSEED"),
    *("CONDA_", "PYENV_", "COVERAGE_", "POETRY_", "PDM_", "UV_"),
)
_UNITTEST_SUMMARY = Summary(
    passed=r"^Ran [1-9].*\n+OK$", failed=r"^FAILED\b", total=r"^Ran (\d+) tests?\b"
)
_NODE_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_NODE_VARIABLES = (
    *("NODE_PATH", "NODE_OPTIONS", "NODE_RUN_", "NODE_TEST_", "PROJECT_CWD"),
    *("NVM_", "FNM_", "TURBO_", "NX_", "LERNA_"),
)

RUNNERS = {
    "pytest": Row(
        "pytest",
        host="python",
        programs=("pytest", "py.test"),
        suffixes=(".py",),
        headings=("__",),
        set_up_errors=("ImportError while loading conftest",),
        orders=True,
        configs=("pytest.ini", "pytest.toml", "tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"),
        variables=_PYTHON_VARIABLES,
        volatile=("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"),
        caches=("__pycache__", ".pytest_cache"),
    ),
    "django": Row(
        "django",
        host="python",
        programs=("manage.py test", "django-admin test", "django test"),
        typed="python manage.py test",
        summary=_UNITTEST_SUMMARY,
        suffixes=(".py",),
        headings=("FAIL: ", "ERROR: "),
        orders=True,
        variables=_PYTHON_VARIABLES,
        caches=("__pycache__",),
    ),
    "unittest discover": Row(
        "unittest_discover",
        host="python",
        programs=("unittest discover",),
        typed="python -m unittest discover",
        summary=_UNITTEST_SUMMARY,
        suffixes=(".py",),
        headings=("FAIL: ", "ERROR: "),
        orders=True,
        variables=_PYTHON_VARIABLES,
        caches=("__pycache__",),
    ),
    "unittest": Row(
        "unittest",
        host="python",
        programs=("unittest",),
        typed="python -m unittest",
        summary=_UNITTEST_SUMMARY,
        suffixes=(".py",),
        headings=("FAIL: ", "ERROR: "),
        orders=True,
        variables=_PYTHON_VARIABLES,
        caches=("__pycache__",),
    ),
    "jest": Row(
        "jest",
        host="node",
        script=r"/(?:jest|jest-cli)/bin/jest\.js$|/react-scripts/scripts/test\.js$",
        programs=("jest",),
        typed="npx jest",
        summary=Summary(other_counts=("Test Suites", "Snapshots")),
        suffixes=_NODE_SUFFIXES,
        headings=("●",),
        orders=True,
        configs=("jest.config.", "package.json"),
        variables=_NODE_VARIABLES,
    ),
    "vitest": Row(
        "vitest",
        host="node",
        script=r"/vitest/vitest\.mjs$",
        programs=("vitest run", "vitest"),
        typed="npx vitest run",
        summary=Summary(other_counts=("Test Files", "Snapshots")),
        suffixes=_NODE_SUFFIXES,
        headings=("FAIL ",),
        orders=True,
        configs=("vitest.config.", "vitest.workspace."),
        variables=_NODE_VARIABLES,
    ),
    "go": Row(
        "go",
        host="native",
        programs=("go test",),
        summary=Summary(passed=r"^--- PASS", failed=r"^\s*--- FAIL", one_failure=r"^\s*--- FAIL: "),
        suffixes=(".go",),
        headings=("--- FAIL",),
        orders=False,
        has_own_folders=True,
    ),
    "mocha": Row(
        "mocha",
        host="node",
        script=r"/mocha/bin/_?mocha(?:\.js)?$|/mocha/lib/cli/cli(?:\.c?js)?$",
        programs=("mocha",),
        typed="npx mocha",
        suffixes=_NODE_SUFFIXES,
        headings=("1) ",),
        orders=True,
        configs=(".mocharc.",),
        variables=_NODE_VARIABLES,
    ),
    "node": Row(
        "node_test",
        host="node",
        programs=("node --test", "tsx --test"),
        # No pattern shows a pass: a file in which no test matches is counted as one.
        summary=Summary(failed=r"^\S fail [1-9]", one_failure=r"^\s*not ok \d"),
        suffixes=_NODE_SUFFIXES,
        headings=("not ok ", "✖ "),
        orders=False,
        variables=_NODE_VARIABLES,
    ),
    "bun": Row(
        "bun",
        host="native",
        programs=("bun test",),
        summary=Summary(passed=r"^ *[1-9]\d* pass$", failed=r"^ *[1-9]\d* fail$"),
        suffixes=_NODE_SUFFIXES,
        headings=("(fail) ",),
        orders=False,
        configs=("bunfig.toml",),
        variables=(*_NODE_VARIABLES, "BUN_WHICH_"),
    ),
    "cargo": Row(
        "cargo",
        host="native",
        programs=("cargo test", "cargo t"),
        suffixes=(".rs",),
        headings=("---- ", "FAIL ["),
        orders=False,
        configs=("Cargo.toml", "Cargo.lock"),
        variables=("RUSTUP_", "RUST_RECURSION_COUNT"),
    ),
    "nextest": Row(
        "nextest",
        host="native",
        programs=("cargo nextest run", "cargo nextest r"),
        suffixes=(".rs",),
        headings=("---- ", "FAIL ["),
        orders=False,
        configs=("Cargo.toml", "Cargo.lock"),
        variables=("RUSTUP_", "RUST_RECURSION_COUNT"),
    ),
    "playwright": Row(
        "playwright",
        host="node",
        script=r"/(?:@playwright/test|playwright)/cli\.js$",
        programs=("playwright test",),
        typed="npx playwright test",
        suffixes=_NODE_SUFFIXES,
        headings=("1) ",),
        orders=False,
        configs=("playwright.config.",),
        variables=_NODE_VARIABLES,
    ),
}


class Tool:
    """A program that runs tests, and has no probe of its own."""

    def __init__(
        self,
        *programs: str,
        goals: str = "",
        other_goals: str = "",
        goal_options: str = "",
        valued: str = "",
        idle: str = "",
        display: str = "",
        hiding: str = "",
        report_setting: str = "",
        settings: tuple[str, ...] = (),
        reports: tuple[str, ...] = (),
        builds: tuple[str, ...] = (),
    ) -> None:
        self.programs = tuple(tuple(program.split()) for program in programs)
        self.goals = tuple(goals.split())
        """If it does other things too, globs for the words of which one asks it for tests."""
        self.other_goals = tuple(other_goals.split())
        """Globs for the words that look like those, and ask for something else."""
        self.goal_options = tuple(goal_options.split())
        """If its goals are the values of options, those options. With none given, it runs all."""
        self.valued = tuple(valued.split())
        """Its options whose value may look like a goal."""
        self.idle = tuple(idle.split())
        """Globs for the words with which it runs no test. An option is joined to its value."""
        self.display = tuple(display.split())
        """Globs for the options that only quieten or colour its output."""
        self.hiding = frozenset(hiding.split())
        """Those of them that may leave out a part of a failure."""
        self.report_setting = report_setting
        """A pattern for what comes before a report's path, in its arguments or its `settings`."""
        self.settings = settings
        self.reports = reports
        """Where it, or its usual plugin, writes JUnit reports, as globs from the working folder."""
        self.builds = builds
        """The ignored folders that it makes again when they are missing."""


TOOLS = {
    "maven": Tool(
        *("mvn", "mvnw", "mvnd"),
        goals="test verify integration-test *surefire*:test *failsafe*:integration-test",
        valued="-pl --projects -P --activate-profiles -f --file -rf --resume-from -D --define",
        idle="-DskipTests -DskipTests=true -Dmaven.test.skip -Dmaven.test.skip=true",
        display="-q --quiet -B --batch-mode -ntp --no-transfer-progress --color=* -Dstyle.color=*",
        hiding="-q --quiet",
        reports=(
            "**/target/surefire-reports/TEST-*.xml",
            "**/target/failsafe-reports/TEST-*.xml",
        ),
        builds=("target",),
    ),
    "gradle": Tool(
        *("gradle", "gradlew"),
        goals="test check *:test *:check *[a-z]Test *allTests",
        other_goals="*clean*Test *assemble*Test *compile*Test *install*Test",
        valued="-x --exclude-task --tests -p --project-dir -P -D",
        idle="""-m -t -xtest --exclude-tasktest --continuous --test-dry-run help tasks
            *dependencies *dependencyInsight""",
        display="-q --quiet -w --warn --console=* --warning-mode=*",
        hiding="-q --quiet -w --warn",
        reports=("**/build/test-results/*/TEST-*.xml",),
        builds=(".gradle",),
    ),
    "dotnet": Tool(
        "dotnet test",
        idle="-t",
        display="--nologo",
        report_setting="LogFilePath=",
        reports=("**/TestResults/*.xml",),
    ),
    "rspec": Tool(
        *("rspec", "parallel_rspec", "rake spec"),
        idle="-v --init",
        display="--color --colour --no-color --no-colour --force-color",
        report_setting=r"(?:--out|\s-o)[=\s]+",
        settings=(".rspec", ".rspec-local"),
        reports=("rspec.xml", "tmp/rspec*.xml", "spec/reports/*.xml"),
    ),
    "phpunit": Tool(
        *("phpunit", "phpunit.phar", "simple-phpunit", "paratest", "pest"),
        *("artisan test", "sail test", "composer test"),
        idle="--init --list-* --*-version --generate-configuration --migrate-configuration",
        display="--colors --colors=* --no-progress",
        report_setting=r'''--log-junit[=\s]+|<junit\s+outputFile="|type="junit"\s+target="''',
        settings=("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
        reports=("junit.xml", "build/junit.xml", "build/logs/junit.xml", "build/report.junit.xml"),
    ),
    "mix": Tool("mix test", reports=("_build/test/lib/*/*test-junit-report.xml",)),
    "deno": Tool("deno test", idle="--no-run"),
    "gotestsum": Tool("gotestsum", idle="tool"),
    "hatch": Tool("hatch test", idle="--show"),
    "nox": Tool(
        "nox",
        goals="*test* unit*",
        goal_options="-s -e -t --session --sessions --tags",
        idle="-l --list-sessions --install-only",
    ),
    "tox": Tool(
        "tox",
        goals="py py[0-9-]* pypy* *-py[0-9]* [0-9]* *test*",
        goal_options="-e -m -f",
        idle="-l -a -n --notest list l config c devenv d depends de exec e quickstart q",
    ),
}

_ROWS = RUNNERS.values()
PROGRAMS = (
    *(words for row in _ROWS for words in row.programs),
    *(words for tool in TOOLS.values() for words in tool.programs),
)
HEADINGS = tuple(sorted({heading for row in _ROWS for heading in row.headings}))
SET_UP_ERRORS = tuple(start for row in _ROWS for start in row.set_up_errors)
CONFIGS = tuple(sorted({config for row in _ROWS for config in row.configs}))
CACHES = tuple(sorted({folder for row in _ROWS for folder in row.caches}))
TOOL_BUILDS = tuple(folder for tool in TOOLS.values() for folder in tool.builds)
VOLATILE = tuple(name for row in _ROWS for name in row.volatile)
LAUNCHER_VARIABLES = ("PATH", *sorted({name for row in _ROWS for name in row.variables}))


def runner(name: str) -> Runner:
    from importlib import import_module

    # Each module declares `RUNNER: Runner = ...`, which is where mypy checks it.
    found: Runner = import_module(f"heal_check.runners.kinds.{RUNNERS[name].module}").RUNNER
    return found


def serving(file: str) -> list[str]:
    """The runners that may run a test file, going by its name."""
    return [name for name, row in RUNNERS.items() if file.endswith(row.suffixes)]
