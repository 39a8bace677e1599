"""Ways to disable a Rust test, and their look-alikes."""

import pytest

from heal_check import languages
from support.forms import findings, judge, project
from support.rust_forms import BEFORE, FILE, HARMLESS, REFUSED, TEST, inline, label

RUST = languages.named("rust")


@pytest.mark.parametrize(("rule", "after"), REFUSED, ids=label)
def test_a_disabling_form_is_refused(rule, after):
    assert judge(BEFORE, after) == [rule]


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(after):
    assert judge(BEFORE, after) == []


@pytest.mark.parametrize(
    "after",
    [
        inline("#[test]\n#[should_panic]"),
        inline("#[test]\n#[cfg_attr(unix, ignore)]"),
        inline(body="if total() == 1 { return; }"),
    ],
    ids=label,
)
def test_only_a_failing_test_may_not_be_weakened(after):
    assert findings(BEFORE, after) == []
    assert findings(BEFORE, after, failing=[TEST]) == [("error", "weakened", TEST)]


def test_an_inline_test_is_no_code_under_test():
    code = "pub fn total() -> u8 {\n    1\n}\n"
    refused = [("error", "deleted-failing", TEST)]
    assert findings(BEFORE, {FILE: code}, failing=[TEST]) == refused
    assert findings(BEFORE, {FILE: ""}, failing=[TEST]) == [("warning", "deleted", TEST)]


def test_tests_are_found_in_modules_and_macros():
    source = """
        #[tokio::test] async fn waits() {}
        mod outer { mod inner { #[rstest] #[case(1)] fn deep(#[case] n: u8) {} } }
        proptest! { #![proptest_config(few())] #[test] #[ignore] fn holds(n in 0..9) { f(n) } }
        macro_rules! cases { ($($name:ident),*) => { $( #[test] fn $name() { f() } )* }; }
        #[cfg(test)] fn helper() {}
    """
    tests = project({"tests/a.rs": source}).tests("tests/a.rs")
    found = {test.id.removeprefix("tests/a.rs::"): bool(test.disabled) for test in tests}
    assert found == {"waits": False, "outer::inner::deep": False, "holds": True, "${name}": False}


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("fn f() { g(1, 2) }", "fn f() {\n    g(\n        1,\n        2,\n    ) // Why.\n}", True),
        ("use b::{d, c};\nuse a;", "use a;\nuse b::{c, d};", True),
        ("fn f() { match x { 1 => { g() } } }", "fn f() { match x { 1 => g(), } }", True),
        ("fn f() { h(|x| { x + 1 }) }", "fn f() { h(|x| x + 1) }", True),
        ("fn f() { if a { return } }", "fn f() { if a { return; } }", True),
        ("fn f() { g() }", "fn f() { g(); }", False),
        ("fn f() { match x { 1 => { g(); } } }", "fn f() { match x { 1 => g(), } }", False),
        ("const A: T = (1);", "const A: T = (1,);", False),
        ("m!(a);", "m!(a,);", False),
        ('const A: T = "a b";', 'const A: T = "a  b";', False),
        ("#[cfg(x)]\nuse b;\nuse a;", "#[cfg(x)]\nuse a;\nuse b;", False),
        ("/// ```\n/// f();\n/// ```\nfn f() {}", "/// ```\n/// g();\n/// ```\nfn f() {}", False),
    ],
)
def test_the_normal_form_ignores_only_what_rustfmt_changes(first, second, is_same):
    forms = [RUST.normaliser().normal_form(FILE, source.encode()) for source in (first, second)]
    assert (forms[0] == forms[1]) == is_same


@pytest.mark.parametrize(
    ("body", "is_only_output"),
    [
        ('println!("{x}"); g(x)', True),
        ("dbg!(&x); g(dbg!(x))", True),
        ('for y in x { log::debug!("{y}"); } g(x)', True),
        ("assert!(x); g(x)", False),
        ("g(dbg!(x + 1))", False),
    ],
)
def test_debug_output_is_no_change_of_behaviour(body, is_only_output):
    def behaviour(statements):
        return RUST.edit_reader().behaviour(FILE, f"fn f() {{ {statements} }}".encode())

    assert (behaviour(body) == behaviour("g(x)")) == is_only_output


def test_a_file_that_is_no_longer_a_crate_may_still_be_a_module():
    before = BEFORE | {"tests/a.rs": "#[test]\nfn a() { f() }\n", "tests/main.rs": "mod a;\n"}
    targets = 'autotests = false\n[[test]]\nname = "all"\npath = "tests/main.rs"\n'
    manifest = {"Cargo.toml": BEFORE["Cargo.toml"] + targets}
    assert findings(before, manifest) == []
    dropped = [("error", "dropped-by-config", "tests/a.rs::a")]
    assert findings(before, manifest | {"tests/main.rs": ""}) == dropped


@pytest.mark.parametrize("predicate", ['target_os = "redox"', "overflow_checks"])
def test_a_rare_system_or_a_compiler_setting_is_a_condition(predicate):
    assert findings(BEFORE, inline(f"#[test]\n#[cfg({predicate})]")) == []
