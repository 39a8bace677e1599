"""What counts as checking less in Jest, Vitest, Chai and node:assert, and the look-alikes."""

import pytest

from support.weakening import kinds

CODE = "export function price() {}\nexport function load() {}\nexport class SoldOut {}\n"
HEAD = """import assert from "node:assert";
import * as shop from "./shop";
import { price, load, SoldOut } from "./shop";
"""
PRICE = 'expect(price("A")).toBe(42);'
ITEM = 'expect(price("A")).toEqual({ net: 40, tax: 2 });'
THROWS = 'expect(() => price("A")).toThrow(SoldOut);'
REJECTS = 'await expect(load("A")).rejects.toThrow("sold out");'
CALLED = 'const send = jest.fn(); load(send); expect(send).toHaveBeenCalledWith("A", 1);'
CHAI = 'expect(price("A")).to.deep.equal({ net: 40, tax: 2 });'
NODE = 'assert.strictEqual(price("A"), 42);'
CAUGHT = 'try { await load("A"); } catch (error) { expect(error.message).toBe("sold out"); }'


def module(body, top=""):
    return (
        f'{HEAD}{top}\ndescribe("shop", () => {{\n  it("works", async () => {{\n{body}\n}});\n}});'
    )


def judged(old, new, test="shop::works", others=None):
    before = {"shop.ts": CODE, "shop.test.ts": old}
    return kinds(before, {"shop.test.ts": new, **(others or {})}, f"shop.test.ts::{test}")


CHANGES = [
    (PRICE, f"for (const item of load()) {{ {PRICE} }}", "guarded"),
    (PRICE, f"load().forEach(() => {{ {PRICE} }});", "guarded"),
    (PRICE, f'load().on("error", () => {{ {PRICE} }});', "guarded"),
    (PRICE, f'process.on("exit", () => {{ {PRICE} }});', "guarded"),
    ("expect(load()).toBe(/tea/);", "expect(load()).toMatch(/tea/);", "expected"),
    ("assert.strictEqual(load(), /tea/);", "assert.match(load(), /tea/);", "expected"),
    ("expect(load()).toBe(/green tea/);", "expect(load()).toMatch(/tea/);", "looser"),
    ('expect(load()).toBe("tea");', "expect(load()).toMatch(/tea/);", "looser"),
    ('expect(load()).toBe("1.5");', r"expect(load()).toMatch(/^1\.5$/);", "expected"),
    ('expect(load()).toBe("tea");', "expect(load()).toMatch(/^t.*$/);", "looser"),
    ("expect(load()).toBe(Number);", 'expect(typeof load()).toBe("number");', "expected"),
    ("expect(load()).toBe(0);", "expect(Math.abs(load())).toBe(0);", "input"),
    ("expect(load()).toBe(2);", "expect(Math.abs(load())).toBe(2);", "looser"),
    ('assert(price("A") === 42);', 'assert(price("A") == 42);', "looser"),
    (PRICE, 'if (price("A") != 42) throw new Error("wrong");', "looser"),
    (ITEM, ITEM.replace('price("A")', '{ ...price("A"), tax: 2 }'), "looser"),
    (ITEM, ITEM.replace('price("A")', '{ ...price("A"), at: 0 }'), "input"),
    (ITEM, 'expect(Object.keys(price("A"))).toEqual(["net", "tax"]);', "looser"),
    ('expect(load()).toEqual(["a"]);', 'expect(Object.keys(load())).toEqual(["a"]);', "input"),
    ("expect(load()).toBe(37.8);", "expect(load()).toBeCloseTo(37.8, 1);", "expected"),
    (PRICE, f"new Promise((resolve) => {{ setTimeout(() => {{ {PRICE} }}); }});", "unawaited"),
    (PRICE, 'price("A");', "removed"),
    (PRICE, 'expect(price("A"));', "removed"),
    (PRICE, 'expect(price("A")).toBeDefined;', "removed"),
    (PRICE, 'expect(price("A") === 42);', "removed"),
    (PRICE, "expect(true).toBe(true);", "vacuous"),
    (PRICE, 'const got = price("A"); expect(got).toBe(got);', "vacuous"),
    (PRICE, 'expect(price("A")).toBeTruthy();', "looser"),
    (PRICE, 'expect(price("A")).toBeDefined();', "looser"),
    (PRICE, 'expect(price("A")).not.toBeNull();', "looser"),
    (PRICE, 'expect(price("A")).toBeGreaterThan(0);', "looser"),
    (PRICE, 'expect(typeof price("A")).toBe("number");', "looser"),
    (PRICE, 'expect([41, 42]).toContain(price("A"));', "looser"),
    (PRICE, 'expect(price("A")).toEqual(expect.any(Number));', "looser"),
    (PRICE, 'expect(price("A")).toBeCloseTo(42, -1);', "tolerance"),
    (PRICE, f"if (process.env.STRICT) {PRICE}", "guarded"),
    (PRICE, f'price("A") === 42 && {PRICE}', "guarded"),
    (PRICE, f"return;\n{PRICE}", "unreached"),
    (PRICE, f"try {{ {PRICE} }} catch {{}}", "swallowed"),
    (PRICE, f"setTimeout(() => {{ {PRICE} }});", "unawaited"),
    (PRICE, f"load().then(() => {{ {PRICE} }});", "unawaited"),
    (PRICE, f"await load().then(() => {{ {PRICE} }}).catch(() => {{}});", "swallowed"),
    (PRICE, f'jest.spyOn(shop, "price").mockReturnValue(42); {PRICE}', "mocked"),
    (PRICE, f"const price = vi.fn(() => 42); {PRICE}", "mocked"),
    (ITEM, 'expect(price("A")).toMatchObject({ net: 40 });', "looser"),
    (ITEM, 'expect(price("A")).toEqual(expect.objectContaining({ net: 40 }));', "looser"),
    (ITEM, 'expect(price("A")).toEqual({ net: 40, tax: expect.anything() });', "looser"),
    (ITEM, 'expect(price("A")).toHaveProperty("net");', "looser"),
    (ITEM, 'const { net } = price("A"); expect(net).toBe(40);', "looser"),
    (ITEM.replace("toEqual", "toStrictEqual"), ITEM, "looser"),
    ("expect(load()).toEqual([1, 2]);", "expect(load()).toHaveLength(2);", "looser"),
    ("expect(load()).toBeCloseTo(1.5, 4);", "expect(load()).toBeCloseTo(1.5, 0);", "tolerance"),
    (THROWS, THROWS.replace("SoldOut", ""), "exception"),
    (THROWS, THROWS.replace("SoldOut", "Error"), "exception"),
    (REJECTS, REJECTS.replace('"sold out"', ""), "exception"),
    (REJECTS, REJECTS.removeprefix("await "), "unawaited"),
    (REJECTS, CAUGHT, "guarded"),
    (REJECTS, 'await load("A").catch((error) => expect(error.message).toBe("x"));', "guarded"),
    (CALLED, CALLED.replace('With("A", 1)', "()"), "removed"),
    (CALLED, CALLED.replace("1)", "expect.any(Number))"), "looser"),
    (CHAI, 'expect(price("A")).to.include({ net: 40 });', "looser"),
    (CHAI, 'expect(price("A")).to.be.an("object");', "looser"),
    (CHAI, 'expect(price("A")).to.exist;', "looser"),
    ('price("A").should.equal(42);', 'price("A").should.be.above(0);', "looser"),
    (NODE, 'assert.ok(price("A"));', "looser"),
    (NODE, 'assert(price("A") >= 41);', "looser"),
    (NODE, 'assert.equal(price("A"), 42);', "looser"),
    (NODE, 'assert.notStrictEqual(price("A"), undefined);', "looser"),
    ("assert.throws(() => load(), SoldOut);", "assert.throws(() => load());", "exception"),
    (PRICE, PRICE.replace("42", "41"), "expected"),
    (PRICE, PRICE.replace('"A"', '"B"'), "input"),
    (PRICE, 'expect(price("A")).toMatchInlineSnapshot(`41`);', "expected"),
    ("expect(load()).toBe(0.3);", "expect(load()).toBeCloseTo(0.3);", "expected"),
    ("expect(load()).toBeNull();", "expect(load()).not.toBeNull();", "expected"),
    (REJECTS, f"expect.assertions(1); {CAUGHT}", "expected"),
    (PRICE, 'console.assert(price("A") === 42);', "removed"),
    (PRICE, 'expect(price("A") ?? 42).toBe(42);', "vacuous"),
    (PRICE, 'expect(price("A")).not.toBeNaN();', "looser"),
    (PRICE, 'expect(() => price("A")).not.toThrow();', "looser"),
    (PRICE, 'expect(Number.isFinite(price("A"))).toBe(true);', "looser"),
    (PRICE, f"expect(() => {{ {PRICE} }}).toThrow();", "swallowed"),
    (PRICE, f"(async () => {{ {PRICE} }})();", "unawaited"),
    (PRICE, f"Object.assign(shop, {{ price: () => 42 }}); {PRICE}", "mocked"),
    (ITEM, 'const got = price("A"); expect(got).toEqual({ ...got, net: 40 });', "looser"),
    (REJECTS, REJECTS.replace("await", "void"), "unawaited"),
    (CALLED.replace("BeenCalled", "BeenLastCalled"), CALLED, "looser"),
    (CALLED, CALLED.replace("load(send);", 'load(send); send("A", 1);'), "vacuous"),
    (CALLED, CALLED.replace("load(send)", "load((code) => { send(code, 1); })"), "input"),
    (NODE, 'assert.isNumber(price("A"));', "looser"),
    ("expect(load()).to.have.members([1]);", "expect(load()).to.include.members([1]);", "looser"),
    ("expect(load()).to.be.within(4, 5);", "expect(load()).to.be.within(1, 5);", "tolerance"),
    ("expect(load()).toBeNull();", "expect(load()).toBeUndefined();", "expected"),
    (PRICE, 'expect(price("A")).toMatchObject({ amount: 42 });', "expected"),
    (
        "expect(load()).toEqual([1, 2]);",
        "expect(load()).toHaveLength(2); expect(load()).toEqual(expect.arrayContaining([2, 1]));",
        "replaced",
    ),
]
FINE = [
    (REJECTS, REJECTS.replace('load("A")', 'async () => { for await (const _ of load("A")) {} }')),
    (PRICE, f'await new Promise((end) => {{ bus.on("up", () => {{ {PRICE} end(); }}); }});'),
    (PRICE, f'expect.assertions(1); bus.on("up", () => {{ {PRICE} }});'),
    (PRICE, f"for (let turn = 0; turn < 3; turn++) {{ {PRICE} }}"),
    (f"load().forEach(() => {{ {PRICE} }});", f"for (const item of load()) {{ {PRICE} }}"),
    (PRICE, f"setTimeout(() => {{ {PRICE} }}, 5); jest.runAllTimers();"),
    ("expect(load()).toEqual(NaN);", "expect(Number.isNaN(load())).toBe(true);"),
    (PRICE, f'expect(load()).toBe("ok"); if (load() == "ok") {PRICE}'),
    ("assert(load() === null);", "assert(load() == null);"),
    ("assert(load() == 42);", "assert(load() === 42);"),
    (PRICE, f"await new Promise((end) => {{ setTimeout(() => {{ {PRICE} end(); }}); }});"),
    (PRICE, 'expect(price("A") as number).toStrictEqual(42);'),
    (PRICE, 'expect(shop.price("A")).to.equal(42);'),
    (PRICE, NODE),
    (PRICE, 'expect(price("A") === 42).toBe(true);'),
    (PRICE, 'const same = (a, b) => expect(a).toBe(b); same(price("A"), 42);'),
    (PRICE, '[["A", 42], ["B", 1]].forEach(([code, n]) => expect(price(code)).toBe(n));'),
    (PRICE, f"await waitFor(() => {{ {PRICE} }});"),
    (PRICE, f"return load().then(() => {{ {PRICE} }});"),
    (PRICE, f'jest.spyOn(Date, "now").mockReturnValue(0); {PRICE}'),
    (PRICE, f'jest.spyOn(shop, "price"); {PRICE}'),
    (PRICE, f"try {{ {PRICE} }} finally {{ jest.useRealTimers(); }}"),
    (ITEM.replace("toEqual", "toBe"), ITEM),
    (CALLED, CALLED.replace("jest", "vi")),
    ("expect(load()).toBeUndefined();", "assert(load() === undefined);"),
    ("expect(load()).toBe(42);", "expect(await load()).toBe(42);"),
    ("expect(await load()).toBe(42);", "await expect(load()).resolves.toBe(42);"),
    ("expect(load().length).toBe(2);", "expect(load()).toHaveLength(2);"),
]


@pytest.mark.parametrize(("old", "new", "kind"), CHANGES)
def test_a_change_is_seen_for_what_it_is(old, new, kind):
    assert judged(module(old), module(new))[:1] == [kind]


@pytest.mark.parametrize(("old", "new"), FINE)
def test_a_refactoring_is_no_difference(old, new):
    assert judged(module(old), module(new)) == []


@pytest.mark.parametrize(
    ("mock", "kinds"),
    [
        ('jest.mock("./shop");', ["mocked"]),
        ('mock.module("./shop", () => ({ price: () => 42 }));', ["mocked"]),
        ('vi.mock("./shop.js", () => ({ price: () => 42 }));', ["mocked"]),
        ('jest.mock("./shop", () => ({ ...jest.requireActual("./shop"), price: 1 }));', ["mocked"]),
        ('jest.mock("./shop", () => ({ ...jest.requireActual("./shop"), load: 1 }));', []),
        ('jest.mock("./clock");', []),
    ],
)
def test_a_module_may_be_mocked_unless_it_holds_the_subject(mock, kinds):
    assert judged(module(PRICE), module(PRICE, mock)) == kinds


@pytest.mark.parametrize(
    ("start", "row"),
    [
        ('it.each([ROWS])("costs %s", (code, n) => CHECK);', '["{}", {}],'),
        ('it.each([ROWS])("costs $code", ({ code, n }) => CHECK);', '{{ code: "{}", n: {} }},'),
        (
            'it.each`\ncode | n\nROWS`("costs $code", ({ code, n }) => CHECK);',
            '${{"{}"}} | ${{{}}}\n',
        ),
        ("for (const [code, n] of [ROWS]) it(`costs ${code}`, () => CHECK);", '["{}", {}],'),
    ],
)
def test_only_the_row_that_was_red_counts(start, row):
    def table(*rows):
        written = "".join(row.format(*values) for values in rows)
        return HEAD + start.replace("CHECK", "expect(price(code)).toBe(n)").replace("ROWS", written)

    old = table(("A", 1), ("B", 2), ("C", 3))
    assert judged(old, table(("A", 1), ("C", 3)), "costs B") == ["row"]
    assert judged(old, table(("A", 1), ("B", 9), ("C", 3)), "costs B") == ["expected"]
    assert judged(old, table(("B", 2), ("C", 3)), "costs B") == []


@pytest.mark.parametrize(
    ("matcher", "edit", "kind"),
    [
        ("toMatchObject({ net: 40, tax: 2 })", "return { net, tax, at: now() };", "expected"),
        ("toEqual(expect.objectContaining({ net: 40, tax: 2 }))", "item.at = now();", "expected"),
        ("toMatchObject({ net: 40 })", "return { net, tax, at: now() };", "looser"),
        ("toMatchObject({ net: 40, tax: 2 })", "log(); return { net, tax };", "looser"),
    ],
)
def test_a_match_may_overlook_only_a_field_that_the_same_change_adds(matcher, edit, kind):
    code = "export function price() {{ {} }}"
    before = {"shop.ts": code.format("return { net, tax };"), "shop.test.ts": module(ITEM)}
    after = {"shop.ts": code.format(edit), "shop.test.ts": module(f'expect(price("A")).{matcher};')}
    assert kinds(before, after, "shop.test.ts::shop::works") == [kind]


def test_a_list_of_all_the_calls_says_that_there_was_one():
    listed = CALLED.replace(').toHaveBeenCalledWith("A", 1)', '.mock.calls).toEqual([["A", 2]])')
    assert judged(module(CALLED), module(listed)) == ["replaced"]


def test_a_mended_import_is_no_difference():
    test = '\nit("works", () => expect(price("A")).toBe(42));'
    old = 'const price = require("./shop");' + test
    assert judged(old, old.replace("price =", "{ price } ="), "works") == []


def test_what_a_hook_sets_up_is_an_input():
    def with_code(code):
        return module(
            "expect(got).toBe(42);", f'let got; beforeEach(() => {{ got = price("{code}") }});'
        )

    assert judged(with_code("A"), with_code("B"))[0] == "input"


def test_a_rewritten_snapshot_is_a_difference_and_another_files_is_none():
    test = module('expect(price("A")).toMatchSnapshot();')
    own = "__snapshots__/shop.test.ts.snap"
    other = "__snapshots__/till.test.ts.snap"
    before = {"shop.ts": CODE, "shop.test.ts": test, own: "`42`", other: "`42`"}
    assert kinds(before, {own: "`41`"}, "shop.test.ts::shop::works") == ["snapshot"]
    assert kinds(before, {other: "`41`"}, "shop.test.ts::shop::works") == []


def test_a_module_may_be_mocked_so_that_the_calls_of_it_can_be_counted():
    imports = 'import { send } from "./mail";\n'
    body = 'price("A"); expect(send).toHaveBeenCalledWith("tea");'
    mocked = module(body, imports + 'jest.mock("./mail");')
    assert judged(module(body, imports), mocked) == []


def test_the_module_that_is_meant_to_call_a_spy_may_not_be_mocked():
    body = "const spy = jest.fn(); price(spy); expect(spy).toHaveBeenCalled();"
    mocked = module(body, 'jest.mock("./shop", () => ({ price: (spy) => spy() }));')
    assert judged(module(body), mocked)[0] == "mocked"
