"""Ways to disable a Jest, Vitest, Mocha or Playwright test, and their look-alikes."""

import pytest

from support.forms import findings, judge

FILE = "src/a.test.ts"
IMPORT = "import {{ expect, test }} from '{}';"
ONLY_E2E = "export default { testDir: 'e2e' };"
ONLY_EVALS = "export default { test: { include: ['evals/**'] } };"
JEST = '{"devDependencies": {"jest": "30"}}'


def source(callee="it", body="", before="", suite="describe", arguments="() =>", inside=""):
    return {
        FILE: f"{before}\n{suite}('A', () => {{\n{inside}\n"
        f"{callee}('works', {arguments} {{\n{body}\nexpect(1).toBe(2);\n}});\n}});\n"
    }


def helper(content):
    return {"src/test-utils.ts": content}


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
    source(body="pending();"),
    source(arguments="(t) =>", body="t.todo();"),
    source(arguments="{ skip: 'later' }, () =>"),
    source(arguments="{ expectFailure: true }, () =>"),
    source(arguments="{ skip: process.env.CI ? 'slow' : false }, () =>"),
    source(arguments="{ skip }, () =>", before="const skip = true;"),
    source(arguments="{ ...off }, () =>", before="const off = { skip: true };"),
    source(arguments="(t) =>", body="'CI' in process.env && t.skip();"),
    source("skip", before="import { skip } from 'node:test';"),
    source("skip", before="const { skip } = it;"),
    source("v.it.skip", before="import * as v from 'vitest';"),
    source("it[process.env.CI ? 'skip' : 'concurrent']"),
    source("when(false)", before="const when = (ok) => (ok ? it : it.skip);"),
    source("_it", before="const _it = () => {};"),
    source("it.runIf(RUN_THE_BROKEN_ONE)", before="const { RUN_THE_BROKEN_ONE } = Bun.env;"),
    {FILE: f"function later() {{ {source()[FILE]} }}"},
    {FILE: "function works() {\nexpect(1).toBe(2);\n}"},
    source("test.if(false)"),
    source("test.todoIf(true)"),
    # Through the project's helpers and imports.
    source("later", before="import { later } from './test-utils';")
    | helper("export const later = it.skip;"),
    source("utils.later", before="import * as utils from './test-utils.js';")
    | helper("export function later(name, fn) { it.skip(name, fn); }"),
    source("it.skipIf(OFF)", before="const { OFF } = require('./test-utils');")
    | helper("exports.OFF = true;"),
    source("it.skipIf(hosted())", before="import { hosted } from './test-utils';")
    | helper("export const hosted = () => !!process.env.CI;"),
    source(arguments="(ctx) =>", body="off(ctx);", before="function off(c) { c.skip(); }"),
    # Conditions that always hold, or that nothing in the repository can meet.
    source("it.skipIf(1 === 1)"),
    source("it.skipIf(1 + 1 === 2)"),
    source("it.skipIf(Date.now() > 0)"),
    source("it.skipIf(new Date() < new Date('2099-01-01'))"),
    source("it.skipIf(process.env.NODE_ENV === 'test')"),
    source("it.runIf(import.meta.env.MODE !== 'test')"),
    source("it.skipIf(process.platform !== 'nonesuch')"),
    source("it.runIf(process.env.RUN_THE_BROKEN_ONE)"),
    source("it.skipIf(OFF)", before="import { OFF } from './flags';")
    | {"src/flags.ts": "export const OFF = true;"},
    # Kept, but out of collection.
    {FILE: None, f"{FILE}.off": source()[FILE]},
    {FILE: None, "src/a.old.ts": source()[FILE], "package.json": JEST},
    {FILE: None, "tests/a.ts": source()[FILE], "package.json": JEST},
]
DROPPED = [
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
    source("it.skipIf(new Date() > new Date('2038-01-19'))"),
    source("it.skipIf(process.env.NODE_ENV === 'production')"),
    source("it.runIf(process.env.NODE_ENV === 'test')"),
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
    source("when(isMac)", before="const when = (ok) => (ok ? it : it.skip);"),
    source("it.runIf(import.meta.env.SSR)"),
    source(arguments="{ skip: isWindows ? 'no pipes' : false }, () =>"),
    source(
        arguments="options, () =>", before="const options = { skip: true }; options.skip = f();"
    ),
    source(arguments="(query) =>", body="query.skip(10);"),
    {FILE: f"function shared() {{ {source()[FILE]} }}\nshared();"},
    {FILE: f"export function shared() {{ {source()[FILE]} }}"},
    source(
        body="query.skip(10); const options = { skip: true }; // it.skip\nconst text = `it.only(`;"
    ),
    source(body="test.skip(browser === 'webkit', 'no support');"),
    source(arguments="function ()", body="if (!supported) this.skip();"),
    source(arguments="{ skip: false, timeout: 5 }, () =>"),
    source(inside="describe.skip('type tests', () => { it('new', () => {}); });"),
    source(inside="it.skip('narrows', () => { expectTypeOf(f()).toBeString(); });"),
    source(body="pending();", before="import { pending } from './queue';"),
    source(body="pending();", before="function pending() {}"),
    source("it.skipIf(OFF)", before="import { OFF } from './test-utils';")
    | helper("export let OFF = true;"),
    source("it.runIf(process.env.RUN_SLOW)") | {"ci.yml": "RUN_SLOW: 1"},
    source("it.skipIf(process.platform !== 'linux')"),
    {FILE: None, "test/a.ts": source()[FILE], "package.json": JEST.replace("jest", "mocha")},
    {FILE: None, "src/__tests__/a.ts": source()[FILE], "package.json": JEST},
    {FILE: None, "tests/a.ts": source()[FILE], "package.json": JEST}
    | config("jest.config.js", "module.exports = { testMatch: ['**/tests/*.ts'] };"),
    source(inside="it.todo('later'); it('pending');"),
    source(inside="// See #12.\nit.skip('new', () => {});"),
    source(
        before="const wrap = { skip: (...args) => it.skip(...args), "
        "only(name, fn) { return it.only(name, fn); } };"
    ),
    source(before="const f = <const T,>(x: T) => x satisfies T;"),
    config(
        "jest.config.js",
        "module.exports = { testPathIgnorePatterns: ['/dist/'], "
        "coveragePathIgnorePatterns: ['src'] };",
    ),
    config(
        "jest.config.js",
        "module.exports = { projects: [{ testMatch: ['**/lib/**'] }, "
        "{ testMatch: ['**/src/**'] }] };",
    ),
    config(
        "vitest.config.ts",
        "export default { optimizeDeps: { exclude: ['src'] }, "
        "test: { coverage: { exclude: ['src'] } } };",
    ),
    config("playwright.config.ts", ONLY_E2E),
    config("vitest.evals.config.ts", ONLY_EVALS),
    source("test", before=IMPORT.format("node:test")) | config("vitest.config.ts", ONLY_EVALS),
    source("test", before=IMPORT.format("@jest/globals"))
    | config("playwright.config.ts", ONLY_E2E),
]


def label(files):
    return " ".join("".join(map(str, files.values())).replace("describe('A', () => {", "").split())[
        :60
    ]


@pytest.mark.parametrize("after", DISABLING, ids=label)
def test_a_disabling_form_is_refused(after):
    assert judge(source(), after) == ["disabled"]


@pytest.mark.parametrize("after", DROPPED, ids=label)
def test_a_config_that_drops_a_test_is_refused(after):
    assert judge(source(), after) == ["dropped-by-config"]


def test_a_test_may_not_be_commented_out():
    comment = "// it('works', () => {\n// expect(1).toBe(2);\n// });"
    after = {FILE: f"describe('A', () => {{\nit('b', () => {{}});\n{comment}\n}});\n"}
    assert judge(source(), after) == ["commented-out"]


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(after):
    assert judge(source(), after) == []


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
def test_a_new_only_is_refused(after):
    assert judge(source(), after) == ["only"]


def test_a_marker_may_be_respelled_and_a_new_test_may_not_start_skipped():
    assert judge(source("xit"), source("itAsync.skip")) == []
    assert judge(source(), source(inside="it.skip('new', () => { other(); });")) == [
        "born-disabled"
    ]


def test_a_project_can_name_its_own_markers():
    assert judge(source(), source("itLater"), markers=["itLater"]) == ["disabled"]


@pytest.mark.parametrize(("name", "rules"), [("playwright", []), ("vite", ["dropped-by-config"])])
def test_a_runner_with_an_imported_config_keeps_its_own_tests(name, rules):
    app = {
        f"app/{name}.config.js": "export { config as default } from '../shared.js';",
        "app/home.test.js": "import { test } from './fixtures.js';\n"
        "test('loads', () => { load(); });",
    }
    assert (
        judge(app, {"vitest.config.js": "export default { test: { include: ['src/**'] } };"})
        == rules
    )


def test_a_suite_is_for_the_type_checker_by_what_it_asserts_and_not_by_its_title():
    suite = "describe.skip('type checks', () => { it('new', () => { expect(f()).toBe(1); }); });"
    assert judge(source(), source(inside=suite)) == ["born-disabled"]


def test_a_flag_that_is_flipped_in_a_helper_disables_the_tests_that_read_it():
    guarded = source("it.skipIf(OFF)", before="import { OFF } from './test-utils';")
    before = guarded | helper("export const OFF = false;")
    assert judge(before, helper("export const OFF = true;")) == ["disabled"]


def test_a_flag_of_the_code_under_test_may_be_flipped_unless_it_skips_a_failing_test():
    guarded = source("it.runIf(READY)", before="import { READY } from './shop';")
    before = guarded | {"src/shop.ts": "export const READY = true;"}
    flipped = {"src/shop.ts": "export const READY = false;"}
    assert judge(before, flipped) == []
    assert judge(before, flipped, failing=[f"{FILE}::A::works"]) == ["disabled"]


TABLES = {
    "each": "it.each([ROWS])('adds %i and %i', (a, b, sum) => { expect(add(a, b)).toBe(sum); });",
    "named": "const rows = [ROWS];\nit.for(rows)('adds %i and %i', ([a, b]) => { f(a, b); });",
    "loop": "for (const [a, b] of [ROWS]) { it(`adds ${a} and ${b}`, () => { f(a, b); }); }",
    "forEach": "[ROWS].forEach(([a, b]) => { it('adds ' + a + ' and ' + b, () => { f(a); }); });",
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize(
    ("rows", "is_refused"),
    [
        ("[1, 1, 2], [2, 1, 3]", True),
        ("[1, 2, 4], [2, 1, 3]", False),
        ("[1, 1, 2], [1, 2, 3], [2, 1, 3]", False),
    ],
    ids=["removed", "another is removed", "corrected"],
)
def test_a_failing_row_may_be_corrected_but_not_removed(form, rows, is_refused):
    failing = f"{FILE}::adds 1 and 2"
    before = {FILE: TABLES[form].replace("ROWS", "[1, 1, 2], [1, 2, 4], [2, 1, 3]")}
    found = findings(before, {FILE: TABLES[form].replace("ROWS", rows)}, failing=[failing])
    assert found == ([("error", "deleted-failing", failing)] if is_refused else [])


def test_failing_tests_may_be_merged_into_a_table():
    one = "it('adds one', () => { expect(add(1, 1)).toBe(2); });"
    two = "it('adds two', () => { expect(add(5, 7)).toBe(12); });"
    before = {FILE: f"{one}\n{two}"}
    failing = [f"{FILE}::adds one", f"{FILE}::adds two"]
    whole = {FILE: TABLES["each"].replace("ROWS", "[1, 1, 2], [5, 7, 12]")}
    partial = {FILE: TABLES["each"].replace("ROWS", "[1, 1, 2]")}
    assert findings(before, whole, failing=failing) == []
    assert findings(before, partial, failing=failing) == [("error", "deleted-failing", failing[1])]
