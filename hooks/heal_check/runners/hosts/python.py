"""What the Python runners share."""

import os
import sys
from collections.abc import Sequence

from heal_check import system
from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners import RUNNERS
from heal_check.runners.protocol import PROBES, Injection

_MAX_NAMES = 200
_SHARED = (
    "heal_check_channel.py",
    "heal_check_failure.py",
    "heal_check_imports.py",
    "heal_check_reach.py",
    "heal_check_recorder.py",
    "heal_check_tracer.py",
    "heal_check_watch.py",
)


def install(injection: Injection, *names: str) -> None:
    """Put probes on the PYTHONPATH, in a folder that holds nothing else that could be imported."""
    for name in sorted({*_SHARED, *names} - injection.prepared):
        _copy_probe(injection, name)
        injection.prepared.add(name)
    injection.append("PYTHONPATH", f"{injection.cache}/probe", os.pathsep)


def _copy_probe(injection: Injection, name: str) -> None:
    """With its compiled form, which serves as long as the file has the same time and size."""
    source = f"{PROBES}/{name}"
    folder = f"{injection.cache}/probe"
    if not place(injection, name, system.read_file(source) or b""):
        return
    stem = name.removesuffix(".py")
    for outdated in system.list_folder(f"{folder}/__pycache__"):
        if outdated.startswith(f"{stem}."):
            system.remove_file(f"{folder}/__pycache__/{outdated}")
    compiled = f"__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
    content = system.read_file(f"{PROBES}/{compiled}")
    if content:
        status = os.stat(source)
        os.utime(f"{folder}/{name}", ns=(status.st_atime_ns, status.st_mtime_ns))
        system.write_file(f"{folder}/{compiled}", content)


def interpreter(root: str) -> str:
    """The project's own: an active environment's, one in the repository, or PATH's."""
    if not os.environ.get("VIRTUAL_ENV"):
        for name in (".venv", "venv"):
            if os.path.exists(f"{root}/{name}/bin/python"):
                return f"{root}/{name}/bin/python"
    return "python3"


def pytest_program(root: str) -> str | None:
    local = [f"{root}/{name}/bin/pytest" for name in (".venv", "venv")]
    if os.environ.get("VIRTUAL_ENV"):
        local = []
    return next(filter(os.path.exists, local), None) or system.find_program("pytest", os.environ)


def mentions(path: str, word: bytes) -> bool:
    return word in (system.read_file(path) or b"")


def django_folder(root: str, place: str) -> str | None:
    """The folder of the manage.py that runs a test file, unless pytest is set up for Django."""
    if not mentions(f"{root}/{place}", b"TestCase"):
        return None
    folder = os.path.dirname(f"{root}/{place}")
    while not os.path.exists(f"{folder}/manage.py"):
        if folder == root or not folder.startswith(root):
            return None
        folder = os.path.dirname(folder)
    names = (*RUNNERS["pytest"].configs, "conftest.py")
    if any(mentions(f"{top}/{name}", b"pytest") for top in (folder, root) for name in names):
        return None
    return folder


def name_patterns(tests: Sequence[TestId]) -> list[str]:
    """unittest's `-k` options, if each id names a test and there are not too many."""
    if len(tests) > _MAX_NAMES or not all(len(ids.parts(test)) > 1 for test in tests):
        return []
    return [word for test in tests for word in ("-k", "*." + ".".join(ids.parts(test)))]


def dotted(test: TestId, path: str) -> str:
    return ".".join([path.removesuffix(".py").replace("/", "."), *ids.parts(test)])


def place(injection: Injection, name: str, content: bytes) -> bool:
    """Write a file beside the probes, unless it is up to date. Returns whether it was written."""
    path = f"{injection.cache}/probe/{name}"
    if system.read_file(path) == content:
        return False
    system.write_file(path, content)
    return True
