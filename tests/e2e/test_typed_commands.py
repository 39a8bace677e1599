"""Under the exports of `heal env`, a test command is gated as it is typed."""

import os
import shutil
import signal

import pytest

from support import BIN, ROOT, Repo, codes, require, wait_for
from support.tools import TOOLS

COUNTING_TEST = """
    %s
    test("adds", () => {
      fs.appendFileSync(process.env.COUNTER, "x");
      throw new Error("no");
    });
    """


def adopt(repo):
    """From here on, each command of the repository has the exports."""
    repo.heal("init", "--agent", "none")
    repo.commit()
    variables = repo.sh('eval "$(heal env)"; env -0').stdout.split("\0")[:-1]
    repo.env = dict(variable.split("=", 1) for variable in variables)
    return repo


def assert_is_gated(repo, command):
    repo.sh(command, code=codes.FAILED)
    refusal = repo.sh(command, code=codes.UNCHANGED).stderr
    assert "nothing changed" in refusal
    assert repo.executions == 1
    return refusal


def test_each_spelling_of_pytest_is_the_same_run_until_a_cause_is_given(repo):
    repo.write("t.sh", "python -m pytest -q\n")
    adopt(repo)
    assert "pytest -q --heal-cause=" in assert_is_gated(repo, "pytest -q")
    assert repo.log(kind="attempt")[0]["argv"] == ["pytest", "-q"]
    repo.sh("sh t.sh", code=codes.UNCHANGED)
    repo.sh("heal run -- pytest -q", code=codes.UNCHANGED)
    assert repo.executions == 1
    repo.sh("HEAL_CAUSE='the clock' sh t.sh", code=codes.FAILED)
    assert repo.log(kind="retry")[0]["cause"] == "the clock"


def test_a_runner_inside_coverage_hands_itself_over(repo):
    repo.write(".gitignore", ".coverage\n")
    assert_is_gated(adopt(repo), "coverage run -m pytest -q")


def test_unittest_hands_itself_over(empty):
    empty.write(
        "test_a.py",
        """
        import os, pathlib, unittest

        class A(unittest.TestCase):
            def test_a(self):
                with pathlib.Path(os.environ["COUNTER"]).open("a") as file:
                    file.write("x")
                self.fail()
        """,
    )
    assert_is_gated(adopt(empty), "python -munittest")


def test_an_old_python_hands_itself_over(repo):
    python = require("python3.8", TOOLS / "python3.8/bin")
    assert_is_gated(adopt(repo), f"{python} -m pytest -q")


@pytest.mark.parametrize(
    ("command", "head"),
    [
        ("npm test --silent", 'import fs from "node:fs"; import { test } from "vitest";'),
        ("node --test", 'const fs = require("node:fs"), { test } = require("node:test");'),
        ("bun test", 'import fs from "node:fs"; import { test } from "bun:test";'),
        ("jest", 'const fs = require("node:fs");'),
        ("mocha --ui tdd a.test.js", 'const fs = require("node:fs");'),
        ("playwright test", 'import fs from "node:fs"; import { test } from "@playwright/test";'),
    ],
)
def test_a_javascript_runner_hands_itself_over(node, command, head):
    if command == "bun test":
        node.env["PATH"] += f":{os.path.dirname(require('bun'))}"
    node.write("package.json", '{"scripts": {"test": "vitest run"}}')
    node.write("a.test.js", COUNTING_TEST % head)
    refusal = assert_is_gated(adopt(node), command)
    retry = refusal.partition("Outside cause?")[2].partition("\n")[0].strip()
    assert retry.startswith(command.removesuffix(" --silent"))
    if command.startswith("node"):  # It alone reads its options before the stub can.
        node.sh(retry, code=codes.FAILED)
        (entry,) = node.log(kind="retry")
        assert (entry["argv"], entry["cause"]) == (["node", "--test"], "what was wrong")


def test_go_hands_itself_over_for_tests_alone(go):
    go.write(
        "a_test.go",
        """
        package shop

        import ("os"; "testing")

        func TestA(t *testing.T) {
            file, _ := os.OpenFile(os.Getenv("COUNTER"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
            file.WriteString("x")
            t.Fail()
        }
        """,
    )
    adopt(go)
    assert go.sh("go version").stdout.startswith("go version")
    assert "TestA" in go.sh("go test -list .").stdout
    assert_is_gated(go, "go test ./...")


def test_another_repository_is_left_alone(repo):
    repo.sh("cp -r . ../other")
    other = Repo(repo.path.parent / "other", adopt(repo).env)
    for _ in range(2):
        other.sh("pytest -q", code=codes.FAILED)
    assert not (other.path / ".heal").exists()


def test_a_runner_that_a_test_starts_is_left_alone(empty):
    empty.write("inner/check_it.py", "def test_inner():\n    assert False\n")
    empty.write(
        "test_outer.py",
        """
        import os, subprocess

        def test_outer():
            env = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH", "HEAL_TYPED")}
            env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            for _ in range(2):
                assert subprocess.run(["pytest", "inner/check_it.py"], env=env).returncode == 1
        """,
    )
    adopt(empty).sh("pytest -q")
    assert len(empty.log(kind="run")) == 1


def test_with_heal_gone_or_broken_commands_run_as_without_it(repo):
    """Each time heal has just been seen to work, and the stub has a record of that."""
    package = repo.path.parent / "copy/heal_check"
    shutil.copytree(ROOT / "hooks/heal_check", package)
    launcher = f'#!/bin/sh\nPYTHONPATH={package.parent} exec {BIN}/heal "$@"\n'
    adopt(repo)
    for damage in (
        "git clean -qfdx",
        "printf '#!/bin/sh\\necho crash >&2; exit 2\\n' >.heal/heal",
        "printf '#!/missing/python\\n' >.heal/heal",
        "echo 'broken =' >heal.toml",
        f"echo 'broken =' >{package}/rerun/gate.py",
        f"rm {package}/errors.py",
    ):
        repo.git("checkout", "heal.toml")
        repo.write(".heal/heal", launcher).chmod(0o755)
        repo.sh(f'"$HEAL_TYPED/hand-over" --ready; {damage}')
        assert "1 failed" in repo.sh("pytest -q", code=codes.FAILED).stdout
        assert not (repo.path / ".heal/attempts.jsonl").exists()
    assert repo.executions == 6
    assert repo.sh(f"{require('node')} -p 1+1").text == "2\n"


def test_heal_is_not_started_again_only_to_see_that_it_starts(empty):
    launcher = f'#!/bin/sh\nprintf x >>"$COUNTER"\nexec {BIN}/heal "$@"\n'
    adopt(empty).write(".heal/heal", launcher)
    empty.sh('touch -t 200001010000 .heal/heal; mkdir sub; "$HEAL_TYPED/hand-over" --ready')
    # A coarse clock may make two dates equal.
    empty.sh("touch -t 210001010000 .heal/cache/started-from")
    empty.sh('"$HEAL_TYPED/hand-over" --ready; cd sub; "$HEAL_TYPED/hand-over" --ready')
    assert empty.executions == 1


def test_any_other_python_process_is_as_it_was(repo):
    repo.write("own/sitecustomize.py", "import sys\nprint('own', file=sys.stderr)\n")
    repo.env["PYTHONPATH"] = str(repo.path / "own")
    show = "python -c 'import sys; print(sys.path)' pytest"
    before = repo.sh(show).text
    assert adopt(repo).sh(show).text == before
    assert before.endswith("own\n")
    assert "pytest" in repo.sh("pytest --version").stdout
    assert not (repo.path / ".heal/attempts.jsonl").exists()


def test_ending_a_typed_node_runner_ends_its_tests(node):
    node.write(
        "a.test.js",
        """
        it("waits", () => {
          require("fs").writeFileSync(process.env.COUNTER, String(process.pid));
          return new Promise((done) => setTimeout(done, 120000));
        }).timeout(0);
        """,
    )
    process = adopt(node).start("mocha", "a.test.js")
    wait_for(lambda: node.executions)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    with pytest.raises(ProcessLookupError):
        os.kill(int(node.read("../executions")), 0)


def test_a_data_folder_that_cannot_be_written_is_named(repo):
    result = repo.heal("env", env={"XDG_DATA_HOME": "/dev/null"}, code=codes.UNREACHABLE)
    assert result.stdout == ""
    assert "XDG_DATA_HOME" in result.stderr
