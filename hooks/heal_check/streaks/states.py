"""Works out the state of a run: what heal sees from outside, and what a probe reports from inside the runner."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from heal_check import cache, text
from heal_check.changes import dependencies, environment
from heal_check.changes.snapshot import Snapshot
from heal_check.context import Context
from heal_check.model.entries import Entry
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy.rerun import Request
from heal_check.runners import commands, runner

Runtime = dict[str, Any]
"""What a runner process was like: `runner`, `interpreter`, `options`, `folder`, `sites` and `variables`."""

# Launchers set these on the way in. The interpreter and its packages are compared in their own right.
_LAUNCHERS = (
    *("PATH", "NODE_PATH", "VIRTUAL_ENV", "PROJECT_CWD", "LC_CTYPE", "PYTHONHASHSEED"),
    *("CONDA_", "PYENV_", "COVERAGE_", "POETRY_", "PDM_", "NVM_", "UV_"),
)
_CACHES = (".coverage", "coverage", "junit", ".log")
_RECENT = 5


class States:
    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        environ: Mapping[str, str],
        streaks: Iterable[Streak],
    ) -> None:
        self._context, self.snapshot, self._environ = context, snapshot, environ
        self._salt = context.home.salt()
        self._variables = environment.digests(environ, context.root, self._salt)
        self._environment = text.digest(*sorted(self._variables.items()))
        self._dependencies: dict[str, tuple[str, str]] = {}
        self.code_hash = self._code_hash(streaks)
        self.database, self.timeout = "none", 0.0

    def state(self, runtime: Runtime, launcher: str) -> State:
        root, folder = self._context.root, runtime.get("folder", ".")
        sites = [
            site.replace("<root>", root).replace("<home>", os.path.expanduser("~"))
            for site in runtime.get("sites", ())
        ]
        if (key := f"{folder}{sites}") not in self._dependencies:
            self._dependencies[key] = dependencies.fingerprint(
                root, os.path.normpath(f"{root}/{folder}"), sites
            )
        kept = [
            path for path in self.snapshot.leftovers if not any(word in path for word in _CACHES)
        ]
        return State(
            self.code_hash,
            self.snapshot.tree,
            *self._dependencies[key],
            environment=self._environment + runtime.get("variables", ""),
            folder=folder,
            interpreter=runtime.get("interpreter", ""),
            options=runtime.get("digest", ""),
            launcher=launcher,
            database=self.database,
            timeout=self.timeout,
            leftovers=tuple(sorted(text.digest(path, size=6) for path in kept)[:50]),
        )

    def request(self, state: State, **facts: Any) -> Request:
        context = self._context
        return Request(
            state,
            context.worktree,
            context.clone,
            self.snapshot.head,
            person=context.person,
            **facts,
        )

    def outside(self, program: str) -> Runtime:
        """For a command that no probe reports on."""
        sites = filter(
            os.path.isdir, dependencies.guess_sites(self._context.root, program, self._environ)
        )
        return {
            "runner": "command",
            "folder": self._context.repo.relative(self._context.cwd),
            "sites": [*map(self._portable, sites)],
        }

    def inside(self, hello: Mapping[str, Any], injected: Mapping[str, str]) -> Runtime:
        context = self._context
        options = commands.split(runner(hello["runner"]).FLAGS, hello["args"]).options
        given = environment.digests(injected, context.root, self._salt)
        seen = {
            name: value
            for name, value in hello["env"].items()
            if not environment.is_volatile(name, injected)
        }
        changed = sorted(
            (name, seen.get(name)) for name in {name for name, _ in given.items() ^ seen.items()}
        )
        changed = [
            (name, value)
            for name, value in changed
            if not name.startswith(_LAUNCHERS) and name != "NODE_OPTIONS"
        ]
        return {
            "runner": hello["runner"],
            "interpreter": self._portable(hello["interpreter"]),
            "options": redact_words(context, options),
            "digest": text.digest(self._salt, *sorted(map(self._portable, options)))
            if options
            else "",
            "folder": context.repo.relative(hello["cwd"]),
            "sites": [self._portable(site) for site in hello.get("sites", ())],
            "variables": text.digest(*changed, size=8) if changed else "",
        }

    def keep_environment(self) -> None:
        """So that a later run can name the variables that changed."""
        if not os.path.exists(path := self._environment_file(self._environment)):
            cache.save(path, self._variables)

    def changed_variables(self, earlier: Entry) -> list[str]:
        then = cache.load(self._environment_file(State.of(earlier).environment[:16]))
        return sorted({name for name, _ in then.items() ^ self._variables.items()}) if then else []

    def _environment_file(self, digest: str) -> str:
        return f"{self._context.home.shared}/cache/environments/{digest}"

    def _portable(self, path: str) -> str:
        home = os.path.expanduser("~").rstrip("/")
        return path.replace(self._context.root, "<root>").replace(
            f"{home}/", "<home>/" if home else "/"
        )

    def _code_hash(self, streaks: Iterable[Streak]) -> str:
        """The tree of the earliest recent snapshot that is semantically the same."""
        tree, file = self.snapshot.tree, f"{self._context.home.cache}/recent"
        failures = sorted(
            (entry for streak in streaks for entry in streak.failures),
            key=lambda entry: entry["at"],
        )
        recent: dict[str, str] = cache.load(file) or {}
        known: dict[str, str] = {
            entry["tree"]: entry.get("code_hash") or entry["tree"]
            for entry in failures
            if entry.get("tree")
        }
        known |= {other: code for other, code in recent.items() if other not in known}
        if tree in known and (
            known[tree] != tree or any(entry.get("tree") == tree for entry in failures)
        ):
            return known[tree]
        alike = (
            code
            for other, code in known.items()
            if other == tree or self._context.differ.same(other, tree)
        )
        code_hash = next(alike, tree)
        if recent.get(tree) != code_hash:
            cache.save(file, dict([*recent.items(), (tree, code_hash)][-_RECENT:]))
        return code_hash


def redact_words(context: Context, words: list[str]) -> list[str]:
    """Joined first, since `--password x` is a secret only as a pair."""
    hidden = context.redact(" ".join(words)) if words else ""
    if hidden == " ".join(words):
        return list(words)
    return [
        word
        if word in hidden
        else context.redact(word)
        if context.redact(word) != word
        else "[redacted]"
        for word in words
    ]
