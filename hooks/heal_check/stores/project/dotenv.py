"""The values that a project's `.env` files, in any folder, give to its variables."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from heal_check import env_files
from heal_check.git.repo import Repo

_LOADED_BY_TESTS = r"\.env(?:\.(?:dev|development|test|testing))?(?:\.local)?"


class Assignment(NamedTuple):
    variable: str
    value: str
    file: str
    """Its path from the top of the repository."""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    @property
    def may_be_loaded(self) -> bool:
        """Whether tests or migrations are likely to load its file, unlike `.env.production`."""
        return bool(re.fullmatch(_LOADED_BY_TESTS, os.path.basename(self.file)))


def assignments(repo: Repo) -> list[Assignment]:
    """All of them, with `${NAME}` filled in. A later one takes precedence over an earlier one."""
    files = env_files.read_all(repo.root)
    found = []
    for file in sorted(files, key=_precedence):
        earlier: dict[str, str] = {}
        for variable, value in files[file].items():
            earlier[variable] = _filled_in(value, earlier | repo.env)
            found.append(Assignment(variable, earlier[variable], file))
    return found


def variables(repo: Repo) -> dict[str, str]:
    """The value of each variable in the files that tests may load."""
    return {each.variable: each.value for each in assignments(repo) if each.may_be_loaded}


def _precedence(file: str) -> tuple[int, str]:
    """The top folder's files win. In one folder, `.env.test` wins over `.env.local` and `.env`."""
    return -file.count("/"), file


def _filled_in(value: str, known: Mapping[str, str]) -> str:
    if "${" not in value:
        return value
    from dotenv.variables import parse_variables  # Slow to import, and a refusal is timed.

    return "".join(part.resolve(known) for part in parse_variables(value))
