"""`heal quarantine`."""

import ast
import re

import pytest

from support import codes
from support.quarantining import (
    FILE,
    QUARANTINE,
    TEST,
    earn,
    fail_with,
    records,
    type_a_skip,
    verdict,
)

IDLE_MARKER = 'import pytest\\n@pytest.mark.xfail(False, reason="")\\n'


def refusal(repo, *args):
    return repo.heal(*QUARANTINE, *args, code=codes.NO).stderr


def approve(repo, test, reason="later", code=codes.OK):
    return repo.as_person("quarantine", test, "--approve", "--reason", reason, code=code)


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
        f"sed -i 's/^def test_expired/{IDLE_MARKER}&/' {FILE}",
        "sed -i 's/    return/    print(1)\\n&/' app.py",
        "echo 'x = 1' >unused.py",
    ],
)
def test_it_needs_a_real_attempt(repo, edit):
    repo.pytest(code=codes.FAILED)
    repo.sh(edit)
    repo.run_test()
    executions = repo.executions
    assert "real attempt" in refusal(repo)
    assert repo.executions == executions
    assert records(repo) == []


def test_a_project_may_waive_the_real_attempt(repo):
    repo.configure('min_real_attempts = 0\non_loop = "quarantine"\n')
    repo.pytest(code=codes.FAILED)
    assert "quarantined" in repo.pytest(flags=["--cause", "x"], code=codes.FAILED).stderr
    assert repo.findings() == []


@pytest.mark.parametrize("typed", [False, True])
def test_an_earned_quarantine_commits_runs_and_is_lifted(repo, typed):
    repo.heal("init")
    original = repo.read(FILE)
    repo.reach_cap()
    if typed:
        type_a_skip(repo)
        repo.commit(code=codes.NO)
    repo.heal(*QUARANTINE)
    (record,) = records(repo)
    assert repo.read(FILE).count("mark.skip") == 1
    assert f".heal/quarantine/{record.name}" in repo.read(FILE)
    written = record.read_text()
    assert 'verdict = "fails-clean"' in written
    assert "+    return 203" in written
    assert "assert 203 == 401" in written
    assert "`heal why` found: `old`" in written
    assert ".heal/tickets/" in written
    assert str(repo.path) not in written
    assert "already quarantined" in repo.heal(*QUARANTINE).stdout

    repo.commit()
    assert "1 skipped" in repo.pytest(code=codes.OK).stdout
    assert repo.findings() == []
    executions = repo.executions
    assert "fails-clean" in repo.heal("recheck", "--lift").stdout
    assert repo.executions == executions

    repo.edit_app(returns=401)
    repo.heal("recheck", "--lift")
    assert repo.read(FILE) == original
    assert records(repo) == []
    assert not list((repo.path / ".heal/tickets").glob("*.md"))
    repo.commit()


def test_it_has_a_last_check_of_its_own_in_which_a_fix_wins(repo):
    repo.write("requirements.txt", "sqlalchemy\n")  # Not even a sign of a database stops that.
    repo.reach_cap()
    repo.edit_app(returns=204)
    assert verdict(repo) == "fails-clean"
    repo.edit_app(returns=401)
    assert "no quarantine is needed" in refusal(repo)
    repo.pytest(code=codes.OK)


@pytest.mark.parametrize("typed", [False, True])
def test_ones_own_regression_is_refused_until_it_is_history(repo, typed):
    repo.edit_app(returns=401)
    repo.commit()
    fail_with(repo, 200, 201)
    if typed:
        type_a_skip(repo)
    said = refusal(repo)
    assert "your own uncommitted change" in said
    assert "app.py" in said
    assert records(repo) == []

    repo.git("checkout", "-qb", "work")
    repo.commit()
    repo.heal(*QUARANTINE)
    assert "`heal why` found: `regression`" in records(repo)[0].read_text()


def test_an_order_dependent_test_is_refused_and_a_person_may_approve(repo):
    repo.write("tests/test_a.py", "import app\ndef test_first():\n    app.status()\n")
    for step in (1, 2):
        counting = f"seen.append(1)\n    return {401 - step} + {step} * len(seen)"
        repo.write("app.py", f"seen = []\ndef status():\n    {counting}\n")
        repo.pytest(code=codes.FAILED)
    said = refusal(repo)
    assert "is order-dependent" in said
    assert "test_first" in said
    approve(repo, "test_expired")
    assert "test_first" in records(repo)[0].read_text()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requirements.txt", "psycopg2-binary==2.9\n"),
        ("shop/migrations/0001.sql", ""),
        ("app.py", "def status():\n    raise Exception('duplicate key value')\n"),
    ],
)
def test_signs_of_a_database_need_a_committed_answer(repo, name, content):
    fail_with(repo, 200, 201)
    repo.write(name, content)
    repo.pytest(code=codes.FAILED)
    repo.write("heal.toml", 'databases = "none"\n')
    assert "seems to use a database" in refusal(repo)
    repo.commit()
    repo.heal(*QUARANTINE)


def test_leftover_rows_in_an_unknown_database_are_not_flakiness(repo):
    repo.write(
        "app.py",
        """
        def status():
            with open("shop.db", "a") as file:
                return 400 + file.tell() + file.write("x")
        """,
    )
    assert verdict(repo, "-n", "3") == "flaky"
    assert "its runs write shop.db" in refusal(repo)


def test_a_verdict_from_before_an_outage_ended_is_not_reused(repo):
    fail_with(repo, 200, "401 if __import__('os').path.exists('../up') else 503")
    assert verdict(repo) == "fails-clean"
    repo.write("../up", "")
    repo.pytest(flags=["--cause", "outage"], code=codes.OK)
    assert "no quarantine is needed" in refusal(repo)


def test_a_forgotten_variable_earns_no_quarantine(repo):
    repo.edit_app(returns="int(__import__('os').environ['CODE'])")
    repo.pytest(code=codes.FAILED, env={"CODE": "400"})
    repo.edit("app.py", "return", "return 1 +")
    assert "another environment" in refusal(repo)
    assert "another environment" in refusal(repo)


def test_only_a_person_approves(repo):
    repo.configure('quarantine = "people"\n')
    assert "only a person" in refusal(repo)
    assert "only a person" in refusal(repo, "--approve")
    repo.git("config", "user.name", "Release Manager")
    approve(repo, "test_expired")
    (shown,) = repo.heal("status", "--json").json()["quarantines"]
    assert shown["approved_by"] == "Release Manager"
    assert repo.findings() == []
    assert repo.executions == 0


def test_people_mode_takes_no_other_record(repo):
    earn(repo)
    repo.sh("echo 'quarantine = \"people\"' >heal.toml; git add heal.toml; git commit -qm strict")
    assert repo.findings() == [("error", "disabled", TEST)]


def test_a_record_that_the_log_contradicts_is_refused(repo):
    record = earn(repo)
    repo.sh("""sed -i '/"kind": "quarantine"/d' .heal/attempts.jsonl""")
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
    assert "expired" in repo.heal("recheck", code=codes.NO).stdout
    record.write_text(fresh)
    assert repo.findings() == [("error", "bad-record", TEST)]


def test_secrets_stay_out_of_the_record_the_ticket_and_the_log(repo):
    repo.configure('databases = "none"\n')
    repo.write("backend/.env", "STRIPE_SECRET=Zq1fromAFolder\n")
    repo.env |= {"SIGNING_KEY": "Zq2first\nZq3second", "SHOP_URL": "https://u:Zq4p%40ss@shop/"}
    found = "[open('backend/.env').read()[14:], os.environ['SIGNING_KEY'], 'Z' + 'q4p@ss']"
    for number in (1, 2):
        repo.write("app.py", f"import os\ndef status():\n    raise Exception({found}, {number})\n")
        repo.pytest("-k", "expired", code=codes.FAILED)
    repo.heal(*QUARANTINE)
    assert "[redacted]" in records(repo)[0].read_text()
    stored = "quarantine tickets ticket-state logs attempts.jsonl"
    assert repo.sh(f"cd .heal; grep -r 'Zq[1-4]' {stored}", code=1).stdout == ""


def with_cases(names, values, check):
    decorator = f"@pytest.mark.parametrize({names!r}, {values})"
    return f"import pytest\n{decorator}\ndef test_x({names}):\n    assert {check}\n".encode()


# Each has a source, the test to quarantine, and whether another case goes on running.
SOURCES = {
    "no imports": (b"def test_x():\n    assert ok\n", "test_x", False),
    "BOM, CRLF, tabs": (
        b'\xef\xbb\xbf"""Doc."""\r\nfrom __future__ import annotations\r\nclass TestA:\r\n'
        b"\t@staticmethod\r\n\tdef test_x(): assert ok\r\n",
        "test_x",
        False,
    ),
    "latin-1 unittest": (
        b"# coding: latin-1\nimport unittest\n# caf\xe9\nclass A(unittest.TestCase):\n"
        b"    def test_x(self):\n        assert ok",
        "test_x",
        False,
    ),
    "one case": (
        with_cases("a, b", "[('é', 0), ('bad', 1)]", "ok or not b"),
        "test_x[bad-1]",
        True,
    ),
    "named case": (
        with_cases("a", "[0, pytest.param(1, id='bad')]", "ok or not a"),
        "test_x[bad]",
        True,
    ),
    "computed case": (with_cases("a", "range(2)", "ok or not a"), "test_x[1]", False),
    "numbered case": (
        with_cases("xs, n", "[([], 0), ({'a': 1}, -1)]", "ok or not xs"),
        "test_x[xs1--1]",
        True,
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_marker_goes_in_and_out_without_a_trace(empty, name):
    source, test, another_runs = SOURCES[name]
    empty.write("conftest.py", "import builtins\nbuiltins.ok = False\n")
    file = empty.write("my tésts/test_a.py", source)
    empty.commit()
    approve(empty, test, 'it\'s "odd" \\ ☃\n\x1b[31m""" */')
    marked = file.read_bytes()
    ast.parse(marked)
    assert b"\x1b" not in marked
    assert marked.count(b"\r\n") == (marked.count(b"\n") if b"\r\n" in source else 0)
    assert ("1 passed" in empty.run("pytest", code=codes.OK).stdout) == another_runs
    assert empty.findings() == []
    empty.write("conftest.py", "import builtins\nbuiltins.ok = True\n")
    empty.heal("recheck", "--lift")
    assert file.read_bytes() == source


def test_the_marker_on_a_unittest_case_holds_under_both_runners(empty):
    empty.write(
        "test_a.py",
        """
        import pytest
        from unittest import TestCase
        class A(TestCase):
            def test_x(self): 1 / 0
        """,
    )
    empty.commit()
    approve(empty, "test_x")
    empty.run("pytest", code=codes.OK)
    assert "skipped=1" in empty.run("python", "-m", "unittest").stderr


def test_a_numbered_case_is_quarantined_alone_and_commits(repo):
    repo.heal("init")
    source = with_cases("codes", "[[401], [200, 201]]", "app.status() in codes")
    repo.write(FILE, b"import app\n" + source)
    repo.commit()
    fail_with(repo, 200, 201)
    repo.heal("quarantine", "test_x[codes0]", "--reason", "later")
    assert "warning" not in repo.commit().text
    assert "1 passed, 1 skipped" in repo.pytest(code=codes.OK).stdout
    assert repo.findings() == []


def test_a_marker_that_subclasses_inherit_is_told_and_commits(empty):
    empty.write(
        "test_a.py",
        """
        class TestBase:
            def test_x(self):
                assert 0
        class TestMore(TestBase):
            pass
        """,
    )
    empty.heal("init")
    empty.commit()
    assert "Override it" in approve(empty, "TestMore::test_x", code=codes.NO).stderr
    assert "TestMore::test_x" in approve(empty, "TestBase::test_x").stdout
    empty.commit()
    assert empty.findings() == []
