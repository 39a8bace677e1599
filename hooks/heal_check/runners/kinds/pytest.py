"""pytest."""

import os
from collections.abc import Sequence

from heal_check import system
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.hosts import python
from heal_check.runners.hosts.node import folders_above
from heal_check.runners.protocol import Flags, Found, Injection, Runner, without

_METADATA = b"Metadata-Version: 2.1\nName: heal-check-probe\nVersion: 1\n"
_ENTRY_POINTS = b"""[pytest11]
heal_check_probe = heal_check_probe
[tox]
heal_check_tox = heal_check_tox
"""
_SECTIONS = {
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}
_REORDERING = """-n --numprocesses --dist --random-order --random-order-seed --random-order-bucket
    --randomly-seed"""


class Pytest:
    flags = Flags(
        display="""-v --verbose -q --quiet --verbosity= -r= -s -l --showlocals --no-showlocals --tb=
            --color= --capture= --code-highlight= --no-header --no-summary --durations=
            --durations-min= --full-trace --show-capture= --disable-warnings
            --disable-pytest-warnings --junitxml= --junit-xml= --log-cli-level= --log-file=
            --setup-show --cov-report= --xfail-tb --no-fold-skipped --force-short-summary
            --cache-clear""",
        selection="""-k= -m= -x --exitfirst --maxfail= --lf --last-failed --ff --failed-first --nf
            --new-first --sw --stepwise --lfnf= --deselect= --ignore= --ignore-glob= --pyargs""",
        idle="""-h --help -V --version --co --collect-only --collectonly --fixtures
            --fixtures-per-test --markers --setup-plan --setup-only --cache-show""",
        other="""-p= -n= -c= -o= -W= --numprocesses= --dist= --rootdir= --basetemp= --import-mode=
            --timeout= --reruns= --ds= --override-ini= --confcutdir= --reuse-db --create-db --pdb
            --runxfail --strict-markers --doctest-modules --no-cov --log-level= --report-log=
            --json-report --html=""",
        detail="""-v -s --showlocals --tb=long --full-trace --log-cli-level --log-level --setup-show
            --durations --verbosity --capture=tee-sys -r=A -r=P""",
        hiding="--show-capture=no --disable-warnings --disable-pytest-warnings",
        reports="--junitxml --junit-xml --report-log --json-report --html --log-file",
        aliases={"--verbose": "-v", "-l": "--showlocals", "--capture=no": "-s"},
        bundled=True,
    )

    def inject(self, injection: Injection) -> None:
        """pytest and tox find the plugins by their entry points.

        A plugin that is named in PYTEST_PLUGINS would stop pytest wherever PYTHONPATH is lost.
        """
        python.install(injection, "heal_check_probe.py", "heal_check_hooks.py", "heal_check_tox.py")
        python.place(injection, "heal_check_probe-1.dist-info/METADATA", _METADATA)
        python.place(injection, "heal_check_probe-1.dist-info/entry_points.txt", _ENTRY_POINTS)
        if injection.given.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") and _keeps_path(injection.words):
            injection.append("PYTEST_PLUGINS", "heal_check_probe", ",")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        if len(tests) == 1:
            return [ids.moved(tests[0], paths[0])]
        # pytest runs nothing if one of the ids that it is given is gone.
        return list(dict.fromkeys(paths))

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, _REORDERING)
        if len(tests) > 1 and _shuffles(options):
            kept += ["-p", "no:randomly"]
        return [*map(ids.moved, tests, paths), *kept]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        if python.django_folder(root, place):
            return None
        folder = _project_folder(root, place)
        program = python.pytest_program(root)
        if not os.environ.get("VIRTUAL_ENV") and os.path.exists(f"{folder}/.venv/bin/pytest"):
            program = f"{folder}/.venv/bin/pytest"
        if program is None:
            if python.mentions(f"{root}/{place}", b"TestCase"):
                return None
            return Found(["python3", "-m", "pytest"], folder)
        beside = system.find_program(f"{os.path.dirname(program)}/python", os.environ)
        if beside is None:
            return Found([program], folder)
        return Found([beside, "-m", "pytest"], folder)


def _project_folder(root: str, place: str) -> str:
    """Where a file's tests are meant to start, since their settings may name relative paths.

    That is the nearest folder that configures pytest, or else the nearest that holds a project.
    """
    folders = folders_above(root, place)
    for folder in folders:
        if any(os.path.exists(f"{folder}/{name}") for name in ("pytest.ini", "pytest.toml")):
            return folder
        if any(python.mentions(f"{folder}/{name}", header) for name, header in _SECTIONS.items()):
            return folder
    for folder in folders:
        if any(os.path.exists(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py")):
            return folder
    return root


def _shuffles(options: Sequence[str]) -> bool:
    """Whether pytest-randomly, which needs no option, may be at work."""
    from glob import escape, glob  # Every run loads this module, and few need these.

    if "no:randomly" in options:
        return False
    if any(option.startswith("--randomly-") for option in options):
        return True
    program = system.find_program("pytest", os.environ)
    prefixes = [".venv", "venv", os.path.dirname(os.path.dirname(program or ""))]
    return any(glob(f"{escape(top)}/lib/*/site-packages/pytest_randomly") for top in prefixes)


def _keeps_path(words: Sequence[str]) -> bool:
    """Whether the command starts pytest so directly that PYTHONPATH is sure to reach it."""
    if "-I" in words or "-E" in words or words[0] in ("make", "sh", "bash", "env"):
        return False
    return any("pytest" in os.path.basename(word) for word in words)


RUNNER: Runner = Pytest()
