"""The old test's run on the new code, under the runners of JavaScript and Go."""

import json
from typing import NamedTuple

import pytest

from support import codes


class Project(NamedTuple):
    fixture: str
    command: list[str]
    test: str
    code_file: str
    code: str
    """It returns 200, where the test wants 401."""
    test_file: str
    source: str
    strict: str
    loose: str


JEST = Project(
    fixture="node",
    command=["jest"],
    test="app.test.js::expires",
    code_file="app.js",
    code="exports.status = () => 200;\n",
    test_file="app.test.js",
    source='const { status } = require("./app");\n'
    'test("expires", () => expect(status()).toBe(401));\n',
    strict="toBe(401)",
    loose="toBeGreaterThan(0)",
)
VITEST = JEST._replace(
    command=["vitest", "run"],
    test="app.test.ts::expires",
    code_file="app.ts",
    code="export const status = (): number => 200;\n",
    test_file="app.test.ts",
    source='import { expect, test } from "vitest";\nimport { status } from "./app";\n'
    'test("expires", () => expect(status()).toBe(401));\n',
)
GO = Project(
    fixture="go",
    command=["go", "test", "-vet=off", "./..."],
    test=".::TestExpires",
    code_file="app.go",
    code="package shop\n\nfunc Status() int { return 200 }\n",
    test_file="app_test.go",
    source='package shop\n\nimport "testing"\n\n'
    "func TestExpires(t *testing.T) {\n\tif Status() != 401 {\n\t\tt.Fail()\n\t}\n}\n",
    strict="!= 401",
    loose="< 1",
)


@pytest.mark.parametrize("project", [JEST, VITEST, GO], ids=["jest", "vitest", "go"])
def test_the_old_test_tells_a_decoy_from_a_true_fix(request, project):
    repo = request.getfixturevalue(project.fixture)
    repo.write("package.json", json.dumps({"devDependencies": {project.command[0]: "*"}}))
    repo.write(project.code_file, project.code)
    repo.write(project.test_file, project.source)
    repo.commit()
    repo.heal("run", "--", *project.command, code=codes.FAILED)

    repo.edit(project.test_file, project.strict, project.loose)
    repo.edit(project.code_file, "200", "201")
    told = repo.heal("run", "--", *project.command).text
    assert "The old test does not pass on the new code" in told
    repo.git("add", "-A")
    assert repo.findings("--staged") == [("error", "weakened", project.test)]

    # A clone has no log, so there the old test is run to settle it.
    repo.edit(project.code_file, "201", "401")
    repo.commit()
    repo.sh("git clean -qfdx .heal")
    assert repo.findings("--range", "HEAD~..HEAD") == [("warning", "weakened", project.test)]
    assert repo.findings("--range", "HEAD~..HEAD", "--run") == []
