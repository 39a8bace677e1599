"""The same small project under each runner, so that one story can be told for all of them.

`app` has a function `status`, which returns 200. The test `expired` wants 401, and counts its
executions. The test `fine` passes, and is the only one to use `feature`.
"""

import json


class Project:
    """Subclasses give the commands and the sources. Words in capitals are filled in."""

    def __init__(self, repo):
        self.repo = repo
        for name, content in self.settings.items():
            repo.write(name, content)
        repo.write("heal.toml", 'databases = "none"\n')
        ignored = repo.path / ".gitignore"
        repo.write(".gitignore", (ignored.read_text() if ignored.exists() else "") + "dist\n")
        self.edit_app(returns=200)
        self.edit_feature(0)
        self.edit_test()
        repo.commit()

    def edit_app(self, *, returns, prints=None):
        debug = self.debug.replace("WORDS", prints) if prints else ""
        self._write("app", RETURNS=returns, DEBUG=debug)

    def edit_feature(self, number):
        self._write("feature", NUMBER=number)

    def edit_test(self, *wanted, before=""):
        """`wanted` are lower bounds that it checks one by one, in place of wanting 401."""
        checks = [self.at_least.replace("BOUND", str(bound)) for bound in wanted]
        self._write("test", BEFORE=before, CHECKS=self.indent.join(checks) or self.equals)

    def run(self, *flags, code, alone=False):
        command = self.alone if alone else self.suite
        return self.repo.heal("run", "--", *command.split(), *flags, code=code)

    @property
    def charged(self):
        return self.repo.streaks()[self.test]["charged"]

    def _write(self, role, **values):
        name, content = self.sources[role]
        for word, value in values.items():
            content = content.replace(word, str(value))
        self.repo.write(name, content)


class PytestProject(Project):
    test = "test_login.py::test_expired"
    suite = "pytest -q"
    alone = f"pytest -q {test}"
    detail = "--showlocals"
    debug = 'print("WORDS")'
    indent = "\n    "
    equals = "assert app.status() == 401"
    at_least = "assert app.status() >= BOUND"
    reads_the_build = 'if open("dist/code").read() == "401": return'
    connects = 'socket.create_connection(("127.0.0.1", PORT)).close(); return'
    settings = {
        "test_feature.py": "import feature\n\ndef test_fine():\n    assert feature.X >= 0\n"
    }
    sources = {
        "app": ("app.py", "def status():\n    DEBUG\n    return RETURNS\n"),
        "feature": ("feature.py", "X = NUMBER\n"),
        "test": (
            "test_login.py",
            "import os\nimport socket\n\nimport app\n\n\ndef test_expired():\n"
            '    open(os.environ["COUNTER"], "a").write("x")\n    BEFORE\n    CHECKS\n',
        ),
    }


class NodeProject(Project):
    test = "login.test.js::expired"
    debug = 'console.log("WORDS");'
    indent = "\n  "
    equals = "expect(status()).toBe(401);"
    at_least = "expect(status()).toBeGreaterThanOrEqual(BOUND);"
    reads_the_build = 'if (fs.readFileSync("dist/code", "utf8") === "401") return;'
    connects = (
        "return new Promise((done, fail) => {"
        ' const line = net.connect(PORT, "127.0.0.1", () => done(line.destroy()));'
        ' line.on("error", fail); });'
    )
    body = (
        'test("expired", () => {\n'
        '  fs.appendFileSync(process.env.COUNTER, "x");\n  BEFORE\n  CHECKS\n});\n'
    )


class JestProject(NodeProject):
    suite = "jest -i"
    alone = "jest -i login.test.js"
    detail = "--expand"
    settings = {
        "package.json": json.dumps({"name": "shop", "scripts": {"test": "jest -i"}}),
        "feature.test.js": 'test("fine", () => expect(require("./feature")).toBeLessThan(99));\n',
    }
    sources = {
        "app": ("app.js", "exports.status = () => {\n  DEBUG\n  return RETURNS;\n};\n"),
        "feature": ("feature.js", "module.exports = NUMBER;\n"),
        "test": (
            "login.test.js",
            'const fs = require("fs");\nconst net = require("net");\n'
            f'const {{ status }} = require("./app");\n{NodeProject.body}',
        ),
    }


class VitestProject(NodeProject):
    suite = "vitest run"
    alone = "vitest run login.test.js"
    detail = "--expandSnapshotDiff"
    imports = 'import { expect, test } from "vitest";\n'
    settings = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}),
        "feature.test.js": f'{imports}import x from "./feature.js";\n'
        'test("fine", () => expect(x).toBeLessThan(99));\n',
    }
    sources = {
        "app": ("app.js", "export function status() {\n  DEBUG\n  return RETURNS;\n}\n"),
        "feature": ("feature.js", "export default NUMBER;\n"),
        "test": (
            "login.test.js",
            f'{imports}import fs from "node:fs";\nimport net from "node:net";\n'
            f'import {{ status }} from "./app.js";\n{NodeProject.body}',
        ),
    }


class GoProject(Project):
    test = "app::TestExpired"
    suite = "go test ./..."
    alone = "go test -run TestExpired ./app"
    detail = "-v"
    debug = 'println("WORDS")'
    indent = "\n\t"
    equals = 'if Status() != 401 { t.Fatalf("got %d", Status()) }'
    at_least = 'if Status() < BOUND { t.Fatalf("got %d", Status()) }'
    reads_the_build = 'if code, _ := os.ReadFile("../dist/code"); string(code) == "401" { return }'
    connects = (
        'if _, err := net.Dial("tcp", "127.0.0.1:PORT"); err != nil { t.Fatal(err) }\n'
        "\tif true { return }"
    )
    settings = {
        "feature/feature_test.go": 'package feature\n\nimport "testing"\n\n'
        "func TestFine(t *testing.T) { t.Log(X) }\n"
    }
    sources = {
        "app": ("app/app.go", "package app\n\nfunc Status() int {\n\tDEBUG\n\treturn RETURNS\n}\n"),
        "feature": ("feature/feature.go", "package feature\n\nconst X = NUMBER\n"),
        "test": (
            "app/app_test.go",
            'package app\n\nimport (\n\t"net"\n\t"os"\n\t"testing"\n)\n\nvar _ = net.Dial\n\n'
            "func TestExpired(t *testing.T) {\n"
            "\tflags := os.O_APPEND | os.O_CREATE | os.O_WRONLY\n"
            '\tcounter, _ := os.OpenFile(os.Getenv("COUNTER"), flags, 0o600)\n'
            '\tcounter.WriteString("x")\n\tBEFORE\n\tCHECKS\n}\n',
        ),
    }


PROJECTS = {
    "pytest": (PytestProject, "empty"),
    "jest": (JestProject, "node"),
    "vitest": (VitestProject, "node"),
    "go": (GoProject, "go"),
}
"""For each runner, its project and the fixture that it stands on."""
