"""One row of a table is a test of its own: it may not be skipped, nor removed while it fails."""

import pytest

from support.forms import findings, judge

PYTHON = """import os, pytest
from helpers import BROKEN, is_broken
REASONS = {"fast": "It rounds."}
@pytest.mark.parametrize("engine", ["fast"] + ["slow"])
def test_x(engine, request):
    %s
    assert run(engine)
"""
HELPERS = {"tests/helpers.py": "BROKEN = ['fast']\ndef is_broken(x):\n    return x == 'fast'\n"}
GO = """package p
import ("runtime"; "testing")
func TestA(t *testing.T) {
	for _, tt := range []struct{name string}{{"fast"}, {"slow"}} {
		t.Run(tt.name, func(t *testing.T) {
			%s
			run(tt.name)
		})
	}
}
"""
JAVASCRIPT = [
    "it.for([[1, 2], [3, 4]])('adds %i', ([a, b], ctx) => { GUARD; f(a, b); });",
    "it.for([{ a: 1 }, { a: 3 }])('adds $a', ({ a }, ctx) => { GUARD; f(a); });",
    "for (const a of [1, 3]) { it(`adds ${a}`, (ctx) => { GUARD; f(a); }); }",
    "[1, 3].forEach((a) => { it('adds ' + a, (ctx) => { GUARD; f(a); }); });",
]
RSTEST = "#[rstest]\n#[case(1)]\n%s\n#[case(3)]\nfn adds(#[case] n: u8) { assert!(f(n)); }\n"
TEST_CASE = '#[test_case(1 ; "one")]\n%s\nfn adds(n: u8) { assert!(f(n)); }\n'


def python(guard):
    return {"tests/test_a.py": PYTHON % guard} | HELPERS


def rust(template, row):
    return {"tests/a.rs": template % row}


@pytest.mark.parametrize(
    ("guard", "rules"),
    [
        ("if engine in BROKEN: pytest.skip()", ["disabled"]),
        ("if is_broken(engine): pytest.skip()", ["disabled"]),
        ("if 'fast' in request.node.name: pytest.skip()", ["disabled"]),
        ("match engine:\n        case 'fast': pytest.skip()", ["disabled"]),
        ("if reason := REASONS.get(engine): pytest.xfail(reason)", ["disabled"]),
        ("if REASONS.get('fast'): pytest.skip()", []),
        ("if is_broken(engine) and os.name == 'nt': pytest.skip()", []),
        ("match engine:\n        case 'fast' if os.name == 'nt': pytest.skip()", []),
    ],
)
def test_a_python_case(guard, rules):
    assert judge(python("pass"), python(guard)) == rules


@pytest.mark.parametrize("failing", [[], ["tests/test_a.py::test_x[fast]"]])
def test_a_list_of_skipped_cases_may_not_grow(failing):
    before = python("if engine in BROKEN: pytest.skip()")
    shorter = {"tests/helpers.py": "BROKEN = ['other']\n"}
    assert judge(before | shorter, before, failing=failing) == ["disabled"]
    assert judge(before, shorter, failing=failing) == []


@pytest.mark.parametrize(
    ("subject", "value", "rules"),
    [("tt.name", "fast", ["disabled"]), ("runtime.GOOS", "windows", [])],
)
def test_a_go_row(subject, value, rules):
    guard = f'switch {subject} {{\ncase "{value}":\nt.Skip()\n}}'
    assert judge({"a_test.go": GO % ""}, {"a_test.go": GO % guard}) == rules


@pytest.mark.parametrize(
    ("condition", "rules"),
    [
        ('strings.HasPrefix(tt.name, "fa")', ["disabled"]),
        ('slices.Contains([]string{"fast"}, tt.name)', ["disabled"]),
        ("broken[tt.name]", ["disabled"]),
        ("!broken[tt.name]", []),
        ('broken[tt.name] && strings.Contains(runtime.GOOS, "bsd")', []),
    ],
)
def test_a_go_row_that_is_searched_for(condition, rules):
    broken = '\nvar broken = map[string]bool{\n\t"fast": true,\n}\n'
    after = GO % f"if {condition} {{ t.Skip() }}" + broken
    assert judge({"a_test.go": GO % ""}, {"a_test.go": after}) == rules


@pytest.mark.parametrize(
    ("condition", "rules"),
    [
        ("BROKEN.includes(name)", ["disabled"]),
        ("KNOWN.has(name)", ["disabled"]),
        ("name.startsWith('fa')", ["disabled"]),
        ("!FOUND.includes(name)", []),
        ("KNOWN.has(name) && isWindows", []),
    ],
)
def test_a_javascript_row_that_is_searched_for(condition, rules):
    source = (
        "const BROKEN = ['fast']; const KNOWN = new Set(['fast']); const FOUND = [];\n"
        "it.for(['fast', 'slow'])('runs %s', (name, ctx) => { GUARD; run(name); });"
    )
    after = source.replace("GUARD", f"if ({condition}) ctx.skip()")
    assert judge({"a.test.js": source.replace("GUARD", "")}, {"a.test.js": after}) == rules


@pytest.mark.parametrize("form", JAVASCRIPT)
@pytest.mark.parametrize(
    ("guard", "rules"),
    [
        ("if (a === 3) ctx.skip()", ["disabled"]),
        ("ctx.skip([3, 5].includes(a))", ["disabled"]),
        ("if (a === 3 && isWindows) ctx.skip()", []),
        ("a = next(a); if (a === 3) ctx.skip()", []),
    ],
)
def test_a_javascript_row(form, guard, rules):
    before = {"a.test.js": form.replace("GUARD", "")}
    assert judge(before, {"a.test.js": form.replace("GUARD", guard)}) == rules


def test_a_rust_case_is_ignored_on_its_own():
    running = rust(RSTEST, "#[case(2)]")
    ignored = rust(RSTEST, '#[ignore = "See #12"]\n#[case(2)]')
    assert findings(running, ignored) == [("error", "disabled", "tests/a.rs::adds[2]")]
    assert findings(rust(RSTEST, ""), ignored) == []
    assert judge(rust(RSTEST, ""), rust(RSTEST, "#[ignore]\n#[case(2)]")) == ["born-disabled"]
    before = rust(TEST_CASE, '#[test_case(2 ; "two")]')
    assert judge(before, rust(TEST_CASE, '#[test_case(2 => ignore ; "two")]')) == ["disabled"]


@pytest.mark.parametrize(
    ("template", "row", "name", "rules"),
    [
        (RSTEST, "#[case(2)]", "case_2", ["deleted-failing"]),
        (RSTEST, "#[case::two(2)]", "case_2_two", ["deleted-failing"]),
        (RSTEST, "#[case(2)]", "case_3", []),
        (TEST_CASE, '#[test_case(2 ; "Two more")]', "two_more", ["deleted-failing"]),
        (TEST_CASE, '#[test_case(2 ; "Two more")]', "one", []),
    ],
)
def test_a_removed_rust_case(template, row, name, rules):
    failing = [f"tests/a.rs::adds::{name}"]
    assert judge(rust(template, row), rust(template, ""), failing=failing) == rules


def each(title, rows):
    return {"a.test.js": f"it.each([{rows}])('{title}', (n) => {{ expect(f(n)).toBe(0); }});"}


@pytest.mark.parametrize(("title", "name"), [("row %#", "row 1"), ("row %$", "row 2")])
def test_a_removed_row_that_is_only_numbered(title, name):
    before = each(title, "1, 5, 9")
    failing = [f"a.test.js::{name}"]
    assert judge(before, each(title, "1, 9"), failing=failing) == ["deleted-failing"]
    assert judge(before, each(title, "1, 1, 9"), failing=failing) == ["deleted-failing"]
    assert judge(before, each(title, "5, 9"), failing=failing) == []


def test_rows_with_one_title_may_go_only_beside_a_fix():
    before = each("adds", "1, 5, 9") | {"f.js": "export const f = (n) => n;"}
    fewer = each("adds", "1, 9")
    fix = {"f.js": "export const f = (n) => n - n;"}
    assert judge(before, fewer, failing=["a.test.js::adds"]) == ["deleted-failing"]
    assert judge(before, fewer | fix, failing=["a.test.js::adds"]) == []
    assert judge(before, fewer) == []
