"""Loaded by every Python process of a run.

It starts the unittest probe if unittest runs tests, and stops a pytest that heal has started early.
It must cost other processes nothing, so it imports only what Python has loaded by then.
"""

import os
import sys
from importlib.machinery import PathFinder

_HERE = os.path.dirname(__file__)

_WORD = os.environ.pop("HEAL_HEAD_START", None)


class _Barrier:
    """pytest loads its own plugins last of itself, and only then reads the project's settings."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "_pytest.helpconfig":
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            _wait_for_heal()


def _wait_for_heal() -> None:
    """`runners/waiting.py` is the other end."""
    with open(int(_WORD or ""), "rb") as pipe:
        words = pipe.read().split(b"\0")
    if words.pop() != b"go":
        os._exit(1)
    for word in words:
        name, _, value = word.partition(b"=")
        os.environb[name] = value


class _Finder:
    """Waits for unittest to load. By `unittest.main`, its cases and suites are there."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "unittest.main":
            # A new list, since Python is in the middle of going through this one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            try:
                _install()
            except Exception:  # The tests run all the same, and heal notices the silence.
                pass


def _install() -> None:
    """Probe from the first use of unittest's runner, or from now if that is sure to come."""
    runner = __import__("unittest.runner", fromlist=["TextTestRunner"]).TextTestRunner
    run = runner.run

    def probed_run(self: object, suite: object) -> object:
        if "HEAL_PROBE" not in os.environ:  # pytest has taken it, or an outer run.
            return run(self, suite)
        return __import__("heal_check_unittest").run_suite(run, self, suite)

    runner.run = probed_run
    words = getattr(sys, "orig_argv", sys.argv)
    is_a_worker = "--multiprocessing-fork" in words
    is_sure = "_pytest" not in sys.modules and ("unittest" in words or "test" in words)
    if is_a_worker or is_sure:
        __import__("heal_check_unittest").connect(is_a_worker)


def _load_hidden() -> None:
    """Load the sitecustomize that this one hides."""
    index = sys.path.index(_HERE)
    spec = PathFinder.find_spec("sitecustomize", sys.path[index + 1 :])
    if spec is None or spec.loader is None:
        return
    from importlib.util import module_from_spec

    del sys.path[index]  # It may look for a hidden one in turn.
    try:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])
    finally:
        sys.path.insert(index, _HERE)


if _HERE in sys.path:
    _load_hidden()
if sys.version_info >= (3, 8):  # noqa: UP036 - any Python may load this
    if _WORD or "HEAL_PROBE" in os.environ or "HEAL_PROBE_UNITTEST" in os.environ:
        sys.meta_path.insert(0, _Finder())
if _WORD:
    sys.meta_path.insert(0, _Barrier())
