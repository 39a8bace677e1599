"""Reasons, found before a command runs, why it might not use the database that heal gives it.

Each is a sentence or two that also say how to mend it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from heal_check import system, text
from heal_check.git.repo import Repo
from heal_check.stores import dsns, urls
from heal_check.stores.guarding.wiring import Wiring
from heal_check.stores.project import frameworks

_DIRECT = r"(?:^|_)(?:DIRECT|UNPOOLED|NON_POOLING)(?:_|$)"
_FORCED_DOTENV = (
    r"dotenv.*override *[=:] *[Tt]rue|godotenv\.Overload|read_env\(.*(overwrite|override) *= *True"
)
_SOURCED_DOTENV = r"""(?mx)
    (?: ^[ \t]*-?include | \bsource | (?:^|[\s;&(@])\. ) [ \t]+ \S*\.env
    | \$\( (?:cat|grep) \  [^)]*\.env
"""
_PRISMA_MIGRATE = r"\bprisma (?:migrate|db)\b(?!.*--(?:schema|config))"
_DJANGO = r"(?m)^[^#\n]*?(?:manage\.py|django-admin|-m django)[ \t]+"
_DJANGO_MIGRATE = _DJANGO + r"migrate\b(?!.*--settings)"
_DJANGO_TEST = _DJANGO + r"test\b"
_DJANGO_UNASKED = r"--keepdb|\bpytest\b|\btest\b.*--no-?input"
_TOX_FILES = ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml")
_PASS_ENV = r"(?m)^[ \t]*pass_?env[ \t]*=[ \t]*(\[[^\]]*|.*(?:\n[ \t]+\S.*)*)"
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


class Hazards:
    def __init__(self, wiring: Wiring, repo: Repo, root: str) -> None:
        """`root` is the checkout that the command will run in."""
        self._wiring = wiring
        self._database = wiring.engine.database
        self._repo = repo
        self._root = root
        self._listing = f"databases.{self._database.name}.env"

    def for_setup(self, command: str) -> str | None:
        """No probe goes with `setup`, so nothing carries the variables through tox."""
        scripts = self._scripts(command)
        found = [
            self._for_any_command(command, scripts),
            self._dropped_by_tox(command, scripts),
            self._unguarded(scripts),
        ]
        return next((hazard for hazards in found for hazard in hazards), None)

    def for_tests(self, command: str) -> str | None:
        hazard = next(self._for_any_command(command, self._scripts(command)), None)
        if not hazard and self.django_would_ask(command):
            return "Django's runner would stop to ask whether it may delete the copy. Add --keepdb"
        return hazard

    def django_would_ask(self, command: str) -> bool:
        """Whether a command starts Django's runner so that it balks at an existing test database.

        There is no telling which of a script's lines will run, so a script that also has a
        harmless way is trusted.
        """
        if not self._wiring.engine.is_dropped_by_tests():
            return False
        whole = _joined(self._scripts(command))
        return bool(re.search(_DJANGO_TEST, whole)) and not re.search(_DJANGO_UNASKED, whole)

    def _for_any_command(self, command: str, scripts: dict[str, str]) -> Iterator[str]:
        yield from self._unlisted_urls(command, scripts)
        yield from self._unwired_django(scripts)
        for variable in self._wiring.templates:
            yield from self._set_by_a_script(variable, scripts)
            if loader := self._overriding_loader(variable, scripts):
                yield (
                    f"{loader} loads .env over heal's {variable}. "
                    f"Let the environment win there, or take {variable} out of .env"
                )
        yield from self._dropped_by_a_container(command, scripts)

    def _unlisted_urls(self, command: str, scripts: dict[str, str]) -> Iterator[str]:
        """Variables that a migration tool reads, and heal does not set."""
        wiring = self._wiring
        nested = {each.variable for each in wiring.effective_assignments() if each.folder}
        skipped = {*wiring.templates, *self._database.allow, *nested}
        candidates = [
            variable
            for variable, value in wiring.current.items()
            if ":" in value and urls.kind_of(value) == wiring.kind
            if variable not in skipped and f"{variable}=" not in command
        ]
        if not candidates:
            return
        prisma = frameworks.prisma(self._repo) or {}
        for variable in candidates:
            if prisma.get(variable) == "directUrl" or re.search(_DIRECT, variable):
                yield (
                    f"{variable} is a second way to a database, and migration tools prefer it. "
                    f"Add it to {self._listing}"
                )
            elif variable in prisma and re.search(_PRISMA_MIGRATE, _joined(scripts)):
                yield f"Prisma finds its database through {variable}. Add it to {self._listing}"

    def _unwired_django(self, scripts: dict[str, str]) -> Iterator[str]:
        whole = _joined(scripts)
        if not self._wiring.is_sql or not re.search(_DJANGO_MIGRATE, whole):
            return
        ours = list(self._wiring.templates)
        django = frameworks.django(self._repo)
        read = django.urls + django.names
        if read:
            is_wired = any(variable in read or variable in django.settings for variable in ours)
            if not is_wired and not any(f"{variable}=" in whole for variable in read):
                yield (
                    f"Django's settings find their database through {read[0]}. "
                    f"Add it to {self._listing}"
                )
        elif django.is_fixed and not any(map(self._is_mentioned, ours)):
            yield f"Django's settings name their database outright. Make them read {ours[0]}"

    def _is_mentioned(self, variable: str) -> bool:
        """Whether any Python file has it, also in lower case, as a settings class does."""
        return bool(self._repo.ask("grep", "-liF", "--untracked", "-e", variable, "--", "*.py"))

    def _set_by_a_script(self, variable: str, scripts: dict[str, str]) -> Iterator[str]:
        assignment = rf"(?m)^[^#\n]*?(?<![\w$-]){re.escape(variable)}[ \t]*:{{0,2}}="
        ours = "|".join(map(re.escape, self._wiring.templates))
        from_one_of_ours = rf"[^\n]*\$+[({{]?(?:{ours})"
        for name, script in scripts.items():
            if re.search(f"{assignment}(?!{from_one_of_ours})", script):
                yield (
                    f"{name} sets {variable} itself. "
                    "Let a value from the environment win (in make, use ?=)"
                )

    def _overriding_loader(self, variable: str, scripts: dict[str, str]) -> str | None:
        """The script or source file that would put a `.env` file's value over heal's."""
        if not any(each.variable == variable for each in self._wiring.assignments):
            return None
        for name, script in scripts.items():
            if re.search(_SOURCED_DOTENV, script):
                return name
        return self._forcing_source_file

    @cached_property
    def _forcing_source_file(self) -> str | None:
        files = self._repo.ask("grep", "-lE", "--untracked", _FORCED_DOTENV, "--", ":!*.md")
        return files.splitlines()[0] if files else None

    def _unguarded(self, scripts: dict[str, str]) -> Iterator[str]:
        """Databases on other servers cannot be saved first, so their redirection must hold."""
        wiring = self._wiring
        for each in wiring.effective_assignments():
            is_elsewhere = wiring.is_sql and wiring.engine.locate(each.value) is None
            if is_elsewhere and urls.is_on_sql_server(dsns.as_url(each.value)):
                if loader := self._overriding_loader(each.variable, scripts):
                    yield (
                        f"{loader} loads {each.file} over the environment, so heal cannot keep "
                        f"setup off the database in {each.variable}. Let the environment win "
                        f"there, or add {each.variable} to databases.{self._database.name}.allow"
                    )

    def _must_arrive(self, scripts: dict[str, str]) -> list[str]:
        """The configured variables that the command does not pass on by itself."""
        whole = _joined(scripts)
        return [variable for variable in dict(self._database.env) if variable not in whole]

    def _dropped_by_tox(self, command: str, scripts: dict[str, str]) -> Iterator[str]:
        if not re.search(r"\btox\b", command):
            return
        settings = self._read(*_TOX_FILES)
        patterns = re.findall(r"[\w*?]+", " ".join(re.findall(_PASS_ENV, settings)))
        for variable in self._must_arrive(scripts):
            is_passed = any(fnmatchcase(variable, pattern.upper()) for pattern in patterns)
            if variable not in settings and not is_passed:
                yield f"tox does not pass {variable} on. Add it to pass_env"

    def _dropped_by_a_container(self, command: str, scripts: dict[str, str]) -> Iterator[str]:
        program = re.search(r"\b(?:docker|podman)\b", command)
        if not program:
            return
        for variable in self._must_arrive(scripts):
            if variable not in self._read(*_COMPOSE_FILES):
                yield f"{program[0]} does not pass {variable} on. Give it with -e {variable}"

    def _scripts(self, command: str) -> dict[str, str]:
        """The command, and the text of the files that say what it does."""
        files = re.findall(r"[\w./-]+\.sh\b", command)
        if re.search(r"\bmake\b", command):
            files.append("Makefile")
        return {"the command": command} | {name: self._read(name) for name in files}

    def _read(self, *names: str) -> str:
        contents = (system.read_file(f"{self._root}/{name}") or b"" for name in names)
        return "\n".join(map(text.decode, contents))


def files_named_in(command: str, root: str) -> list[str]:
    """The project's own files among a command's words, such as its script."""
    words = re.findall(r"[\w./-]+", command)
    inside = [word for word in words if not word.startswith(("/", ".."))]
    return [word for word in inside if os.path.isfile(f"{root}/{word}")]


def _joined(scripts: dict[str, str]) -> str:
    return "\n".join(scripts.values())
