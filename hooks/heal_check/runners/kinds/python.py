"""What the Python runners share."""

import os

from heal_check import system
from heal_check.runners.protocol import PROBES, Injection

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
    for name in (*_SHARED, *names):
        place(injection, name, system.read_file(f"{PROBES}/{name}") or b"")
    injection.append("PYTHONPATH", f"{injection.cache}/probe", os.pathsep)


def place(injection: Injection, name: str, content: bytes) -> None:
    """Write a file beside the probes. One that is up to date keeps its compiled form."""
    path = f"{injection.cache}/probe/{name}"
    if system.read_file(path) != content:
        system.write_file(path, content)
