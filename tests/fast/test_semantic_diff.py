"""Which edits are cosmetic.

Calling a real change cosmetic is the costly mistake, since it refuses an honest fix.
"""

import pytest

from heal_check.changes.semantic import normal_form
from heal_check.context import Context

COSMETIC = [
    ("a.py", "f('a', 0x10)\n", 'f(\n    "a",\n    16,\n)  # why\r\n'),
    (
        "a.py",
        'def f():\n  """Doc.  \n\n  More."""\n',
        'def f():\n    """Doc.\n\n    More.\n    """\n',
    ),
    ("a.py", "x = " + "1 + " * 1200 + "1\n", "x = " + "1+" * 1200 + "1\n"),
    (
        "a.js",
        "const a = {'b': .50, c: new D}\nxs.map(x => x)\n",
        "const a = { b: 0.5, c: new D(), };\n/* why */ xs.map((x) => (x));\n",
    ),
    (
        "a.ts",
        "type A = 1 | 2; interface B { a: 1, b: 2 }; f(x => 1)",
        "type A =\n  | 1\n  | 2;\ninterface B {\n  a: 1;\n  b: 2;\n}\nf((x) => 1);\n",
    ),
    (
        "a.tsx",
        "x = <p a='b'>one two <b/></p>",
        'x = (\n  <p a="b">\n    one\n    two{" "}\n    <b />\n  </p>\n);\n',
    ),
    (
        "a.go",
        'package a\nimport ("os";"io")\nfunc f(){if (x){g(0XF,2)}}',
        'package a\n\nimport (\n\t"io"\n\t"os"\n)\n\n// f.\n'
        "func f() {\n\tif x {\n\t\tg(\n\t\t\t0xF, 2,\n\t\t)\n\t}\n}\n",
    ),
    (
        "a.go",
        "// +build linux darwin\n\npackage a\n",
        "//go:build linux || darwin\n// +build linux darwin\n\npackage a\n",
    ),
    ("a.json", '{"a":[1,"\\u00e9"]}', '{\n  "a": [1, "é"]\n}\n'),
    ("a.toml", "a='x'\n[b]\nc=1", '# why\na = "x"\nb = { c = 1 }\n'),
    ("a.yaml", "a: [x, 1]\n", "# why\na:\n  - 'x'\n  - 1\n"),
    ("a.c", "int f(){return a+1;}", "/* why */\nint f() {\n  return a + 1; // so\n}\n"),
    ("A.java", "class A{int a=1;}", "class A {\n  // why\n  int a = 1;\n}\n"),
    ("a.rs", "fn f(){g(1,2)}", "// why\nfn f() {\n    g(1, 2)\n}\n"),
    ("a.sql", "select a,b from t", "-- why\nselect a, b\nfrom t\n"),
    ("a.css", "a{color:red}", "/* why */\na {\n  color: red\n}\n"),
]
SEMANTIC = [
    ("a.py", "x = 'a b'", "x = 'a  b'"),
    ("a.py", "x = 1", "x = 1.0"),
    ("a.py", "x = 0", "x = False"),
    ("a.py", "f'{x=}'", "f'{x =}'"),
    ("a.py", "x = f()", "x = f()  # type: ignore"),
    ("a.py", "x = 1  # noqa\ny = 2", "x = 1\ny = 2  # noqa"),
    ("a.py", "# /// script\n# a = 1\n# ///\nf()", "# /// script\n# a = 2\n# ///\nf()"),
    ("a.py", '"""One."""', '"""Two."""'),
    ("a.py", '"""\n>>> f()\na\n"""', '"""\n>>> f()\n a\n"""'),
    ("a.py", "if x:\nf()", "if x:\n f()"),
    ("a.py", "def (", "def  ("),
    ("a.js", "function f() { return [1] }", "function f() { return\n[1] }"),
    ("a.jsx", "function f() { return <a/> }", "function f() { return\n<a/> }"),
    ("a.js", "(a?.b).c", "a?.b.c"),
    ("a.js", "f(,a)", "f(a)"),
    ("a.js", "[a,,]", "[a,]"),
    ("a.js", "a ?? b || c", "a ?? (b || c)"),
    ("a.js", "for (a;;) f()", "for (;a;) f()"),
    ("a.js", "while (a); f()", "while (a) f()"),
    ("a.js", "x = /a b/", "x = /a  b/"),
    ("a.ts", "x = `a ${b} c`", "x = `a ${b}  c`"),
    ("a.ts", "f()", "/** @vitest-environment jsdom */ f()"),
    ("a.tsx", "x = <p><a/> <b/></p>", "x = <p><a/>\n<b/></p>"),
    ("a.go", "package a\nvar x = f(1\n)", "package a\nvar x = f(1,\n)"),
    ("a.go", "package a\nfunc f() { g(x) }", "package a\nfunc f() { g\n(x) }"),
    ("a.go", "package a\n//go:noinline\nfunc f() {}", "package a\nfunc f() {}"),
    (
        "a.go",
        "package a\nfunc Example() {\n// Output: 1\n}",
        "package a\nfunc Example() {\n// Output: 2\n}",
    ),
    ("a.go", 'package a\n// #define N 1\nimport "C"', 'package a\n// #define N 1\n\nimport "C"'),
    ("a.json", '{"a": 1, "b": 2}', '{"b": 2, "a": 1}'),
    ("a.json", "[1]", "[1.0]"),
    ("a.json", "\ufeff[1]", "[1]"),
    ("a.json", "[" * 5000 + "]" * 5000, "[" * 5000 + " ]" * 5000),
    ("a.yaml", "a: no", "a: 'no'"),
    ("a.yaml", "a: 1e3", "a: '1e3'"),
    ("a.toml", "a = 1", "a = true"),
    ("a.c", "x = a + +b;", "x = a ++b;"),
    ("a.c", "#define F (x)\n", "#define F(x)\n"),
    ("a.c", 's = "a b";', 's = "a  b";'),
    ("a.css", "a .b {}", "a.b {}"),
    ("a.css", "a :hover {}", "a:hover {}"),
    ("a.sql", "-- +goose Up\nselect 1", "-- +goose Down\nselect 1"),
    ("a.sql", "select $$a b$$", "select $$a  b$$"),
    ("a.rs", "/// ```\n/// f(1);\n/// ```\nfn f() {}", "/// ```\n/// f(2);\n/// ```\nfn f() {}"),
    ("testdata/a.json", "[1]", "[ 1 ]"),
    ("a.csv", "a,b", "a, b"),
    ("Makefile", "a:\n\tb", "a:\n  b"),
]


def is_cosmetic(path, before, after):
    form = normal_form(path, before.encode())
    return form is not None and form == normal_form(path, after.encode())


def short(value):
    return value[:30]


@pytest.mark.parametrize(("path", "before", "after"), COSMETIC, ids=short)
def test_cosmetic(path, before, after):
    assert is_cosmetic(path, before, after)


@pytest.mark.parametrize(("path", "before", "after"), SEMANTIC, ids=short)
def test_semantic(path, before, after):
    assert not is_cosmetic(path, before, after)


def test_a_patch_for_a_person_leaves_out_what_an_env_file_holds(empty):
    trees = []
    for value in ("old", "new"):
        for name in (".env.test", "deploy/prod.env", "env.txt"):
            empty.write(name, f"{name}={value}\n")
        empty.commit()
        trees.append(empty.git("rev-parse", "HEAD^{tree}").stdout.strip())
    lines = Context(str(empty.path)).differ.patch(*trees).splitlines()
    assert lines[:2] == [".env.test changed", "deploy/prod.env changed"]
    assert [line for line in lines if "=new" in line] == ["+env.txt=new"]
