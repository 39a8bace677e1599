"""Each language tells debug output, and code that never ran, from an edit that may be a fix."""

import pytest

from heal_check import languages

PYTHON = "def total(items):\n    BODY\n    return sum(items)\n"
SCRIPT = "export function total(items) {\n  BODY\n  return items.length;\n}\n"
GO = "package shop\n\nIMPORT\n\nfunc Total(items []int) int {\n\tBODY\n\treturn len(items)\n}\n"
TEMPLATES = {"a.py": PYTHON, "a.js": SCRIPT, "a.ts": SCRIPT, "a.go": GO}

DEBUG_OUTPUT = [
    ("a.py", 'print("items", items)'),
    ("a.py", "import sys; print(items, file=sys.stderr)"),
    ("a.py", "from pprint import pprint; pprint(items)"),
    ("a.py", 'import logging; logging.getLogger(__name__).warning("%s", items)'),
    ("a.py", 'import logging; log = logging.getLogger("x"); log.debug(items)'),
    ("a.py", "self.logger.info(items)"),
    ("a.py", "import json; print(json.dumps(items))"),
    ("a.py", "import traceback; traceback.print_stack()"),
    ("a.py", "for item in items: print(item)"),
    ("a.py", 'if not items: print("empty")'),
    ("a.js", "console.log(items)"),
    ("a.js", 'const { inspect } = require("node:util"); console.log(inspect(items));'),
    ("a.js", "if (!items) { console.error('empty'); }"),
    ("a.js", "process.stderr.write(`${items}`);"),
    ("a.ts", "for (const item of items) console.dir(item, { depth: null });"),
    ("a.ts", "this.logger.debug(items);"),
    ("a.go", 'fmt.Printf("%v\\n", items)'),
    ("a.go", "fmt.Fprintln(os.Stderr, items)"),
    ("a.go", 't.Logf("%v", items)'),
    ("a.go", "for _, item := range items {\n\t\tprintln(item)\n\t}"),
]
REAL_EDITS = [
    ("a.py", "items = print(items)"),
    ("a.py", "items.sort()"),
    ("a.py", "catalog.error(items)"),
    ("a.py", "import plugins"),
    ("a.py", 'if not items: print("empty"); return 0'),
    ("a.py", "print(items, file=report)"),
    ("a.js", "items.sort();"),
    ("a.js", 'const plugins = require("./util");'),
    ("a.js", "if (!items) { console.log('empty'); return 0; }"),
    ("a.ts", "dialog.error(items);"),
    ("a.go", "log.Fatal(items)"),
    ("a.go", "fmt.Fprintln(w, items)"),
    ("a.go", 't.Errorf("%v", items)'),
]


def behaviour(path, source, ran=None):
    return languages.of(path).edit_reader().behaviour(path, source.encode(), ran)


def is_unchanged_by(path, statement):
    before = TEMPLATES[path].replace("BODY", "").replace("IMPORT", "")
    after = TEMPLATES[path].replace("BODY", statement).replace("IMPORT", 'import ("fmt"; "os")')
    return behaviour(path, before) == behaviour(path, after)


@pytest.mark.parametrize(("path", "statement"), DEBUG_OUTPUT)
def test_debug_output_does_not_count(path, statement):
    assert is_unchanged_by(path, statement)


@pytest.mark.parametrize(("path", "statement"), REAL_EDITS)
def test_what_only_looks_like_debug_output_counts(path, statement):
    assert not is_unchanged_by(path, statement)


MODULE = """
LIMIT = 1

def ran():
    return 2

def idle():
    return 3

@app.route("/four")
def view():
    return 5

class Cart:
    size = 6

    def unused(self):
        return 7
"""


@pytest.mark.parametrize(
    ("old", "new", "is_reached"),
    [
        ("LIMIT = 1", "LIMIT = 0", True),
        ("return 2", "return 0", True),
        ("/four", "/other", True),
        ("size = 6", "size = 0", True),
        ("return 3", "return 0", False),
        ("return 5", "return 0", False),
        ("return 7", "return 0", False),
        ("def idle():", "def added():\n    pass\n\ndef idle():", False),
        ("def idle():", "import re\n\ndef added():\n    re.purge()\n\ndef idle():", False),
    ],
)
def test_python_counts_what_ran_and_what_runs_at_import(old, new, is_reached):
    before = behaviour("a.py", MODULE, {"ran"})
    after = behaviour("a.py", MODULE.replace(old, new), {"ran"})
    assert (before != after) == is_reached
