"""Finds a project's migrations and its database, in any folder, and proposes a store for them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from heal_check import languages, system, text
from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import urls
from heal_check.stores.kinds import SQL_KINDS
from heal_check.stores.project import dotenv, frameworks

UNKNOWN_URL = "${TEST_DATABASE_URL}"

_USUAL_VARIABLE = "DATABASE_URL"
_NOT_THE_PROJECT = {
    *languages.PACKAGE_FOLDERS,
    "vendor",
    "example",
    "examples",
    "fixtures",
    "doc",
    "docs",
}
_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
_IN_MEMORY = r"""["'](?:sqlite(?:\+\w+)?://(?:/:memory:)?|:memory:)["']"""
# The variables of the official container images, which many projects also read themselves.
_SERVER_PARTS = {"postgresql": ("POSTGRES", "DB"), "mysql": ("MYSQL", "DATABASE")}


class Proposal(NamedTuple):
    framework: str
    folder: str
    store: Database
    caveat: str = ""
    is_wired: bool = False
    """The source shows that `setup` follows the store's variables, so it is safe to try."""


def find(repo: Repo) -> Proposal | None:
    """The proposal for the project that lies nearest to the top."""
    values = dotenv.variables(repo) | repo.env
    found = [*_django(repo, values), *_alembic(repo, values), *_prisma(repo, values)]
    return min(found, key=lambda each: len(each.folder), default=None)


def builds_its_own(repo: Repo, proposal: Proposal) -> str | None:
    """Why the tests share no database, if the source shows that they do not."""
    manage = repo.read(os.path.join(proposal.folder, "manage.py")) or b""
    if proposal.framework == "Django":
        keeps_it = _grep(repo, "--(reuse-db|keepdb)|def django_db_setup", ":!*.md", ":!*.rst")
        if b"django" in manage.lower() and not keeps_it:
            return "Django builds a new database for each run of the tests"
        return None
    return in_memory(repo)


def in_memory(repo: Repo) -> str | None:
    """Where the tests get a database in memory, if the source shows that they do."""
    for file in _grep(repo, "sqlite|:memory:", "*conftest.py", "*config*.py", "*settings*.py"):
        source = _source(repo, file)
        if not file.endswith("conftest.py"):
            source = "\n".join(re.findall(r"(?m)^class Test\w*.*\n(?:[ \t].*\n|\n)*", source))
        if re.search(_IN_MEMORY, source):
            return f"{file} gives the tests a database in memory"
    return None


def _django(repo: Repo, values: Mapping[str, str]) -> Iterator[Proposal]:
    for folder in _folders_with(repo, "manage.py"):
        if not frameworks.is_django(repo, folder):
            continue
        settings = frameworks.django(repo, folder)
        setup = _python_command(repo, folder, "python manage.py migrate --noinput")
        inputs = os.path.join(folder, "**/migrations/*.py")
        caveat = ""
        store = _by_url(settings.urls[:1] or [_USUAL_VARIABLE], values)
        if settings.names and not settings.urls:
            store = Database("main", UNKNOWN_URL, ((settings.names[0], "{name}"),))
            caveat = "Django takes only the name from heal, so the url must be on its server."
        elif not settings.urls:
            caveat = "First make DATABASES read DATABASE_URL, or setup would migrate your own."
        store = store._replace(setup=setup, inputs=(inputs,))
        if folder:  # A store knows Django by itself only at the top.
            store = store._replace(framework="django")
        yield Proposal("Django", folder, store, caveat, is_wired=bool(settings.urls))


def _alembic(repo: Repo, values: Mapping[str, str]) -> Iterator[Proposal]:
    for folder in _folders_with(repo, "alembic.ini"):
        ini = _source(repo, os.path.join(folder, "alembic.ini"))
        location = re.search(r"(?m)^script_location\s*=\s*(?:%\(here\)s/)?([\w./-]+)", ini)
        scripts = os.path.join(folder, location[1] if location else "alembic")
        framework = "Alembic"
        command = "alembic upgrade head"
        if "current_app" in _source(repo, os.path.join(folder, "env.py")):
            # Flask-Migrate keeps alembic.ini beside the migrations, below the project.
            framework = "Flask"
            command = "flask db upgrade"
            scripts = folder
            folder = os.path.dirname(folder)
        store = _read_by_python(repo, folder, values)
        variables = [name for name, _ in store.env]
        has_fixed_url = re.search(r"(?m)^sqlalchemy\.url\s*=\s*(?!driver:)\w+[\w+]*://", ini)
        is_wired = not has_fixed_url or variables[0] in _source(repo, f"{scripts}/env.py")
        inputs = (f"{os.path.normpath(scripts)}/**",)
        store = store._replace(setup=_python_command(repo, folder, command), inputs=inputs)
        yield Proposal(framework, folder, store, is_wired=is_wired)


def _prisma(repo: Repo, values: Mapping[str, str]) -> Iterator[Proposal]:
    folders = _folders_with(repo, "*.prisma") + _folders_with(repo, "prisma.config.*")
    projects = {re.sub(r"(?:^|/)prisma(?:/.*)?$", "", folder) for folder in folders}
    for folder in sorted(projects):
        read = frameworks.prisma(repo, folder)
        if read is None:
            continue
        store = _by_url(list(dict.fromkeys([_USUAL_VARIABLE, *read])), values)
        store = store._replace(
            setup=_in_folder(folder, "npx prisma migrate deploy"),
            inputs=(os.path.join(folder, "prisma/**"),),
        )
        # Where Prisma is not installed, npx would go and fetch it.
        places = (os.path.join(repo.root, place, "node_modules/prisma") for place in (folder, ""))
        yield Proposal(
            "Prisma", folder, store, is_wired=bool(read) and any(map(os.path.exists, places))
        )


def _by_url(variables: list[str], values: Mapping[str, str]) -> Database:
    known = [name for name in variables if urls.kind_of(values.get(name, "")) in SQL_KINDS]
    url = f"${{{known[0]}}}" if known else UNKNOWN_URL
    return Database("main", url, tuple((name, "") for name in variables))


def _read_by_python(repo: Repo, folder: str, values: Mapping[str, str]) -> Database:
    """A store for the variables that have a value, and that the project's Python mentions."""

    def is_read(name: str) -> bool:
        # pydantic's settings spell a variable in lower case.
        return bool(_grep(repo, f"{name}|{name.lower()}", os.path.join(folder, "*.py")))

    with_url = [
        name
        for name, value in values.items()
        if "://" in value and urls.kind_of(value) in SQL_KINDS and is_read(name)
    ]
    if with_url:
        # A database that is meant for tests comes first, and the others are redirected with it.
        return _by_url(sorted(with_url, key=lambda name: "TEST" not in name), values)
    for scheme, (prefix, ending) in _SERVER_PARTS.items():
        name = f"{prefix}_{ending}"
        if values.get(name) and is_read(name):
            server = _server(prefix, values)
            return Database("main", f"{scheme}://{server}/${{{name}}}", ((name, "{name}"),))
    return _by_url([_USUAL_VARIABLE], {})


def _server(prefix: str, values: Mapping[str, str]) -> str:
    """A URL's login, host and port, from those of the variables that are set."""

    def part(lead: str, *endings: str) -> str:
        names = [f"{prefix}_{ending}" for ending in endings if values.get(f"{prefix}_{ending}")]
        if names:
            return f"{lead}${{{names[0]}}}"
        return ""

    login = part("", "USER") + part(":", "PASSWORD")
    host = (part("", "SERVER", "HOST") or "localhost") + part(":", "PORT")
    if login:
        return f"{login}@{host}"
    return host


def _python_command(repo: Repo, folder: str, command: str) -> str:
    for lock, manager in _LOCK_FILES.items():
        is_used = any(os.path.exists(os.path.join(repo.root, at, lock)) for at in (folder, ""))
        if is_used and system.find_program(manager, repo.env):
            return _in_folder(folder, f"{manager} run {command}")
    return _in_folder(folder, command)


def _in_folder(folder: str, command: str) -> str:
    if folder:
        return f"cd {shlex.quote(folder)} && {command}"
    return command


def _folders_with(repo: Repo, name: str) -> list[str]:
    listed = repo.ask("ls-files", "-zco", "--exclude-standard", "--", f":(glob)**/{name}") or ""
    folders = [os.path.dirname(file) for file in listed.split("\0") if file]
    return [folder for folder in folders if _NOT_THE_PROJECT.isdisjoint(folder.split("/"))]


def _grep(repo: Repo, pattern: str, *paths: str) -> list[str]:
    listed = repo.ask("grep", "-zlIE", "--untracked", "-e", pattern, "--", *paths) or ""
    return [file for file in listed.split("\0") if file]


def _source(repo: Repo, file: str) -> str:
    return text.decode(repo.read(file) or b"")
