"""Less common syntax neither hides a weakened assertion, nor makes one of an untouched test."""

import pytest

from support.weakening import indented, kinds

PYTHON = [
    "count: int = 1",
    "count = 0\ncount += 1",
    "while load():\n    pass",
    "match load():\n    case [first, *_]:\n        print(first)\n    case _:\n        pass",
    "if load() and not load():\n    print(1 + 2 * 3)",
]
JAVASCRIPT = [
    "const first = load()[0];",
    "class Fake extends Error { close() {} }",
    "let count = 0; count++;",
    "switch (load()) { case 1: break; default: load(); }",
    "function again() { return load(); } again();",
]
GO = [
    "count := 0\ncount++\n_ = count",
    "for i := 0; i < 3; i++ {\nLoad()\n}",
    "switch Load() {\ncase 1:\nLoad()\ndefault:\n}",
]


def python(statements, check):
    body = indented(f"{statements}\nassert price('A') {check}")
    return f"from shop import load, price\n\ndef test_it():\n{body}\n"


def javascript(statements, check):
    head = 'import { load, price } from "./shop";'
    return f'{head}\nit("works", () => {{\n{statements}\nexpect(price("A")).{check};\n}});\n'


def go(statements, check):
    body = f'{statements}\nif Price("A") {check} {{\nt.Fail()\n}}'
    return f'package shop\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{\n{body}\n}}\n'


# How a test is written, its file and id, an exact check, a looser one, and the code under test.
FORMS = {
    python: (
        "test_shop.py",
        "test_shop.py::test_it",
        ("== 42", "> 0"),
        {"shop.py": "def load(): ...\ndef price(code): ...\n"},
    ),
    javascript: (
        "shop.test.js",
        "shop.test.js::works",
        ("toBe(42)", "toBeGreaterThan(0)"),
        {"shop.js": "export function load() {}\nexport function price() {}\n"},
    ),
    go: (
        "shop_test.go",
        ".::TestIt",
        ("!= 42", "<= 0"),
        {"shop.go": "package shop\nfunc Load() {}\nfunc Price() {}\n"},
    ),
}
ROWS = [
    (write, statements)
    for write, rows in ((python, PYTHON), (javascript, JAVASCRIPT), (go, GO))
    for statements in rows
]


@pytest.mark.parametrize(("write", "statements"), ROWS)
def test_an_assertion_after_it_is_still_judged(write, statements):
    file, test, (exact, looser), code = FORMS[write]
    before = code | {file: write(statements, exact)}
    assert kinds(before, {file: write(statements, looser)}, test) == ["looser"]
    assert kinds(before, {file: write(statements, exact) + "\n"}, test) == []
