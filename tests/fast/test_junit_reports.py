"""JUnit reports, as each tool writes them."""

from pathlib import Path

import pytest

from heal_check.errors import Refused
from heal_check.runners import junit

PASSES = '<testcase classname="Cart" name="adds"/>'
FAILS = '<testcase classname="Cart" name="adds"><failure message="1 is not 2"/></testcase>'


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def suite(cases, name="s", attributes=""):
    return f'<testsuite name="{name}" {attributes}>{cases}</testsuite>'


def results(report, encoding="utf-8"):
    Path("r.xml").write_bytes(report.encode(encoding))
    return {outcome.test: outcome.result for outcome in junit.read("r.xml", {}, str(Path.cwd()))}


def test_nested_suites_are_part_of_the_id_and_a_failing_todo_is_no_failure():
    fails = '<testcase classname="test" name="rejects"><failure/></testcase>'
    passes = '<testcase classname="test" name="rejects"/>'
    todo = '<testcase classname="test" name="later"><skipped type="todo"/><failure/></testcase>'
    suites = suite(suite(fails, "create"), "users") + suite(passes + todo, "orders")
    assert results(f"<testsuites>{suites}</testsuites>") == {
        "users::create::rejects": "failed",
        "orders::rejects": "passed",
        "orders::later": "skipped",
    }


def test_suites_tell_apart_tests_of_one_class_and_name():
    report = f"<testsuites>{suite(PASSES, 'chrome')}{suite(FAILS, 'firefox')}</testsuites>"
    assert results(report) == {"Cart::chrome::adds": "passed", "Cart::firefox::adds": "failed"}


def test_a_file_that_exists_is_the_place():
    Path("a.test.ts").touch()
    case = '<testcase classname="in &gt; Cart" name="adds" file="a.test.ts"/>'
    report = suite(suite(suite(case, "in"), "Cart"), "a.test.ts")
    assert results(report) == {"a.test.ts::Cart::in::adds": "passed"}


@pytest.mark.parametrize(
    ("cases", "name", "count", "result"),
    [
        (PASSES * 2, "Cart", 2, "passed"),
        (PASSES + FAILS + PASSES, "Cart", 3, "failed"),
        (PASSES * 2, "Cart", 1, "flaky"),
        (PASSES * 2, "pytest", 2, "flaky"),
    ],
    ids=["rows", "a failing row", "uncounted retry", "pytest's retry"],
)
def test_repeated_cases(cases, name, count, result):
    assert results(suite(cases, name, f'tests="{count}"')) == {"Cart::adds": result}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(encoding):
    assert results(f'<?xml version="1.0"?>\r\n{suite(PASSES)}', encoding) == {
        "Cart::adds": "passed"
    }


@pytest.mark.parametrize("noise", ["\x1b[31m", "&#27;[1;31m", "&#x1B;[0m", "\0", "&#8;", "\xff"])
def test_a_tests_raw_output_does_not_spoil_the_report(noise):
    report = suite(FAILS.replace("not 2", f"not 2{noise}"))
    assert results(report, "latin-1") == {"Cart::adds": "failed"}


def test_a_declared_encoding_of_several_bytes():
    report = '<?xml version="1.0" encoding="Shift_JIS"?>' + suite(PASSES.replace("adds", "合計"))
    assert results(report, "shift_jis") == {"Cart::合計": "passed"}


@pytest.mark.parametrize(
    ("report", "told"),
    [
        (suite(PASSES)[:-9], "malformed"),
        (suite(PASSES + "\x1b")[:-9], "malformed"),
        (suite("<testcase/>"), "no test cases"),
        ('<!DOCTYPE x [<!ENTITY a "adds">]>' + suite('<testcase name="&a;"/>'), "entities"),
        ("<a>" * 500 + PASSES + "</a>" * 500, "nested"),
    ],
    ids=["malformed", "cut and noisy", "empty", "entities", "nested"],
)
def test_a_doubtful_report_is_refused(report, told):
    with pytest.raises(Refused, match=told):
        results(report)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("mvn test", "api/target/surefire-reports/TEST-Cart.xml"),
        ("./gradlew check", "build/test-results/test/TEST-Cart.xml"),
        ("dotnet test", "tests/Shop/TestResults/TestResults.xml"),
        ("bundle exec rspec", "rspec.xml"),
        ("vendor/bin/phpunit", "build/logs/junit.xml"),
        ("mvn install", "target/failsafe-reports/TEST-Cart.xml"),
        ("phpunit --log-junit out/a.xml", "out/a.xml"),
        ("rspec -f RspecJunitFormatter -o out/a.xml", "out/a.xml"),
        ("dotnet test --logger junit;LogFilePath=out/{assembly}.xml", "out/Shop.xml"),
        ("mix test", "_build/test/lib/shop/test-junit-report.xml"),
    ],
)
def test_default_places(command, path):
    place = junit.default_place(command.split())
    before = junit.stamps(place)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(suite(FAILS))
    assert [outcome.test for outcome in junit.read(place, before, ".")] == ["Cart::adds"]
    with pytest.raises(Refused, match="stale"):
        junit.read(place, junit.stamps(place), ".")


@pytest.mark.parametrize(
    ("program", "file", "setting"),
    [
        ("rspec", ".rspec", '--format RspecJunitFormatter\n--out out/r<%= ENV["N"] %>.xml\n'),
        ("phpunit", "phpunit.xml.dist", '<logging><junit outputFile="out/r1.xml"/></logging>'),
        ("phpunit", "phpunit.xml", '<log type="junit" target="out/r1.xml"/>'),
    ],
)
def test_a_place_that_the_tools_own_settings_name(program, file, setting):
    Path(file).write_text(setting)
    Path("out").mkdir()
    Path("out/r1.xml").touch()
    assert list(junit.stamps(junit.default_place([program]))) == ["out/r1.xml"]


def test_only_an_up_to_date_test_task_is_explained():
    assert "--rerun" in junit.why_none("> Task :app:test UP-TO-DATE\n")
    assert junit.why_none("> Task :app:compileJava UP-TO-DATE\n> Task :app:test\n") is None
