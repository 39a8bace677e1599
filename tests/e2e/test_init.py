"""What `heal init` makes of a project, and what `heal doctor` finds in it."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing

import pytest

from heal_check.git.repo import Repo
from heal_check.install import proposals
from support import ROOT, codes

ALEMBIC_ENV = """
    import os

    import sqlalchemy
    from alembic import context

    with sqlalchemy.create_engine(%s).begin() as connection:
        context.configure(connection=connection)
        context.run_migrations()
    """
WRITING_TEST = """
    import os

    import sqlalchemy


    def test_first_customer():
        with sqlalchemy.create_engine(os.environ["DATABASE_URL"]).begin() as database:
            database.exec_driver_sql("INSERT INTO customers (email) VALUES ('a')")
            assert database.exec_driver_sql("SELECT count(*) FROM customers").scalar() == 1
    """


def backend(repo, dotenv, url='os.environ["DATABASE_URL"]'):
    """An Alembic project in a sub-folder."""
    shutil.copytree(ROOT / "examples/sqlalchemy/migrations", repo.path / "backend/migrations")
    repo.write("backend/alembic.ini", "[alembic]\nscript_location = migrations\n")
    repo.write("backend/migrations/env.py", ALEMBIC_ENV % url)
    repo.write("backend/test_shop.py", WRITING_TEST)
    repo.write(".gitignore", ".env\n*.db\n")
    repo.write(".env", dotenv)
    repo.commit()


def config(repo):
    return tomllib.loads(repo.read("heal.toml"))


def test_a_store_is_proved_and_written_for_a_project_in_a_sub_folder(empty):
    empty.write("manage.py", "from flask.cli import FlaskGroup\n")
    backend(empty, "NAME=app\nDATABASE_URL=sqlite:///${NAME}.db\n")
    printed = empty.heal("init").stdout
    assert "Django" not in printed
    assert "throwaway database" in printed
    assert config(empty)["databases"]["main"]["setup"] == "cd backend && alembic upgrade head"
    for _ in range(2):
        empty.pytest(code=codes.OK, cwd="backend")
    assert "test_first_customer, which passed" in empty.heal("doctor").stdout
    assert not list(empty.path.glob("**/app.db"))


def test_a_store_on_a_server_is_proved_and_then_named_by_uninstall(empty, servers):
    server = servers.postgres
    server.sql("postgres", "CREATE DATABASE init_own")
    url = server.url("init_own").replace("postgresql:", "postgresql+psycopg:")
    backend(empty, f"DATABASE_URL={url}\n")
    empty.heal("init")
    assert config(empty)["databases"]["main"]["url"] == "${DATABASE_URL}"
    assert server.sql("init_own", "SELECT count(*) FROM pg_stat_user_tables") == [(0,)]
    printed = empty.heal("uninstall").stdout
    seeds = [name for name in server.databases() if "heal" in name and name in printed]
    assert seeds
    empty.sh(printed.partition("To drop them: ")[2])
    assert not set(seeds) & set(server.databases())


def test_a_url_is_put_together_from_its_parts(empty):
    parts = "POSTGRES_SERVER=localhost\nPOSTGRES_USER=me\nPOSTGRES_PASSWORD=x\nPOSTGRES_DB=app\n"
    backend(empty, parts, 'url_for(os.environ["POSTGRES_DB"])')
    store = proposals.find(Repo(str(empty.path))).store
    login = "${POSTGRES_USER}:${POSTGRES_PASSWORD}"
    assert store.url == f"postgresql://{login}@${{POSTGRES_SERVER}}/${{POSTGRES_DB}}"
    assert store.env == (("POSTGRES_DB", "{name}"),)


def test_migrations_that_may_go_elsewhere_are_not_run(empty):
    backend(empty, "DATABASE_URL=sqlite:///app.db\n", '"sqlite:///dev.db"')
    empty.write("backend/alembic.ini", "[alembic]\nscript_location = migrations\n")
    empty.sh("echo 'sqlalchemy.url = sqlite:///dev.db' >>backend/alembic.ini")
    with closing(sqlite3.connect(empty.path / "backend/dev.db")) as database:
        assert "Not covered: the database" in empty.heal("init").stdout
        assert database.execute("SELECT * FROM sqlite_master").fetchall() == []
    assert "databases" not in config(empty)
    assert "no test was run" in empty.heal("doctor").stdout


def test_a_store_that_does_not_work_is_proposed_and_tried_again_later(empty):
    backend(empty, "DATABASE_URL=sqlite:///app.db\n")
    empty.edit("backend/migrations/env.py", "import os", "import os, missing_driver")
    assert "commented out" in empty.heal("init").stdout
    assert "databases" not in config(empty)
    empty.git("checkout", "backend")
    empty.heal("init")
    assert "main" in config(empty)["databases"]


@pytest.mark.parametrize(
    "files",
    [
        {"site/manage.py": "from django.core import management\n"},
        {
            "migrations/alembic.ini": "",
            "migrations/env.py": "from flask import current_app\n",
            "app/config.py": 'class TestingConfig:\n    SQLALCHEMY_DATABASE_URI = "sqlite://"\n',
        },
        {"requirements.txt": "sqlalchemy\n", "tests/conftest.py": 'URL = "sqlite:///:memory:"\n'},
    ],
    ids=["django", "flask", "no migrations"],
)
def test_tests_that_build_their_own_database_are_isolated(empty, files):
    for name, content in files.items():
        empty.write(name, content)
    empty.heal("init")
    assert config(empty) == {"databases": "isolated"}


def test_init_ends_with_what_is_covered_and_what_is_not(repo):
    repo.write("src/test/CartTest.java", "class CartTest {}\n")
    repo.write("web/cart.test.js", 'test("adds", () => {});\n')
    repo.write("tests/test_new.py", "def test_new():\n    a ?? b\n")
    repo.write("requirements.txt", "psycopg\n")
    repo.write(".gitignore", ".heal/\n")
    printed = repo.heal("init").stdout
    assert "git ignores .heal/baseline" in printed
    covered, probe, language, syntax, database = printed.splitlines()[-5:]
    assert "requirements.txt lists psycopg" in database
    assert covered.startswith("Covered: 2 test files under pytest")
    assert "no runner with a probe was found for web/cart.test.js" in probe
    assert "skips in Java" in language
    assert "tests/test_new.py" in syntax
    assert "newer than Python" in syntax


def test_one_bad_file_does_not_stop_the_rest(repo):
    repo.write(".gemini/settings.json", '{"theme": ')
    repo.write(".claude/settings.json", '{"theme": "x", // Mine.\n}')
    result = repo.heal("init", code=codes.USAGE)
    assert ".gemini/settings.json is not valid JSON" in result.stderr
    assert repo.read(".gemini/settings.json") == '{"theme": '
    assert "// Mine." in repo.read(".claude/settings.json")
    assert "agent-hook claude" in repo.read(".claude/settings.json")
    assert "heal-check" in repo.read(".git/hooks/pre-commit")


def test_the_advice_reaches_the_file_that_each_agent_reads(repo):
    repo.write("CLAUDE.md", "# Ours\n")
    repo.heal("init", "--agent", "claude", "--agent", "gemini")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        assert repo.read(name).count("heal quarantine") == 1
    repo.heal("uninstall")
    assert repo.read("CLAUDE.md") == "# Ours\n"
    assert sorted(path.name for path in repo.path.glob("*.md")) == ["CLAUDE.md"]
    repo.write("CLAUDE.md", "@AGENTS.md\n")
    repo.heal("init")
    assert repo.read("CLAUDE.md") == "@AGENTS.md\n"


def test_doctor_passes_a_failing_test_and_warns_of_a_rule_that_allows_everything(repo):
    rules = ["Bash(heal run *)", "Bash(uv run heal:*)", "Bash(heal run -- pytest *)"]
    repo.write(".claude/settings.json", json.dumps({"permissions": {"allow": rules}}))
    repo.heal("init")
    repo.edit_app(returns=0)
    checks = repo.heal("doctor", "--json").json()["checks"]
    warned = [check["detail"].split("`")[1] for check in checks if check["ok"] is None]
    assert warned == ["heal run *", "uv run heal *"]
    passed = {check["subject"]: check["detail"] for check in checks if check["ok"]}
    assert "agent hook claude" in passed
    assert "test_fine, which failed" in passed["probe pytest"]
    assert repo.streaks() == {}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("app.py", "import missing_package\n"),
        (
            "conftest.py",
            "import pytest\n@pytest.fixture(autouse=True)\ndef server():\n    raise OSError\n",
        ),
    ],
)
def test_doctor_fails_a_project_whose_tests_cannot_run(repo, file, content):
    repo.heal("init")
    repo.write(file, content)
    assert "FAIL  probe pytest" in repo.heal("doctor", code=codes.NO).stdout


def test_doctor_falls_back_on_the_projects_own_script(repo):
    repo.sh("mkdir src; git mv app.py src")
    repo.write("Makefile", "test:\n\tPYTHONPATH=src:$$PYTHONPATH pytest\n")
    repo.heal("init")
    assert "test_fine, which passed" in repo.heal("doctor").stdout
    assert repo.executions == 0


def test_doctor_says_when_it_has_no_test_to_try(empty):
    empty.write("test_app.py", "import pytest\n@pytest.mark.skip\ndef test_old():\n    assert 0\n")
    empty.heal("init")
    assert "note  probe pytest: not tried" in empty.heal("doctor").stdout


def test_doctor_fails_a_project_whose_only_runner_is_not_installed(empty):
    empty.write("package.json", '{"scripts": {"test": "jest"}}')
    empty.write("cart.test.js", 'test("adds", () => { expect(1).toBe(1); });\n')
    empty.heal("init")
    assert "FAIL  probe jest" in empty.heal("doctor", code=codes.NO).stdout
