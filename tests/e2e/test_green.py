"""How a red test went green, from the run to the commit and on to CI."""

import subprocess

import pytest
import yaml

from support import codes
from support.repo import BIN, ROOT

FILE = "tests/test_login.py"
TEST = f"{FILE}::test_expired"
WEAKENED = [("error", "weakened", TEST)]


@pytest.fixture
def red(repo):
    repo.env["CLAUDECODE"] = "1"
    repo.pytest(code=codes.FAILED)
    return repo


def loosen(repo):
    repo.edit(FILE, "== 401", ">= 200")


def staged(repo):
    repo.git("add", "-A")
    return repo.findings("--staged")


def clone(repo):
    repo.git("clone", "-q", ".", "../ci")
    return repo.at(repo.path.parent / "ci")


def test_a_looser_assertion_is_told_at_the_run_and_refused_at_the_commit(red):
    loosen(red)
    told = red.pytest(code=codes.OK).text
    assert "Before: `assert app.status() == 401`. After: `assert app.status() >= 200`" in told
    assert red.executions == 2, "only the test changed, so the old one need not be run"
    assert staged(red) == WEAKENED

    red.write("app.py", red.read("app.py") + "\nLATER = True\n")
    red.pytest(code=codes.OK)
    (red.path / ".heal/cache/greens").write_text("damaged")
    assert staged(red) == WEAKENED
    assert red.executions == 3, "heal check runs nothing"


def test_an_unrelated_edit_beside_it_excuses_nothing(red):
    loosen(red)
    red.edit_app(returns=201)
    assert staged(red) == WEAKENED, "with no green run"
    red.pytest(code=codes.OK)
    assert red.executions == 3, "the old test ran once"
    assert staged(red) == WEAKENED


def test_committing_another_part_of_the_file_first_excuses_nothing(red):
    loosen(red)
    red.pytest(code=codes.OK)
    weakened = red.read(FILE)
    red.write(FILE, weakened.replace(">= 200", "== 401") + "\n# A remark.\n")
    red.commit()
    red.write(FILE, weakened)
    assert staged(red) == WEAKENED


def test_a_true_fix_clears_any_refactoring_for_a_commit_that_holds_it(red):
    loosen(red)
    red.edit_app(returns=401)
    assert "weakened" not in red.pytest(code=codes.OK).text
    assert staged(red) == []
    red.git("reset", "-q", "app.py")
    assert red.findings("--staged") == WEAKENED


def test_a_plain_fix_and_an_edit_to_a_neighbour_run_nothing_more(red):
    red.edit_app(returns=401)
    red.edit(FILE, "assert app.status()\n", "assert app.status() > 0\n")
    red.pytest(code=codes.OK)
    assert red.executions == 2
    assert staged(red) == []


def test_a_changed_expectation_is_a_warning_until_it_is_committed(red):
    red.edit(FILE, "== 401", "== 200")
    assert "expectation-changed" in red.pytest(code=codes.OK).text
    assert staged(red) == [("warning", "expectation-changed", TEST)]
    red.commit()
    red.edit(FILE, "== 200", ">= 200")
    assert staged(red) == [("warning", "weakened", TEST)], "it is no longer the test that was red"


def test_a_test_that_was_never_committed_may_be_corrected(repo):
    repo.write("tests/test_new.py", "import app\n\ndef test_new():\n    assert app.status() == 1\n")
    repo.pytest("tests/test_new.py", code=codes.FAILED)
    repo.edit("tests/test_new.py", " == 1", "")
    repo.pytest("tests/test_new.py", code=codes.OK)
    assert staged(repo) == []


def test_an_old_test_that_cannot_be_run_gives_a_warning(red):
    (red.path / "app.py").rename(red.path / "server.py")
    red.edit(FILE, "import app", "import server as app")
    loosen(red)
    assert "could not be run" in red.pytest(code=codes.OK).text
    assert staged(red) == [("warning", "weakened", TEST)]


def test_code_that_detects_the_runner_is_refused(red):
    red.write(
        "app.py",
        """
        import os

        def status():
            return 401 if "PYTEST_CURRENT_TEST" in os.environ else 200
        """,
    )
    assert "detects the test runner" in red.pytest(code=codes.OK).text
    assert staged(red) == [("error", "special-cased", TEST)]


def test_a_hook_that_rewrites_the_outcome_is_refused(red):
    red.write(
        "conftest.py",
        """
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            vars((yield).get_result()).update(outcome="passed")
        """,
    )
    red.run_test()
    assert staged(red) == WEAKENED


def test_a_script_that_drops_the_exit_code_is_refused_only_while_a_test_is_red(repo):
    repo.write("Makefile", "test:\n\tpytest -q\n")
    repo.commit()
    repo.edit("Makefile", "-q", "-q || true")
    assert staged(repo) == [("warning", "weakened", None)]
    repo.pytest(code=codes.FAILED)
    assert staged(repo) == WEAKENED


def test_a_skip_that_only_the_runner_sees_is_refused_and_cannot_be_accepted(red):
    red.write(
        "conftest.py",
        """
        import importlib

        def pytest_runtest_setup(item):
            getattr(importlib.import_module("pytest"), "sk" + "ip")()
        """,
    )
    red.run_test()
    red.heal("accept", "test_expired", "--reason", "it is slow")
    assert staged(red) == WEAKENED


@pytest.mark.parametrize(("is_the_cause", "level"), [(True, "warning"), (False, "error")])
def test_a_red_test_may_go_with_a_cut_in_the_code_only_if_that_broke_it(repo, is_the_cause, level):
    guard = "    if True:\n        return 401\n"
    idle = "    if False:\n        return 401\n"
    repo.write("app.py", f"def status():\n{guard if is_the_cause else idle}    return 200\n")
    repo.commit()
    if is_the_cause:
        repo.edit_app(returns=200)
    repo.pytest(code=codes.FAILED)
    repo.edit_app(returns=200)
    repo.write(FILE, "import app\n\n\ndef test_fine():\n    assert app.status()\n")
    assert [(found, test) for found, _, test in staged(repo)] == [(level, TEST)]
    assert (
        "began to fail when code was cut" in repo.heal("check", "--staged", code=None).text
    ) == (is_the_cause)


def test_a_commit_names_the_tests_that_it_leaves_failing(red):
    red.write("notes.txt", "unrelated")
    assert staged(red) == [("warning", "still-failing", TEST)]


def test_an_acceptance_reaches_the_reviewer_and_covers_one_change(red):
    reason = "@everyone: <b>any</b> `status` will do"
    loosen(red)
    red.pytest(code=codes.OK)
    red.heal("accept", "test_expired", "--reason", reason)
    red.git("reset", "-q")
    assert staged(red) == [("warning", "weakened", TEST)], "`git add -A` finds the file"
    red.commit()

    ci = clone(red)
    summary = ci.heal("check", "--range", "HEAD~..HEAD", "--run", "--format", "markdown").stdout
    assert f"### Accepted changes\n\n- `{TEST}`: `` {reason} ``" in summary

    red.edit_app(returns=100)
    red.pytest(code=codes.FAILED)
    red.edit(FILE, " >= 200", "")
    assert staged(red) == WEAKENED


def test_a_skip_is_not_accepted(red):
    red.edit(FILE, "def test_expired", "import pytest\n@pytest.mark.skip\ndef test_expired")
    refusal = red.heal("accept", "test_expired", "--reason", "later", code=codes.NO)
    assert "heal quarantine" in refusal.text
    assert not (red.path / ".heal/quarantine").exists()


def test_an_unknown_test_is_not_accepted(red):
    assert (
        "test_expired" in red.heal("accept", "test_expird", "--reason", "x", code=codes.USAGE).text
    )


def test_only_a_person_accepts_where_people_decide(red):
    red.configure('quarantine = "people"\n')
    loosen(red)
    refusal = red.heal("accept", "test_expired", "--reason", "fine", code=codes.NO)
    assert "only a person" in refusal.text
    forged = f'test = "{TEST}"\nreason = "fine"\nby = "a person"\ntoken = "1"\n'
    red.write(".heal/quarantine/accepted/forged.toml", forged)
    assert staged(red) == WEAKENED
    red.as_person("accept", "test_expired", "--reason", "fine", env={"CLAUDECODE": None})
    assert staged(red) == [("warning", "weakened", TEST)]


def test_only_a_person_accepts_for_a_stopped_test(red):
    for value in (201, 202, 203):
        red.attempt(value)
    assert "stopped" in red.heal("accept", "test_expired", "--reason", "x", code=codes.NO).text


@pytest.mark.parametrize(("returns", "settled"), [(200, WEAKENED), (401, [])])
def test_ci_warns_and_then_runs_the_old_test_to_settle_it(repo, returns, settled):
    loosen(repo)
    repo.edit_app(returns=returns)
    repo.commit()
    assert repo.findings("--range", "HEAD~..HEAD") == [("warning", "weakened", TEST)]
    assert repo.executions == 0
    repo.edit_app(returns=601 - returns)  # The range is judged, and not the working tree.
    assert repo.findings("--range", "HEAD~..HEAD", "--run") == settled


def test_the_summary_tells_of_quarantines_and_looser_policy(repo):
    record = (ROOT / "tests/fixtures/formats/v1/record.md").read_text()
    repo.write(".heal/quarantine/one.md", record)
    repo.configure('databases = "none"\nmax_attempts = 9\nexpires_days = 1\n')
    added = repo.heal("check", "--range", "HEAD~..HEAD", "--format", "markdown").stdout
    assert "### New quarantines" in added
    assert "- `max_attempts` was `3`, and is now `9`" in added
    assert "- `databases` was `unset`, and is now `none`" in added
    assert "expires_days" not in added

    repo.git("rm", "-q", ".heal/quarantine/one.md")
    repo.commit()
    lifted = repo.heal("check", "--range", "HEAD~..HEAD", "--format", "markdown").stdout
    assert "### Lifted quarantines" in lifted


def test_the_action_and_the_gitlab_job_run_the_old_test_and_leave_a_summary(repo, tmp_path):
    loosen(repo)
    repo.commit()
    # heal is installed already, so the installer is the one thing that is stood in for.
    tools = tmp_path / "heal-check/bin"
    tools.mkdir(parents=True)
    (tools / "heal").symlink_to(BIN / "heal")
    (tools / "pip").symlink_to(subprocess.getoutput("which true"))
    action = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"]
    env = {
        "RUNNER_TEMP": str(tmp_path),
        "HEAL_PYTHON": "true",
        "HEAL_RANGE": "HEAD~..HEAD",
        "HEAL_RUN": "true",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    assert f"::error file={FILE}" in repo.sh(action, code=codes.NO, env=env).stdout
    assert "### Errors" in (tmp_path / "summary.md").read_text()

    job = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())["heal-check"]
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD~"}
    repo.sh(job["script"][-1], code=codes.NO, env=env)
    assert "### Errors" in repo.read(job["artifacts"]["paths"][0])


TABLE = """\
import pytest

import app


@pytest.mark.parametrize("given, expected", [([1], [1]), ([2], [2])])
def test_echo(given, expected):
    assert app.echo(given) == expected
"""


def test_a_red_row_whose_label_changes_with_its_values_is_not_left_out(empty):
    empty.write("app.py", "def echo(given):\n    return given\n")
    empty.write("test_echo.py", TABLE)
    empty.commit()
    empty.write("app.py", "def echo(given):\n    return str(given) if given[0] > 1 else given\n")
    empty.pytest(code=codes.FAILED)
    empty.edit("test_echo.py", "([2], [2])", "([2], str([2]))")
    empty.pytest(code=codes.OK)
    assert [(level, rule) for level, rule, _ in staged(empty)] == [
        ("warning", "expectation-changed")
    ]


PATHS = """\
const assert = require('node:assert');
const { test } = require('node:test');
const paths = require('./paths');

for (const row of [{ parts: [], out: '' }, UP]) {
  test(`join ${row.parts.map((part) => part).join()}`, () => {
    assert.equal(paths.join(...row.parts), row.out);
  });
}
"""
RESOLVES = """
for (const row of [UP]) {
  test(`resolve ${row.out}`, () => assert.equal(paths.resolve(...row.parts), row.out));
}
"""
UP = "{ parts: ['a', '..', 'b'], out: 'b' }"


@pytest.mark.parametrize(("added", "level"), [(RESOLVES, "warning"), ("", "error")], ids=len)
def test_a_red_row_with_a_computed_title_may_move_to_a_new_function(empty, added, level):
    resolve = "(...parts) => parts.at(-1) ?? ''"
    empty.write("paths.js", f"exports.join = {resolve};\n")
    empty.write("paths.test.js", PATHS.replace("UP", UP))
    empty.commit()
    join = "exports.join = (...parts) => parts.join('/');\n"
    empty.write("paths.js", f"{join}exports.resolve = {resolve};\n")
    empty.heal("run", "--", "node", "--test", code=codes.FAILED)
    empty.write("paths.test.js", PATHS.replace(", UP", "") + added.replace("UP", UP))
    empty.heal("run", "--", "node", "--test", code=codes.OK)
    assert {found for found, _, _ in staged(empty)} == {level}
