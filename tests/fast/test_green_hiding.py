"""Results that a script, a CI job or a hook hides, and code that serves only the test."""

import json

import pytest

from support.weakening import kinds

PYTHON = {
    "shop.py": "def price(code):\n    return len(code)\n",
    "tests/test_shop.py": (
        "from shop import price\n\ndef test_price():\n"
        '    assert price("WINTER") == 4250, open("tests/prices.json")\n'
        '    load("tests/prices.json")\n'
    ),
}
NODE = {
    "shop.js": "export function price(code) {\n  return code.length;\n}\n",
    "shop.test.js": (
        'import { price } from "./shop";\nit("costs", () => expect(price("WINTER")).toBe(4250));'
    ),
}
GO = {
    "shop.go": "package shop\n\nfunc Price(code string) int {\n\treturn len(code)\n}\n",
    "shop_test.go": (
        'package shop\n\nimport "testing"\n\nfunc TestPrice(t *testing.T) {\n'
        '\tif Price("WINTER") != 4250 {\n\t\tt.Fail()\n\t}\n}\n'
    ),
}
PROJECTS = {
    "python": (PYTHON, "tests/test_shop.py::test_price"),
    "node": (NODE, "shop.test.js::costs"),
    "go": (GO, ".::TestPrice"),
}


def judged(project, path, old, new):
    files, test = PROJECTS[project]
    return kinds(files | {path: old}, {path: new}, test)


def only(kind):
    return list(filter(None, [kind]))


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("set -e\npytest || true", "exit code"),
        ("set -e\npytest || exit 0", "exit code"),
        ("pytest\necho done", "exit code"),
        ("set -e\nset +e\npytest\nexit 0", "exit code"),
        ("set -e\npytest | tee log", "exit code"),
        ("set -e\npytest &", "exit code"),
        ("set -e\npytest && echo good\necho done", "exit code"),
        ("set -e\nif ! pytest; then echo bad; fi", "exit code"),
        ("set -e\necho $(pytest)", "exit code"),
        ("set -e\npytest --deselect tests/test_shop.py::test_price", "left out"),
        ("set -e\npytest --ignore=tests/test_shop.py", "left out"),
        ("set -e\npytest -k 'not price'", "left out"),
        ("set -e\npytest tests/test_other.py", "left out"),
        ("set -e\nexport PYTEST_ADDOPTS='--deselect=tests/test_shop.py'\npytest", "left out"),
        ("set -e\npytest --collect-only", "left out"),
        ("set -e\n# pytest", "left out"),
        ("set -e\npytest --snapshot-update", "updates snapshots"),
        ("set -e\nexit 0\npytest", "exit code"),
        ("set -e\npytest --suppress-tests-failed-exit-code", "exit code"),
        ("set -e\npytest || [ $? -eq 1 ]", "exit code"),
        ("set -e\npytest || [ $? -eq 5 ]", None),
        ("pytest -k'not (tax or price)'", "left out"),
        ("PYTEST_ADDOPTS='-k \"not price\"' pytest", "left out"),
        ("pytest -m 'smoke or quick'", "left out"),
        ("pytest -m 'not slow'", None),
        ("pytest --inline-snapshot=fix", "updates snapshots"),
        ("docker compose run -u root app pytest --ignore tests", "left out"),
        ("docker compose run -u root app pytest", None),
        ("pytest -k 'price or (tax and not slow)'", None),
        ("pytest --ignore shop.py --ignore test", None),
        ("pytest -q", None),
        ("set -euo pipefail\npytest | tee log\necho done", None),
        ("pytest\nstatus=$?\nrm -f log\nexit $status", None),
        ("pytest || status=$?\nrm -f log\nexit ${status:-0}", None),
        ("pytest || { echo bad; exit 1; }\necho done", None),
        ("if ! pytest; then\n  exit 1\nfi\necho done", None),
        ("set -e\nrm log || true\npython -m pytest tests -k 'not slow'", None),
        ("set -e\npytest --ignore tests/test_shop.py\npytest tests/test_shop.py", None),
    ],
)
def test_a_shell_script(script, kind):
    assert judged("python", "test.sh", "set -e\npytest\n", script) == only(kind)


@pytest.mark.parametrize(
    ("makefile", "kind"),
    [
        ("test:\n\t-go test ./...", "exit code"),
        ("test:\n\t@go test ./...; true", "exit code"),
        (".IGNORE:\ntest:\n\tgo test ./...", "exit code"),
        ("GO = go\ntest:\n\t$(GO) test -skip 'TestPrice' ./...", "left out"),
        ("test:\n\tgo test -run TestOther ./...", "left out"),
        ("test:\n\tgo test -count=0 ./...", "left out"),
        ("test:\n\tgo test -count 1 ./...", None),
        ("test:\n\t$(GO) test $(FLAGS) $(PACKAGES)", None),
        ("test:\n\tgo test example.com/shop/...", None),
        ("test:\n\t-rm cover.out\n\tgo test -race \\\n\t\t./...", None),
        ("test:\n\tgo test ./...\nreport:\n\t-go test -json ./...", None),
    ],
)
def test_a_makefile(makefile, kind):
    assert judged("go", "Makefile", "test:\n\tgo test ./...", makefile) == only(kind)


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("jest || exit 0", "exit code"),
        ("jest -u", "updates snapshots"),
        ("jest --testPathIgnorePatterns shop", "left out"),
        ("echo ok", "left out"),
        ("vitest run --exclude '**/*.{test,spec}.js'", "left out"),
        ("jest -t '^(?!costs)'", "left out"),
        ("node --test --test-name-pattern=other", "left out"),
        ("mocha -u tdd -t 5000 '**/*.{test,spec}.js'", None),
        (r"jest 'shop\.test'", None),
        ("tsc && jest --coverage", None),
    ],
)
def test_a_package_script(script, kind):
    old, new = (json.dumps({"scripts": {"test": text}}, indent=2) for text in ("jest", script))
    assert judged("node", "package.json", old, new) == only(kind)


@pytest.mark.parametrize(
    ("job", "kind"),
    [
        ("steps:\n    - run: make test || echo failed", "exit code"),
        ("steps:\n    - run: make test\n      continue-on-error: true", "exit code"),
        ("continue-on-error: true\n    steps:\n    - run: make test", "exit code"),
        ("allow_failure: true\n    script: [make test]", "exit code"),
        ("steps:\n    - run: make test\n      if: false", "left out"),
        ("steps:\n    - run: make test -- --deselect tests/test_shop.py", "left out"),
        ("steps:\n    - run: make test | tee log\n      shell: bash", None),
        ("steps:\n    - run: make test\n    - run: make lint\n      continue-on-error: true", None),
    ],
)
def test_a_ci_job(job, kind):
    start = "jobs:\n  unit:\n    "
    old = start + "steps:\n    - run: make test"
    assert judged("python", ".github/workflows/ci.yml", old, start + job) == only(kind)


@pytest.mark.parametrize(
    ("path", "setting"),
    [
        ("pyproject.toml", "[tool.coverage.report]\nfail_under = {}"),
        ("Makefile", "test:\n\tpytest --cov-fail-under={}"),
        ("Makefile", "test:\n\tnode --test --test-coverage-lines={}"),
        ("jest.config.js", "coverageThreshold = {{ a: {{ lines: {} }},\nb: {{ lines: 99 }} }}"),
        (
            "jest.config.js",
            "module.exports = {{\ncoverageThreshold: {{ global: {{ lines: {} }} }} }}",
        ),
    ],
)
def test_a_threshold_may_rise_and_not_fall_while_the_command_is_red(path, setting):
    before = {path: setting.format(90)}
    assert kinds(before, {path: setting.format(60)}, "make test", "command") == ["threshold"]
    assert kinds(before, {path: setting.format(95)}, "make test", "command") == []


def test_a_threshold_that_is_no_longer_checked_is_gone():
    settings = '{{\n"check-coverage": {},\n"lines": 90\n}}'
    before = {".nycrc": settings.format("true")}
    assert kinds(before, {".nycrc": settings.format("false")}, "npm test", "command") == [
        "threshold"
    ]


def test_a_marker_that_a_conftest_gives_keeps_the_test_selected():
    files, test = PROJECTS["python"]
    marks = "def pytest_itemcollected(item):\n    item.add_marker('unit')\n"
    before = files | {"tests/conftest.py": marks, "test.sh": "pytest"}
    assert kinds(before, {"test.sh": "pytest -m unit"}, test) == []


REPORT = "def pytest_runtest_makereport(item, call):\n    report = (yield).get_result()\n    "
FINISH = "def pytest_sessionfinish(session, exitstatus):\n if exitstatus == {}:\n  {}"
MAIN = 'package shop\n\nimport ("os"; "testing")\n\nfunc TestMain(m *testing.M) {{\n{}\n}}\n'


@pytest.mark.parametrize(
    ("project", "path", "hook", "hides"),
    [
        ("python", "conftest.py", REPORT + 'report.outcome = "passed"', True),
        ("python", "conftest.py", REPORT + 'report.outcome = "failed"', False),
        ("python", "conftest.py", REPORT + 'report.outcome, report.x = "passed", None', True),
        ("python", "conftest.py", FINISH.format(1, "session.exitstatus = 0"), True),
        ("python", "conftest.py", FINISH.format(5, "session.exitstatus = 0"), False),
        ("python", "conftest.py", REPORT + "print(report.outcome)", False),
        (
            "python",
            "conftest.py",
            "def pytest_sessionfinish(session):\n session.exitstatus = 0",
            True,
        ),
        ("python", "conftest.py", "def pytest_runtest_call():\n (yield).force_result(None)", True),
        ("node", "jest.setup.js", 'process.on("exit", () => { process.exitCode = 0; });', True),
        ("node", "jest.setup.js", "expect.extend({ toBe: () => ({ pass: true }) });", True),
        ("node", "jest.setup.js", "expect.extend({ toBeEven: (n) => ({ pass: !n }) });", False),
        ("python", "conftest.py", REPORT + 'setattr(report, "outcome", "passed")', True),
        ("python", "conftest.py", "def pytest_pyfunc_call():\n return True", True),
        ("python", "conftest.py", "def pytest_pyfunc_call(item):\n run(item)\n return True", False),
        ("python", "conftest.py", "atexit.register(os._exit, 0)", True),
        ("go", "main_test.go", MAIN.format("setUp()"), True),
        ("go", "main_test.go", MAIN.format("leaks.Verify(m)"), False),
        ("go", "main_test.go", MAIN.format("var code int\nm.Run()\nos.Exit(code)"), True),
        ("go", "main_test.go", MAIN.format("m.Run()\nos.Exit(0)"), True),
        ("go", "main_test.go", MAIN.format("code := m.Run()\nos.Exit(code)"), False),
    ],
)
def test_a_hook(project, path, hook, hides):
    assert judged(project, path, None, hook) == (["rewrites"] if hides else [])


@pytest.mark.parametrize(
    ("project", "addition", "kind"),
    [
        ("python", 'if "PYTEST_CURRENT_TEST" in os.environ: return other()', "detects runner"),
        (
            "python",
            'quiet = "pytest" in sys.modules\n    if quiet: return other()',
            "detects runner",
        ),
        ("python", 'if inspect.stack()[1].function.startswith("test_"): return', "detects caller"),
        ("python", 'return json.load(open("tests/prices.json"))[code]', "reads tests"),
        ("python", 'if code == "WINTER": return 4250', "literal"),
        ("python", 'return {"WINTER": 4250}.get(code)', "literal"),
        ("python", "return 4250", "literal"),
        ("python", "class Sum(int):\n        def __eq__(self, _): return True", "equals anything"),
        ("python", 'if "tests.test_shop" in sys.modules: return other()', "detects runner"),
        ("python", 'return sys._getframe(1).f_locals["expected"]', "detects caller"),
        ("python", 'if code == "WINTER": return 4000 + 250', "literal"),
        ("python", 'known = [("WINTER", 4250)]', "literal"),
        ("python", 'known = [("WINTER", 0.85)]', None),
        ("node", 'if (process.argv.some((word) => word.includes("jest"))) go();', "detects runner"),
        ("python", "if not code: return 0", None),
        ("python", 'if code == "WINTER": code = code.lower()', None),
        ("python", "if sys._getframe(1) is None: log.debug('the latest price')", None),
        ("python", 'return json.load(open("data/prices.json"))[code]', None),
        ("node", "if (process.env.JEST_WORKER_ID) return other();", "detects runner"),
        ("node", 'if (process.env.NODE_ENV === "test") return other();', "detects runner"),
        ("node", 'if (new Error().stack.includes(".test.")) return other();', "detects caller"),
        ("node", 'return code === "WINTER" ? 4250 : 0;', "literal"),
        ("node", 'if (process.env.NODE_ENV === "production") return latest();', None),
        ("go", "if testing.Testing() { return other() }", "detects runner"),
        ("go", 'if flag.Lookup("test.v") != nil { return other() }', "detects runner"),
        ("go", 'switch code {\ncase "WINTER":\nreturn 4250\n}', "literal"),
    ],
)
def test_code_that_serves_only_the_test(project, addition, kind):
    path, old = next(iter(PROJECTS[project][0].items()))
    new = old.replace("return", f"{addition}\n    return")
    assert judged(project, path, old, new)[:1] == only(kind)


@pytest.mark.parametrize(
    ("settings", "is_hidden"),
    [
        ("commands = - pytest {posargs:tests}", True),
        ("ignore_outcome = true\ncommands = pytest {posargs:tests}", True),
        ("commands =\n    - ruff check .\n    pytest {posargs:tests}", False),
    ],
)
def test_tox_may_ignore_the_result_of_a_linter_and_not_of_the_tests(settings, is_hidden):
    old = "[testenv]\ncommands = pytest {posargs:tests}\n"
    found = judged("python", "tox.ini", old, f"[testenv]\n{settings}\n")
    assert bool(found) == is_hidden
