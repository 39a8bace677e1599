"""Any other runner, through its JUnit report."""

import pytest

FAILS = '<testcase classname="Cart" name="adds"><failure type="Assertion" message="1 is not 2"/></testcase>'
PASSES = '<testcase classname="Cart" name="adds"/>'


def run(repo, report, code, runner_exit=1):
    if report is not None:
        repo.write("../next.xml", report)
    script = f"cp ../next.xml report.xml; rm -f ../next.xml; exit {runner_exit}"
    repo.write("../runner.sh", script)
    return repo.heal("run", "--junit", "report.xml", "--", "sh", "../runner.sh", code=code)


def suite(cases):
    return f"<testsuites><testsuite name='s'>{cases}</testsuite></testsuites>"


def test_streaks_come_from_the_report_of_a_real_runner(repo):
    command = "run", "--junit", "out", "--", "python", "-I", "-m", "pytest", "--junitxml=out/r.xml"
    repo.heal(*command, code=1)
    assert list(repo.streaks()) == ["tests/test_login.py::test_expired"]
    repo.heal(*command, code=10)
    for value, code in ((201, 1), (202, 1), (203, 1), (204, 11)):
        repo.write("app.py", f"def status():\n    return {value}\n")
        repo.heal(*command, code=code)


@pytest.mark.parametrize(
    ("report", "told"),
    [
        (None, "stale"),
        (suite(PASSES)[:-9], "malformed"),
        (suite("<testcase/>"), "no test cases"),
        (
            '<!DOCTYPE x [<!ENTITY a "adds">]>' + suite('<testcase classname="Cart" name="&a;"/>'),
            "entities",
        ),
        ("<a>" * 500 + PASSES + "</a>" * 500, "nested"),
        (suite(PASSES * 2), "own retry"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_doubtful_report_is_never_a_pass(repo, report, told):
    run(repo, suite(FAILS), 1)
    repo.write("app.py", "fix = 1\n")
    assert told in run(repo, report, 0 if told == "own retry" else 1, runner_exit=0).stderr
    assert "Cart::adds" in repo.streaks()


def test_a_missing_or_oversized_report_is_named(repo):
    assert "missing" in run(repo, None, 1, runner_exit=0).stderr
    repo.write("app.py", "fix = 1\n")
    assert (
        "larger than 64 MiB"
        in repo.heal(
            "run", "--junit", "r.xml", "--", "truncate", "-s", "65M", "r.xml", code=1
        ).stderr
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pass_clears_the_streak_however_the_report_is_saved(repo, encoding):
    run(repo, suite(FAILS), 1)
    repo.write("app.py", "fix = 1\n")
    run(repo, f'<?xml version="1.0"?>\r\n{suite(PASSES)}'.encode(encoding), 0, runner_exit=0)
    assert repo.streaks() == {}
