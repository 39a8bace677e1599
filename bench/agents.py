"""The agent hook as it is installed, and typed commands."""

import json
import subprocess
from itertools import count
from pathlib import Path

from bench.harness import BARE, Bench, Command, suite

_ROUNDS = 41


def _adopted(bench: Bench, name: str) -> Path:
    files = {f"src/m{number // 100}/m{number}.py": "x = 1\n" for number in range(2000)}
    folder = bench.repository(name, files | suite(1, 1))
    bench.run(Command(folder, "sh: heal init --agent claude; git add -A; git commit -qm init"))
    return folder


def hooks(bench: Bench) -> None:
    folder = _adopted(bench, "agent")
    settings = json.loads((folder / ".claude/settings.json").read_text())
    installed = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    bench.run(Command(folder, "heal run -- pytest -q"))
    command = {"tool_name": "Bash", "tool_input": {"command": "git status -s | head"}}
    for what, payload, goal in (
        ("an unrelated command", {"hook_event_name": "PreToolUse", **command}, 2),
        ("the end of a turn with nothing failing", {"hook_event_name": "Stop"}, 3),
    ):
        hook = Command(folder, f"sh: {installed}", data=json.dumps(payload).encode())
        bench.compare(
            f"The agent hook as installed, {what}", hook, BARE, bench.python, goal, _ROUNDS
        )


def typed(bench: Bench) -> None:
    folder = _adopted(bench, "typed")
    exports = subprocess.check_output(["heal", "env"], cwd=folder, env=bench.env, text=True)
    edits = count()

    def edit() -> None:
        (folder / "app.py").write_text(f"x = {next(edits)}\n")

    for what, words, goal in (
        ("A typed `pytest` that hands itself over, after an edit", "pytest -q", 1.4),
        ("A Python process that runs no test, under `heal env`", "python -c pass", 1.1),
        ("A Node process that runs no test, under `heal env`", "node -e 0", 1.1),
    ):
        ours = Command(folder, f"sh: {exports}exec {words}", before=edit)
        theirs = Command(folder, f"sh: exec {words}", before=edit)
        bench.compare(what, ours, f"bare `{words}`", theirs, goal, _ROUNDS)


GROUPS = {"agent-hook": hooks, "typed": typed}
