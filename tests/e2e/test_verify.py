"""`heal verify`."""

import pytest

from support import codes
from support.quarantining import FILE, TEST, fail_with, type_a_skip, verdict


def test_a_marker_is_lifted_and_the_working_tree_is_left_alone(repo):
    type_a_skip(repo)
    before = (repo.path / FILE).stat()
    assert verdict(repo) == "fails-clean"
    after = (repo.path / FILE).stat()
    assert (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_a_commit_during_a_verification_keeps_the_marker(repo):
    type_a_skip(repo)
    commit = f"git -C {repo.path} commit -qam meanwhile"
    repo.write("app.py", f"import os\ndef status():\n    os.system({commit!r})\n")
    assert verdict(repo) == "fails-clean"
    assert repo.git("log", "-1", "--format=%s").stdout == "meanwhile\n"
    assert "mark.skip" in repo.git("show", f"HEAD:{FILE}").stdout


def test_a_typed_marker_does_not_make_a_new_state(repo):
    fail_with(repo, 200)
    type_a_skip(repo)
    assert verdict(repo) == "fails-clean"
    assert repo.log(verdict="fails-clean")[0]["rule"] == "same state"
    assert repo.streaks()[TEST]["charged"] == 0


def test_it_is_no_way_around_the_gate(repo):
    fail_with(repo, 200)
    assert verdict(repo) == verdict(repo) == "fails-clean"
    assert repo.executions == 2
    for value in (201, 202, 203):
        repo.edit_app(returns=value)
        assert verdict(repo) == "fails-clean"
    repo.pytest(code=codes.ESCALATE)

    repo.edit_app(returns=204)
    assert "its last check" in repo.heal("verify", "test_expired", code=codes.NO).stdout
    repo.edit_app(returns=205)
    refusal = repo.heal("verify", "test_expired", code=codes.NO).stderr
    assert "all its attempts" in refusal
    assert "heal release" in refusal
    assert repo.executions == 6


def test_the_last_check_proves_a_fix_and_a_syntax_error_does_not_use_it_up(repo):
    repo.reach_cap()
    repo.write("app.py", "def status(:\n")
    repo.heal("verify", "test_expired", code=codes.UNREACHABLE)
    repo.edit_app(returns=401)
    assert "heal verify" in repo.pytest(code=codes.ESCALATE).stderr
    assert "streak is cleared" in repo.heal("verify", "test_expired").stdout
    assert repo.streaks() == {}
    assert not list((repo.path / ".heal/tickets").glob("*.md"))
    repo.pytest(code=codes.OK)


def test_a_last_check_does_not_excuse_a_weakened_test(repo):
    repo.reach_cap()
    repo.edit(FILE, "== 401", "!= 0")
    repo.heal("verify", "test_expired")
    assert ("error", "weakened", TEST) in repo.findings()


def test_flakiness_is_measured_once(repo):
    fail_with(repo, 200)
    assert verdict(repo, "-n", "2") == "fails-clean"
    again = repo.heal("verify", "test_expired", "-n", "3", code=codes.NO)
    assert "already measured" in again.stderr
    too_many = repo.heal("verify", "test_expired", "-n", "101", code=codes.USAGE)
    assert "from 1 to 100" in too_many.stderr


def test_nothing_is_refused_while_the_gate_only_observes(repo):
    repo.configure("enforce = false\n")
    fail_with(repo, 200)
    verdict(repo, "-n", "2")
    again = repo.heal("verify", "test_expired", "-n", "3", code=codes.NO)
    assert "would have been refused" in again.stderr
    assert repo.executions == 6


def test_passing_verdicts(repo):
    repo.write("app.py", "seen = []\ndef status():\n    seen.append(1)\n    return 400 + len(seen)")
    assert verdict(repo, code=codes.OK) == "passes"
    repo.write("tests/test_a.py", "import app\ndef test_first():\n    app.status()\n")
    repo.pytest(code=codes.FAILED)
    assert verdict(repo) == "order-dependent"


def test_a_test_that_never_starts_gives_no_evidence(repo):
    repo.write("app.py", "import missing\n")
    assert "never started" in repo.heal("verify", "test_expired", code=codes.UNREACHABLE).stderr


def test_what_the_logged_launcher_sets_is_kept(repo):
    repo.write("Makefile", "test:\n\tCODE=1 pytest\n")
    repo.write("app.py", "import os\ndef status():\n    return 400 + int(os.environ['CODE']) * 2\n")
    repo.heal("run", "--", "make", "test", code=2)
    assert "402 == 401" in repo.heal("verify", "test_expired", code=codes.NO).stdout


@pytest.mark.parametrize("report", ["", " --junitxml={junit}"])
def test_test_command_may_hide_the_runner(repo, report):
    command = "env -u PYTHONPATH pytest {test}" + report
    repo.configure(f'[test_command]\n"other/**" = "false"\n"tests/**" = "{command}"\n')
    assert verdict(repo) == "fails-clean"
    repo.edit_app(returns=401)
    assert verdict(repo, code=codes.OK) == "passes"


def test_a_runner_that_only_writes_a_report_runs_its_whole_command(empty):
    report = '<testsuite><testcase classname="Cart" name="adds">%s</testcase></testsuite>'
    empty.write(".gitignore", "report.xml\n")
    empty.write("next.xml", report % '<failure message="1 is not 2"/>')
    empty.write("runner.sh", "cp next.xml report.xml; ! grep -q failure report.xml\n")
    empty.commit()
    empty.heal("run", "--junit", "report.xml", "--", "sh", "runner.sh", code=codes.FAILED)
    assert "with the rest of its command" in empty.heal("verify", "adds", code=codes.NO).stdout
    empty.write("next.xml", report % "")
    empty.heal("verify", "adds", code=codes.OK)
    assert empty.streaks() == {}


def test_an_exit_code_alone_is_no_evidence(repo):
    repo.configure('test_command = "false {test}"\n')
    assert "no result" in repo.heal("verify", "test_expired", code=codes.UNREACHABLE).stderr


@pytest.mark.parametrize("edit", ["", "# Edited since.\n"])
def test_a_file_that_the_first_release_left_lifted_is_put_back(repo, edit):
    lifted = repo.read(FILE)
    type_a_skip(repo)
    original = repo.read(FILE)
    repo.write(".heal/lifted/a/path", str(repo.path / FILE))
    repo.write(".heal/lifted/a/original", original)
    repo.write(".heal/lifted/a/lifted", lifted)
    repo.write(FILE, lifted + edit)
    repo.heal("status")
    assert repo.read(FILE) == original + edit
    assert not (repo.path / ".heal/lifted/a").exists()
