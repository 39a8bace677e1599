"""How tests find a store: the variables that heal sets, and whatever could keep them from arriving."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from heal_check import redact, text
from heal_check.git.repo import Repo
from heal_check.stores import frameworks, urls
from heal_check.stores.engine import Engine

_BY_NAME = ("_NAME", "_DB", "DATABASE", "_BUCKET", "_QUEUE", "_PATH", "_FILE")
_DIRECT = r"(?:^|_)(?:DIRECT|UNPOOLED|NON_POOLING)(?:_|$)"
_FORCED_DOTENV = (
    r"dotenv.*override *[=:] *[Tt]rue|godotenv\.Overload|read_env\(.*(overwrite|override) *= *True"
)
_SOURCED = (
    r"(?m)(?:^[ \t]*-?include|\bsource|(?:^|[\s;&(@])\.)[ \t]+\S*\.env|\$\((?:cat|grep) [^)]*\.env"
)
_DJANGO = r"(?m)^[^#\n]*?(?:manage\.py|django-admin|-m django)[ \t]+"
_DJANGO_MIGRATE = _DJANGO + r"migrate\b(?!.*--settings)"
_DJANGO_TEST = _DJANGO + r"test\b"
_DJANGO_UNASKED = r"--keepdb|\bpytest\b|\btest\b.*--no-?input"
_TOX_FILES = ("tox.ini", "tox.toml", "setup.cfg", "pyproject.toml")
_PASS_ENV = r"(?m)^[ \t]*pass_?env[ \t]*=[ \t]*(\[[^\]]*|.*(?:\n[ \t]+\S.*)*)"
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


class Wiring:
    def __init__(self, engine: Engine, repo: Repo) -> None:
        self._engine, self._repo = engine, repo
        self._dotenv = {
            name: value
            for file in redact.dotenv_files(repo.root).values()
            for name, value in file.items()
        }
        self._current = self._dotenv | repo.env
        aliases = [
            name for name, value in self._current.items() if ":" in value and self.is_shared(value)
        ]
        self.templates = dict.fromkeys(aliases, "") | dict(engine.database.env)
        """The configured variables, and every other that points at the shared store."""

    def is_shared(self, value: str) -> bool:
        return self._engine.given(self._engine.shared) in (value, self._engine.locate(value))

    def values(self, name: str) -> dict[str, str]:
        """Each variable, pointed at a database, in the form and dialect that it has now."""
        result = {}
        for variable, template in self.templates.items():
            now = self._current.get(variable, "")
            url = self._engine.url(
                name, now if ":" in now and self.is_shared(now) else self._engine.database.url
            )
            by_name = (
                self.is_shared(now) and ":" not in now
                if now and not variable.endswith(_BY_NAME)
                else variable.endswith(_BY_NAME) and ":" not in now
            )
            result[variable] = (
                (template or ("{name}" if by_name else "{url}"))
                .replace("{name}", name)
                .replace("{url}", url)
            )
        return result

    def hazards(self, command: str, *, probed: bool = False) -> Iterator[str]:
        """Why a command might reach another database than the one that heal gives it, and how to mend that.

        A `probed` command is started with the probes, one of which takes the variables through tox.
        """
        scripts = {"the command": command} | {name: self._read(name) for name in _scripts(command)}
        whole = "\n".join(scripts.values())
        yield from self._unlisted(command, whole)
        for variable in self.templates:
            yield from self._overrides(variable, scripts)
        yield from self._dropped(command, whole, probed)
        if probed and self.django_would_ask(command):
            yield "Django's runner would stop to ask whether it may delete the copy. Add --keepdb"

    def django_would_ask(self, command: str) -> bool:
        """Whether a command starts Django's own runner so that it balks at a test database that exists.

        There is no telling which of a script's lines will run, so one that also has a harmless way is trusted.
        """
        if not self._engine.is_dropped_by_tests():
            return False
        scripts = "\n".join([command, self._read(*_scripts(command))])
        return bool(re.search(_DJANGO_TEST, scripts)) and not re.search(_DJANGO_UNASKED, scripts)

    def _unlisted(self, command: str, scripts: str) -> Iterator[str]:
        """The variables that a migration tool reads, and heal does not set."""
        kind, listed = (
            urls.kind_of(self._engine.database.url),
            f"databases.{self._engine.database.name}.env",
        )
        prisma = frameworks.prisma(self._repo) or {}
        for name, value in self._current.items():
            if (
                name in self.templates
                or f"{name}=" in command
                or ":" not in value
                or urls.kind_of(value) != kind
            ):
                continue
            if prisma.get(name) == "directUrl" or re.search(_DIRECT, name):
                yield f"{name} is a second way to a database, and migration tools prefer it. Add it to {listed}"
            elif name in prisma and re.search(
                r"\bprisma (?:migrate|db)\b(?!.*--(?:schema|config))", scripts
            ):
                yield f"Prisma finds its database through {name}. Add it to {listed}"
        if kind in ("postgres", "mysql", "sqlite") and re.search(_DJANGO_MIGRATE, scripts):
            django = frameworks.django(self._repo)
            read = django.urls + django.names
            is_wired = any(name in read or name in django.settings for name in self.templates)
            if read and not is_wired and not any(f"{name}=" in scripts for name in read):
                yield f"Django's settings find their database through {read[0]}. Add it to {listed}"
            elif django.is_fixed and not read and not any(map(self._is_mentioned, self.templates)):
                yield f"Django's settings name their database outright. Make them read {next(iter(self.templates))}"

    def _is_mentioned(self, variable: str) -> bool:
        """By any Python file, also in lower case, as a settings class has it."""
        return bool(self._repo.ask("grep", "-liF", "--untracked", "-e", variable, "--", "*.py"))

    def _dropped(self, command: str, scripts: str, probed: bool) -> Iterator[str]:
        """Only the configured variables have to arrive. An alias that is dropped leads nowhere."""
        for variable in dict(self._engine.database.env) or self.templates:
            if variable in scripts:
                continue
            if not probed and re.search(r"\btox\b", command):
                settings = self._read(*_TOX_FILES)
                patterns = re.findall(r"[\w*?]+", " ".join(re.findall(_PASS_ENV, settings)))
                if variable not in settings and not any(
                    fnmatchcase(variable, each.upper()) for each in patterns
                ):
                    yield f"tox does not pass {variable} on. Add it to pass_env"
            if container := re.search(r"\b(docker|podman)\b", command):
                if variable not in self._read(*_COMPOSE_FILES):
                    yield f"{container[1]} does not pass {variable} on. Give it with -e {variable}"

    def _read(self, *names: str) -> str:
        return "\n".join(text.decode(self._repo.read(name) or b"") for name in names)

    def _overrides(self, variable: str, scripts: dict[str, str]) -> Iterator[str]:
        for name, script in scripts.items():
            if variable in self._dotenv and re.search(_SOURCED, script):
                yield f"{name} loads .env over heal's {variable}. Take {variable} out of .env, or stop loading it there"
            if re.search(
                rf"(?m)^[^#\n]*?(?<![\w$-]){variable}[ \t]*:{{0,2}}=(?![^\n]*\$+[({{]?(?:{'|'.join(self.templates)}))",
                script,
            ):
                yield f"{name} sets {variable} itself. Let a value from the environment win (in make, use ?=)"
        if variable in self._dotenv and (
            files := self._repo.ask("grep", "-lE", "--untracked", _FORCED_DOTENV, "--", ":!*.md")
        ):
            yield (
                f"{files.splitlines()[0]} loads .env over heal's {variable}. "
                f"Drop the override, or take {variable} out of .env"
            )


def _scripts(command: str) -> list[str]:
    """The files that say what a command does."""
    found = re.findall(r"[\w./-]+\.sh\b", command)
    return found + ["Makefile"] * bool(re.search(r"\bmake\b", command))
