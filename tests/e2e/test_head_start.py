"""pytest may load itself while heal decides, but nothing of the project's may run before that."""

import fcntl
import json
import os

import pytest

from support import codes, wait_for
from support.repo import BIN

# It notes whether its process was started early, and the names of its variables.
PLUGIN = """\
import json, os

with open(os.environ["COUNTER"] + ".loads", "a") as file:
    early = os.getsid(0) == os.getppid()  # Otherwise it leads a session of its own.
    print(json.dumps([early, sorted(os.environ)]), file=file)
"""
SCHEMA = """\
import os, sqlite3

sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///")).execute("CREATE TABLE t (n)")
"""
STORE = """\
[databases.main]
url = "sqlite:///shop.db"
env = ["DATABASE_URL"]
setup = "python schema.py"
"""
SPELLINGS = (["pytest"], ["python", "-m", "pytest"])


@pytest.fixture
def project(repo):
    """Its plugin is the first of its code that pytest loads."""
    repo.write("first.py", PLUGIN)
    repo.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p first\n")
    repo.commit()
    return repo


def loads(repo):
    return [json.loads(line) for line in repo.read("../executions.loads").splitlines()]


def were_early(repo):
    return [early for early, _ in loads(repo)]


def run(repo, words=("pytest",), code=codes.FAILED, **options):
    """In a session of its own, since a run that has a terminal gets no head start."""
    return repo.heal("run", "--", *words, "-q", code=code, start_new_session=True, **options)


@pytest.mark.parametrize("words", SPELLINGS, ids=" ".join)
def test_an_early_runner_sees_and_gives_what_a_late_one_does(project, words):
    late = run(project, words)
    project.edit_app(returns=201)
    early = run(project, words)
    (first, variables), (second, early_variables) = loads(project)
    assert (first, second) == (False, True)
    assert early_variables == variables
    assert "1 failed, 1 passed" in late.stdout and "1 failed, 1 passed" in early.stdout
    assert [entry["error"] for entry in project.log(result="failed")] == [
        "AssertionError: assert 200 == 401",
        "AssertionError: assert 201 == 401",
    ]


def test_a_refused_run_loads_nothing_of_the_project(project):
    run(project)
    project.write("app.py", "def status():\n    return 200  # Only a comment is new.\n")
    assert "nothing changed" in run(project, code=codes.UNCHANGED).stderr
    assert were_early(project) == [False]
    assert project.executions == 1


def test_a_runner_that_waits_for_a_killed_heal_ends_without_running(project):
    run(project)
    project.edit_app(returns=201)
    with open(project.path / ".heal/attempts.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        heal = project.start("heal", "run", "--", "pytest", "-q", start_new_session=True)

        def runners():
            listing = project.run("ps", "-o", "stat=,args=", "-s", heal.pid).stdout
            rows = [row for row in listing.splitlines() if not row.startswith("Z")]
            return [row for row in rows if "bin/pytest" in row]

        wait_for(runners)
        heal.kill()
        heal.communicate()
        wait_for(lambda: not runners())
    assert were_early(project) == [False]


def test_a_wrapper_around_the_runner_is_never_started_early(project):
    script = f'#!/bin/sh\necho >> ../wrapped\nexec {BIN}/pytest "$@"\n'
    os.chmod(project.write("../bin/pytest", script), 0o755)
    project.env["PATH"] = f"{project.path.parent}/bin:{project.env['PATH']}"
    run(project)
    project.write("app.py", "def status():\n    return 200  # Only a comment is new.\n")
    run(project, code=codes.UNCHANGED)
    assert project.read("../wrapped") == "\n"


def test_a_sitecustomize_of_the_projects_ends_the_head_start(project):
    project.env["PYTHONPATH"] = str(project.path)
    run(project)
    project.write("sitecustomize.py", "")
    project.edit_app(returns=201)
    run(project)
    project.write("app.py", "def status():\n    return 201  # Only a comment is new.\n")
    run(project, code=codes.UNCHANGED)
    assert were_early(project) == [False, False]
    assert project.executions == 2


def test_tests_with_a_store_never_start_before_their_copy_is_ready(project):
    run(project)
    project.write(".gitignore", "*.db\n")
    project.write("schema.py", SCHEMA)
    project.configure(STORE)
    run(project)
    project.edit_app(returns=201)
    run(project)
    assert were_early(project) == [False, False, False]
