"""The store that `heal init` proposes where it cannot prove one."""

import re
import tomllib

import pytest

from heal_check.context import Context
from heal_check.install import starter


def proposed(repo):
    """The text of the starter config, and its store once that is uncommented."""
    (edit,) = starter.plan_config(Context(str(repo.path)), dry_run=True).edits
    content = edit.content.decode()
    table = re.sub(r"(?m)^# ", "", content[content.index("# [databases.main]") :])
    return content, tomllib.loads(table)["databases"]["main"]


@pytest.mark.parametrize(
    ("file", "setup"),
    [
        ("manage.py", "python manage.py migrate --noinput"),
        ("api/alembic.ini", "cd api && alembic upgrade head"),
        ("prisma/schema.prisma", "npx prisma migrate deploy"),
        ("apps/web/prisma/schema/db.prisma", "cd apps/web && npx prisma migrate deploy"),
    ],
)
def test_the_setup_is_the_frameworks(empty, file, setup):
    empty.write(file, "")
    assert proposed(empty)[1]["setup"] == setup


@pytest.mark.parametrize(
    ("database", "env"),
    [
        ('{"NAME": os.getenv("DB", "x")}', {"DB": "{name}"}),
        ('env.db("SHOP_URL")', ["SHOP_URL"]),
        ('dj_database_url.config(env="SHOP_URL")', ["SHOP_URL"]),
        ('dj_database_url.config(default=env("OLD"))', ["DATABASE_URL"]),
        ('{"NAME": BASE_DIR / "db.sqlite3"}', ["DATABASE_URL"]),
    ],
)
def test_the_variables_are_those_that_django_reads(empty, database, env):
    empty.write("manage.py", "")
    empty.write("app/settings.py", f'DATABASES = {{"default": {database}}}')
    content, store = proposed(empty)
    assert store["env"] == env
    assert ("First make DATABASES read" in content) == ("BASE_DIR" in database)


def test_the_variables_are_those_that_prisma_reads(empty):
    source = 'url = env("PG")\ndirectUrl = env("RAW")\n// url = env("OLD")'
    empty.write("prisma/schema.prisma", source)
    assert proposed(empty)[1]["env"] == ["DATABASE_URL", "PG", "RAW"]


def test_a_server_elsewhere_is_never_tried(empty):
    empty.write("alembic.ini", "")
    empty.write("alembic/env.py", 'URL = os.environ["SHOP_URL"]')
    empty.write(".env", "SHOP_URL=postgresql://db.invalid/shop\n")
    remark = starter.plan_config(Context(str(empty.path)), dry_run=True).remark
    assert "its server is not on this machine" in remark
