"""What the re-run gate counts as a change, with real pytest."""

import os
import sys

import pytest

from support.codes import FAILED, OK, UNCHANGED

TEST = "tests/test_login.py::test_expired"
COLLECTION_ERROR = 2
MAKE_FAILED = 2


def test_reformatting_staging_and_going_back_are_no_change(repo):
    repo.pytest(code=FAILED)
    repo.write("app.py", "def status():  # try again\n\n    return (200)\n")
    assert "Only formatting differs (app.py)" in repo.pytest(code=UNCHANGED).stderr
    repo.commit()
    repo.pytest(code=UNCHANGED)
    assert "code (app.py)" in repo.attempt(returns=201).stderr
    repo.attempt(returns=200, code=UNCHANGED)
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
    repo.pytest(code=FAILED)
    repo.sh(change)
    assert told in repo.pytest(*args, env=env, code=FAILED).stderr
    assert repo.executions == 2


def test_another_folder_is_a_change_and_volatile_variables_are_not(repo):
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED, env={"COLUMNS": "99", "CLAUDE_CODE_SESSION_ID": "2", "SHLVL": "7"})
    assert "working folder" in repo.pytest(cwd="tests", code=FAILED).stderr


def test_installing_a_package_is_a_fix(repo, tmp_path):
    repo.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env", code=OK)
    site = next((tmp_path / "env/lib").glob("*/site-packages"))
    (site / "outer.pth").write_text(os.path.dirname(os.path.dirname(pytest.__file__)))
    repo.write("app.py", "def status():\n    import codes\n    return codes.DENIED\n")
    command = "run", "--", tmp_path / "env/bin/python", "-m", "pytest"
    repo.heal(*command, code=FAILED)
    repo.heal(*command, code=UNCHANGED)
    (site / "codes.py").write_text("DENIED = 401\n")
    assert "dependencies" in repo.heal(*command).stderr
    assert repo.streaks() == {}


@pytest.mark.parametrize(
    "launcher",
    [
        ["python", "-m", "pytest"],
        ["make", "test"],
        ["uv", "run", "--no-project", "--offline", "pytest"],
        ["sh", "-c", "pytest -ra"],
    ],
    ids=" ".join,
)
def test_another_launcher_is_no_change(repo, launcher):
    repo.write("Makefile", "test:\n\tpytest\n")
    repo.pytest(code=FAILED)
    held = repo.heal("run", "--", *launcher, code=UNCHANGED)
    assert "1 failed, 1 passed" in held.stdout
    assert repo.executions == 1


def test_another_launcher_may_fix_an_import_error(repo):
    repo.write("pytest.ini", "[pytest]\n")
    repo.pytest(code=COLLECTION_ERROR)
    repo.pytest(code=UNCHANGED)
    repo.heal("run", "--", "python", "-m", "pytest", code=FAILED)
    assert list(repo.streaks()) == [TEST]


def test_a_variable_that_make_sets_is_a_change(repo):
    repo.write("Makefile", "test:\n\tMODE=strict pytest\n")
    repo.pytest(code=FAILED)
    repo.heal("run", "--", "make", "test", code=MAKE_FAILED)
    repo.heal("run", "--", "make", "test", code=UNCHANGED)


def test_after_a_collection_error_even_layout_counts(repo):
    repo.write("tests/test_broken.py", "import missing\n")
    repo.pytest(code=COLLECTION_ERROR)
    repo.pytest(code=UNCHANGED)
    repo.write("tests/test_broken.py", "import  missing\n")
    repo.pytest(code=COLLECTION_ERROR)


def test_what_a_run_writes_is_no_change_until_someone_touches_it(repo):
    repo.write("conftest.py", "import os\nopen('scratch.db', 'w').write(os.urandom(4).hex())\n")
    repo.pytest(code=FAILED)
    repo.pytest(code=UNCHANGED)
    repo.attempt(returns=201)
    repo.pytest(code=UNCHANGED)
    repo.sh("rm scratch.db")
    assert "leftover files" in repo.pytest(code=FAILED).stderr


def test_reformatting_is_the_fix_for_a_formatter(repo):
    repo.write("app.py", "x  =  1\n")
    command = "run", "--", "black", "--check", "app.py"
    repo.heal(*command, code=FAILED)
    repo.write("app.py", "x = 1\n")
    repo.heal(*command)


def test_a_fixture_that_another_command_regenerates_is_a_change(repo):
    repo.write("code.json", "200")
    repo.attempt(returns="int(open('code.json').read())")
    repo.heal("run", "--", "sh", "-c", "echo 401 >code.json")
    repo.pytest(code=OK)
