"""The variables through which Django or Prisma finds its database, as far as the source shows."""

import os
import re
from typing import NamedTuple

from heal_check import text
from heal_check.git.repo import Repo

_DEFINES_DATABASES = r"^[[:space:]]*DATABASES[[:space:]]*[=:[]"
_NAME_KEY = r"""["']NAME["']\s*:\s*"""
# os.environ["X"], os.getenv("X"), env("X"), config("X")
_LOOKUP = r"""[\w.]*(?:env|config)[\w.]*[(\[]\s*["'](\w+)"""
_DJANGO_URL = r"""(?x)
    (?: \.(?:db|db_url|dj_db_url) | dj_database_url\.\w+ ) \(\s*  # such as env.db(
    (?: env\s*=\s* | [\w.]+[(\[]\s* )?                            # env= or os.environ[
    ["'] ([A-Z][A-Z\d_]*) ["']
"""
_DJANGO_DEFAULT_URL = r"""(?x)
    ["']DATABASE_URL["']
    | dj_database_url\.config\( (?!\s*(?:env\s*=\s*)?["'])  # By default these read it.
    | \.db(?:_url)?\( (?!\s*["'])
"""
_PRISMA_URL = r"""(?mx)
    ^(?!\s*//) .*? \b(url|directUrl) \s*[=:]\s*
    (?: env\(\s*["'] | process\.env(?:\.|\[["']) ) (\w+)
"""
_PRISMA_FILES = ("schema.prisma", "prisma/**/*.prisma", "prisma.config.*", ".config/prisma.*")


class Django(NamedTuple):
    settings: str
    """The source of every module that defines `DATABASES`."""
    urls: list[str]
    """The variables that hold a database's URL."""
    names: list[str]
    """The variables that hold a database's bare name."""

    @property
    def is_fixed(self) -> bool:
        """Whether the name is a literal, or a path as `startproject` writes it."""
        literal = r"""(?:BASE_DIR / |os\.path\.join\(BASE_DIR, )?["']"""
        return bool(re.search(_NAME_KEY + literal, self.settings))


def is_django(repo: Repo, folder: str = "") -> bool:
    """Whether a folder has Django's `manage.py`. Flask projects often have one of their own."""
    script = repo.read(os.path.join(folder, "manage.py"))
    if script is None:
        return False
    return b"django" in script.lower() or b"flask" not in script.lower()


def django(repo: Repo, folder: str = "") -> Django:
    """What the settings modules in a folder, or below it, read."""
    modules = os.path.join(folder, "*settings*.py")
    files = repo.ask("grep", "-zlE", "--untracked", _DEFINES_DATABASES, "--", modules)
    settings = re.sub(r"(?m)^\s*#.*", "", _read(repo, files or ""))
    names = re.findall(_NAME_KEY + _LOOKUP, settings)
    for constant in re.findall(_NAME_KEY + r"(\w+)\s*[,}]", settings):
        names += re.findall(rf"(?m)^\s*{constant}\s*=\s*{_LOOKUP}", settings)
    urls = re.findall(_DJANGO_URL, settings)
    if re.search(_DJANGO_DEFAULT_URL, settings):
        urls.append("DATABASE_URL")
    return Django(settings, list(dict.fromkeys(urls)), list(dict.fromkeys(names)))


def prisma(repo: Repo, folder: str = "") -> dict[str, str] | None:
    """Each variable, with the setting that reads it: `url` or `directUrl`.

    None if the folder has no Prisma project.
    """
    patterns = [f":(glob){os.path.join(folder, pattern)}" for pattern in _PRISMA_FILES]
    files = repo.ask(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns
    )
    if not files:
        return None
    return {variable: setting for setting, variable in re.findall(_PRISMA_URL, _read(repo, files))}


def _read(repo: Repo, files: str) -> str:
    return "\n".join(text.decode(repo.read(name) or b"") for name in files.split("\0") if name)
