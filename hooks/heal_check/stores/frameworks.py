"""The variables through which a project's Django or Prisma finds its database, as far as its source shows them."""

import re
from typing import NamedTuple

from heal_check import text
from heal_check.git.repo import Repo

_LOOKUP = r"""[\w.]*(?:env|config)[\w.]*[(\[]\s*["'](\w+)"""
_DJANGO_URL = r"""(?:\.(?:db|db_url|dj_db_url)|dj_database_url\.\w+)\(\s*(?:env\s*=\s*|[\w.]+[(\[]\s*)?["']([A-Z][A-Z\d_]*)["']"""
_DJANGO_DEFAULT_URL = r"""["']DATABASE_URL["']|dj_database_url\.config\((?!\s*(?:env\s*=\s*)?["'])|\.db(?:_url)?\((?!\s*["'])"""
_PRISMA_URL = r"""(?m)^(?!\s*//).*?\b(url|directUrl)\s*[=:]\s*(?:env\(\s*["']|process\.env(?:\.|\[["']))(\w+)"""
_PRISMA_FILES = (
    ":(glob)schema.prisma",
    ":(glob)prisma/**/*.prisma",
    ":(glob)prisma.config.*",
    ".config/prisma.*",
)


class Django(NamedTuple):
    settings: str
    """The source of every module that defines `DATABASES`."""
    urls: list[str]
    names: list[str]
    """The variables that hold a database's bare name."""

    @property
    def is_fixed(self) -> bool:
        """Whether the name is a literal, or a path as `startproject` writes it."""
        return bool(
            re.search(
                r"""["']NAME["']\s*:\s*(?:BASE_DIR / |os\.path\.join\(BASE_DIR, )?["']""",
                self.settings,
            )
        )


def django(repo: Repo) -> Django:
    settings = re.sub(
        r"(?m)^\s*#.*",
        "",
        _sources(repo, r"^[[:space:]]*DATABASES[[:space:]]*[=:[]", "*settings*.py"),
    )
    names = re.findall(rf"""["']NAME["']\s*:\s*{_LOOKUP}""", settings)
    for constant in re.findall(r"""["']NAME["']\s*:\s*(\w+)\s*[,}]""", settings):
        names += re.findall(rf"(?m)^\s*{constant}\s*=\s*{_LOOKUP}", settings)
    urls = re.findall(_DJANGO_URL, settings) + ["DATABASE_URL"] * bool(
        re.search(_DJANGO_DEFAULT_URL, settings)
    )
    return Django(settings, list(dict.fromkeys(urls)), list(dict.fromkeys(names)))


def prisma(repo: Repo) -> dict[str, str] | None:
    """Each variable, with the setting that reads it: `url` or `directUrl`. None if the project has no Prisma."""
    files = repo.ask(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *_PRISMA_FILES
    )
    return (
        {name: key for key, name in re.findall(_PRISMA_URL, _read(repo, files))} if files else None
    )


def _sources(repo: Repo, pattern: str, glob: str) -> str:
    return _read(repo, repo.ask("grep", "-zlE", "--untracked", pattern, "--", glob) or "")


def _read(repo: Repo, files: str) -> str:
    return "\n".join(text.decode(repo.read(name) or b"") for name in files.split("\0") if name)
