"""The re-run gate, row by row, with real pytest."""

import os
import re
import signal
import sys

import pytest

from support import BIN, require, wait_for

TEST = "tests/test_login.py::test_expired"


def test_an_unchanged_rerun_is_refused_before_it_starts(repo):
    repo.pytest(code=1)
    refusal = repo.pytest("-vv", "--tb=long", code=10)
    assert refusal.stdout == ""
    for part in (TEST, "assert 200 == 401", ".heal/logs/", "--cause", "stop and report"):
        assert part in refusal.stderr
    assert repo.executions == 1
    assert (
        "assert 200 == 401" in repo.sh(re.search(r"heal log .* --output", refusal.stderr)[0]).stdout
    )


def test_printed_commands_run_where_heal_is_not_on_path(repo):
    off_path = {"PATH": "/usr/bin:/bin"}
    repo.heal("run", "--", BIN / "pytest", code=1, env=off_path)
    refusal = repo.heal("run", "--", BIN / "pytest", code=10, env=off_path)
    assert (
        "1 failed"
        in repo.sh(re.search(r"\S+ log .* --output", refusal.stderr)[0], env=off_path).stdout
    )


def test_reformatting_staging_and_going_back_are_no_change(repo):
    repo.pytest(code=1)
    repo.write("app.py", "def status():  # try again\n\n    return (200)\n")
    assert "Only formatting differs (app.py)" in repo.pytest(code=10).stderr
    repo.commit()
    repo.pytest(code=10)
    assert "code (app.py)" in repo.attempt(201).stderr
    repo.attempt(200, 10)
    assert repo.executions == 2
    assert len({entry["code_hash"] for entry in repo.log(test=TEST)}) == 2


@pytest.mark.parametrize(
    ("change", "args", "env", "told"),
    [
        ("echo A=1 >.env", (), {}, "code (.env)"),
        ("true", (), {"FEATURE": "on"}, "environment (FEATURE)"),
        ("true", ("-p", "no:cacheprovider"), {}, "runner options"),
    ],
)
def test_other_things_than_code_are_a_change(repo, change, args, env, told):
    repo.pytest(code=1)
    repo.sh(change)
    assert told in repo.pytest(*args, env=env, code=1).stderr
    assert repo.executions == 2


def test_another_folder_is_a_change_and_volatile_variables_are_not(repo):
    repo.pytest(code=1)
    repo.pytest(code=10, env={"COLUMNS": "99", "CLAUDE_CODE_SESSION_ID": "2", "SHLVL": "7"})
    assert "working folder" in repo.pytest(cwd="tests", code=1).stderr


def test_installing_a_package_is_a_fix(repo, tmp_path):
    repo.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env", code=0)
    site = next((tmp_path / "env/lib").glob("*/site-packages"))
    (site / "outer.pth").write_text(os.path.dirname(os.path.dirname(pytest.__file__)))
    repo.write("app.py", "def status():\n    import codes\n    return codes.DENIED\n")
    command = "run", "--", tmp_path / "env/bin/python", "-m", "pytest"
    repo.heal(*command, code=1)
    repo.heal(*command, code=10)
    (site / "codes.py").write_text("DENIED = 401\n")
    assert "dependencies" in repo.heal(*command).stderr
    assert repo.streaks() == {}


@pytest.mark.parametrize(
    "launcher",
    [
        ["python", "-m", "pytest"],
        ["make", "test"],
        ["uv", "run", "--no-project", "--offline", "pytest"],
        ["sh", "-c", "pytest -x"],
    ],
    ids=" ".join,
)
def test_another_launcher_is_no_change(repo, launcher):
    repo.write("Makefile", "test:\n\tpytest\n")
    repo.pytest(code=1)
    held = repo.heal("run", "--", *launcher, code=10)
    assert "1 passed, 1 deselected" in held.stdout
    assert repo.executions == 1


def test_another_launcher_may_fix_an_import_error(repo):
    repo.write("pytest.ini", "[pytest]\n")
    repo.pytest(code=2)
    repo.pytest(code=10)
    repo.heal("run", "--", "python", "-m", "pytest", code=1)
    assert list(repo.streaks()) == [TEST]


def test_a_variable_that_make_sets_is_a_change(repo):
    repo.write("Makefile", "test:\n\tMODE=strict pytest\n")
    repo.pytest(code=1)
    repo.heal("run", "--", "make", "test", code=2)
    repo.heal("run", "--", "make", "test", code=10)


def test_after_a_collection_error_even_layout_counts(repo):
    repo.write("tests/test_broken.py", "import missing\n")
    repo.pytest(code=2)
    repo.pytest(code=10)
    repo.write("tests/test_broken.py", "import  missing\n")
    repo.pytest(code=2)


def test_what_a_run_writes_is_no_change_until_someone_touches_it(repo):
    repo.write("conftest.py", "import os\nopen('scratch.db', 'w').write(os.urandom(4).hex())\n")
    repo.pytest(code=1)
    repo.pytest(code=10)
    repo.attempt(201)
    repo.pytest(code=10)
    repo.sh("rm scratch.db")
    assert "leftover files" in repo.pytest(code=1).stderr


def test_a_cause_buys_one_retry_and_a_second_failure_is_a_loop(repo):
    repo.pytest(code=1)
    assert "This is a loop" in repo.pytest(flags=["--cause", "redis was down"], code=1).stderr
    assert "redis was down" in next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    repo.pytest(flags=["--cause", "another"], code=11)
    repo.pytest(code=11)
    repo.attempt(201)
    repo.pytest(flags=["--cause", "again"], code=10)
    assert [entry["kind"] for entry in repo.log(result="failed")] == ["attempt", "retry", "attempt"]


def test_after_an_outage_the_test_runs_freely(repo, tmp_path):
    repo.write(
        "app.py", "import os\ndef status():\n    return 401 if os.path.exists('../up') else 503\n"
    )
    repo.pytest(code=1)
    (tmp_path / "up").touch()
    repo.pytest(flags=["--cause", "the service was down"], code=0)
    repo.pytest(code=0)


def test_a_test_that_failed_in_a_wider_run_runs_once_alone(repo):
    repo.write(
        "app.py", "seen = []\ndef status():\n    seen.append(1)\n    return 400 + len(seen)\n"
    )
    repo.write("tests/test_a.py", "import app\ndef test_first():\n    app.status()\n")
    repo.pytest(code=1)
    assert "order-dependent" in repo.pytest(TEST, code=0).stderr
    repo.pytest(TEST, code=10)
    repo.pytest(code=10)
    assert len(repo.log(kind="isolate")) == 1


def test_the_cap_stops_the_test_and_lets_the_rest_run(repo):
    assert "last attempt" in repo.reach_cap().stderr
    ticket = next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    assert "+    return 203" in ticket
    assert "assert 203 == 401" in ticket
    held = repo.attempt(401, 11)
    assert "1 passed, 1 deselected" in held.stdout
    assert "heal quarantine" in held.stderr
    repo.pytest(TEST, code=11)
    repo.pytest("-k", "fine", code=0)
    assert repo.executions == 4
    assert [entry["attempt"] for entry in repo.log(result="failed")] == [0, 1, 2, 3]


def test_a_new_failure_outranks_a_held_back_test(repo):
    repo.reach_cap()
    repo.attempt(0, 1)


def test_release_gives_an_agent_one_fresh_budget(repo):
    repo.configure("max_attempts = 1\n")
    repo.attempt(200)
    assert "not stopped" in repo.heal("release", "test_expired", "--reason", "early", code=1).stderr
    repo.attempt(201)
    repo.heal("release", "test_expired", "--reason", "the user said to go on")
    assert "the user said to go on" in next((repo.path / ".heal/tickets").glob("*.md")).read_text()
    repo.attempt(202)
    assert (
        "only a person" in repo.heal("release", "test_expired", "--reason", "again", code=1).stderr
    )
    repo.as_person(
        "release",
        "test_expired",
        "--reason",
        "in a terminal of an agent",
        env={"CLAUDECODE": "1"},
        code=1,
    )
    repo.as_person("release", "test_expired", "--reason", "go on")
    repo.attempt(401, 0)
    assert repo.streaks() == {}
    assert not list((repo.path / ".heal/tickets").glob("*.md"))


def test_a_person_is_warned_at_the_cap(repo):
    repo.reach_cap()
    repo.write("app.py", "def status():\n    return 204\n")
    assert "past the cap" in repo.as_person("run", "--", "pytest", code=1).stderr


def test_an_uncommitted_limit_cannot_loosen_the_committed_one(repo):
    repo.reach_cap()
    repo.write("heal.toml", "max_attempts = 99\n")
    assert "not committed" in repo.attempt(204, 11).stderr
    repo.commit()
    repo.pytest(code=1)


def test_new_errors_and_other_tests_turning_green_are_free(repo):
    repo.configure("max_attempts = 1\n")
    repo.write(
        "tests/test_more.py", "import app\ndef test_more():\n    assert app.status() == 201\n"
    )
    repo.attempt(200)
    assert "another test passed" in repo.attempt(201).stderr
    assert "new error" in repo.attempt("1 / 0").stderr
    assert "last attempt" in repo.attempt("2 / 0").stderr


def test_hypotheses_can_be_required(repo):
    repo.configure("require_hypothesis = true\n")
    repo.pytest(code=1)
    assert "--hypothesis" in repo.attempt(201, 64).stderr
    repo.pytest(flags=["--hypothesis", "off by one"], code=1)
    assert repo.log(result="failed")[-1]["hypothesis"] == "off by one"


def test_worktrees_share_one_count_and_clear_only_their_own(repo):
    repo.git("worktree", "add", "-q", "../second")
    repo.git("worktree", "add", "-q", "../third")
    second, third = repo.at(repo.path.parent / "second"), repo.at(repo.path.parent / "third")
    repo.attempt(200)
    second.pytest(code=10)
    second.attempt(201)
    repo.attempt(202)
    second.attempt(203)
    repo.attempt(204, 11)
    third.attempt(401, 0)
    second.attempt(205, 11)
    assert not (second.path / ".heal/attempts.jsonl").exists()


def test_a_streak_ends_after_its_hours(repo):
    repo.reach_cap()
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(re.sub(r'"time": "\d{4}', '"time": "2001', log.read_text()))
    repo.pytest(code=1)
    assert repo.log(result="failed")[-1]["attempt"] == 0


def test_a_renamed_test_keeps_its_streak(repo):
    repo.reach_cap()
    repo.edit("tests/test_login.py", "test_expired", "test_denied")
    assert "test_denied" in repo.pytest(code=11).stderr


def test_xdist_workers_agree_on_what_is_held_back(repo):
    repo.pytest("-n", "2", code=1)
    assert "1 passed" in repo.pytest("-n", "2", "tests", code=10).stdout
    assert repo.executions == 1
    assert len(repo.log(result="failed")) == 1


def test_any_other_command_is_one_test(repo):
    command = "run", "--", "python", "-c", "import app; assert app.status() == 401"
    repo.heal(*command, code=1)
    repo.write("app.py", "def status():\n    return  200\n")
    repo.heal(*command, code=10)
    for value in (201, 202, 203):
        repo.write("app.py", f"def status():\n    return {value}\n")
        repo.heal(*command, code=1)
    repo.write("app.py", "def status():\n    return 204\n")
    repo.heal(*command, code=11)
    repo.heal("run", "--", "true")


def test_reformatting_is_the_fix_for_a_formatter(repo):
    repo.write("app.py", "x  =  1\n")
    command = "run", "--", "black", "--check", "app.py"
    repo.heal(*command, code=1)
    repo.write("app.py", "x = 1\n")
    repo.heal(*command)


def test_a_probe_that_cannot_load_breaks_nothing(repo):
    repo.write("Makefile", "test:\n\tPYTHONPATH=. pytest -k fine\n")
    assert "1 passed" in repo.heal("run", "--", "make", "test").stdout
    lost = repo.heal("run", "--", "python", "-I", "-m", "pytest", code=1)
    assert "1 failed" in lost.stdout
    assert "tracking the command as a whole" in lost.stderr


def test_the_probe_loads_with_autoload_off(repo):
    repo.pytest(code=1, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert list(repo.streaks()) == [TEST]


def test_the_probe_runs_on_python_3_8(repo):
    python = require("python3.8")
    repo.heal("run", "--", python, "-m", "pytest", code=1)
    assert (
        "1 passed, 1 deselected"
        in repo.heal("run", "--", python, "-m", "pytest", "tests", code=10).stdout
    )


def test_runs_inside_a_run_are_their_own_business(repo):
    repo.write("inner/check_x.py", "def test_x():\n    assert False\n")
    repo.write(
        "tests/test_login.py",
        "import os\ndef test_outer():\n    assert os.system('pytest inner/check_x.py')\n",
    )
    repo.heal("run", "--", "sh", "-c", "heal run -- pytest")
    assert repo.streaks() == {}


def test_ids_are_relative_to_the_repository_from_any_root(empty):
    empty.write("pkg/pytest.ini", "[pytest]\n")
    empty.write(
        "pkg/t/test_é.py",
        "import pytest\nclass TestA:\n    @pytest.mark.parametrize('v', ['a::b [c]'])\n"
        "    def test_b(self, v):\n        assert 0\n",
    )
    empty.pytest("t", cwd="pkg", code=1)
    assert list(empty.streaks()) == ["pkg/t/test_é.py::TestA::test_b[a::b [c]]"]
    assert empty.heal("verify", "test_b", "--json", code=1).json()["verdict"] == "fails-clean"


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("def test_x():\n    import os\n    os._exit(0)", "error"),
        (
            "import pytest\n@pytest.fixture\ndef f():\n    yield\n    1/0\ndef test_x(f):\n    pass",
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
    empty.pytest(code=1)
    assert len(empty.log(result=result)) == 1


def test_a_skip_or_a_retry_does_not_clear_a_streak(repo):
    repo.pytest(code=1)
    repo.write("app.py", "import itertools\nstatus = itertools.count(400).__next__\n")
    assert "own retry" in repo.pytest("--reruns", "2", code=0).stderr
    repo.edit(
        "tests/test_login.py",
        "def test_expired",
        "@__import__('pytest').mark.skip\ndef test_expired",
    )
    assert "was skipped" in repo.pytest(code=0).stderr
    assert repo.streaks()[TEST]["failing_here"]


HANGS = (
    "import os, subprocess, time\ndef status():\n    child = subprocess.Popen(['sleep', '300'])\n"
    "    open('../pid', 'w').write(f'{child.pid}')\n    time.sleep(300)\n"
)


def started_child(repo):
    file = repo.path.parent / "pid"
    return int(wait_for(lambda: file.exists() and file.read_text()))


def is_gone(repo, pid):
    return repo.run("ps", "-o", "stat=", "-p", pid).stdout.strip()[:1] in ("", "Z")


def test_a_timeout_ends_the_process_group_and_blames_the_running_test(repo):
    repo.write("app.py", HANGS)
    repo.configure("timeout = 6\n")
    repo.pytest(code=124)
    wait_for(lambda: is_gone(repo, started_child(repo)))
    assert [entry["test"] for entry in repo.log(result="timeout")] == [TEST]
    repo.pytest(code=10)
    repo.pytest(flags=["--timeout", "6.5"], code=124)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_kill_is_a_failure_of_the_running_test(repo, number):
    repo.write("app.py", HANGS)
    # A suite that runs in the background inherits an ignored SIGINT.
    process = repo.start(
        "heal",
        "run",
        "--",
        "pytest",
        "-q",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    child = started_child(repo)
    process.send_signal(number)
    process.communicate()
    assert process.returncode != 0
    wait_for(lambda: is_gone(repo, child))
    assert TEST in repo.pytest(code=10).stderr


def test_colours_reach_a_terminal_but_not_the_saved_output(repo):
    code, shown = repo.on_a_terminal("run", "--", "pytest")
    assert code == 1
    assert b"\x1b[31m" in shown
    assert b"\r\r" not in shown
    assert "\x1b" not in repo.heal("log", "--output").stdout


def test_secrets_reach_no_file(repo):
    repo.write(".env", "SERVICE_TOKEN=from-the-dotenv-1\n")
    repo.write(
        "app.py",
        "import os\ndef status():\n    return os.environ['API_KEY'] + open('.env').read() + 'pg://u:' + 'hunter2@h'\n",
    )
    env = {"API_KEY": "from-the-shell-2"}
    for cause in ([], ["--cause", "key from-the-shell-2"]):
        repo.pytest("-vv", "-o", "password=on-the-line-3", flags=cause, env=env, code=1)
    stored = b"".join(
        path.read_bytes() for path in (repo.path / ".heal").rglob("*") if path.is_file()
    )
    assert b"[redacted]" in stored
    for secret in (b"from-the-dotenv-1", b"from-the-shell-2", b"on-the-line-3", b"u:hunter2"):
        assert secret not in stored


def test_the_log_has_the_documented_fields_and_no_idle_passes(repo):
    repo.pytest(code=1, env={"GEMINI_CLI": "1"})
    failure, summary = repo.log()
    fields = "v time run kind test result attempt code_hash tree head command cause hypothesis agent database signature log"
    assert set(fields.split()) <= set(failure)
    assert (failure["agent"], failure["signature"]) == (
        "gemini",
        "AssertionError: assert app.status()==_",
    )
    assert "1 failed" in repo.read(failure["log"])
    assert summary["counts"] == {"passed": 1, "failed": 1, "skipped": 0}


def test_loops_are_audited(repo):
    repo.pytest(code=1)
    repo.pytest(code=10)
    repo.pytest(flags=["--cause", "x"], code=1)
    audit = repo.heal("log", "--loops", "--json").json()
    assert (audit["loops"], audit["refusals"]) == ([], {TEST: 1})
    assert audit["saved_seconds"] > 0
    log = repo.path / ".heal/attempts.jsonl"
    log.write_text(log.read_text() + log.read_text().splitlines()[0] + "\n")
    assert f"loop: {TEST} failed 3 times" in repo.heal("log", "--loops", code=1).stdout
    assert "refused (unchanged)" in repo.heal("log", "test_expired").stdout


def test_a_file_that_does_not_collect_costs_nothing_unchanged_and_nothing_once_deleted(repo):
    repo.write("app.py", "def status():\n    return 401\n")
    repo.write("tests/test_new.py", "import missing\n")
    repo.pytest(code=2)
    repo.pytest("tests/test_new.py", "-x", code=10)
    repo.pytest("tests", code=2)
    assert repo.streaks()["tests/test_new.py"]["charged"] == 0
    for number in range(3):
        repo.write("tests/test_new.py", f"import missing  # {number}\n")
        repo.pytest(code=2)
    repo.sh("rm tests/test_new.py")
    repo.pytest(code=0)
    assert repo.streaks() == {}


def test_a_streak_ends_with_its_branch_but_not_with_an_uncommitted_deletion(repo):
    repo.sh("git checkout -qb spike; echo 'def test_spike(): assert 0' >tests/test_spike.py")
    repo.commit()
    repo.pytest(code=1)
    repo.sh("git checkout -q main; rm tests/test_login.py")
    repo.pytest(code=5)
    assert [test for test in repo.streaks() if "::" in test] == [TEST]


def test_a_fixture_that_another_command_regenerates_is_a_change(repo):
    repo.write("code.json", "200")
    repo.attempt("int(open('code.json').read())")
    repo.heal("run", "--", "sh", "-c", "echo 401 >code.json")
    repo.pytest(code=0)


def test_a_case_that_looks_like_a_credential_is_gated_and_a_real_one_is_hidden(empty):
    cases = "['pg://user:pass@host/mañana', os.environ['API_TOKEN']]"
    empty.write(
        "test_a.py",
        f"import os, pytest\n@pytest.mark.parametrize('v', {cases})\ndef test_a(v):\n    assert v * 9 == ''\n",
    )
    empty.env["API_TOKEN"] = "zq81-" + "long-secret-" * 4
    empty.pytest(code=1)
    assert "fails alone too" in empty.pytest("-k", "host", code=1).stderr
    assert "held back" in empty.pytest("-k", "pg", code=10).stderr
    assert "zq81" not in empty.read(".heal/attempts.jsonl")
    assert (
        empty.heal("verify", "test_a[pg://user:pass@host/mañana]", "--json", code=1).json()[
            "verdict"
        ]
        == "fails-clean"
    )


def test_the_printed_retry_runs_as_printed(repo):
    repo.pytest(code=1)
    repo.sh(re.search("heal run --cause.*", repo.pytest(code=10).stderr)[0], code=1)
    assert len(repo.log(kind="retry")) == 1


@pytest.mark.parametrize(
    "flags", [["--tb=no"], ["--tb=line"], ["--no-summary"], ["--tb=no", "-n2"]]
)
def test_the_saved_output_has_a_traceback_that_was_not_displayed(repo, flags):
    repo.write("app.py", "import os\ndef status():\n    return int(os.environ['API_TOKEN'])\n")
    env = {"API_TOKEN": "hunter2-hunter2"}
    assert "app.status()" not in repo.pytest(*flags, code=1, env=env).text
    saved = repo.heal("log", "test_expired", "--output").stdout
    assert (
        "assert app.status() == 401" in saved,
        'app.py", line 3' in saved,
        "hunter2" in saved,
    ) == (
        True,
        True,
        False,
    )


def test_a_displayed_traceback_is_not_saved_twice(repo):
    repo.pytest(code=1)
    assert "[heal:" not in repo.heal("log", "--output").stdout
