"""What each runner provides."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from heal_check import system, text
from heal_check.model.ids import TestId

PROBES = os.path.join(os.path.dirname(__file__), "probes")
PROBE_VARIABLE = "HEAL_PROBE"
"""Names the run's folder. A probe does nothing without it."""


class Flags:
    """A runner's options by meaning. A name that ends in `=` takes a value.

    - `display` options change only what is printed, and `selection` only which tests run.
    - `idle` options make the runner do something else than run tests.
    - `other` options, and unknown ones, may change results.

    Besides, `detail` lists the options that ask for more output, `hiding` those that leave out some
    of a failure's usual output, and `reports` those that ask for a report file. There a name may
    come with the one value for which that is so, as in `--tb=long`.
    `aliases` gives the usual spelling of such an option, and `bundled` says that `-xv` is `-x -v`.
    The `other` options in `passed_on` are understood only after a `--`. Without those in
    `shuffling`, tests run in the order of their source. With `options_first`, whatever follows the
    first file is taken for a file.
    """

    def __init__(
        self,
        *,
        display: str,
        selection: str,
        idle: str,
        other: str = "",
        detail: str = "",
        hiding: str = "",
        reports: str = "",
        aliases: Mapping[str, str] | None = None,
        bundled: bool = False,
        passed_on: str = "",
        shuffling: str = "",
        options_first: bool = False,
    ) -> None:
        groups = {"display": display, "selection": selection, "idle": idle, "other": other}
        self.meaning: dict[str, str] = {}
        self.valued: set[str] = set()
        for meaning, flags in groups.items():
            for flag in flags.split():
                self.meaning[flag.rstrip("=")] = meaning
                if flag.endswith("="):
                    self.valued.add(flag.rstrip("="))
        self.detail = frozenset(detail.split())
        self.hiding = frozenset(hiding.split())
        self.reports = frozenset(reports.split())
        self.aliases = aliases or {}
        self.bundled = bundled
        self.shuffling = shuffling
        self.options_first = options_first
        self.passed_on = frozenset(passed_on.split())


def respelled(flags: Flags, options: Sequence[str]) -> list[str]:
    """Logged options as a runner takes them. Node, Mocha and Playwright misread `-r=file`."""
    words = []
    for word in options:
        name, equals, value = word.partition("=")
        if equals and len(name) == 2 and name in flags.valued:
            words += [name, value]
        else:
            words.append(word)
    return words


def without(flags: Flags, options: Sequence[str], names: str) -> list[str]:
    """The options less those with one of these names, and less their values."""
    kept = []
    is_a_value = False
    for word in options:
        is_dropped = word.partition("=")[0] in names.split()
        if not is_dropped and not is_a_value:
            kept.append(word)
        is_a_value = is_dropped and word in flags.valued
    return kept


def assignments(words: Sequence[str]) -> list[tuple[int, str, str]]:
    """For a command such as `env A=1 pytest`, the place, name and value of each assignment."""
    if os.path.basename(words[0]) != "env":
        return []
    found = []
    for place, word in enumerate(words[1:], 1):
        name, equals, value = word.partition("=")
        if not equals or not name.isidentifier():
            break
        found.append((place, name, value))
    return found


def _extended(value: str, part: str, separator: str) -> str:
    if not value:
        return part
    if f"{separator}{part}{separator}" in f"{separator}{value}{separator}":
        return value
    return f"{value}{separator}{part}"


class Injection:
    """A command that is about to start, which each runner prepares for its probe."""

    def __init__(
        self, command: Sequence[str], environ: Mapping[str, str], folder: str, cache: str
    ) -> None:
        self.words = list(command)
        self.given = environ
        """The environment before any runner changed it."""
        self.environ = {**environ, PROBE_VARIABLE: folder}
        self.folder = folder
        """The run's own folder."""
        self.cache = cache
        """A folder that lasts from run to run."""
        self.programs = f"{folder}/bin"
        """It comes first on the PATH."""
        self.prepared: set[str] = set()
        """The files that are in place already, since runners share some."""

    def append(self, variable: str, part: str, separator: str) -> None:
        """Add to a variable that holds a list, also where the command sets it anew with `env`."""
        self.environ[variable] = _extended(self.environ.get(variable, ""), part, separator)
        for place, name, value in assignments(self.words):
            if name == variable:
                self.words[place] = f"{name}={_extended(value, part, separator)}"

    def shim(self, program: str, condition: str, probe: str) -> None:
        """Stand in for a program, if it is installed.

        Where the shell `condition` holds for its arguments, the module `probe` of probes/shims
        gets the real program's path and those arguments.
        """
        is_the_command = os.path.basename(self.words[0]) == program
        found = system.find_program(self.words[0] if is_the_command else program, self.given)
        if found is None or program in self.prepared:
            return
        self.prepared.add(program)
        real = os.path.abspath(found)
        start = [sys.executable, "-E", "-S", f"{PROBES}/heal_check_shim.py", probe, real]
        script = (
            "#!/bin/sh\n"
            f'if [ -n "${PROBE_VARIABLE}" ] && {{ {condition}; }}; then\n'
            f'    exec {text.shell(start)} "$@"\n'
            "fi\n"
            f'exec {text.shell([real])} "$@"\n'
        )
        system.write_file(f"{self.programs}/{program}", text.raw(script), 0o755)
        if is_the_command:
            self.words[0] = f"{self.programs}/{program}"


class Found(NamedTuple):
    """How to start a runner."""

    launcher: list[str]
    cwd: str


class Runner(Protocol):
    @property
    def flags(self) -> Flags: ...

    def inject(self, injection: Injection) -> None:
        """See to it that the probe loads, should the command end up starting this runner.

        It must fail safe: where a Makefile or a container drops a variable, the tests still run.
        """

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        """Arguments that select at least these tests. The probe narrows the run down to them.

        `paths` has the place of each test, from the working folder.
        """

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        """Arguments for a person to type, with no probe: these tests, as near in order as can be.

        They include those of the logged `options` that do not upset the order.
        """

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        """The options that repeat a run's order, where only a seed in its `output` can do that."""

    def detect(self, root: str, place: str) -> Found | None:
        """How to start this runner, if it serves that file or package."""
