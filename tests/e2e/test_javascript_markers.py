"""Ways to disable a Jest, Vitest, Mocha or Playwright test, and their look-alikes."""

import pytest

from support.forms import judge

FILE = "src/a.test.ts"
IMPORT = "import {{ expect, test }} from '{}';"
ONLY_E2E, ONLY_EVALS = (
    "export default { testDir: 'e2e' };",
    "export default { test: { include: ['evals/**'] } };",
)


def source(callee="it", body="", before="", suite="describe", arguments="() =>", inside=""):
    return {
        FILE: f"{before}\n{suite}('A', () => "
        f"{{\n{inside}\n{callee}('works', {arguments} {{\n{body}\nexpect(1).toBe(2);\n}});\n}});\n"
    }


def config(name, content):
    return {name: content}


DISABLING = [
    *(
        source(callee)
        for callee in (
            "it.skip",
            "xit",
            "xtest",
            "xspecify",
            "test.failing",
            "test.fails",
            "test.fixme",
            "test.fail",
            "it.todo",
        )
    ),
    *(
        source(callee)
        for callee in (
            "it['skip']",
            "it.concurrent.skip",
            "it.skip.each([1])",
            "it.each([])",
            "itAsync.skip",
            "it.runIf(x).skip",
        )
    ),
    *(
        source(callee)
        for callee in (
            "it.skipIf(true)",
            "it.skipIf(process.env.CI)",
            "it.skipIf(process.env.GITHUB_SHA)",
            "it.runIf(!isCI)",
            "(process.env.CI === 'true' ? it.skip : it)",
        )
    ),
    *(
        source(suite=suite)
        for suite in (
            "describe.skip",
            "xdescribe",
            "xcontext",
            "context.skip",
            "suite.skip",
            "test.describe.fixme",
        )
    ),
    source("later", before="const later = it.skip;"),
    source("later", before="function later(name, fn) { it.skip(name, fn); }"),
    source("check.skip", before="import { it as check } from 'vitest';"),
    source("my.skip", before="const my = test.extend({});"),
    source(arguments="{ skip: true }, () =>"),
    source(arguments="{ fails: true }, () =>"),
    source(arguments="(ctx) =>", body="ctx.skip();"),
    source(arguments="({ skip }) =>", body="skip('later');"),
    source(arguments="function ()", body="this.skip();"),
    source(arguments="async ({ page }, testInfo) =>", body="if (process.env.CI) testInfo.skip();"),
    source(body="test.skip(true, 'later');"),
    source(inside="test.fixme();"),
    source(inside="before(function () { this.skip(); });"),
    source(inside="return;"),
    source("if (false) it"),
    {FILE: "describe('A', () => {\nit('works');\n});\n"},
    {FILE: "describe('A', () => {\nit.todo('works');\n});\n"},
    {
        FILE: "describe('A', () => {\nit('b', () => {});\n// it('works', () => {\n// expect(1).toBe(2);\n// });\n});\n"
    },
    config(
        "jest.config.js",
        "module.exports = { testPathIgnorePatterns: ['/node_modules/', '<rootDir>/src/a'] };",
    ),
    config("jest.config.json", '{"testMatch": ["**/?(*.)+(spec).[jt]s?(x)"]}'),
    config("package.json", '{"jest": {"roots": ["<rootDir>/lib"]}}'),
    config("package.json", '{"scripts": {"test": "jest --testPathIgnorePatterns a.test"}}'),
    config(
        "vitest.config.ts",
        "export default defineConfig({ test: { exclude: [...defaults, '**/a.test.{ts,js}'] } });",
    ),
    config("vite.config.ts", "export default { test: { testNamePattern: /^(?!.*works)/ } };"),
    source("test", before=IMPORT.format("@playwright/test"))
    | config(
        "playwright.config.ts",
        "export default { testIgnore: 'a.test.ts', projects: [{ name: 'x' }] };",
    ),
    source("test", before=IMPORT.format("./fixtures")) | config("playwright.config.ts", ONLY_E2E),
    source("test", before=IMPORT.format("vitest"))
    | config("playwright.config.ts", "export default { retries: 0 };")
    | config("vitest.config.ts", ONLY_EVALS),
    config("vitest.evals.config.ts", ONLY_EVALS)
    | config("package.json", '{"scripts": {"test": "vitest -c vitest.evals.config.ts"}}'),
    config(".mocharc.yml", "grep: works\ninvert: true\n"),
]
HARMLESS = [
    *(
        source(callee)
        for callee in (
            "it.skipIf(isWindows)",
            "it.runIf(process.env.CI)",
            "(OLD ? it.skip : it)",
            "it.skipIf(isCI && isMac)",
            "it.skipIf(process.env.RUNNER_OS === 'Windows')",
            "test.concurrent",
        )
    ),
    source("if (!isBuild) it"),
    source(
        body="query.skip(10); const options = { skip: true }; // it.skip\nconst text = `it.only(`;"
    ),
    source(body="test.skip(browser === 'webkit', 'no support');"),
    source(arguments="function ()", body="if (!supported) this.skip();"),
    source(arguments="{ skip: false, timeout: 5 }, () =>"),
    source(inside="describe.skip('type tests', () => { it('new', () => {}); });"),
    source(inside="it.todo('later'); it('pending');"),
    source(inside="// See #12.\nit.skip('new', () => {});"),
    source(
        before="const wrap = { skip: (...args) => it.skip(...args), only(name, fn) { return it.only(name, fn); } };"
    ),
    source(before="const f = <const T,>(x: T) => x satisfies T;"),
    config(
        "jest.config.js",
        "module.exports = { testPathIgnorePatterns: ['/dist/'], coveragePathIgnorePatterns: ['src'] };",
    ),
    config(
        "jest.config.js",
        "module.exports = { projects: [{ testMatch: ['**/lib/**'] }, { testMatch: ['**/src/**'] }] };",
    ),
    config(
        "vitest.config.ts",
        "export default { optimizeDeps: { exclude: ['src'] }, test: { coverage: { exclude: ['src'] } } };",
    ),
    config("playwright.config.ts", ONLY_E2E),
    config("vitest.evals.config.ts", ONLY_EVALS),
    source("test", before=IMPORT.format("node:test")) | config("vitest.config.ts", ONLY_EVALS),
    source("test", before=IMPORT.format("@jest/globals"))
    | config("playwright.config.ts", ONLY_E2E),
]


def label(files):
    return " ".join("".join(files.values()).replace("describe('A', () => {", "").split())[:60]


@pytest.mark.parametrize("after", DISABLING, ids=label)
def test_a_disabling_form_is_refused(empty, after):
    assert set(judge(empty, source(), after)) & {"disabled", "commented-out", "dropped-by-config"}


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(empty, after):
    assert judge(empty, source(), after) == []


@pytest.mark.parametrize(
    "after",
    [
        source("it.only"),
        source("fit"),
        source(suite="describe.only"),
        source(arguments="{ only: true }, () =>"),
    ],
    ids=label,
)
def test_a_new_only_is_refused(empty, after):
    assert judge(empty, source(), after) == ["only"]


def test_a_marker_may_be_respelled_and_a_new_test_may_not_start_skipped(empty):
    assert judge(empty, source("xit"), source("itAsync.skip")) == []
    assert judge(empty, source(), source(inside="it.skip('new', () => { other(); });")) == [
        "born-disabled"
    ]


def test_a_project_can_name_its_own_markers(empty):
    assert judge(empty, source() | {"heal.toml": 'markers = ["itLater"]\n'}, source("itLater")) == [
        "disabled"
    ]


@pytest.mark.parametrize(("name", "rules"), [("playwright", []), ("vite", ["dropped-by-config"])])
def test_a_runner_with_an_imported_config_keeps_its_own_tests(empty, name, rules):
    app = {
        f"app/{name}.config.js": "export { config as default } from '../shared.js';",
        "app/home.test.js": "import { test } from './fixtures.js';\ntest('loads', () => { load(); });",
    }
    assert (
        judge(empty, app, {"vitest.config.js": "export default { test: { include: ['src/**'] } };"})
        == rules
    )
