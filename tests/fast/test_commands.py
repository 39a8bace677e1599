"""Reading test commands, and their output."""

import pytest

from heal_check.runners import commands, reach, runner, summaries


def arguments(line):
    return commands.recognise(line.split()).arguments


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("uv run --with x python -m pytest -q", "pytest"),
        ("mise exec node@22 -- corepack pnpm --filter web exec vitest run", "vitest"),
        ("fnm exec --using 20 npx jest", "jest"),
        ("yarn workspace web jest", "jest"),
        ("rtk go test ./...", "go"),
        ("go -C api test", "go"),
        ("node --import tsx --test", "node"),
        ("node /x/node_modules/@playwright/test/cli.js test", "playwright"),
        ("coverage run manage.py test shop", "django"),
        ("python3.12 -m unittest discover -s tests", "unittest discover"),
        ("cargo +nightly test", "cargo"),
        ("cargo nextest run", "nextest"),
    ],
)
def test_a_runner_is_found_behind_its_launchers(line, name):
    assert commands.recognise(line.split()).runner == name


@pytest.mark.parametrize(
    "line",
    [
        "./mvnw -q clean verify",
        "./gradlew :app:test",
        "dotnet test",
        "bundle exec rspec",
        "php artisan test",
        "mix test",
        "tox -e py311",
    ],
)
def test_a_tool_without_a_probe_runs_tests(line):
    assert commands.runs_tests(line.split())


@pytest.mark.parametrize(
    "line",
    [
        "command -v pytest",
        "python -c pytest",
        "pytest --co",
        "node script.js --test",
        "cargo build",
        "cargo test --no-run",
        "cargo nextest list",
        "gradle build -x test",
        "mvn verify -DskipTests",
        "tox -e lint",
        "python manage.py migrate",
        "bun install",
    ],
)
def test_a_look_alike_runs_none(line):
    assert not commands.runs_tests(line.split())


@pytest.mark.parametrize(
    ("line", "detail"),
    [
        ("pytest -q --tb=short", ()),
        ("pytest -xvv", ("-v", "-vv")),
        ("pytest --verbose -v", ("-v", "-vv")),
        ("pytest -l --capture=no --tb long", ("--showlocals", "--tb=long", "-s")),
        ("pytest --log-cli-level=DEBUG", ("--log-cli-level=DEBUG",)),
        ("vitest run --reporter=dot", ()),
        ("vitest run --reporter verbose", ("--reporter=verbose",)),
        ("cargo test -- --nocapture", ("--nocapture",)),
    ],
)
def test_detail(line, detail):
    assert arguments(line).detail == detail


def test_a_report_is_asked_for_only_by_some_options():
    assert arguments("pytest --junitxml r.xml").writes_report
    assert arguments("vitest run --reporter=junit").writes_report
    assert not arguments("vitest run --reporter=dot").writes_report


@pytest.mark.parametrize(
    ("file", "is_its_value"),
    [("./ci.ini", True), ("tests/.env.test", True), ("./plugin.py", True), ("test_a.py", False)],
)
def test_an_unknown_option_takes_a_file_that_holds_no_tests(
    tmp_path, monkeypatch, file, is_its_value
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").mkdir()
    (tmp_path / file).touch()
    found = arguments(f"pytest --of-a-plugin {file}")
    assert (found.options == [f"--of-a-plugin={file}"]) == is_its_value
    assert (found.selection == [file]) != is_its_value


def test_options_keep_a_spelling_that_the_runner_accepts():
    assert arguments("pytest -qn2 -k a --timeout 5").options == ["-n", "2", "--timeout=5"]
    options = arguments("cargo test -p a adds -- --test-threads 1").options
    assert options == ["-p=a", "--", "--test-threads=1"]


@pytest.mark.parametrize(
    ("line", "spelling"),
    [
        ("npm t", "npm test"),
        ("time npm run -s test", "npm test"),
        ("npm run-script unit -- -s", "npm run unit -- -s"),
        ("corepack pnpm run test", "pnpm test"),
        ("bun run test", "bun run test"),
        ("make run test", "make run test"),
        ("sh t.sh -s", "sh t.sh -s"),
        ("mvn -q -B test -Dtest=Cart", "mvn test -Dtest=Cart"),
        ("sh ./gradlew test --console=plain", "sh ./gradlew test"),
        ("mvn -X test", "mvn -X test"),
    ],
)
def test_spellings_of_one_command(line, spelling):
    assert commands.canonical(line.split()) == spelling.split()


def test_an_order_is_pinned_by_the_seed_of_the_tests_own_package():
    output = "-test.shuffle 1\nok  \tx.com/tax\t0.1s\n-test.shuffle 2\nFAIL\nFAIL\tx.com/cart\t0.1s"
    assert runner("go").pinned(["-shuffle=on"], output, "cart") == ["-shuffle=2"]


def test_a_command_for_a_person_drops_the_workers():
    words = runner("pytest").in_order(["a.py::x"], ["../a.py"], ["-n", "2", "--timeout=5"])
    assert words == ["../a.py::x", "--timeout=5"]


@pytest.mark.parametrize(
    ("output", "totals"),
    [
        ("3 passed, 17 failed", {"passed": 3, "failed": 17}),
        ("=== 2 failed, 5 passed, 1 error in 0.12s ===", {"passed": 5, "failed": 3}),
        ("Tests: 4 failed, 6 passed, 10 total\nTest Suites: 1 failed", {"passed": 6, "failed": 4}),
        ("  7 passing (9ms)\n  2 failing", {"passed": 7, "failed": 2}),
        ("# pass 5\n# fail 1", {"passed": 5, "failed": 1}),
        ("Ran 9 tests in 1s\n\nFAILED (failures=2, errors=1)", {"passed": 6, "failed": 3}),
        ("[ERROR] Tests run: 10, Failures: 1, Errors: 2, Skipped: 0", {"passed": 7, "failed": 3}),
        ("Failed!  - Failed:     2, Passed:     8, Skipped:     0", {"passed": 8, "failed": 2}),
        ("12 examples, 3 failures", {"passed": 9, "failed": 3}),
        ("test result: FAILED. 4 passed; 1 failed; 0 ignored", {"passed": 4, "failed": 1}),
        ("--- FAIL: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL", {"failed": 2}),
        ("Found 4 errors in 2 files", {"failed": 4}),
        ("TOTAL  50  9  82%\nFAIL Required test coverage of 90% not reached.", {"coverage": 82}),
        ("All files |   71.4 |  50 |", {"coverage": 71.4}),
        ("app.c:12:5 error: no such thing", {}),
    ],
)
def test_totals(output, totals):
    assert summaries.totals(output) == totals


@pytest.mark.parametrize(
    ("output", "shows_a_pass", "shows_a_failure"),
    [
        ("1 passed in 0.1s", True, False),
        ("Ran 1 test in 0.1s\n\nOK", True, False),
        ("Ran 0 tests in 0.0s\n\nOK", False, False),
        ("--- FAIL: TestA (0.00s)", False, True),
        (" 1 pass\n 0 fail", True, False),
        (" 0 pass\n 1 fail", False, True),
        ("# pass 0\n# fail 1", False, True),
        ("# pass 1\n# fail 0", False, False),
    ],
)
def test_what_a_summary_shows(output, shows_a_pass, shows_a_failure):
    assert summaries.shows_a_pass(output) == shows_a_pass
    assert summaries.shows_a_failure(output) == shows_a_failure


@pytest.mark.parametrize(
    ("message", "services"),
    [
        (
            'connection to server at "127.0.0.1", port 5432 failed: Connection refused',
            {"127.0.0.1:5432"},
        ),
        ("connect ECONNREFUSED ::1:6379", {"::1:6379"}),
        ('connection to server on socket "/run/pg/.s" failed: No such file', {"/run/pg/.s"}),
        ("connect ECONNREFUSED 192.0.2.1:6379", set()),
    ],
)
def test_an_error_names_only_services_on_this_machine(message, services):
    assert reach.refused_in(message) == services
