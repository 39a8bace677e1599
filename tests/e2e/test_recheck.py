"""`heal recheck`."""

import json
import os

import pytest

from support import codes
from support.quarantining import (
    FILE,
    PASSES_EVERY_OTHER_TIME,
    QUARANTINE,
    type_a_skip,
    verdict,
)

COUNTS_RUNS = 'import os\nopen(os.environ["COUNTER"], "a").write("x")\n'


def recheck(repo, *args):
    """The results by test name."""
    results = repo.heal("recheck", "--json", *args).json()["tests"]
    return {result["test"].rpartition("::")[2]: result for result in results}


def skipped(**bodies):
    tests = (f"@pytest.mark.skip\ndef {name}():\n    {body}\n" for name, body in bodies.items())
    return "import pytest\nseen = []\n" + "".join(tests)


def test_tests_that_pass_share_one_run(empty):
    empty.write("conftest.py", COUNTS_RUNS)
    for file in range(3):
        empty.write(f"test_{file}.py", skipped(**{f"test_{file}_{n}": "pass" for n in range(10)}))
    empty.commit()
    results = recheck(empty, "--lift")
    assert [result["lifted"] for result in results.values()] == [True] * 30
    assert empty.executions == 1
    assert "30 passed" in empty.run("pytest").stdout


def test_one_that_fails_beside_the_others_is_judged_alone(empty):
    source = skipped(test_a="seen.append(1)", test_b="assert not seen", test_c="assert 1 == 2")
    empty.write("test_a.py", source)
    empty.write("test_b.py", "import missing\n" + skipped(test_d="pass"))
    empty.commit()
    verdicts = {name: result["verdict"] for name, result in recheck(empty).items()}
    assert verdicts == {
        "test_a": "passes",
        "test_b": "passes",
        "test_c": "fails-clean",
        "test_d": None,
    }
    assert empty.streaks() == {}


def test_a_marker_is_lifted_only_from_the_text_that_passed(repo):
    type_a_skip(repo)
    original = repo.read(FILE)
    edit = f"echo '# Edited since.' >>{repo.path / FILE}"
    repo.write("app.py", f"import os\ndef status():\n    os.system({edit!r})\n    return 401\n")
    assert "edited during the run" in repo.heal("recheck", "--lift").stdout
    assert repo.read(FILE) == original + "# Edited since.\n"


def test_a_file_keeps_its_owner_and_mode(repo):
    type_a_skip(repo)
    repo.edit_app(returns=401)
    file = repo.path / FILE
    file.chmod(0o750)
    if os.geteuid() == 0:
        os.chown(file, 4242, 4343)
    before = file.stat()
    assert recheck(repo, "--lift")["test_expired"]["lifted"]
    after = file.stat()
    assert after.st_mode == before.st_mode
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)


def test_a_shared_marker_is_lifted_only_if_all_its_tests_pass(repo):
    repo.edit(FILE, "import app", "import app\nimport pytest\npytestmark = pytest.mark.skip")
    assert "shares the marker" in repo.heal("recheck", "--lift").stdout
    repo.edit_app(returns=401)
    repo.heal("recheck", "--lift")
    assert "pytest" not in repo.read(FILE)


def test_a_flaky_test_needs_no_attempt_and_twenty_passes(repo):
    repo.write("app.py", PASSES_EVERY_OTHER_TIME)
    assert verdict(repo, "-n", "3") == "flaky"
    repo.heal(*QUARANTINE)
    assert repo.findings() == []
    repo.write("app.py", PASSES_EVERY_OTHER_TIME + "again = 1\n")
    assert not recheck(repo, "--lift")["test_expired"]["lifted"]
    repo.edit_app(returns=401)
    executions = repo.executions
    assert recheck(repo, "--lift")["test_expired"]["lifted"]
    assert repo.executions == executions + 20


def test_no_result_at_all_is_an_error(repo):
    type_a_skip(repo)
    repo.write("app.py", "import missing\n")
    assert "never started" in repo.heal("recheck", code=codes.UNREACHABLE).stdout


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_javascript_tests_share_a_run(node, runner):
    node.write("package.json", json.dumps({"devDependencies": {runner: "*"}}))
    imports = 'import { expect, it } from "vitest";\n' if runner == "vitest" else ""
    for name, value in (("a", 1), ("b", 2)):
        own = f'it.skip("{name} is 1", () => {{ expect({value}).toBe(1) }});\n'
        node.write(f"{name}.test.js", f'{imports}{own}it.skip("{name} (runs)", () => {{}});\n')
    node.commit()
    lifted = {name for name, result in recheck(node, "--lift").items() if result["lifted"]}
    assert lifted == {"a is 1", "a (runs)", "b (runs)"}
    assert len({entry["run"] for entry in node.log(verdict="passes")}) == 1


def test_go_tests_share_a_run(go):
    for package, ending in (("a", "t.Log()"), ("b", "t.Fail()")):
        tests = f'func TestRuns{package}(t *testing.T) {{\n\tt.Skip("old")\n}}\n'
        tests += f'func TestEnds{package}(t *testing.T) {{\n\tt.Skip("old")\n\t{ending}\n}}\n'
        go.write(f"{package}/x_test.go", f'package {package}\n\nimport "testing"\n\n{tests}')
    go.commit()
    lifted = {name for name, result in recheck(go, "--lift").items() if result["lifted"]}
    assert lifted == {"TestRunsa", "TestEndsa", "TestRunsb"}
    assert len({entry["run"] for entry in go.log(verdict="passes")}) == 1
