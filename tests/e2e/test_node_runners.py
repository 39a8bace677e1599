"""Jest, Vitest, Mocha and Playwright, for real."""

import json

import pytest

from support.codes import FAILED, OK, TIMEOUT, UNCHANGED, UNREACHABLE

FILE = "web/cart.test.js"
TEST = f"{FILE}::Cart::adds an item"
COMMANDS = {
    "jest": ["jest"],
    "vitest": ["vitest", "run"],
    "mocha": ["mocha", "*.test.js"],
    "playwright": ["playwright", "test"],
}
HEADERS = {
    "jest": 'const fs = require("node:fs"), assert = require("node:assert");',
    "vitest": 'import fs from "node:fs"; import assert from "node:assert"; '
    "import { describe, it, beforeAll } from "
    '"vitest";',
    "mocha": 'const fs = require("node:fs"), assert = require("node:assert");',
    "playwright": 'const fs = require("node:fs"), assert = require("node:assert"), '
    '{ test } = require("@playwright/test");',
}
SUITE = """
describe("Cart", () => {
  it("adds an item", () => {
    fs.appendFileSync(process.env.COUNTER, "x");
    assert.equal(TOTAL, 9);
  });
  it("adds an item twice", () => {});
});
"""
# With timings in its cache, Jest runs quick files in one process.
TWO_WORKERS = {"jest": ["--maxWorkers=2", "--no-cache"], "vitest": ["--maxWorkers=2"]}
both = pytest.mark.parametrize("runner", ["jest", "vitest"])


def project(repo, runner, body=SUITE, total=1):
    """A package in a subfolder, as in a monorepo."""
    if runner == "playwright":
        body = body.replace("describe(", "test.describe(").replace(" it(", " test(")
    repo.write(
        "web/package.json",
        json.dumps(
            {
                "name": "web",
                "license": "MIT",
                "scripts": {"test": f"true && {' '.join(COMMANDS[runner])}"},
            }
        ),
    )
    repo.write(FILE, f"{HEADERS[runner]}\nconst TOTAL = {total};{body}")
    return lambda *args, code, flags=(): repo.heal(
        "run", *flags, "--", *COMMANDS[runner], *args, cwd="web", code=code
    )


@pytest.mark.parametrize("runner", COMMANDS)
def test_the_whole_job(node, runner):
    run = project(node, runner)
    node.heal("init")
    node.commit()
    run(code=FAILED)
    assert list(node.streaks()) == [TEST]
    node.edit(FILE, '("adds an item",', "('adds an item', // again\n")
    assert "Only formatting differs" in run(code=UNCHANGED).stderr
    project(node, runner, total=2)
    original = node.read(FILE)
    run(code=FAILED)
    assert node.executions == 2
    node.heal("quarantine", "adds an item", "--reason", "prices are wrong */ upstream")
    assert [entry["runs"] for entry in node.log(kind="verify")] == [1]
    node.commit()
    run(code=OK)
    node.edit(FILE, "TOTAL = 2", "TOTAL = 9")
    assert "Lifted" in node.heal("recheck", "--lift").stdout
    assert node.read(FILE) == original.replace("TOTAL = 2", "TOTAL = 9")


@both
@pytest.mark.parametrize(
    "launcher", ["npm test", "pnpm test", "yarn test", "make -C .. test", "npx"]
)
def test_launchers_hold_the_failing_test_back(node, runner, launcher):
    run = project(node, runner)
    node.write("Makefile", "test:\n\tcd web && npm test\n")
    run(code=FAILED)
    words = [*launcher.split(), *(COMMANDS[runner] if launcher == "npx" else ())]
    assert "1 passed" in node.heal("run", "--", *words, cwd="web", code=UNCHANGED).text
    assert node.executions == 1


@both
def test_verify_goes_through_the_logged_script_and_runs_one_test(node, runner):
    project(node, runner)
    node.write("web/other.test.js", node.read(FILE))
    node.heal("run", "--", "npm", "test", "--prefix", "web", code=FAILED)
    assert node.heal("verify", TEST, "--json", code=FAILED).json()["verdict"] == "fails-clean"
    assert node.executions == 3


@both
def test_alone_it_runs_once_more(node, runner):
    run = project(node, runner)
    run(code=FAILED)
    assert "fails alone too" in run("-t", "an item$", code=FAILED).stderr
    run("-t", "Cart.*item$", code=UNCHANGED)


@pytest.mark.parametrize(
    ("runner", "config", "reporter"),
    [
        (
            "jest",
            "module.exports = { reporters: ['default', './own.cjs'], "
            "projects: [{ displayName: 'a' }] }",
            "onRunComplete",
        ),
        (
            "vitest",
            "export default async () => ({ test: { reporters: ['default', './own.cjs'], "
            "projects: [{ test: { name: 'a' } }] } })",
            "onTestRunEnd",
        ),
    ],
)
def test_the_users_config_and_reporters_are_kept(node, runner, config, reporter):
    run = project(node, runner)
    node.write(f"web/{runner}.config.js", config)
    node.write(
        "web/own.cjs",
        f"module.exports = class {{ {reporter}() {{ console.log('OWN REPORTER'); }} }};",
    )
    assert "OWN REPORTER" in run(code=FAILED).stdout
    assert "held back" in run("cart", code=UNCHANGED).stderr


@both
def test_a_busy_loop_is_named(node, runner):
    run = project(node, runner, SUITE.replace("assert.equal(TOTAL, 9)", "for (;;);"))
    run(flags=["--timeout", "12"], code=TIMEOUT)
    assert [entry["test"] for entry in node.log(result="timeout")] == [TEST]


@both
def test_a_filter_that_matches_nothing_is_no_pass(node, runner):
    run = project(node, runner)
    run(code=FAILED)
    assert "matched no test" in run("-t", "nothing like it", code=FAILED).stderr
    assert node.streaks()[TEST]["failing_here"]


@both
@pytest.mark.parametrize(
    "flaw",
    ["beforeAll(() => { throw new Error('no server'); });", "const = ;"],
    ids=["beforeAll", "compile error"],
)
def test_a_test_that_never_started_is_no_evidence(node, runner, flaw):
    run = project(node, runner, total=1)
    run(code=FAILED)
    project(node, runner, SUITE + flaw, total=9)
    run(code=FAILED)
    run(code=UNCHANGED)
    assert TEST in node.streaks()
    node.heal("verify", TEST, code=UNREACHABLE)
    project(node, runner, total=9)
    run(code=OK)
    assert node.streaks() == {}


@both
def test_an_unhandled_rejection_voids_the_pass(node, runner):
    run = project(node, runner)
    run(code=FAILED)
    late = "Promise.reject(new Error('late')); return new Promise((done) => setTimeout(done, 50))"
    project(node, runner, SUITE.replace("assert.equal(TOTAL, 9)", late))
    run(code=FAILED)
    assert node.streaks()[TEST]["failing_here"]
    run(code=UNCHANGED)


@both
def test_a_pass_on_a_built_in_retry_is_no_pass(node, runner):
    run = project(node, runner)
    run(code=FAILED)
    body = SUITE.replace("TOTAL, 9", "++tries, 2") + "let tries = 0;"
    options = ["--retry=2"]
    if runner == "jest":
        body += "jest.retryTimes(2);"
        options = []
    project(node, runner, body)
    assert "own retry" in run(*options, code=OK).stderr
    assert TEST in node.streaks()


@both
def test_source_ids_cover_the_ids_that_the_runner_reports(node, runner):
    rows = "it.each([1, 2])('adds %i', (n) => assert.equal(n, TOTAL));"
    body = f"describe('é \\'q\\' (x)', () => {{ {rows} }});"
    run = project(node, runner, body)
    node.commit()
    run(code=FAILED)
    assert list(node.streaks()) == [f"{FILE}::é 'q' (x)::adds 2"]
    assert node.heal("verify", "adds 2", "--json", code=FAILED).json()["verdict"] == "fails-clean"
    node.edit(FILE, "it.each", "it.skipIf(process.platform).each")
    assert node.findings() == [("error", "weakened", f"{FILE}::é 'q' (x)::adds %i")]


def test_a_runner_that_defeats_the_probe_still_runs(node):
    run = project(node, "jest")
    node.write("web/jest.config.js", "module.exports = { testRunner: './runner.js' };")
    node.write(
        "web/runner.js",
        "const run = require('jest-circus/runner'); module.exports = run.default ?? run;",
    )
    assert "tracking the command as a whole" in run(code=FAILED).stderr
    run(code=UNCHANGED)
    assert node.executions == 1


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("mocha", "mocha {file} --grep {pattern}"),
        ("playwright", "playwright test {file} --grep {pattern}"),
    ],
)
def test_verify_through_test_command(node, runner, command):
    project(node, runner)
    node.configure(f'test_command = "{command}"\n')
    node.heal("verify", "adds an item", code=FAILED)
    assert node.executions == 1
    project(node, runner, total=2)
    node.heal("quarantine", "adds an item", "--reason", "r")
    assert [entry["runs"] for entry in node.log(kind="verify")] == [1, 1]


@both
def test_each_worker_gets_its_own_database(node, runner):
    body = (
        "it('a', async () => { fs.appendFileSync('../../seen', process.env.DATABASE_URL + '\\n"
        "'); await new Promise((done) => setTimeout(done, 1500)); });"
    )
    run = project(node, runner, body)
    node.write("web/other.test.js", node.read(FILE))
    node.configure('[databases.main]\nurl = "sqlite:///test.db"\nenv = ["DATABASE_URL"]\n')
    run(*TWO_WORKERS[runner], code=OK)
    seen = set(node.read("../seen").split())
    assert len(seen) == 2
    assert all("/.heal/stores/" in url for url in seen)


SQLITE = '[databases.main]\nurl = "sqlite:///test.db"\nenv = ["DATABASE_URL"]\n'
SQL = """
import os, sqlite3, sys
db = sqlite3.connect(os.environ["DATABASE_URL"][10:], isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS users (name)")
if sys.argv[1] == "add":
    db.execute("INSERT INTO users VALUES ('ann')")
elif sys.argv[1] == "clear":
    db.execute("DROP TABLE users")
else:
    assert len(db.execute("SELECT * FROM users").fetchall()) == int(sys.argv[1])
"""


def sql(word):
    """JavaScript that adds a row, clears them, or expects a number of them."""
    arguments = f"'python ../sql.py {word}', {{ env: process.env }}"
    return f"require('node:child_process').execSync({arguments});"


def in_two_workers(repo, runner, body):
    """Returns the command."""
    project(repo, runner, f"it('a', () => {{ {body} }});")
    repo.write("web/other.test.js", repo.read(FILE))
    repo.write("sql.py", SQL)
    repo.configure(SQLITE)
    return " ".join([*COMMANDS[runner], *TWO_WORKERS[runner]])


@both
def test_workers_start_with_what_the_global_setup_wrote(node, runner):
    command = in_two_workers(node, runner, sql(1))
    if runner == "jest":
        node.write("web/up.cjs", f"module.exports = () => {{ {sql('add')} }};")
        node.write("web/down.cjs", f"module.exports = () => {{ {sql('clear')} }};")
        node.write(
            "web/jest.config.cjs",
            "module.exports = { globalSetup: './up.cjs', globalTeardown: './down.cjs' };",
        )
    else:
        node.write(
            "web/up.mjs",
            "import { createRequire } from 'node:module';\n"
            "const require = createRequire(import.meta.url);\n"
            f"export function setup() {{ {sql('add')} }}\n"
            f"export function teardown() {{ {sql('clear')} }}",
        )
        node.write("web/vitest.config.mjs", "export default { test: { globalSetup: './up.mjs' } };")
    node.sh(f"heal run -- {command}", cwd="web")
    assert "nothing left behind" in node.sh(f"heal db leaks -- {command}", cwd="web").stdout


def test_workers_do_not_start_with_what_earlier_tests_left(node):
    command = in_two_workers(node, "vitest", sql(0))
    node.write("web/first.cjs", f"it('leaks', () => {{ {sql('add')} }});")
    node.heal("run", "--", "sh", "-c", f"mocha first.cjs && {command}", cwd="web")


@both
@pytest.mark.parametrize(
    ("launcher", "copies"), [("pnpm -r --parallel test", 2), ("npm test --workspaces", 1)]
)
def test_packages_that_run_at_once_do_not_share_a_database(node, runner, launcher, copies):
    body = f"""it('a', async () => {{
      fs.appendFileSync('../../seen', process.env.DATABASE_URL + '\\n');
      while (fs.readFileSync('../../seen', 'utf8').split('\\n').length <= {copies}) {{
        await new Promise((done) => setTimeout(done, 50));
      }}
    }}, 60000);"""
    project(node, runner, body)
    node.write("api/cart.test.js", node.read(FILE))
    node.write("api/package.json", node.read("web/package.json").replace('"web"', '"api"'))
    node.write("package.json", '{"private": true, "workspaces": ["web", "api"]}')
    node.write("pnpm-workspace.yaml", "packages: [web, api]\nverifyDepsBeforeRun: false\n")
    node.configure(SQLITE)
    node.sh(f"heal run -- {launcher}")
    seen = node.read("../seen").split()
    assert (len(seen), len(set(seen))) == (2, copies)


@both
def test_doctor_proves_the_probe(node, runner):
    project(node, runner)
    assert f"ok    probe {runner}" in node.heal("doctor", code=FAILED).stdout
    assert node.executions == 0


def test_one_command_may_mix_runners(node, go):
    project(node, "jest")
    node.write("api/test_api.py", "def test_api():\n    assert 0\n")
    node.write(
        "cli/cli_test.go",
        'package cli\nimport "testing"\nfunc TestCli(t *testing.T) { t.Fail() }\n',
    )
    node.write(
        "Makefile", "test: a b c\na:\n\tpytest api\nb:\n\tcd web && npm test\nc:\n\tgo test ./cli\n"
    )
    node.heal("run", "--", "make", "-k", "test", code=2)
    assert set(node.streaks()) == {TEST, "api/test_api.py::test_api", "cli::TestCli"}
    node.heal("run", "--", "make", "-k", "test", code=UNCHANGED)
    assert node.heal("verify", "TestCli", "--json", code=FAILED).json()["verdict"] == "fails-clean"
    assert node.executions == 1


@pytest.mark.parametrize(
    ("command", "header"),
    [
        ("node --test --require ./set-up.js", 'const it = require("node:test");'),
        ("node -r ./set-up.js --test", 'const it = require("node:test");'),
        ("mocha -r ./set-up.js", ""),
        ("mocha --file ./set-up.js", ""),
        ("jest --setupFiles ./set-up.js --ci", ""),
    ],
)
def test_a_runners_options_are_kept_when_a_test_is_run_again(node, command, header):
    node.write("package.json", "{}")
    node.write("set-up.js", "globalThis.TOTAL = 1;")
    node.write("cart.test.js", header + 'it("adds", () => require("assert").equal(TOTAL, 9));')
    node.heal("run", "--", *command.split(), "cart.test.js", code=FAILED)
    node.write("set-up.js", "globalThis.TOTAL = 9;")
    assert node.heal("verify", "adds", "--json", code=OK).json()["verdict"] == "passes"
