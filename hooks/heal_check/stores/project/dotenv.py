"""The values that a project's `.env` files, in any folder, give to its variables."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from heal_check import env_files, text
from heal_check.git.repo import Repo
from heal_check.languages import LANGUAGES

_LOADED_BY_TESTS = r"\.env(?:\.(?:dev|development|test|testing))?(?:\.local)?"
_OPENERS = "|".join(name for language in LANGUAGES for name in language.opens_file)
# Ways to get at a file's values without putting them into the environment.
_PARSES_IT = "|".join(
    [
        *(pattern for language in LANGUAGES for pattern in language.parses_env_file),
        rf"""({_OPENERS})\(.*["'/]\.env[a-z.]*["']""",
    ]
)
_READS_THE_ENVIRONMENT = "|".join(
    pattern for language in LANGUAGES for pattern in language.reads_variables
)
TEST_FILES = ("*test*", "*spec*")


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


def files_that_parse_it(repo: Repo, patterns: Sequence[str]) -> dict[str, str]:
    """The text of each source file that reads a `.env` file for itself, by its path."""
    paths = repo.ask("grep", "-zlIE", "--untracked", _PARSES_IT, "--", *patterns, ":!*.md") or ""
    return {path: text.decode(repo.read(path) or b"") for path in paths.split("\0") if path}


def takes_only_from_it(source: str, variable: str) -> bool:
    """Whether such a file uses a variable, and never looks for its value in the environment."""
    is_mentioned = re.search(rf"\b{re.escape(variable)}\b", source)
    return bool(is_mentioned) and not re.search(_READS_THE_ENVIRONMENT, source)


def _precedence(file: str) -> tuple[int, str]:
    """The top folder's files win. In one folder, `.env.test` wins over `.env.local` and `.env`."""
    return -file.count("/"), file


def _filled_in(value: str, known: Mapping[str, str]) -> str:
    if "${" not in value:
        return value
    from dotenv.variables import parse_variables  # Slow to import, and a refusal is timed.

    return "".join(part.resolve(known) for part in parse_variables(value))
