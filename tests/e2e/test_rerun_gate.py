"""The re-run gate, row by row, with real pytest."""

import re

import pytest

from support import BIN
from support.codes import ESCALATE, FAILED, NO, OK, UNCHANGED, USAGE

TEST = "tests/test_login.py::test_expired"
COLLECTION_ERROR = 2
NO_TESTS = 5


def test_an_unchanged_rerun_is_refused_before_it_starts(repo):
    repo.pytest(code=FAILED)
    refusal = repo.pytest("-q", "--color=no", code=UNCHANGED)
    assert "1 failed, 1 passed" in refusal.stdout
    for part in (
        TEST,
        "assert 200 == 401",
        ".heal/logs/",
        "heal why",
        "--cause",
        "stop and report",
    ):
        assert part in refusal.stderr
    assert repo.executions == 1
    assert (
        "assert 200 == 401" in repo.sh(re.search(r"heal log .* --output", refusal.stderr)[0]).stdout
    )


def test_printed_commands_run_where_heal_is_not_on_path(repo):
    off_path = {"PATH": "/usr/bin:/bin"}
    repo.heal("run", "--", BIN / "pytest", code=FAILED, env=off_path)
    refusal = repo.heal("run", "--", BIN / "pytest", code=UNCHANGED, env=off_path)
    assert (
        "1 failed"
        in repo.sh(re.search(r"\S+ log .* --output", refusal.stderr)[0], env=off_path).stdout
    )


def test_a_cause_buys_one_retry_and_a_second_failure_is_a_loop(repo):
    repo.pytest(code=FAILED)
    assert "This is a loop" in repo.pytest(flags=["--cause", "redis was down"], code=FAILED).stderr
    assert "redis was down" in next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    repo.pytest(flags=["--cause", "another"], code=ESCALATE)
    repo.pytest(code=ESCALATE)
    repo.attempt(returns=201)
    repo.pytest(flags=["--cause", "again"], code=UNCHANGED)
    assert [entry["kind"] for entry in repo.log(result="failed")] == ["attempt", "retry", "attempt"]


def test_after_an_outage_the_test_runs_freely(repo, tmp_path):
    repo.write(
        "app.py", "import os\ndef status():\n    return 401 if os.path.exists('../up') else 503\n"
    )
    repo.pytest(code=FAILED)
    (tmp_path / "up").touch()
    repo.pytest(flags=["--cause", "the service was down"], code=OK)
    repo.pytest(code=OK)


def test_a_test_that_failed_in_a_wider_run_runs_once_alone(repo):
    repo.write(
        "app.py", "seen = []\ndef status():\n    seen.append(1)\n    return 400 + len(seen)\n"
    )
    repo.write("tests/test_a.py", "import app\ndef test_first():\n    app.status()\n")
    repo.pytest(code=FAILED)
    assert "may be order-dependent or flaky" in repo.pytest(TEST, code=OK).stderr
    repo.pytest(TEST, code=UNCHANGED)
    repo.pytest(code=UNCHANGED)
    assert len(repo.log(kind="isolate")) == 1


def test_the_cap_stops_the_test_and_lets_the_rest_run(repo):
    assert "last attempt" in repo.reach_cap().stderr
    ticket = next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    assert "+    return 203" in ticket
    assert "assert 203 == 401" in ticket
    held = repo.attempt(returns=401, code=ESCALATE)
    assert "1 failed, 1 passed" in held.stdout
    assert "heal quarantine" in held.stderr
    repo.pytest(TEST, code=ESCALATE)
    repo.pytest("-k", "fine", code=OK)
    assert repo.executions == 4
    assert [entry["attempt"] for entry in repo.log(result="failed")] == [0, 1, 2, 3]


def test_a_new_failure_outranks_a_held_back_test(repo):
    repo.reach_cap()
    repo.attempt(returns=0, code=FAILED)


def test_release_gives_an_agent_one_fresh_budget(repo):
    repo.configure("max_attempts = 1\n")
    repo.attempt(returns=200)
    assert (
        "not stopped" in repo.heal("release", "test_expired", "--reason", "early", code=NO).stderr
    )
    repo.attempt(returns=201)
    repo.heal("release", "test_expired", "--reason", "the user said to go on")
    assert "the user said to go on" in next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    repo.attempt(returns=202)
    assert (
        "only a person" in repo.heal("release", "test_expired", "--reason", "again", code=NO).stderr
    )
    repo.as_person(
        "release",
        "test_expired",
        "--reason",
        "in a terminal of an agent",
        env={"CLAUDECODE": "1"},
        code=NO,
    )
    repo.as_person("release", "test_expired", "--reason", "go on")
    repo.attempt(returns=401, code=OK)
    assert repo.streaks() == {}
    assert not list((repo.path / ".heal/tickets").glob("*.md"))


def test_a_person_is_warned_at_the_cap(repo):
    repo.reach_cap()
    repo.edit_app(returns=204)
    assert "past the cap" in repo.as_person("run", "--", "pytest", code=FAILED).stderr


def test_an_uncommitted_limit_cannot_loosen_the_committed_one(repo):
    repo.reach_cap()
    repo.write("heal.toml", "max_attempts = 99\n")
    assert "not committed" in repo.attempt(returns=204, code=ESCALATE).stderr
    repo.commit()
    repo.pytest(code=FAILED)


def test_new_errors_and_other_tests_turning_green_are_free(repo):
    repo.configure("max_attempts = 1\n")
    repo.write(
        "tests/test_more.py", "import app\ndef test_more():\n    assert app.status() == 201\n"
    )
    repo.attempt(returns=200)
    assert "another test passed" in repo.attempt(returns=201).stderr
    assert "new error" in repo.attempt(returns="1 / 0").stderr
    assert "last attempt" in repo.attempt(returns="2 / 0").stderr


def test_hypotheses_can_be_required(repo):
    repo.configure("require_hypothesis = true\n")
    repo.pytest(code=FAILED)
    assert "--hypothesis" in repo.attempt(returns=201, code=USAGE).stderr
    repo.pytest(flags=["--hypothesis", "off by one"], code=FAILED)
    assert repo.log(result="failed")[-1]["hypothesis"] == "off by one"


def test_worktrees_share_one_count_and_clear_only_their_own(repo):
    repo.git("worktree", "add", "-q", "../second")
    repo.git("worktree", "add", "-q", "../third")
    second = repo.at(repo.path.parent / "second")
    third = repo.at(repo.path.parent / "third")
    repo.attempt(returns=200)
    second.pytest(code=UNCHANGED)
    second.attempt(returns=201)
    repo.attempt(returns=202)
    second.attempt(returns=203)
    repo.attempt(returns=204, code=ESCALATE)
    third.attempt(returns=401, code=OK)
    second.attempt(returns=205, code=ESCALATE)
    assert not (second.path / ".heal/attempts.jsonl").exists()


def test_a_streak_ends_after_its_hours(repo):
    repo.reach_cap()
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(re.sub(r'"time": "\d{4}', '"time": "2001', log.read_text()))
    repo.pytest(code=FAILED)
    assert repo.log(result="failed")[-1]["attempt"] == 0


def test_a_renamed_test_keeps_its_streak(repo):
    repo.reach_cap()
    repo.edit("tests/test_login.py", "test_expired", "test_denied")
    assert "test_denied" in repo.pytest(code=ESCALATE).stderr


def test_xdist_workers_agree_on_what_is_held_back(repo):
    repo.pytest("-n", "2", code=FAILED)
    assert "1 passed" in repo.pytest("-n", "2", "tests", code=UNCHANGED).stdout
    assert repo.executions == 1
    assert len(repo.log(result="failed")) == 1


def test_any_other_command_is_one_test(repo):
    command = "run", "--", "python", "-c", "import app; assert app.status() == 401"
    repo.heal(*command, code=FAILED)
    repo.write("app.py", "def status():\n    return  200\n")
    repo.heal(*command, code=UNCHANGED)
    for value in (201, 202, 203):
        repo.edit_app(returns=value)
        repo.heal(*command, code=FAILED)
    repo.edit_app(returns=204)
    repo.heal(*command, code=ESCALATE)
    repo.heal("run", "--", "true")


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("def test_x():\n    import os\n    os._exit(0)", "error"),
        (
            "import pytest\n@pytest.fixture\ndef f():\n    yield\n    1/0\n"
            "def test_x(f):\n    pass",
            "error",
        ),
        (
            "import unittest\nclass T(unittest.TestCase):\n    def test_x(self):\n"
            "        with self.subTest():\n            self.fail()",
            "failed",
        ),
    ],
    ids=["exit 0", "teardown", "subtest"],
)
def test_a_failure_that_looks_like_a_pass_is_a_failure(empty, body, result):
    empty.write("test_a.py", body)
    empty.pytest(code=FAILED)
    assert len(empty.log(result=result)) == 1


def test_a_skip_or_a_retry_does_not_clear_a_streak(repo):
    repo.pytest(code=FAILED)
    repo.write("app.py", "import itertools\nstatus = itertools.count(400).__next__\n")
    assert "own retry" in repo.pytest("--reruns", "2", code=OK).stderr
    repo.edit(
        "tests/test_login.py",
        "def test_expired",
        "@__import__('pytest').mark.skip\ndef test_expired",
    )
    assert "was skipped" in repo.pytest(code=OK).stderr
    assert repo.streaks()[TEST]["failing_here"]


def test_the_log_has_the_documented_fields_and_no_idle_passes(repo):
    repo.pytest(code=FAILED, env={"GEMINI_CLI": "1"})
    failure, summary = repo.log()
    fields = "v time run kind test result attempt code_hash tree head command cause hypothesis"
    fields += " agent database signature log"
    assert set(fields.split()) <= set(failure)
    assert (failure["agent"], failure["signature"]) == (
        "gemini",
        "AssertionError: assert app.status()==_",
    )
    assert "1 failed" in repo.read(failure["log"])
    assert summary["counts"] == {"passed": 1, "failed": 1, "skipped": 0}


def test_loops_are_audited(repo):
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED)
    repo.pytest(flags=["--cause", "x"], code=FAILED)
    audit = repo.heal("log", "--loops", "--json").json()
    assert (audit["loops"], audit["refusals"]) == ([], {TEST: 1})
    assert audit["saved_seconds"] > 0
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(log.read_text() + log.read_text().splitlines()[0] + "\n")
    assert f"loop: {TEST} failed 3 times" in repo.heal("log", "--loops", code=NO).stdout
    assert "refused (unchanged)" in repo.heal("log", "test_expired").stdout


def test_a_file_that_does_not_collect_costs_nothing_unchanged_and_nothing_once_deleted(repo):
    repo.edit_app(returns=401)
    repo.write("tests/test_new.py", "import missing\n")
    repo.pytest(code=COLLECTION_ERROR)
    repo.pytest("tests/test_new.py", "-x", code=UNCHANGED)
    repo.pytest("tests", code=COLLECTION_ERROR)
    assert repo.streaks()["tests/test_new.py"]["charged"] == 0
    for number in range(3):
        repo.write("tests/test_new.py", f"import missing  # {number}\n")
        repo.pytest(code=COLLECTION_ERROR)
    repo.sh("rm tests/test_new.py")
    repo.pytest(code=OK)
    assert repo.streaks() == {}


def test_a_streak_ends_with_its_branch_but_not_with_an_uncommitted_deletion(repo):
    repo.sh("git checkout -qb spike; echo 'def test_spike(): assert 0' >tests/test_spike.py")
    repo.commit()
    repo.pytest(code=FAILED)
    repo.sh("git checkout -q main; rm tests/test_login.py")
    repo.pytest(code=NO_TESTS)
    assert [test for test in repo.streaks() if "::" in test] == [TEST]


def test_the_printed_retry_runs_as_printed(repo):
    repo.pytest(code=FAILED)
    repo.sh(re.search("heal run --cause.*", repo.pytest(code=UNCHANGED).stderr)[0], code=FAILED)
    assert len(repo.log(kind="retry")) == 1
