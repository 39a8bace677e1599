"""pytest."""

import os

from heal_check import system
from heal_check.model.ids import TestId
from heal_check.runners import Flags

PROGRAMS = (("pytest",), ("py.test",))
SUFFIXES = (".py",)
FLAGS = Flags(
    display="-v --verbose -q --quiet --verbosity= -r= -s -l --showlocals --no-showlocals --tb= --color= --capture= "
    "--code-highlight= --no-header --no-summary --durations= --durations-min= --full-trace --show-capture= "
    "--disable-warnings --disable-pytest-warnings --junitxml= --junit-xml= --log-cli-level= --log-file= --setup-show "
    "--cov-report= --xfail-tb --no-fold-skipped --force-short-summary --cache-clear",
    selection="-k= -m= -x --exitfirst --maxfail= --lf --last-failed --ff --failed-first --nf --new-first --sw "
    "--stepwise --lfnf= --deselect= --ignore= --ignore-glob= --pyargs",
    idle="-h --help -V --version --co --collect-only --collectonly --fixtures --fixtures-per-test --markers "
    "--setup-plan --setup-only --cache-show",
    other="-p= -n= -c= -o= -W= --numprocesses= --dist= --rootdir= --basetemp= --import-mode= --timeout= --reruns= "
    "--ds= --override-ini= --confcutdir= --reuse-db --create-db --pdb --runxfail --strict-markers "
    "--doctest-modules --no-cov",
    bundled=True,
)


def single(test: TestId, path: str) -> list[str]:
    return [path + test[test.find("::") :] if "::" in test else path]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    """The project's own interpreter: an active environment, one in the repository, or what PATH has."""
    local = [
        f"{root}/{name}/bin/python"
        for name in (".venv", "venv")
        if os.path.exists(f"{root}/{name}/bin/pytest")
    ]
    if local and not os.environ.get("VIRTUAL_ENV"):
        return [local[0], "-m", "pytest"], root
    if program := system.find_program("pytest", os.environ):
        beside = system.find_program(f"{os.path.dirname(program)}/python", os.environ)
        return [beside, "-m", "pytest"] if beside else ["pytest"], root
    return ["python3", "-m", "pytest"], root
