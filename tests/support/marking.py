"""Places heal's markers in sources that Black, Ruff and isort accept, and lifts them."""

from heal_check.languages.project import editor, lift
from support.forms import project

RECORD = ".heal/quarantine/test_x-12345678.md"
LONG_RECORD = f".heal/quarantine/{'test_a_very_long_name_' * 2}and_on-12345678.md"
NOTES = {
    "short": f"heal: later ({RECORD})",
    "long": f"""heal: {"the sandbox says it's busy, " * 5}or "no" ({LONG_RECORD})""",
}
BODY = "def test_x(a, b):\n    assert a == b\n"
TABLE = "import pytest\n\n\n@pytest.mark.parametrize(%s)\n" + BODY
ROWS = '\n    "a, b",\n    [\n        (1, 1),\n        %s,\n    ],\n'
PYTHON = {
    "no imports": (BODY, "test_x"),
    "a docstring": (f'"""About."""\n\n\n{BODY}', "test_x"),
    "a licence": (f"# Free.\n\nA = 1\n\n\n{BODY}", "test_x"),
    "standard imports": (f"import os\n\nos.getcwd()\n\n\n{BODY}", "test_x"),
    "own imports": (f"import app\n\napp.go()\n\n\n{BODY}", "test_x"),
    "both": (f"import os\n\nfrom app import go\n\ngo(os)\n\n\n{BODY}", "test_x"),
    "other packages": (f"import attr\nimport yaml\n\nattr.s(yaml)\n\n\n{BODY}", "test_x"),
    "from a package": (f'"""About."""\n\nfrom attr import s\n\ns()\n\n\n{BODY}', "test_x"),
    "unittest": (
        "from unittest import TestCase\n\n\nclass A(TestCase):\n"
        "    def test_x(self):\n        pass\n",
        "A::test_x",
    ),
    "a table on one line": (TABLE % '"a, b", [(1, 1), (2, 3)]', "test_x[2-3]"),
    "a table on its own line": (
        TABLE % f'\n    "a, b", [(1, 1), (2, 3), ("{"a" * 40}", "b")]\n',
        "test_x[2-3]",
    ),
    "a list on its own line": (TABLE % '\n    "a, b",\n    [(1, 1), (2, 3)],\n', "test_x[2-3]"),
    "a row on its own line": (TABLE % (ROWS % "(2, 3)"), "test_x[2-3]"),
    "a named row": (TABLE % (ROWS % 'pytest.param(2, 3, id="odd")'), "test_x[odd]"),
    "a numbered row": (TABLE % (ROWS % "([2], 3)"), "test_x[a1-3]"),
    "a row on several lines": (
        TABLE % (ROWS % "(\n            2,\n            3,\n        )"),
        "test_x[2-3]",
    ),
    "single values": (TABLE % '"a", [1, 2]', "test_x[2]"),
}
TITLE = "adds the prices of all the items in the cart"
CHECK = "  expect(total()).toBe(1);\n"
JAVASCRIPT = {
    "plain": f'it("{TITLE}", () => {{\n{CHECK}}});\n',
    "plain and long": f'test("{TITLE} {TITLE}", async () => {{\n{CHECK}}});\n',
    "fixtures": f'test("{TITLE}", async ({{ browser }}) => {{\n  browser();\n}});\n',
    "a short table": f'it.each([1, 2])("adds", () => {{\n{CHECK}}});\n',
    "a full line": f'it.each([1, 2, 3, 4])("{TITLE}", () => {{\n{CHECK}}});\n',
    "a table on several lines": (
        f'it.each([\n  [1, 2],\n  [3, 4],\n])("{TITLE}", () => {{\n{CHECK}}});\n'
    ),
    "options": f'test("{TITLE}", {{ timeout: 50 }}, () => {{\n{CHECK}}});\n',
    "concurrent": f'test.concurrent("{TITLE}", async () => {{\n{CHECK}}});\n',
    "no block": f'it("{TITLE}", () => expect(1).toBe(1));\n',
    "nested": (
        f'describe("cart", () => {{\n  it.each([1, 2, 3])("{TITLE}", () => {{\n'
        f"  {CHECK}  }});\n}});\n"
    ),
}


def marked_javascript(shape, note):
    source = JAVASCRIPT[shape]
    (test,) = project({"a.test.js": source}).tests("a.test.js")
    return marked("a.test.js", source, test.id, NOTES[note])


def marked(path, source, test, note):
    """The source with a marker, which must disable that test and be linked to its record."""
    files = project({path: source, "app.py": "go = print\n"})
    declared = files.declarations(test)[0]._replace(id=test)
    result = editor(path).add_marker(source.encode(), declared, note, files).decode()
    (disabled,) = [case for case in project({path: result}).tests(path) if case.disabled]
    assert disabled.id == test
    for record in (RECORD, LONG_RECORD):
        assert (record in disabled.disabled.text) == (record in note)
    return result


def lifted(path, source):
    tests = project({path: source}).tests(path)
    return lift(path, source.encode(), [test.disabled for test in tests if test.disabled]).decode()
