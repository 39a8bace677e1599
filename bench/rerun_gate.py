"""The re-run gate: what it adds to a run, and how fast it refuses one."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

from bench.harness import ROOT, Bench, Command, suite

FAILED = 1
UNCHANGED = 10
NO_CAP = "max_attempts = 100000\n"
APP = "def status():\n    return {}\n"
ONE_TEST = "import app\n\n\ndef test_one():\n    assert app.status() {}\n"


def editing(path: Path, template: str) -> Callable[[], object]:
    """An edit that makes each run a new attempt."""
    numbers = count(1000)
    return lambda: path.write_text(template.replace("{}", str(next(numbers))))


def failing_tests(number: int) -> str:
    tests = (f"\n\ndef test_{n}():\n    assert app.status() == {n}\n" for n in range(number))
    return "import app\n" + "".join(tests)


def whole_suite(bench: Bench) -> None:
    folder = bench.repository("run", suite(100))
    gated = Command(folder, "heal run -- pytest -q", before=editing(folder / "app.py", APP))
    bare = Command(folder, "pytest -q")
    bench.compare("`heal run` on 2,000 quick tests", gated, "bare pytest", bare, 1.1, 11)

    files = suite(99) | {"test_red.py": failing_tests(20), "heal.toml": NO_CAP}
    folder = bench.repository("red", files)
    gated = Command(folder, "heal run -- pytest -q", FAILED, editing(folder / "app.py", APP))
    bare = Command(folder, "pytest -q", FAILED)
    bench.compare("The same, with 20 of them failing", gated, "bare pytest", bare, None, 11)


def usual_step(bench: Bench) -> None:
    """One test after one edit, in a repository of 2,000 files."""
    files = {f"src/p{n // 100}/m{n}.py": f"X = {n}\n" for n in range(2000)}
    files |= {"test_green.py": ONE_TEST.format("> 0"), "test_red.py": ONE_TEST.format("== 0")}
    folder = bench.repository("step", files | {"app.py": APP.format(1), "heal.toml": NO_CAP})
    edit = editing(folder / "app.py", APP)
    rows = (
        ("`heal run` on one passing test, after an edit", "test_green.py", 0, 1.25),
        ("The same, failing, with its reach", "test_red.py", FAILED, 1.35),
    )
    for what, file, code, goal in rows:
        bare = Command(folder, f"pytest -q {file}", code)
        gated = Command(folder, f"heal run -- {bare.words}", code, edit)
        bench.compare(what, gated, "bare pytest", bare, goal)
    refused = Command(folder, gated.words, UNCHANGED)
    bench.compare("A refused repeat, with its replay", refused, "bare pytest", bare, 0.25)


def usual_step_elsewhere(bench: Bench) -> None:
    """The same step under Vitest and `go test`."""
    programs = f"{ROOT}/tests/fixtures/node/node_modules/.bin:{ROOT}/.tools/go/bin"
    bench.env |= {"PATH": f"{bench.env['PATH']}:{programs}", "GOTOOLCHAIN": "local"}
    if not shutil.which("go", path=bench.env["PATH"]):
        sys.exit("bench: go is not installed. `make tools` installs it where it can.")
    files = {f"data/p{n // 100}/m{n}.txt": f"{n}\n" for n in range(2000)}
    files |= {"heal.toml": NO_CAP, ".gitignore": "node_modules\n", "package.json": "{}"}
    files["go.mod"] = "module example.com/app\n\ngo 1.22\n"
    for name, check in (("Green", "> 0"), ("Red", "== 0")):
        files[f"{name}.test.js"] = (
            'import { expect, test } from "vitest";\nimport status from "./app.js";\n'
            f'test("one", () => expect(status() {check}).toBe(true));\n'
        )
        files[f"{name}_test.go"] = (
            'package app\n\nimport "testing"\n\n'
            f"func Test{name}(t *testing.T) {{ if !(Status() {check}) {{ t.Fail() }} }}\n"
        )
    folder = bench.repository("elsewhere", files)
    os.symlink(ROOT / "tests/fixtures/node/node_modules", folder / "node_modules")
    bench.run(Command(folder, "heal init --agent none"))
    exports = subprocess.check_output(["heal", "env"], cwd=folder, env=bench.env, text=True)
    runners = (
        ("Vitest", "vitest run {}.test.js", "app.js", "export default () => {};\n"),
        (
            "`go test`",
            "go test -run {} .",
            "app.go",
            "package app\nfunc Status() int { return {} }",
        ),
    )
    for runner, words, app, source in runners:
        edit = editing(folder / app, source)
        for name, how, code in (("Green", "passing", 0), ("Red", "failing", FAILED)):
            bare = Command(folder, words.format(name), code, edit)
            gated = Command(folder, f"heal run -- {bare.words}", code, edit)
            what = f"`heal run` on one {how} test under {runner}"
            bench.compare(what, gated, "the bare runner", bare, None, 7)
        bare = Command(folder, f"sh: exec {words.format('Green')}", before=edit)
        typed = bare._replace(words=f"sh: {exports}exec {words.format('Green')}")
        bench.compare(f"The passing one, typed, under {runner}", typed, "the same", bare, None, 7)


def many_failures(bench: Bench) -> None:
    folder = _all_failing(bench, 2000)
    command = "heal run -- pytest -q --tb=line"
    bench.run(Command(folder, command, FAILED))
    log = folder / ".heal/attempts.jsonl"
    before = log.stat().st_size
    bench.run(Command(folder, command, UNCHANGED))
    kilobytes = (log.stat().st_size - before) / 1024
    print(
        f"| What a refusal of 2,000 failing tests adds to the log | | {kilobytes:.0f} KB | 200 KB |"
    )

    def forget(folder: Path) -> Callable[[], object]:
        return lambda: shutil.rmtree(folder / ".heal", ignore_errors=True)

    folder = _all_failing(bench, 5000)
    gated = Command(folder, command, FAILED, forget(folder))
    bare = Command(folder, "pytest -q --tb=line", FAILED)
    bench.compare("5,000 failing tests, CPU time", gated, "bare pytest", bare, 1.3, 7, cpu=True)


def memory(bench: Bench) -> None:
    folder = _all_failing(bench, 20_000)
    words = "heal run -- pytest -q --tb=no"
    edit = editing(folder / "app.py", APP.format("-{}"))
    # The runner is a child of heal's, and larger than heal, so heal weighs itself.
    bench.own_peak("20,000 failing tests", Command(folder, words, FAILED), 150)
    bench.own_peak("their refused repeat", Command(folder, words, UNCHANGED), 150)
    for attempt in ("second", "third"):
        bench.own_peak(f"their {attempt} attempt", Command(folder, words, FAILED, edit), 150)


def _all_failing(bench: Bench, number: int) -> Path:
    files = {f"test_{n}.py": failing_tests(20) for n in range(number // 20)}
    return bench.repository(f"failing{number}", files | {"app.py": APP.format(-1)})


def long_log(bench: Bench) -> None:
    refusals = []
    for name in ("long", "short"):
        folder = bench.repository(name, {"test_a.py": "def test_a():\n    assert 0\n"})
        bench.run(Command(folder, "heal run -- pytest", FAILED))
        refusals.append(Command(folder, "heal run -- pytest", UNCHANGED))
    _prepend_history(refusals[0].folder / ".heal/attempts.jsonl", 1_000_000)
    bench.compare("A decision with 1,000,000 log lines", refusals[0], "a new log", refusals[1], 1.2)


def _prepend_history(log: Path, lines: int) -> None:
    """Old failures that were each fixed."""
    own = log.read_text()
    common = {"v": 1, "time": "2020-01-01T00:00:00.000Z", "kind": "attempt", "worktree": "w"}
    with log.open("w") as file:
        for number in range(lines // 2):
            entry = common | {"test": f"tests/test_old.py::test_{number}"}
            print(json.dumps(entry | {"result": "failed"}), file=file)
            print(json.dumps(entry | {"result": "passed", "clears": True}), file=file)
        file.write(own)


GROUPS = {
    "run": whole_suite,
    "step": usual_step,
    "step-elsewhere": usual_step_elsewhere,
    "failures": many_failures,
    "failures-memory": memory,
    "log": long_log,
}
