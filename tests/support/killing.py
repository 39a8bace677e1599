"""Runs heal, and kills it at its Nth call of some functions.

python killing.py N FUNCTION,... ARGS...
"""

import os
import pkgutil
import signal
import sys
from itertools import count
from pathlib import Path

KILLED = -signal.SIGKILL
_TOTAL = "steps in all: "


def killed_at(repo, number, functions, *args):
    return repo.run(sys.executable, "-P", Path(__file__), number, ",".join(functions), *args)


def at_each_step(repo, functions, *args, prepare=lambda: None, stride=1, kills=None):
    """Yield after each killed run of a command, for as long as it has a later step to be killed at.

    With `kills`, about that many steps are picked, evenly spread.
    """

    def run(number):
        prepare()
        return killed_at(repo, number, functions, *args)

    if kills:
        steps = int(run(0).stderr.rpartition(_TOTAL)[2])
        stride = max(1, steps // kills)
    for number in count(1, stride):
        result = run(number)
        if result.returncode != KILLED:
            assert number > 2, result.text
            return
        yield number


def main():
    fatal_call = int(sys.argv[1])
    calls = count(1)

    def fatal(function):
        def wrapper(*args, **options):
            if next(calls) == fatal_call:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*args, **options)

        return wrapper

    for target in sys.argv[2].split(","):
        place, _, name = target.rpartition(".")
        owner = pkgutil.resolve_name(place)
        setattr(owner, name, fatal(getattr(owner, name)))
    code = pkgutil.resolve_name("heal_check.cli:main")(sys.argv[3:])
    if not fatal_call:
        print(f"{_TOTAL}{next(calls) - 1}", file=sys.stderr)
    sys.exit(code)


if __name__ == "__main__":
    main()
