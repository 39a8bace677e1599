"""A skip is followed into the file that an import names, however the project spells that."""

import pytest

from support.forms import judge

FILE = "src/a.test.ts"
TEST = "%s('works', () => { expect(f()).toBe(2); });"
EXPORT = "export const later = CALLEE;"
PACKAGE = "packages/test-utils"
PROJECTS = {
    "paths": (
        "@/test-utils",
        {
            "tsconfig.json": '{"extends": "./config/base"}',
            "config/base.json": '// Why.\n{"compilerOptions": {"paths": {"@/*": ["../src/*"],}}}',
            "src/test-utils.ts": EXPORT,
        },
    ),
    "baseUrl": (
        "test-utils",
        {"jsconfig.json": '{"compilerOptions": {"baseUrl": "lib"}}', "lib/test-utils.js": EXPORT},
    ),
    "subpath": (
        "#utils",
        {"package.json": '{"imports": {"#utils": "./test/utils.js"}}', "test/utils.js": EXPORT},
    ),
    "workspace": (
        "@shop/test-utils",
        {
            f"{PACKAGE}/package.json": '{"name": "@shop/test-utils", "main": "dist/index.js"}',
            f"{PACKAGE}/src/index.ts": EXPORT,
        },
    ),
    "workspace exports": (
        "@shop/test-utils/marks",
        {
            f"{PACKAGE}/package.json": (
                '{"name": "@shop/test-utils", "exports": {"./*": {"import": "./lib/*.js"}}}'
            ),
            f"{PACKAGE}/lib/marks.ts": EXPORT,
        },
    ),
    "CommonJS": ("./test-utils", {"src/test-utils.js": "module.exports = { later: CALLEE };"}),
    "renamed": ("./test-utils", {"src/test-utils.js": "const a = CALLEE;\nexport { a as later };"}),
}


@pytest.mark.parametrize("layout", PROJECTS)
@pytest.mark.parametrize(("callee", "rules"), [("it.skip", ["disabled"]), ("it.skipIf(mac)", [])])
def test_an_imported_alias(layout, callee, rules):
    module, files = PROJECTS[layout]
    before = {path: content.replace("CALLEE", callee) for path, content in files.items()}
    after = {FILE: f"import {{ later }} from '{module}';\n{TEST % 'later'}"}
    assert judge(before | {FILE: TEST % "it"}, after) == rules


@pytest.mark.parametrize("config", ["{", "[]", '{"extends": "./tsconfig", "compilerOptions": 1}'])
def test_a_config_that_makes_no_sense_resolves_nothing(config):
    after = {FILE: f"import {{ OFF }} from 'test-utils';\n{TEST % 'it.skipIf(OFF)'}"}
    assert judge({"tsconfig.json": config, FILE: TEST % "it"}, after) == []


@pytest.mark.parametrize(
    ("options", "body", "rules"),
    [
        ("{ skip: true },", "", ["disabled"]),
        ("", "u.skip();", ["disabled"]),
        ("{ skip: isWindows },", "", []),
    ],
)
def test_a_subtest_of_node(options, body, rules):
    form = "test('a', async (t) => { await t.test('b', %s (u) => { %s assert(f()); }); });"
    assert judge({FILE: form % ("", "")}, {FILE: form % (options, body)}) == rules
