"""`heal verify`, `heal quarantine` and `heal recheck`."""

import ast
import re

import pytest

TEST, FILE = "tests/test_login.py::test_expired", "tests/test_login.py"
QUARANTINE = "quarantine", "test_expired", "--reason", "the vendor changed its codes"
EVERY_OTHER = (
    "import os\ndef status():\n    return 400 + os.path.getsize(os.environ['COUNTER']) % 2\n"
)


def verdict(repo, *args, code=1):
    return repo.heal("verify", "test_expired", "--json", *args, code=code).json()["verdict"]


def type_a_skip(repo):
    repo.edit(FILE, "def test_expired", "@pytest.mark.skip\ndef test_expired")
    repo.edit(FILE, "import app", "import app\nimport pytest")


def earn(repo):
    repo.attempt(200)
    repo.attempt(201)
    repo.heal(*QUARANTINE)
    return next((repo.path / ".heal/quarantine").glob("*.md"))


def test_verify_lifts_a_marker_and_leaves_the_tree_alone(repo):
    type_a_skip(repo)
    before = repo.read(FILE), (repo.path / FILE).stat().st_mtime_ns
    assert verdict(repo) == "fails-clean"
    assert (repo.read(FILE), (repo.path / FILE).stat().st_mtime_ns) == before


def test_verify_is_no_way_around_the_gate(repo):
    repo.attempt(200)
    assert verdict(repo) == verdict(repo) == "fails-clean"
    assert repo.executions == 2
    for value in (201, 202, 203):
        repo.write("app.py", f"def status():\n    return {value}\n")
        verdict(repo)
    repo.pytest(code=11)
    repo.write("app.py", "def status():\n    return 204\n")
    assert "all its attempts" in repo.heal("verify", "test_expired", code=1).stderr
    assert repo.executions == 5


def test_flakiness_is_measured_once(repo):
    repo.attempt(200)
    assert verdict(repo, "-n", "2") == "fails-clean"
    assert "already measured" in repo.heal("verify", "test_expired", "-n", "3", code=1).stderr
    assert "from 1 to 100" in repo.heal("verify", "test_expired", "-n", "101", code=64).stderr


def test_passing_verdicts(repo):
    repo.write(
        "app.py", "seen = []\ndef status():\n    seen.append(1)\n    return 400 + len(seen)\n"
    )
    assert verdict(repo, code=0) == "passes"
    repo.write("tests/test_a.py", "import app\ndef test_first():\n    app.status()\n")
    repo.pytest(code=1)
    assert verdict(repo) == "order-dependent"


def test_a_test_that_never_starts_gives_no_evidence(repo):
    repo.write("app.py", "import missing\n")
    assert "never started" in repo.heal("verify", "test_expired", code=69).stderr


def test_verify_keeps_what_the_logged_launcher_sets(repo):
    repo.write("Makefile", "test:\n\tCODE=1 pytest\n")
    repo.write("app.py", "import os\ndef status():\n    return 400 + int(os.environ['CODE']) * 2\n")
    repo.heal("run", "--", "make", "test", code=2)
    assert "402 == 401" in repo.heal("verify", "test_expired", code=1).stdout


@pytest.mark.parametrize("report", ["", " --junitxml={junit}"])
def test_test_command_may_hide_the_runner(repo, report):
    repo.configure(
        f'[test_command]\n"other/**" = "false"\n"tests/**" = "env -u PYTHONPATH pytest {{test}}{report}"\n'
    )
    assert verdict(repo) == "fails-clean"
    repo.write("app.py", "def status():\n    return 401\n")
    assert verdict(repo, code=0) == "passes"


def test_an_exit_code_alone_is_no_evidence(repo):
    repo.configure('test_command = "false {test}"\n')
    assert "no result" in repo.heal("verify", "test_expired", code=69).stderr


@pytest.mark.parametrize(
    "edit",
    [
        "true",
        "echo '# why' >>app.py",
        "echo notes >NOTES.md",
        "echo notes >scratch.out",
        "echo A=1 >.env",
        "echo 'xfail_strict = true' >>pytest.ini",
        'sed -i \'1i """Docs."""\' app.py',
        f"sed -i 's/^def test_expired/import pytest\\n@pytest.mark.xfail(False, reason=\"\")\\n&/' {FILE}",
    ],
)
def test_quarantine_needs_a_real_attempt(repo, edit):
    repo.pytest(code=1)
    repo.sh(edit)
    repo.pytest(code=None)
    executions = repo.executions
    assert "real attempt" in repo.heal(*QUARANTINE, code=1).stderr
    assert repo.executions == executions
    assert not (repo.path / ".heal/quarantine").exists()


def test_a_project_may_waive_the_real_attempt(repo):
    repo.configure('min_real_attempts = 0\non_loop = "quarantine"\n')
    repo.pytest(code=1)
    assert "quarantined" in repo.pytest(flags=["--cause", "x"], code=1).stderr
    assert repo.findings() == []


@pytest.mark.parametrize("typed", [False, True])
def test_an_earned_quarantine_commits_runs_and_is_lifted(repo, typed):
    repo.heal("init")
    original = repo.read(FILE)
    repo.reach_cap()
    if typed:
        type_a_skip(repo)
        repo.commit(code=1)
    repo.heal(*QUARANTINE)
    record = next((repo.path / ".heal/quarantine").glob("*.md"))
    assert repo.read(FILE).count("mark.skip") == 1
    assert f".heal/quarantine/{record.name}" in repo.read(FILE)
    for part in (
        'verdict = "fails-clean"',
        "+    return 203",
        "assert 203 == 401",
        ".heal/tickets/",
    ):
        assert part in record.read_text()
    assert str(repo.path) not in record.read_text()
    assert "already quarantined" in repo.heal(*QUARANTINE).stdout
    repo.commit()
    assert "1 skipped" in repo.pytest(code=0).stdout
    assert repo.findings() == []
    executions = repo.executions
    assert "fails-clean" in repo.heal("recheck", "--lift").stdout
    assert repo.executions == executions
    repo.write("app.py", "def status():\n    return 401\n")
    repo.heal("recheck", "--lift")
    assert repo.read(FILE) == original
    assert not record.exists()
    assert not list((repo.path / ".heal/tickets").glob("*.md"))
    repo.commit()


def test_a_last_real_fix_wins_after_the_cap(repo):
    repo.reach_cap()
    repo.attempt(401, 11)
    assert "no quarantine is needed" in repo.heal(*QUARANTINE, code=1).stderr
    repo.pytest(code=0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.txt", "psycopg2-binary==2.9\n"),
        ("shop/migrations/0001.sql", ""),
        ("app.py", "def status():\n    raise Exception('duplicate key value')\n"),
    ],
)
def test_signs_of_a_database_need_a_committed_answer(repo, name, content):
    repo.attempt(200)
    repo.attempt(201)
    repo.write(name, content)
    repo.pytest(code=1)
    repo.write("heal.toml", 'databases = "none"\n')
    assert "seems to use a database" in repo.heal(*QUARANTINE, code=1).stderr
    repo.commit()
    repo.heal(*QUARANTINE)


def test_a_flaky_test_needs_no_attempt_and_twenty_passes(repo):
    repo.write("app.py", EVERY_OTHER)
    assert verdict(repo, "-n", "3") == "flaky"
    repo.heal(*QUARANTINE)
    assert repo.findings() == []
    repo.write("app.py", EVERY_OTHER + "again = 1\n")
    assert not repo.heal("recheck", "--lift", "--json").json()["tests"][0]["lifted"]
    repo.write("app.py", "def status():\n    return 401\n")
    executions = repo.executions
    assert repo.heal("recheck", "--lift", "--json").json()["tests"][0]["lifted"]
    assert repo.executions == executions + 20


def test_only_a_person_approves(repo):
    repo.configure('quarantine = "people"\n')
    assert "only a person" in repo.heal(*QUARANTINE, code=1).stderr
    assert "only a person" in repo.heal(*QUARANTINE, "--approve", code=1).stderr
    repo.git("config", "user.name", "Release Manager")
    repo.as_person(*QUARANTINE, "--approve")
    assert (
        repo.heal("status", "--json").json()["quarantines"][0]["approved_by"] == "Release Manager"
    )
    assert (repo.findings(), repo.executions) == ([], 0)


def test_people_mode_takes_no_other_record(repo):
    earn(repo)
    repo.sh("echo 'quarantine = \"people\"' >heal.toml; git add heal.toml; git commit -qm strict")
    assert repo.findings() == [("error", "disabled", TEST)]


def test_a_record_that_the_log_contradicts_is_refused(repo):
    record = earn(repo)
    repo.write(
        ".heal/attempts.jsonl",
        "".join(
            line
            for line in repo.read(".heal/attempts.jsonl").splitlines(True)
            if '"quarantine"' not in line
        ),
    )
    assert ("error", "bad-record", TEST) in repo.findings()
    repo.sh("rm .heal/attempts.jsonl")
    assert repo.findings() == []
    record.write_text("trust me\n")
    assert ("error", "bad-record", None) in repo.findings()


def test_a_record_expires_and_cannot_be_extended_by_hand(repo):
    record = earn(repo)
    fresh = record.read_text()
    record.write_text(re.sub(r'expires = "\d+', 'expires = "2001', fresh))
    repo.commit()
    assert repo.findings("--staged") == [("warning", "expired", TEST)]
    assert "expired" in repo.heal("recheck", code=1).stdout
    record.write_text(fresh)
    assert repo.findings() == [("error", "bad-record", TEST)]


def test_a_shared_marker_is_lifted_only_if_all_its_tests_pass(repo):
    repo.edit(FILE, "import app", "import app\nimport pytest\npytestmark = pytest.mark.skip")
    assert "shares the marker" in repo.heal("recheck", "--lift").stdout
    repo.write("app.py", "def status():\n    return 401\n")
    repo.heal("recheck", "--lift")
    assert "pytest" not in repo.read(FILE)


@pytest.mark.parametrize(
    ("source", "test", "others"),
    [
        (b"def test_x():\n    assert ok\n", "test_x", 0),
        (
            b'\xef\xbb\xbf"""Doc."""\r\nfrom __future__ import annotations\r\nclass TestA:\r\n'
            b"\t@staticmethod\r\n\tdef test_x(): assert ok\r\n",
            "test_x",
            0,
        ),
        (
            b"# coding: latin-1\nimport unittest\n# caf\xe9\nclass A(unittest.TestCase):\n"
            b"    def test_x(self):\n        assert ok",
            "test_x",
            0,
        ),
        (
            b"import pytest\n@pytest.mark.parametrize('a, b', [('\xc3\xa9', 0), ('bad', 1)])\n"
            b"def test_x(a, b):\n    assert ok or not b\n",
            "test_x[bad-1]",
            1,
        ),
        (
            b"import pytest\n@pytest.mark.parametrize('a', [0, pytest.param(1, id='bad')])\ndef test_x(a):\n"
            b"    assert ok or not a\n",
            "test_x[bad]",
            1,
        ),
        (
            b"import pytest\n@pytest.mark.parametrize('a', range(2))\ndef test_x(a):\n    assert ok or not a\n",
            "test_x[1]",
            0,
        ),
        (
            b"import pytest\n@pytest.mark.parametrize('xs, n', [([], 0), ({'a': 1}, -1)])\ndef test_x(xs, n):\n"
            b"    assert ok or not xs\n",
            "test_x[xs1--1]",
            1,
        ),
    ],
    ids=[
        "no imports",
        "BOM, CRLF, tabs",
        "latin-1 unittest",
        "one case",
        "named case",
        "computed case",
        "numbered case",
    ],
)
def test_a_marker_goes_in_and_out_without_a_trace(empty, source, test, others):
    empty.write("conftest.py", "import builtins\nbuiltins.ok = False\n")
    file = empty.write("my tésts/test_a.py", source)
    empty.commit()
    empty.as_person("quarantine", test, "--approve", "--reason", 'it\'s "odd" \\ ☃\n\x1b[31m""" */')
    ast.parse(file.read_bytes())
    assert b"\x1b" not in file.read_bytes()
    assert file.read_bytes().count(b"\r\n") in (0, file.read_bytes().count(b"\n"))
    assert ("1 passed" in empty.run("pytest", code=0).stdout) == bool(others)
    assert empty.findings() == []
    empty.write("conftest.py", "import builtins\nbuiltins.ok = True\n")
    empty.heal("recheck", "--lift")
    assert file.read_bytes() == source


def test_the_marker_on_a_unittest_case_holds_under_both_runners(empty):
    empty.write(
        "test_a.py",
        "import pytest\nfrom unittest import TestCase\nclass A(TestCase):\n    def test_x(self): 1 / 0\n",
    )
    empty.commit()
    empty.as_person("quarantine", "test_x", "--approve", "--reason", "later")
    empty.sh("pytest; python -m unittest")


def test_a_numbered_case_is_quarantined_alone_and_commits(repo):
    repo.heal("init")
    source = "import app, pytest\n@pytest.mark.parametrize('codes', [[401], [200, 201]])\ndef test_in(codes):\n"
    repo.write(FILE, source + "    assert app.status() in codes\n")
    repo.commit()
    repo.attempt(200)
    repo.attempt(201)
    repo.heal("quarantine", "test_in[codes0]", "--reason", "later")
    assert "warning" not in repo.commit().text
    assert "1 passed, 1 skipped" in repo.pytest(code=0).stdout
    assert repo.findings() == []


def test_a_fix_after_the_cap_is_verified_even_with_signs_of_a_database(repo):
    repo.write("requirements.txt", "sqlalchemy\n")
    repo.reach_cap()
    repo.attempt(401, 11)
    assert "no quarantine is needed" in repo.heal(*QUARANTINE, code=1).stderr


def test_a_verdict_from_before_an_outage_ended_is_not_reused(repo):
    repo.attempt(200)
    repo.attempt("401 if __import__('os').path.exists('../up') else 503")
    assert verdict(repo) == "fails-clean"
    repo.write("../up", "")
    repo.pytest(flags=["--cause", "outage"], code=0)
    assert "no quarantine is needed" in repo.heal(*QUARANTINE, code=1).stderr


def test_a_forgotten_variable_earns_no_quarantine(repo):
    repo.attempt("int(__import__('os').environ['CODE'])", env={"CODE": "400"})
    repo.write("app.py", repo.read("app.py").replace("return", "return 1 +"))
    for _ in range(2):
        assert "another environment" in repo.heal(*QUARANTINE, code=1).stderr


def test_leftover_rows_in_an_unknown_database_are_not_flakiness(repo):
    repo.write(
        "app.py",
        "def status():\n    with open('shop.db', 'a') as file:\n        return 400 + file.tell() + file.write('x')\n",
    )
    assert verdict(repo, "-n", "3") == "flaky"
    assert "its runs write shop.db" in repo.heal(*QUARANTINE, code=1).stderr


def test_a_marker_that_subclasses_inherit_is_told_and_commits(empty):
    empty.write(
        "test_a.py",
        "class TestBase:\n    def test_x(self):\n        assert 0\nclass TestMore(TestBase):\n    pass\n",
    )
    empty.heal("init")
    empty.commit()
    assert (
        "Override it"
        in empty.as_person(
            "quarantine", "TestMore::test_x", "--approve", "--reason", "r", code=1
        ).stderr
    )
    assert (
        "TestMore::test_x"
        in empty.as_person("quarantine", "TestBase::test_x", "--approve", "--reason", "r").stdout
    )
    empty.commit()
    assert empty.findings() == []
