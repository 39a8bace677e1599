"""What heal reads from a project before it lets `setup` run: hazards, and frameworks' variables."""

import pytest

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores.guarding.hazards import Hazards
from heal_check.stores.project import dotenv, frameworks
from heal_check.stores.registry import open_store

DATABASE = Database("main", "sqlite:///test.db", env=(("DATABASE_URL", ""),))
OVERRIDE = "load_dotenv(override=True)\n"
ELSEWHERE = "REPORTS=postgresql:///reports\n"


def project(repo, files):
    for name, content in files.items():
        repo.write(name, content)
    opened = Repo(str(repo.path))
    opened.env = repo.env
    return opened


def hazard(repo, files, setup):
    opened = project(repo, {".env": "DATABASE_URL=sqlite:///test.db\n"} | files)
    return Hazards(open_store(DATABASE, opened).wiring, opened, opened.root).for_setup(setup)


@pytest.mark.parametrize(
    ("files", "setup", "told"),
    [
        ({"conf.py": OVERRIDE}, "python migrate.py", "conf.py loads .env"),
        ({"conf.py": OVERRIDE, ".env": "", "api/.env": "DATABASE_URL=x"}, "migrate", "conf.py"),
        ({"conf.py": OVERRIDE, ".env": ELSEWHERE}, "migrate", "the database in REPORTS"),
        ({"Makefile": "include .env\nexport\n"}, "make seed", "Makefile loads .env"),
        ({"Makefile": "DATABASE_URL := sqlite:///test.db\n"}, "make seed", "sets DATABASE_URL"),
        ({}, "set -a; . ./.env; migrate", "the command loads .env"),
        ({}, "export $(cat .env); migrate", "the command loads .env"),
        ({".env": "DIRECT_URL=sqlite:///production.db\n"}, "migrate", "DIRECT_URL is a second"),
        ({}, "docker run app migrate", "docker does not pass DATABASE_URL"),
        ({"tox.ini": "[testenv]\n"}, "tox -e migrate", "tox does not pass DATABASE_URL"),
    ],
)
def test_setup_is_refused_where_it_could_go_astray(empty, files, setup, told):
    assert told in hazard(empty, files, setup)


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({"conf.py": "load_dotenv()\n", ".env": ELSEWHERE}, "python migrate.py"),
        ({"conf.py": OVERRIDE, ".env": "DEBUG=1\n"}, "python migrate.py"),
        ({"Makefile": "DATABASE_URL ?= sqlite:///test.db\n"}, "make seed"),
        ({}, "DATABASE_URL=$DATABASE_URL?mode=rw migrate"),
        ({"examples/.env": "DIRECT_URL=sqlite:///example.db\n"}, "migrate"),
        ({}, "docker run -e DATABASE_URL app migrate"),
        ({"tox.ini": "[testenv]\npass_env = DATABASE_*\n"}, "tox -e migrate"),
    ],
)
def test_its_honest_look_alike_is_not(empty, files, setup):
    assert hazard(empty, files, setup) is None


@pytest.mark.parametrize(
    ("assignment", "value"),
    [
        ("OTHER=file:../test.db?mode=rw", "file:/copy.db?mode=rw"),
        ("OTHER=../test.db", "/copy.db"),
        ("OTHER=another.db", None),
    ],
)
def test_an_alias_in_any_folder_is_pointed_at_the_copy_in_its_own_form(empty, assignment, value):
    wiring = open_store(DATABASE, project(empty, {"api/.env": assignment})).wiring
    assert wiring.values("/copy.db").get("OTHER") == value


def test_the_top_folder_and_the_test_file_take_precedence(empty):
    files = {
        "api/.env": "A=api\nB=api\nC=api",
        ".env": "B=top\nC=top",
        ".env.test": "C=test",
        ".env.production": "A=production\nD=production",
    }
    assert dotenv.variables(project(empty, files)) == {"A": "api", "B": "top", "C": "test"}


@pytest.mark.parametrize(
    ("source", "urls", "names"),
    [
        ('DATABASES: dict = {"default": {"NAME": os.getenv("DB", "x")}}', [], ["DB"]),
        ('N = os.environ["PGDB"]\nDATABASES = {"default": {"NAME": N}}', [], ["PGDB"]),
        ('DATABASES = {"default": env.db("SHOP_URL")}', ["SHOP_URL"], []),
        ('DATABASES = {"default": dj_database_url.config(env="SHOP_URL")}', ["SHOP_URL"], []),
        ('DATABASES = {"a": dj_database_url.config(default=env("OLD"))}', ["DATABASE_URL"], []),
        ('DATABASES = {"default": {"NAME": BASE_DIR / "db.sqlite3"}}', [], []),
    ],
)
def test_the_variables_that_django_reads(empty, source, urls, names):
    files = {"api/settings/base.py": source, "other/settings.py": 'DATABASES = env.db("NOT")'}
    found = frameworks.django(project(empty, files), "api")
    assert (found.urls, found.names) == (urls, names)
    assert found.is_fixed == ("BASE_DIR" in source)


@pytest.mark.parametrize(
    ("file", "source", "variables"),
    [
        (
            "prisma/schema.prisma",
            'url = env("PG")\ndirectUrl = env("RAW")',
            {"PG": "url", "RAW": "directUrl"},
        ),
        ("prisma/schema/db.prisma", 'url = env("PG")\n// directUrl = env("RAW")', {"PG": "url"}),
        (
            "prisma.config.ts",
            'datasource: { url: process.env["DIRECT_URL"],\nshadowDatabaseUrl: env("SHADOW") }',
            {"DIRECT_URL": "url"},
        ),
    ],
)
def test_the_variables_that_prisma_reads(empty, file, source, variables):
    repo = project(empty, {f"api/{file}": source})
    assert frameworks.prisma(repo, "api") == variables
    assert frameworks.prisma(repo) is None


@pytest.mark.parametrize(
    ("script", "is_django"),
    [("from django.core import management", True), ("from flask_script import Manager", False)],
)
def test_a_manage_py_need_not_be_djangos(empty, script, is_django):
    assert frameworks.is_django(project(empty, {"manage.py": script})) == is_django
