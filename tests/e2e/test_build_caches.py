"""A task runner caches each task that exits 0, so a held-back test must not let Jest do that."""

import json

import pytest

from support.codes import FAILED, OK, UNCHANGED

TEST = 'test("expired", () => expect(require("./app")).toBe(401));\ntest("fine", () => {});\n'


@pytest.fixture
def workspace(node):
    root = {"name": "shop", "workspaces": ["web"], "packageManager": "npm@10.0.0"}
    node.write("package.json", json.dumps(root))
    node.write("package-lock.json", '{"lockfileVersion": 3, "packages": {}}')
    node.write("turbo.json", '{"tasks": {"test": {}}}')
    node.write("nx.json", '{"targetDefaults": {"test": {"cache": true}}}')
    node.write(".npmrc", "update-notifier=false\noffline=true\n")
    node.write(".gitignore", "node_modules\n.turbo\n.nx\n")
    node.write("web/package.json", '{"name": "web", "scripts": {"test": "jest -i"}}')
    node.write("web/app.js", "module.exports = 200;\n")
    node.write("web/app.test.js", TEST)
    node.env |= {"NX_DAEMON": "false", "NX_NO_CLOUD": "true", "DO_NOT_TRACK": "1"}
    node.env |= {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    node.commit()
    return node


@pytest.mark.parametrize(
    ("command", "cache_hit"),
    [("turbo run test", "cache hit"), ("nx run-many -t test", "from the cache")],
)
def test_a_held_back_test_is_never_cached_as_a_pass(workspace, command, cache_hit):
    workspace.heal("run", "--", *command.split(), code=FAILED)
    held = workspace.heal("run", "--", "sh", "-c", command, code=UNCHANGED)
    assert "held back by heal" in held.stdout
    workspace.sh(command, code=FAILED)

    # The cache is at work: it does keep a true pass.
    workspace.write("web/app.js", "module.exports = 401;\n")
    workspace.heal("run", "--", *command.split(), code=OK)
    assert cache_hit in workspace.sh(command, code=OK).text
