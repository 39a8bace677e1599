"""Installs heal as a user would, and times commands against each other."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]

# Linux starts a process's peak memory at its parent's, so the command needs a smaller parent.
WEIGH = """import os, sys
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(child, 0)
print(f"\\n{usage.ru_maxrss / 1024}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
WEIGH_HEAL = """import resource, sys
from heal_check.cli import main
code = main(sys.argv[2:])
print(f"\\n{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}", file=sys.stderr)
sys.exit(code)
"""

BARE = "`python -c pass`"


def suite(files: int, tests: int = 20) -> dict[str, str]:
    def source(file: int) -> str:
        return "import pytest\n" + "".join(
            f"\n\ndef test_{n}():\n    value = {file}\n    assert value + {n} >= 0\n"
            for n in range(tests)
        )

    return {f"tests/t{file // 100}/test_{file}.py": source(file) for file in range(files)} | {
        "app.py": "x = 1\n"
    }


class Command(NamedTuple):
    folder: Path
    words: str
    """Split at spaces and started directly, unless it begins with `sh:`."""
    code: int = 0
    before: Callable[[], object] = lambda: None
    """Runs first, and is not timed."""
    data: bytes = b""
    times_itself: bool = False
    """It prints the seconds that count to standard error."""


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv = folder / "venv"
        uv = str(Path(sys.executable).parent / "uv")
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
        packages = [
            "--reinstall-package",
            "heal-check",
            f"{ROOT}[postgres,mysql]",
            "pytest",
            "tamperguard==0.2.0",
        ]
        subprocess.run(
            [uv, "pip", "install", "-q", "--compile-bytecode", "--python", venv, *packages],
            check=True,
        )
        self.env = {
            "PATH": f"{venv}/bin:{os.environ['PATH']}",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
        }
        self.env |= {
            f"GIT_{who}_{what}": "bench"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        }
        self.python = Command(folder, "python -c pass")

    def repository(self, name: str, files: Mapping[str, str]) -> Path:
        for path, content in files.items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_text(content)
        time.sleep(1.1)  # git reads a file again for as long as it is no older than the index.
        self.run(
            Command(
                self.folder / name,
                "sh: git init -qb main; git add -A; git -c gc.auto=0 commit -qm one",
            )
        )
        return self.folder / name

    def run(self, command: Command, launcher: Sequence[str] = ()) -> tuple[float, bytes]:
        """Seconds, and standard error."""
        command.before()
        words = (
            ["sh", "-ec", command.words[3:]]
            if command.words.startswith("sh:")
            else command.words.split()
        )
        started = time.perf_counter()
        done = subprocess.run(
            [*launcher, *words],
            cwd=command.folder,
            env=self.env,
            input=command.data,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
            start_new_session=True,  # With no terminal, as under an agent.
        )
        seconds = time.perf_counter() - started
        if done.returncode != command.code:
            sys.exit(f"bench: `{command.words}` exited {done.returncode}: {done.stderr.decode()}")
        return float(done.stderr) if command.times_itself else seconds, done.stderr

    def compare(
        self,
        what: str,
        ours: Command,
        against: str,
        theirs: Command,
        goal: float | None,
        rounds: int = 21,
        *,
        cpu: bool = False,
    ) -> None:
        """The median of each round's ratio, after one round to warm up."""
        times = [(self._time(ours, cpu), self._time(theirs, cpu)) for _ in range(rounds + 1)][1:]
        ratio = statistics.median(first / second for first, second in times)
        first, second = (statistics.median(side) * 1000 for side in zip(*times, strict=True))
        measured = f"{ratio:.2f}x ({first:.0f} / {second:.0f} ms)"
        print(f"| {what} | {against} | {measured} | {_verdict(ratio, goal, 'x')} |", flush=True)

    def peak(self, what: str, command: Command, goal: int = 100) -> None:
        """The megabytes of the command's largest process."""
        self._report_peak(what, self.run(command, [sys.executable, "-IS", "-c", WEIGH])[1], goal)

    def own_peak(self, what: str, command: Command, goal: int) -> None:
        """The megabytes of heal's own process."""
        self._report_peak(what, self.run(command, ["python", "-c", WEIGH_HEAL])[1], goal)

    def _report_peak(self, what: str, errors: bytes, goal: int) -> None:
        megabytes = float(errors.split()[-1])
        verdict = _verdict(megabytes, goal, " MB")
        print(f"| Peak memory: {what} | | {megabytes:.0f} MB | {verdict} |", flush=True)

    def _time(self, command: Command, cpu: bool) -> float:
        before = _cpu_seconds()
        seconds, _ = self.run(command)
        if cpu:
            return _cpu_seconds() - before
        return seconds


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _verdict(measured: float, goal: float | None, unit: str) -> str:
    if goal is None:
        return ""
    if measured > goal:
        return f"{goal:g}{unit}, missed"
    return f"{goal:g}{unit}"
