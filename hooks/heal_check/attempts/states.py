"""The state of a run: what heal sees from outside, and what a probe reports from inside."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from heal_check import cache, text
from heal_check.attempts.reach import Reaches
from heal_check.attempts.visits import Visits
from heal_check.changes import dependencies, environment
from heal_check.changes.snapshot import Snapshot
from heal_check.context import Context
from heal_check.model.entries import DatabaseState, Entry, Runtime
from heal_check.model.state import State
from heal_check.model.streak import Streak
from heal_check.policy.state import Request
from heal_check.runners import LAUNCHER_VARIABLES, RUNNERS, commands, runner

# Reports that tools write about a run. Removing one cannot change the next run's result.
_REPORTS = (
    r"(?:^|/)(?:\.coverage(?:\.[^/]*)?|coverage\.(?:xml|json|out|lcov)|junit[^/]*\.xml|[^/]*\.log)$"
    r"|(?:^|/)(?:coverage|htmlcov)/"
)
_RECENT_TREES = 5
_MAX_LEFTOVERS = 50
_DIGEST_SIZE = 16


class States:
    """Gives the state of each runner that starts on one snapshot, in one environment."""

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        environ: Mapping[str, str],
        streaks: Iterable[Streak],
        *,
        database: DatabaseState = "none",
        timeout: float = 0,
    ) -> None:
        self.snapshot = snapshot
        self.database = database
        self.timeout = timeout
        self.reaches = Reaches(context)
        self.visits = Visits(context, snapshot)
        self._context = context
        self._environ = environ
        self._salt = context.home.salt()
        self._variables = environment.digests(environ, context.root, self._salt)
        self._environment = text.digest(*sorted(self._variables.items()))
        self._dependencies: dict[tuple[str, ...], tuple[str, str]] = {}
        self.code_hash = self._code_hash(streaks)

    def state(self, runtime: Runtime, launcher: str) -> State:
        folder = runtime.get("folder", ".")
        row = RUNNERS.get(runtime.get("runner", ""))
        if row and row.has_own_folders:
            folder = "."
        packages, installed = self._fingerprint(folder, *runtime.get("sites", ()))
        return State(
            code_hash=self.code_hash,
            tree=self.snapshot.tree,
            dependencies=packages,
            installed=installed,
            environment=self._environment + runtime.get("variables", ""),
            folder=folder,
            interpreter=runtime.get("interpreter", ""),
            options=runtime.get("digest", ""),
            launcher=launcher,
            database=self.database,
            timeout=self.timeout,
            leftovers=self._leftovers,
        )

    def request(self, state: State, streak: Streak | None = None) -> Request:
        """The facts about this run that bear on a streak."""
        context = self._context
        return Request(
            state=state,
            worktree=context.worktree,
            clone=context.clone,
            head=self.snapshot.head,
            person=context.person,
            changed_outside=self.reaches.changed_outside,
            visit=streak is not None and self.visits.is_visit(streak),
            set_aside=streak is not None and self.visits.is_set_aside(streak),
        )

    def outside(self, program: str) -> Runtime:
        """The runtime of a command that no probe reports on."""
        context = self._context
        guesses = dependencies.guess_sites(context.root, program, self._environ)
        return {
            "runner": "command",
            "folder": context.repo.relative(context.cwd),
            "sites": [self._portable(site) for site in guesses if os.path.isdir(site)],
        }

    def inside(self, hello: Mapping[str, Any], injected: Mapping[str, str]) -> Runtime:
        """The runtime in a probe's `hello`. `injected` is the environment that heal gave."""
        options = commands.split(runner(hello["runner"]).flags, hello["args"]).options
        portable_options = sorted(self._portable(option) for option in options)
        changed = self._changed_by_launchers(hello["env"], injected)
        return {
            "runner": hello["runner"],
            "interpreter": self._portable(hello["interpreter"]),
            "options": redact_words(self._context, options),
            "digest": text.digest(self._salt, *portable_options) if options else "",
            "folder": self._context.repo.relative(hello["cwd"]),
            "sites": [self._portable(site) for site in hello.get("sites", ())],
            "variables": text.digest(*changed, size=8) if changed else "",
        }

    def keep_environment(self) -> None:
        """So that a later run can name the variables that changed."""
        path = self._environment_file(self._environment)
        if not os.path.exists(path):
            cache.save(path, self._variables)

    def changed_variables(self, earlier: Entry) -> list[str]:
        then = cache.load(self._environment_file(State.of(earlier).environment[:_DIGEST_SIZE]))
        if not then:
            return []
        return sorted({name for name, _ in then.items() ^ self._variables.items()})

    def _changed_by_launchers(
        self, reported: Mapping[str, str], injected: Mapping[str, str]
    ) -> list[tuple[str, str | None]]:
        """The variables that something like a Makefile set or dropped, each with its digest."""
        given = environment.digests(injected, self._context.root, self._salt)
        changed = []
        for name in sorted(given.keys() | reported.keys()):
            if name.startswith(LAUNCHER_VARIABLES):
                # The interpreter and its packages are compared in their own right.
                continue
            if given.get(name) != reported.get(name) and not environment.is_volatile(
                name, injected
            ):
                changed.append((name, reported.get(name)))
        return changed

    @cached_property
    def _leftovers(self) -> tuple[str, ...]:
        paths = [path for path in self.snapshot.leftovers if not re.search(_REPORTS, path)]
        return tuple(sorted(text.digest(path, size=6) for path in paths)[:_MAX_LEFTOVERS])

    def _fingerprint(self, folder: str, *sites: str) -> tuple[str, str]:
        key = (folder, *sites)
        if key not in self._dependencies:
            root = self._context.root
            home = os.path.expanduser("~")
            paths = [site.replace("<root>", root).replace("<home>", home) for site in sites]
            cwd = os.path.normpath(f"{root}/{folder}")
            self._dependencies[key] = dependencies.fingerprint(root, cwd, paths)
        return self._dependencies[key]

    def _environment_file(self, digest: str) -> str:
        return f"{self._context.home.shared}/cache/environments/{digest}"

    def _portable(self, path: str) -> str:
        """The same on a teammate's machine."""
        path = path.replace(self._context.root, "<root>")
        home = os.path.expanduser("~").rstrip("/")
        return path.replace(f"{home}/", "<home>/") if home else path

    def _code_hash(self, streaks: Iterable[Streak]) -> str:
        """The tree of the earliest recent snapshot that is semantically the same."""
        tree = self.snapshot.tree
        failures = [entry for streak in streaks for entry in streak.failures if entry.get("tree")]
        failures.sort(key=lambda entry: entry["at"])
        known = {entry["tree"]: entry.get("code_hash") or entry["tree"] for entry in failures}
        if tree in known:
            return known[tree]

        file = f"{self._context.home.cache}/recent"
        recent: dict[str, str] = cache.load(file) or {}
        if recent.get(tree, tree) != tree:
            return recent[tree]
        for other, other_hash in recent.items():
            known.setdefault(other, other_hash)
        code_hash = tree
        for other, other_hash in known.items():
            if other == tree or self._context.differ.same(other, tree):
                code_hash = other_hash
                break
        if recent.get(tree) != code_hash:
            latest = [*recent.items(), (tree, code_hash)][-_RECENT_TREES:]
            cache.save(file, dict(latest))
        return code_hash


def redact_words(context: Context, words: Iterable[str]) -> list[str]:
    """They are joined first, since `--password x` is a secret only as a pair."""
    given = list(words)
    if not given:
        return []
    hidden = context.redact(" ".join(given))
    kept = []
    for word in given:
        if word in hidden:
            kept.append(word)
        elif context.redact(word) != word:
            kept.append(context.redact(word))
        else:
            kept.append("[redacted]")
    return kept
