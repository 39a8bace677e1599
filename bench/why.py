"""`heal why`: how many runs its searches take, and what a scratch folder costs."""

import json
import math
import subprocess
from pathlib import Path

from bench.harness import Bench, Command

LAY_OUT = """import os, sys, time
from heal_check.execution.command import remove_folder
from heal_check.execution.scratch.folder import Scratch
from heal_check.git.repo import Repo

os.makedirs(".heal/runs/bench")
repo = Repo()
first = repo.resolve("HEAD~1")
second = repo.resolve("HEAD")
started = time.perf_counter()
scratch = Scratch(repo, os.path.abspath(".heal/runs/bench"))
scratch.show(first, {})
if sys.argv[1] == "further":
    started = time.perf_counter()
    scratch.show(second, {})
print(time.perf_counter() - started, file=sys.stderr)
remove_folder(os.path.abspath(".heal/runs/bench"))
"""

VICTIM = "import app\n\n\ndef test_victim():\n    assert app.x == 1\n"
EARLIER_TESTS = """import app
import pytest


@pytest.mark.parametrize("number", range({size}))
def test_step(number):
    if number == {culprit}:
        app.x = 2
"""


def report_runs(bench: Bench, folder: Path, what: str, cause: str, goal: int) -> None:
    bench.run(Command(folder, "heal run -- pytest -q", 1))
    command = ["heal", "why", "test_victim", "--json"]
    answer = json.loads(subprocess.check_output(command, cwd=folder, env=bench.env))
    verdict = f"{goal} runs"
    if answer["cause"] != cause or answer["runs"] > goal:
        verdict += ", missed"
    print(f"| `heal why`: {what} | | {answer['runs']} runs | {verdict} |", flush=True)


def searches(bench: Bench) -> None:
    project = {"app.py": "x = 1\n", "test_z.py": VICTIM, ".gitignore": "__pycache__\n"}

    earlier = EARLIER_TESTS.format(size=1000, culprit=333)
    folder = bench.repository("polluted", project | {"test_a.py": earlier})
    goal = math.floor(math.log2(1000)) + 8
    report_runs(bench, folder, "a polluter among 1,000 tests", "order-dependent", goal)

    folder = bench.repository("commits", project)
    commits = """sh: git switch -qc work
    for n in $(seq 100); do
        if [ $n = 37 ]; then echo 'x = 2' > app.py; else echo $n > notes.txt; fi
        git add -A; git commit -qm $n
    done"""
    bench.run(Command(folder, commits))
    goal = math.floor(math.log2(100)) + 8
    report_runs(bench, folder, "a commit among 100", "regression", goal)

    folder = bench.repository("edited", project)
    (folder / "app.py").write_text("x = 22\n")
    report_runs(bench, folder, "an uncommitted regression", "regression", 4)

    folder = bench.repository("old", project | {"app.py": "x = 2\n"})
    (folder / "app.py").write_text("x = 2\ny = 0\n")
    report_runs(bench, folder, "an old failure", "old", 4)


def scratch_folder(bench: Bench) -> None:
    paths = [f"pkg{number // 1000}/sub{number // 50}/m{number}.py" for number in range(10_000)]
    folder = bench.repository("scratch", {path: f"x = {path!r}\n" for path in paths})
    for path in paths[::1000]:
        (folder / path).write_text("x = 0\n")
    bench.run(Command(folder, "git commit -qam two"))
    (bench.folder / "lay_out.py").write_text(LAY_OUT)

    def remove_worktree() -> None:
        bench.run(Command(folder, "sh: rm -rf ../scratch-worktree; git worktree prune"))

    add = Command(
        folder, "git worktree add -q --detach ../scratch-worktree", before=remove_worktree
    )
    first = Command(folder, "python ../lay_out.py first", times_itself=True)
    further = first._replace(words="python ../lay_out.py further")
    bench.compare("A scratch folder of 10,000 files", first, "`git worktree add`", add, 1.0, 7)
    bench.compare("A further tree there, 10 files apart", further, "the same", add, None, 7)


GROUPS = {"why": searches, "scratch": scratch_folder}
