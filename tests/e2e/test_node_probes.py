"""What the Node probes report, and what they do to a run."""

import json
import os
import socket

import pytest

from support import require
from support.codes import FAILED, OK
from support.probes import SAVED_ERROR, probe
from support.tools import NODE_MODULES

TEST = "cart.test.js::Cart::adds"
IMPORTS = 'import { describe, it, beforeEach } from "vitest";'
RUNNERS = {
    "jest": (["jest"], ""),
    "vitest": (["vitest", "run"], IMPORTS),
    "vitest1": (["vitest", "run"], IMPORTS),
    "vitest2": (["vitest", "run"], IMPORTS),
    "mocha": (["mocha"], ""),
    "node": (["node", "--test"], 'const { describe, it, beforeEach } = require("node:test");'),
    "bun": (["bun", "test"], 'import { describe, it } from "bun:test";'),
}
SUITE = """
const fs = require("node:fs");
describe("Cart", () => {
  it("opens", () => {});
  it("adds", async () => {
    fs.appendFileSync(process.env.COUNTER, "x");
    BODY;
    cart.check();
  });
});
it("is last", () => {});
"""


class Project:
    def __init__(self, repo, runner):
        self.repo = repo
        self.runner = runner
        self.command, self._header = RUNNERS[runner]
        repo.write("package.json", '{"name": "shop", "mocha": {"spec": "*.test.js"}}')
        repo.write("price.js", self._export("price", "1"))
        check = "() => {\n  throw new Error(`total is ${price.price}`);\n}"
        repo.write("cart.js", self._import("price") + self._export("check", check))
        repo.write("tax.js", self._export("tax", "1"))
        repo.write("tax.test.js", f"{self._header}{self._import('tax')}it('taxes', () => {{}});")
        self.write_test("")

    def _import(self, name):
        if self._header.startswith("import"):
            return f'import * as {name} from "./{name}.js";'
        return f'const {name} = require("./{name}.js");'

    def _export(self, name, value):
        if self._header.startswith("import"):
            return f"export const {name} = {value};"
        return f"exports.{name} = {value};"

    def write_test(self, body, module="cart"):
        source = self._header + self._import(module) + SUITE.replace("BODY", body)
        self.repo.write("cart.test.js", source)

    def run(self, *args, **options):
        return probe(self.repo, *self.command, *args, **options)


@pytest.fixture
def project(request, node):
    runner = request.param
    if runner in ("vitest1", "vitest2"):
        modules = NODE_MODULES.parents[1] / runner / "node_modules"
        require("vitest", modules / ".bin")
        node.sh(f"rm -r node_modules; mkdir node_modules; ln -s {modules}/* {modules}/.bin $_")
    if runner == "bun":
        node.env["PATH"] += f":{os.path.dirname(require('bun'))}"
    return Project(node, runner)


def among(*runners):
    return pytest.mark.parametrize("project", runners, indirect=True)


@among(*(runner for runner in RUNNERS if runner != "bun"))
def test_a_failure_has_its_reach_its_frame_and_its_position(project):
    port = closed_port()
    project.repo.write("dist/code", "1")
    project.write_test(
        'fs.readFileSync("dist/code"); fs.existsSync("dist/gone"); fs.writeFileSync("out", ""); '
        f'const socket = require("net").connect({port}, "127.0.0.1"); '
        'await new Promise((done) => socket.on("error", done))'
    )
    run = project.run()
    assert sorted(run.results.values()) == ["failed", "passed", "passed", "passed"]
    outcome = run.outcomes[TEST]
    reach = outcome.reach
    assert reach.files == {"cart.test.js", "cart.js", "price.js", "dist/code", "package.json"}
    assert "dist/gone" in reach.missing
    assert reach.written == {"out"}
    assert reach.refused == {f"127.0.0.1:{port}"}
    assert reach.complete
    assert outcome.frame.startswith("cart.js:2: throw new Error")
    assert outcome.position == (3,)


@among(*RUNNERS)
def test_a_held_test_fails_in_place(project):
    run = project.run(hold=[TEST])
    assert run.code == FAILED
    assert SAVED_ERROR in run.output, run.output
    assert project.repo.executions == 0
    assert run.channel.held == {TEST}
    assert list(run.results.values()) == ["passed"] * 3
    assert [select["alone"] for select in run.selects] == [False]


@among("jest", "vitest", "vitest2", "mocha")
def test_planned_tests_run_in_their_order(project):
    tests = [TEST, "cart.test.js::Cart::opens", "tax.test.js::taxes"]
    if project.runner == "mocha":  # It runs the tests outside any suite first.
        tests = [tests[2], *tests[:2]]
    run = project.run(tests=tests)
    assert list(run.channel.order.values()) == [tests]
    assert set(run.results) == set(tests)


@among("bun")
def test_bun_has_the_reach_of_its_imports_and_holds_rows_back_through_a_script(project):
    repo = project.repo
    repo.write("package.json", '{"scripts": {"test": "bun test"}}')
    repo.edit("cart.test.js", 'const fs = require("node:fs");', "")
    repo.edit("cart.test.js", 'fs.appendFileSync(process.env.COUNTER, "x");', "")
    repo.edit("tax.test.js", "it('taxes'", "it.each([1, 2])('taxes %i'")
    run = probe(repo, "bun", "run", "test", hold=["tax.test.js::taxes 2"])
    assert run.channel.held == {"tax.test.js::taxes 2"}
    assert run.results["tax.test.js::taxes 1"] == "passed"
    outcome = run.outcomes[TEST]
    assert outcome.reach.files == {"cart.test.js", "cart.js", "price.js", "package.json"}
    assert outcome.reach.complete
    assert outcome.message == "error: total is 1"
    assert outcome.frame.startswith("cart.js:2: throw new Error")
    planned = project.run(tests=["cart.test.js::Cart::opens"])
    assert (planned.code, planned.results) == (OK, {"cart.test.js::Cart::opens": "passed"})


@among("jest", "vitest", "mocha", "node")
def test_alone_means_that_no_other_test_runs(project):
    narrowed = {
        "mocha": ["--grep", "Cart adds"],
        "node": ["--test-name-pattern=adds", "cart.test.js"],
    }
    args = narrowed.get(project.runner, ["-t", "adds"])
    (select,) = project.run(*args, watch=[TEST]).selects
    assert (select["alone"], select["before"]) == (True, {TEST: ""})
    project.repo.edit("tax.test.js", "taxes", "Cart adds tax")
    if project.runner == "node":
        args.pop()
    (select,) = project.run(*args, watch=[TEST]).selects
    assert not select["alone"]


@among("jest", "vitest", "mocha")
def test_the_rows_of_one_table_run_alone_and_those_of_two_do_not(project):
    table = 'it.each([1, 2])("NAME %i", () => NAME);\n'
    if project.runner == "mocha":
        table = "for (const row of [1, 2]) it(`NAME ${row}`, () => NAME);\n"
    tables = table.replace("NAME", "undefined") + table.replace("NAME", "void 0")
    project.repo.sh("rm tax.test.js")
    project.repo.write("cart.test.js", f"{RUNNERS[project.runner][1]}\n{tables}")
    watched = ["cart.test.js::undefined 2"]
    option = "--grep" if project.runner == "mocha" else "-t"
    assert project.run(option, "undefined", watch=watched).selects[0]["alone"]
    assert not project.run(watch=watched).selects[0]["alone"]


@among("jest", "vitest", "node")
def test_a_build_that_is_not_there_is_missing(project):
    project.write_test("", module="built")
    reach = project.run().outcomes["cart.test.js"].reach
    assert "built.js" in reach.missing
    assert not reach.complete


def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


@among("vitest")
def test_tests_and_files_whose_fetch_is_refused_are_one_incident(project):
    repo = project.repo
    fetch = f'await fetch("http://127.0.0.1:{closed_port()}/")'
    project.write_test(fetch)
    repo.write("tax.test.js", f"const reply = {fetch};")
    repo.heal("run", "--", *project.command, code=FAILED)
    incidents = {entry["test"]: entry.get("incident") for entry in repo.log() if "error" in entry}
    assert incidents == {TEST: TEST, "tax.test.js": TEST}


@among("jest", "vitest")
def test_a_subprocess_leaves_the_reach_incomplete_and_heal_hears_after_each_test(project):
    project.write_test('require("child_process").execSync("true")')
    run = project.run("cart", after_each=True)
    assert not run.outcomes[TEST].reach.complete
    assert run.afters[:4] == ["", "cart.test.js::Cart::opens", "", TEST]


@among("node", "bun", "vitest1")
def test_a_quarantine_is_earned_and_lifted(project):
    repo = project.repo
    repo.commit()
    original = repo.read("cart.test.js")
    repo.heal("run", "--", *project.command, code=FAILED)
    repo.edit("price.js", "1", "2")
    repo.heal("run", "--", *project.command, code=FAILED)
    repo.heal("quarantine", "adds", "--reason", "prices are wrong")
    repo.heal("run", "--", *project.command, code=OK)
    repo.edit("cart.js", "throw ", "")
    repo.heal("recheck", "--lift")
    assert repo.read("cart.test.js") == original


@among("jest")
@pytest.mark.parametrize("launcher", ["turbo run test", "nx run-many -t test"])
def test_the_probe_and_the_databases_get_through_task_runners(project, launcher):
    repo = project.repo
    project.write_test('fs.writeFileSync("../../seen", process.env.DATABASE_URL)')
    repo.sh("mkdir web; mv *.js web")
    root = {"name": "shop", "workspaces": ["web"], "packageManager": "npm@10.0.0"}
    repo.write("package.json", json.dumps(root))
    repo.write("package-lock.json", '{"lockfileVersion": 3, "packages": {}}')
    repo.write("web/package.json", '{"name": "web", "scripts": {"test": "jest"}}')
    repo.write("turbo.json", '{"tasks": {"test": {"passThroughEnv": ["COUNTER"]}}}')
    repo.write(".npmrc", "update-notifier=false\noffline=true\n")
    repo.write("nx.json", "{}")
    repo.env |= {"NX_DAEMON": "false", "NX_NO_CLOUD": "true", "DO_NOT_TRACK": "1"}
    repo.env |= {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    run = probe(repo, *launcher.split(), variables={"DATABASE_URL": "sqlite:///copy.db"})
    assert run.results[f"web/{TEST}"] == "failed", run.output
    assert repo.read("../seen") == "sqlite:///copy.db"
