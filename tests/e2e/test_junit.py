"""A runner without a probe, through its JUnit report."""

import pytest

from support.codes import ESCALATE, FAILED, NO, OK, UNCHANGED

FAILS = '<testcase classname="Cart" name="adds"><failure message="1 is not 2"/></testcase>'
PASSES = '<testcase classname="Cart" name="adds"/>'


def run(repo, report, code, runner_exit=FAILED):
    if report is not None:
        repo.write("../next.xml", report)
    script = f"cp ../next.xml report.xml; rm -f ../next.xml; exit {runner_exit}"
    repo.write("../runner.sh", script)
    return repo.heal("run", "--junit", "report.xml", "--", "sh", "../runner.sh", code=code)


def suite(cases):
    return f"<testsuites><testsuite name='s'>{cases}</testsuite></testsuites>"


def test_streaks_come_from_the_report_of_a_real_runner(repo):
    command = "run", "--junit", "out", "--", "python", "-I", "-m", "pytest", "--junitxml=out/r.xml"
    repo.heal(*command, code=FAILED)
    assert list(repo.streaks()) == ["tests/test_login.py::test_expired"]
    repo.heal(*command, code=UNCHANGED)
    for value, code in ((201, FAILED), (202, FAILED), (203, FAILED), (204, ESCALATE)):
        repo.edit_app(returns=value)
        repo.heal(*command, code=code)


@pytest.mark.parametrize(
    ("report", "code", "told"),
    [
        (None, NO, "stale"),
        (suite(PASSES)[:-9], NO, "malformed"),
        (suite(PASSES * 2), OK, "own retry"),
    ],
    ids=["stale", "malformed", "retried"],
)
def test_a_doubtful_report_is_never_a_pass(repo, report, code, told):
    run(repo, suite(FAILS), FAILED)
    repo.write("app.py", "fix = 1\n")
    assert told in run(repo, report, code, runner_exit=OK).stderr
    assert "Cart::adds" in repo.streaks()


def test_a_missing_or_oversized_report_is_named(repo):
    assert "missing" in run(repo, None, NO, runner_exit=OK).stderr
    repo.write("app.py", "fix = 1\n")
    result = repo.heal("run", "--junit", "r.xml", "--", "truncate", "-s", "65M", "r.xml", code=NO)
    assert "larger than 64 MiB" in result.stderr


def test_a_pass_clears_the_streak(repo):
    run(repo, suite(FAILS), FAILED)
    repo.write("app.py", "fix = 1\n")
    run(repo, suite(PASSES), OK, runner_exit=OK)
    assert repo.streaks() == {}


def test_the_next_steps_work_with_the_reports_that_a_build_tool_usually_writes(empty):
    reports = "shop/target/surefire-reports"
    script = f"mkdir -p {reports}; cp next.xml {reports}/TEST-Cart.xml; ! grep -q failure next.xml"
    empty.write("api/mvnw", f"#!/bin/sh\n{script}\n").chmod(0o755)
    empty.write(".gitignore", "target\n")
    empty.write("api/next.xml", suite(PASSES))
    empty.commit()
    empty.write("api/next.xml", suite(FAILS))
    failed = empty.heal("run", "--", "./mvnw", "test", cwd="api", code=FAILED)
    assert "heal why Cart::adds" in failed.stderr
    assert empty.heal("why", "Cart::adds", "--json").json()["files"] == ["api/next.xml"]
    assert "cannot read" in empty.heal("quarantine", "adds", "--reason", "r", code=NO).stderr
    empty.write("api/next.xml", suite(PASSES.replace("/>", ' time="1"/>')))
    empty.heal("verify", "adds", code=OK)
    assert empty.streaks() == {}


def test_a_build_tool_that_was_quiet_may_run_once_more_to_show_its_output(empty):
    empty.write("gradlew", '#!/bin/sh\n[ "$1" = -q ] || echo expected 2\nexit 1\n').chmod(0o755)
    empty.commit()
    empty.heal("run", "--", "./gradlew", "-q", "test", code=FAILED)
    assert "expected 2" in empty.heal("run", "--", "./gradlew", "test", code=FAILED).stdout
    assert "expected 2" in empty.heal("run", "--", "./gradlew", "test", code=UNCHANGED).stdout
    empty.heal("run", "--", "./gradlew", "-q", "test", code=UNCHANGED)
