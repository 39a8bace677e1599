"""The Python API."""

import json

from support import ROOT
from support.codes import ESCALATE, FAILED, OK


def would_run(repo):
    script = "import heal_check, json; print(json.dumps(heal_check.would_run(['pytest', '-q'])))"
    code, message, *_ = json.loads(repo.run("python", "-c", script, code=OK).stdout)
    return code, message


def test_the_example_loop_is_stopped_at_the_cap(repo):
    shown = repo.run("python", ROOT / "examples/agent_loop.py", "app.py", "pytest", code=FAILED)
    assert "test_expired: 3 of 3 attempts, ticket .heal/tickets/" in shown.stdout
    assert repo.executions == 4
    assert repo.log(result="failed")[-1]["hypothesis"].startswith("guess 3")


def test_it_takes_a_folder_and_leaves_pygit2_importable(repo):
    script = f"""import heal_check as h, pytest
assert len(h.__all__) < 12
first, second = (h.run(["pytest"], cwd={str(repo.path)!r}) for _ in "12")
assert (first.exit_code, second.exit_code, second.refused) == (1, 10, first.failed)
assert "1 failed" in first.output and second.output == first.output
with pytest.raises(h.HealError):
    h.streaks()
import pygit2
assert pygit2.Repository({str(repo.path)!r}).head.peel().tree
"""
    assert repo.run("python", "-c", script, cwd="../home", code=OK).text == ""


def test_would_run_logs_nothing_files_nothing_and_calls_no_tracker(repo):
    repo.reach_cap()
    repo.sh("rm -r .heal/tickets .heal/ticket-state")
    repo.write("heal.toml", '[tickets]\ncommand = "touch ../called"\n')
    repo.edit("tests/test_login.py", "test_expired", "test_denied")
    log = repo.read(".heal/attempts.jsonl")
    code, message = would_run(repo)
    assert code == ESCALATE
    assert "test_denied" in message
    assert repo.read(".heal/attempts.jsonl") == log
    assert not (repo.path / ".heal/tickets").exists()
    assert not (repo.path / "../called").exists()


def test_would_run_agrees_with_run_once_the_failing_file_is_deleted(repo):
    repo.write("tests/test_other.py", "def test_other():\n    pass\n")
    repo.reach_cap()
    repo.sh("rm tests/test_login.py")
    assert would_run(repo) == (OK, "")
    repo.pytest(code=OK)


def test_why_finds_the_cause(repo):
    repo.attempt(returns=201)
    script = "import heal_check; print(heal_check.why('test_expired').cause)"
    assert repo.run("python", "-c", script, code=OK).stdout == "old\n"
    assert repo.streaks()["tests/test_login.py::test_expired"]["cause"] == "old"
