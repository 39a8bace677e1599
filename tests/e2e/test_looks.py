"""Looks, incidents and replays in their corners, with real pytest."""

import re
import socket
from xml.etree import ElementTree

import pytest

from support.codes import ESCALATE, FAILED, NO, OK, UNCHANGED

TEST = "tests/test_login.py::test_expired"
CASES = "import pytest\n@pytest.mark.parametrize('role', ['admin', 'guest'])"


def charged(repo, test=TEST):
    return repo.streaks()[test]["charged"]


def tickets(repo):
    return list((repo.path / ".heal/tickets").glob("*.md"))


@pytest.mark.parametrize(
    ("pipe", "shown"),
    [
        ("2>/dev/null | grep FAILED", f"FAILED {TEST}"),
        ("2>&1 | tail -3", "stop and report it"),
        ("2>&1 | head -1", "heal: replay"),
    ],
)
def test_a_refusal_is_red_through_a_pipe(repo, pipe, shown):
    repo.sh("heal run -- pytest >../out 2>&1", code=FAILED)
    assert shown in repo.sh(f"heal run -- pytest {pipe}").stdout
    assert repo.executions == 1


def test_a_refusal_is_red_when_the_saved_output_is_gone(repo):
    repo.pytest(code=FAILED)
    repo.sh("rm -r .heal/logs")
    assert f"FAILED {TEST} - AssertionError" in repo.pytest(code=UNCHANGED).stdout


def test_a_repeat_that_asks_for_a_report_gets_a_red_one(repo):
    repo.pytest(code=FAILED)
    repo.pytest("--junitxml=../report.xml", code=UNCHANGED)
    (failure,) = ElementTree.parse(repo.path.parent / "report.xml").iter("failure")
    assert "assert 200 == 401" in failure.get("message")
    assert repo.executions == 1


def test_an_edit_to_a_function_that_never_runs_is_free_but_a_constant_is_not(repo):
    module = "LIMIT = {}\n\ndef status():\n    return 200\n\ndef other():\n    return {}\n"
    for constant, unused, cost in ((0, 0, 0), (0, 1, 0), (0, 2, 0), (1, 2, 1)):
        repo.write("app.py", module.format(constant, unused))
        repo.pytest(code=FAILED)
        assert charged(repo) == cost


def test_where_reach_is_unknown_every_edit_is_charged(repo):
    repo.edit_app(returns="200 + __import__('subprocess').call(['true'])")
    repo.pytest(code=FAILED)
    repo.write("tool.py", "X = 1\n")
    repo.pytest(code=FAILED)
    assert charged(repo) == 1


def test_each_migration_of_an_ignored_database_is_a_change_but_the_tests_own_rows_are_not(repo):
    def sql(statement):
        script = f"import sqlite3; sqlite3.connect('dev.db').execute({statement!r})"
        repo.run("python", "-c", script, code=OK)

    repo.write(".gitignore", "*.db\n")
    repo.write(
        "app.py",
        """
        import sqlite3

        def status():
            database = sqlite3.connect("dev.db", isolation_level=None)
            database.execute("insert into t (x) values (random())")
            database.execute("select a, b from t")
            return 401
        """,
    )
    sql("create table t (x)")
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED)
    sql("alter table t add a")
    repo.pytest(code=FAILED)
    sql("alter table t add b")
    repo.pytest(code=OK)


def test_a_leftover_file_with_coverage_in_its_name_counts(repo):
    repo.write("conftest.py", "open('insurance_coverage.csv', 'a'); open('coverage.xml', 'a')\n")
    repo.pytest(code=FAILED)
    repo.attempt(returns=201)
    repo.sh("rm coverage.xml")
    repo.pytest(code=UNCHANGED)
    repo.sh("rm insurance_coverage.csv")
    assert "leftover files" in repo.pytest(code=FAILED).stderr


def test_a_test_that_passes_alone_may_run_after_one_suspect_at_a_time(empty):
    source = "seen = []\ndef test_a(): pass\ndef test_b(): seen.append(1)\n"
    empty.write("test_u.py", source + "def test_victim(): assert not seen\n")
    victim = "test_u.py::test_victim"
    empty.pytest(code=FAILED)
    empty.pytest("test_u.py::test_a", victim, code=UNCHANGED)
    empty.pytest(victim, code=OK)
    assert "2 passed" in empty.pytest("test_u.py::test_a", victim, code=OK).stdout
    empty.pytest("test_u.py::test_b", victim, code=FAILED)
    empty.pytest("test_u.py::test_b", victim, code=UNCHANGED)
    assert charged(empty, victim) == 0


def test_a_checkout_is_a_visit_after_the_cap_too_but_only_once(repo):
    repo.sh("echo 'X = 1' >>app.py; git commit -qam later")
    repo.reach_cap()
    repo.sh("git stash; git checkout -q HEAD~")
    repo.edit_app(returns=199)
    repo.pytest(code=ESCALATE)
    repo.sh("git checkout -q . ; git checkout -q main")
    assert "visit" in repo.pytest(code=FAILED).stderr
    repo.pytest(code=ESCALATE)


@pytest.mark.parametrize(
    "take", ["git cherry-pick side", "git merge --no-ff side", "git merge side"]
)
def test_the_agents_own_commit_is_no_visit_however_it_arrives(repo, take):
    repo.pytest(code=FAILED)
    repo.git("checkout", "-qb", "side")
    repo.edit_app(returns=201)
    repo.commit()
    repo.sh(f"git checkout -q main; {take}")
    repo.pytest(code=FAILED)
    assert charged(repo) == 1


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_a_pull_that_brings_the_fix_ends_the_streak_after_the_cap(repo, how):
    repo.git("clone", "-q", ".", "../theirs")
    theirs = repo.at(repo.path.parent / "theirs")
    theirs.write("conftest.py", "import app\napp.status = lambda: 401\n")
    theirs.commit()
    repo.reach_cap()
    repo.commit()
    repo.git("pull", "-q", how, "../theirs", "main")
    repo.pytest(code=OK)
    assert repo.streaks() == {}


def test_work_goes_on_once_the_edit_that_broke_a_test_is_undone(repo):
    repo.edit_app(returns=401)
    repo.commit()
    repo.reach_cap()
    repo.git("checkout", "app.py")
    repo.pytest(code=OK)
    assert not repo.streaks()[TEST]["failing_here"]
    repo.attempt(returns=204, code=ESCALATE)
    repo.git("checkout", "app.py")
    repo.write("feature.py", "X = 1\n")
    repo.pytest(code=OK)


def test_a_replay_on_the_stashed_tree_also_shows_that_a_failure_is_old(repo):
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED)
    assert not repo.streaks()[TEST]["old"]
    repo.attempt(returns=201)
    repo.git("stash")
    repo.pytest(code=UNCHANGED)
    repo.git("stash", "pop")
    assert "0 new, 1 already failing on main" in repo.attempt(returns=202).stderr


def test_an_old_failure_earns_no_quarantine_by_riding_along(repo):
    repo.pytest(code=FAILED)
    repo.heal("why", TEST)
    assert "1 already failing on main" in repo.attempt(returns=201).stderr
    refusal = repo.heal("quarantine", TEST, "--reason", "it is not mine", code=NO).stderr
    assert "is an old failure, and has not been run on its own" in refusal


def test_a_retry_that_fails_with_a_new_error_is_given_back(repo):
    repo.edit_app(returns="int(open('../answer').read())")
    repo.pytest(code=FAILED)
    repo.write("../answer", "soon")
    assert "given back" in repo.pytest(flags=["--cause", "no answer"], code=FAILED).stderr
    repo.write("../answer", "401")
    repo.pytest(flags=["--cause", "a wrong answer"], code=OK)
    assert tickets(repo) == []


def test_fewer_failures_are_progress_for_a_whole_command(empty):
    empty.write("t.sh", 'n=$(cat left); echo "$((20 - n)) passed, $n failed"; [ $n = 0 ]\n')
    for left, cost in ((17, 0), (14, 0), (15, 1), (5, 1)):
        empty.write("left", str(left))
        empty.heal("run", "--", "sh", "t.sh", code=FAILED)
        assert charged(empty, "sh t.sh") == cost


def test_a_command_with_colons_is_no_test(repo):
    repo.pytest(TEST, code=FAILED)
    repo.heal("run", "--", "python", "-m", "pytest", "-k", "expired", code=UNCHANGED)
    assert repo.executions == 1


@pytest.fixture
def outage(empty):
    """Forty tests fail in one fixture, and one more for a reason of its own."""
    fixture = "import pytest\n@pytest.fixture\ndef server():\n    raise ConnectionError('down')\n"
    tests = "".join(f"def test_{number}(server): pass\n" for number in range(40))
    empty.write("test_outage.py", fixture + tests)
    empty.write("test_other.py", "def test_other():\n    assert 0\n")
    empty.commit()
    return empty


def test_an_incident_has_one_message_one_ticket_one_retry_and_one_release(outage):
    first = outage.pytest("--tb=no", code=FAILED)
    assert first.stderr.count("heal: ") == 2
    assert "and 39 more with it" in first.stderr
    outage.pytest("-k", "outage and _1", flags=["--cause", "started it"], code=FAILED)
    outage.pytest("-k", "outage and _2", flags=["--cause", "really"], code=UNCHANGED)
    assert len(tickets(outage)) == 1

    released = outage.heal("release", "test_11", "--reason", "go on").stdout
    assert "and 8 more" in released
    assert not any(streak["stopped"] for streak in outage.streaks().values())


CLIENTS = """\
import socket

def connect():
    socket.socket(socket.AF_UNIX).connect("down.sock")

def test_reads():
    connect()

def test_writes():
    client = socket.socket(socket.AF_UNIX)
    client.connect("down.sock")

def test_does_without():
    try:
        connect()
    except OSError:
        assert 1 == 2
"""


def test_tests_that_one_service_refuses_are_one_incident_whatever_their_statements(empty):
    empty.write("test_clients.py", CLIENTS)
    empty.run("python", "-c", "from socket import *; socket(AF_UNIX).bind('down.sock')", code=OK)
    empty.pytest(code=FAILED)
    incidents = {entry["test"]: entry.get("incident") for entry in empty.log(result="failed")}
    assert incidents == {
        "test_clients.py::test_reads": "test_clients.py::test_reads",
        "test_clients.py::test_writes": "test_clients.py::test_reads",
        "test_clients.py::test_does_without": None,
    }


@pytest.mark.parametrize(
    ("name", "still_stopped"),
    [("test_outage.py", ["test_other.py::test_other"]), ("--all", [])],
)
def test_release_takes_a_file_or_all(outage, name, still_stopped):
    outage.pytest("--tb=no", code=FAILED)
    outage.heal("release", name, "--reason", "too early", code=NO)
    outage.pytest("--tb=no", flags=["--cause", "started it"], code=FAILED)
    assert len(tickets(outage)) == 2
    outage.heal("release", name, "--reason", "go on")
    assert [test for test, streak in outage.streaks().items() if streak["stopped"]] == still_stopped


def test_a_refusal_of_many_tests_logs_a_few(outage):
    outage.pytest("--tb=no", code=FAILED)
    outage.pytest("--tb=no", code=UNCHANGED)
    refusals = outage.log(result="refused")
    assert (len(refusals), refusals[0]["more"]) == (10, 31)


def test_cases_whose_ids_change_share_their_functions_streak(repo):
    repo.write(
        "tests/test_login.py",
        """
        import uuid, app, pytest

        @pytest.mark.parametrize("session", [uuid.uuid4().hex, "fixed"])
        def test_expired(session):
            assert session == "fixed" or app.status() == 401
        """,
    )
    repo.reach_cap()
    assert charged(repo) == 3
    repo.attempt(returns=401, code=ESCALATE)
    repo.heal("release", "test_expired", "--reason", "go on")
    repo.pytest(code=OK)
    assert repo.streaks() == {}


def test_a_gate_that_is_not_enforced_says_and_logs_what_it_would_have_refused(repo):
    repo.configure("enforce = false\n")
    repo.pytest(code=FAILED)
    assert "would have refused: nothing changed" in repo.pytest(code=FAILED).stderr
    for value in (201, 202, 203):
        repo.attempt(returns=value)
    assert re.search("would have refused: .* has used all 3", repo.attempt(returns=204).stderr)
    assert [entry.get("observed") for entry in repo.log(result="failed")][1::4] == [
        "unchanged",
        "cap",
    ]
    assert (repo.executions, tickets(repo)) == (6, [])


def test_an_uncommitted_enforce_false_does_not_count(repo):
    repo.write("heal.toml", "enforce = false\n")
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED)


def test_the_config_can_name_the_junit_report(empty):
    case = '<testcase classname="a" name="one"><failure message="no"/></testcase>'
    empty.write("saved.xml", f"<testsuite>{case}</testsuite>")
    empty.configure('junit = "out/*.xml"\n')
    empty.heal("run", "--", "mkdir", "out", code=OK)
    empty.heal("run", "--", "cp", "../saved.xml", "report.xml", cwd="out", code=FAILED)
    assert list(empty.streaks()) == ["a::one"]


def test_the_cases_of_one_function_run_alone_together(repo):
    repo.edit("tests/test_login.py", "def test_expired()", f"{CASES}\ndef test_expired(role)")
    repo.pytest(code=FAILED)
    assert "fails alone too" in repo.pytest(TEST, code=FAILED).stderr
    repo.pytest(TEST, code=UNCHANGED)
    assert f"{TEST}[admin] (and 1 more case): failing" in repo.heal("status").stdout
    assert "2 failed" in repo.heal("log", "test_expired", "--output").stdout


def test_where_reach_is_unknown_a_rebuild_is_a_change_and_a_log_is_not(empty):
    empty.write(".gitignore", "dist\n*.log\n")
    empty.write("web/cli.src", "")
    command = ("run", "--", "sh", "-c", "sh web/dist/cli.sh || exit 1")
    empty.heal(*command, code=FAILED)
    empty.write("web/dist/cli.sh", "exit 1\n")
    empty.heal(*command, code=FAILED)
    empty.write("server.log", "started\n")
    empty.write("web/dist/cli.sh", "exit 1\n")
    empty.heal(*command, code=UNCHANGED)
    empty.write("web/dist/cli.sh", "exit 0\n")
    assert "(web/dist/)" in empty.heal(*command, code=OK).stderr


def test_a_service_that_only_the_output_names_is_watched_too(empty):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    empty.write("t.sh", f"echo 'connect ECONNREFUSED 127.0.0.1:{port}'; echo 1 failed; exit 1\n")
    empty.heal("run", "--", "sh", "t.sh", code=FAILED)
    empty.heal("run", "--", "sh", "t.sh", code=UNCHANGED)
    with socket.create_server(("127.0.0.1", port)):
        assert f"(127.0.0.1:{port})" in empty.heal("run", "--", "sh", "t.sh", code=FAILED).stderr


def test_dropping_an_option_that_hid_output_asks_for_more_detail(repo):
    repo.edit_app(returns="print('needle' * 2) or 200")
    repo.pytest("--show-capture=no", code=FAILED)
    repo.pytest("--show-capture=no", code=UNCHANGED)
    assert "needleneedle" in repo.pytest(code=FAILED).stdout
    assert "needleneedle" in repo.pytest(code=UNCHANGED).stdout
    assert (repo.executions, charged(repo)) == (2, 0)
