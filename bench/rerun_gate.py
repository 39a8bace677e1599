"""The re-run gate."""

import json
from itertools import count
from pathlib import Path

from bench.harness import Bench, Command, suite


def long_log(folder: Path, lines: int) -> None:
    """Put old history, of failures that were each fixed, before a log's own lines."""
    log = folder / ".heal/attempts.jsonl"
    own, entry = (
        log.read_text(),
        {"v": 1, "time": "2020-01-01T00:00:00.000Z", "kind": "attempt", "worktree": "w"},
    )
    with log.open("w") as file:
        for number in range(lines):
            outcome = {"result": "passed", "clears": True} if number % 2 else {"result": "failed"}
            file.write(
                json.dumps(entry | outcome | {"test": f"tests/test_old.py::test_{number // 2}"})
                + "\n"
            )
        file.write(own)


def running(bench: Bench) -> None:
    folder, edits = bench.repository("run", suite(100)), count()
    gated = Command(
        folder,
        "heal run -- pytest -q",
        before=lambda: (folder / "app.py").write_text(f"x = {next(edits)}\n"),
    )
    bench.compare(
        "`heal run` on 2,000 quick tests",
        gated,
        "bare pytest",
        Command(folder, "pytest -q"),
        1.1,
        11,
    )
    refusals = []
    for name in ("long", "short"):
        folder = bench.repository(name, {"test_a.py": "def test_a():\n    assert 0\n"})
        bench.run(Command(folder, "heal run -- pytest", 1))
        refusals.append(Command(folder, "heal run -- pytest", 10))
    long_log(refusals[0].folder, 1_000_000)
    bench.compare("A decision with 1,000,000 log lines", refusals[0], "a new log", refusals[1], 1.2)


GROUPS = {"run": running}
