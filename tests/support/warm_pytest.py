"""Runs real pytest in many folders, for the price of importing it once.

As a script, it reads a folder from each line, runs pytest there in a fork of itself, and prints
the exit code. The output goes to a file in that folder.
"""

import importlib
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from _pytest.config import default_plugins

OUTPUT = "output.txt"


@contextmanager
def started(env):
    """Gives a function that runs pytest in a folder, and returns its exit code and output."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-P", __file__]
    with subprocess.Popen(command, env=env, text=True, **pipes) as server:

        def run(folder):
            print(folder, file=server.stdin, flush=True)
            code = int(server.stdout.readline())
            return code, (folder / OUTPUT).read_text()

        yield run


def _run_in(folder):
    os.chdir(folder)
    with open(OUTPUT, "w") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
        code = pytest.main(["--tb=line", "--assert=plain", "-p", "no:cacheprovider"])
        sys.stdout.flush()
    return code


def _serve():
    for plugin in default_plugins:
        importlib.import_module(f"_pytest.{plugin}")
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            os._exit(_run_in(line.rstrip("\n")))
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


if __name__ == "__main__":
    _serve()
