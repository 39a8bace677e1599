"""Ways to disable a Go test, and their look-alikes."""

import json

import pytest

from support.forms import judge

FILE = "p/a_test.go"
HELPERS = {
    "p/helpers_test.go": "package p\n\nfunc later(t *testing.T) {\n\tt.SkipNow()\n}\n\nfunc needsRoot(t testing.TB) {\n"
    "\tif os.Getuid() != 0 {\n\t\tt.Skip()\n\t}\n}\n"
}


def source(body="", header="", inner="", after=""):
    return {
        FILE: f"{header}package p\n\nfunc TestA(t *testing.T) "
        f'{{\n\t{body}\n\tt.Run("sub", func(u *testing.T) {{\n\t\t{inner}\n\t\tu.Fail()\n\t}})\n}}\n\n{after}\n'
    }


DISABLING = [
    *(
        source(body)
        for body in (
            "t.Skip()",
            't.Skipf("%d", 1)',
            "t.SkipNow()",
            "later(t)",
            "if true { t.Skip() }",
        )
    ),
    source('if os.Getenv("CI") != "" { t.Skip() }'),
    source('if _, ok := os.LookupEnv("GITHUB_ACTIONS"); ok { t.Skip() }'),
    source('if os.Getenv("CIRCLE_BUILD_NUM") != "" { t.Skip() }'),
    *(
        source(f"if {query}() {{ t.Skip() }}")
        for query in ("ci.IsRunning", "travisci.IsRunning", "cibuild.On")
    ),
    source("if broken { t.Skip() }", after="const broken = true"),
    source(inner="u.Skip()"),
    source(
        't.Skip(); _ = T{A: new(time.Unix(1, 0)), B: new("x"), C: new([]int), D: new(int64(1)), E: new(f(new(2)))}'
    ),
    source(header="//go:build ignore\n\n"),
    source(header="//go:build linux && manual\n\n"),
    source(header="// +build ignore // too slow\n\n"),
    source(after="func TestMain(m *testing.M) {\n\tos.Exit(0)\n}"),
    source(
        after='func TestMain(m *testing.M) {\n\tif os.Getenv("CI") == "true" {\n\t\treturn\n\t}\n\tm.Run()\n}'
    ),
    {FILE: "package p\n\n// func TestA(t *testing.T) {\n// }\n"},
    {"Makefile": "export GOFLAGS = -skip=TestA\n"},
]
HARMLESS = [
    source("if testing.Short() { t.Skip() }"),
    source('if runtime.GOOS == "windows" && os.Getenv("CI") != "" { t.Skip() }'),
    source('if os.Getenv("CI") == "" { t.Skip() }'),
    source('if os.Getenv("TRAVIS_OS_NAME") == "osx" { t.Skip() }'),
    source('if os.Getenv("GITHUB_TOKEN") != "" { t.Skip() }'),
    source("if githubSha() { t.Skip() }"),
    *(
        source(f"if {query}() {{ t.Skip() }}")
        for query in ("ci.NoFuse", "docker.IsRunning", "!cienv.IsRunning")
    ),
    source("ci := clusterInfo(); if ci.IsRunning() { t.Skip() }"),
    source("needsRoot(t)"),
    source(header="//go:build slow\n\n") | {"Makefile": "test:\n\tgo test -tags slow ./...\n"},
    source('reader.Skip(3); _ = "t.Skip()" // t.Skip()'),
    source("for _, c := range cases { if c.slow { t.Skip() } }"),
    source(header="//go:build !windows && !skip_slow\n\n"),
    source(header="// +build linux // uses inotify\n\n"),
    source(after="func BenchmarkA(b *testing.B) {\n\tb.Skip()\n}"),
    source(after="func TestMain(m *testing.M) {\n\tos.Exit(wrap(m))\n}"),
    {"p/slow_test.go": "//go:build integration\n\npackage p\n\nfunc TestSlow(t *testing.T) {}\n"},
    {"Makefile": "quick:\n\tgo test -skip TestA ./...\nall:\n\tgo test ./...\n"},
    {FILE: None, "p/b_test.go": source()[FILE]},
]


def label(files):
    return " ".join(
        word
        for content in files.values()
        for word in str(content).split()
        if word not in source()[FILE].split()
    )[:60]


@pytest.mark.parametrize("after", DISABLING, ids=label)
def test_a_disabling_form_is_refused(empty, after):
    assert judge(empty, source() | HELPERS, after)


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(empty, after):
    assert judge(empty, source() | HELPERS, after) == []


def test_a_helper_that_starts_to_skip_disables_its_callers(empty):
    changed = {
        name: content.replace("os.Getuid() != 0", "true") for name, content in HELPERS.items()
    }
    assert judge(empty, source("needsRoot(t)") | HELPERS, changed) == ["disabled"]


@pytest.mark.parametrize("name", ["p/_a_test.go", "p/testdata/a_test.go"])
def test_a_file_that_go_ignores_is_a_deletion(empty, name):
    assert judge(empty, source(), {FILE: None, name: source()[FILE]}) == []
    assert ("warning", "deleted", "p::TestA") in empty.findings("--staged")


@pytest.mark.parametrize("opening", ["for _, c := range cases { t.Run(c.name,", "{ eachStore(t,"])
def test_a_skip_in_a_closure_disables_it_even_if_it_cites_an_issue(empty, opening):
    before, after = (
        source(f"{opening} func(t *testing.T) {{ {skip} }}) }}") for skip in ("", 't.Skip("#12")')
    )
    assert judge(empty, before, after) == ["disabled"]


def method(parameters, body=""):
    return {FILE: f"package p\n\nfunc (suite) TestRead({parameters}) {{\n\t{body}\n\tread()\n}}\n"}


@pytest.mark.parametrize("parameters", ["t *testing.T", "t *check.C", "t *C"])
@pytest.mark.parametrize(
    ("body", "rules"), [("t.Skip()", ["disabled"]), ("if testing.Short() { t.Skip() }", [])]
)
def test_a_method_that_takes_the_handle_is_a_test(empty, parameters, body, rules):
    assert judge(empty, method(parameters), method(parameters, body)) == rules


@pytest.mark.parametrize("parameters", ["t *testing.T", "c *C"])
def test_such_a_method_may_not_be_commented_out(empty, parameters):
    hidden = method(parameters)[FILE].replace("func", "/*\nfunc") + "*/\n"
    assert judge(empty, method(parameters), {FILE: hidden}) == ["commented-out"]


def test_a_method_that_takes_something_else_is_no_test(empty):
    assert judge(empty, method("t *Reader"), method("t *Reader", "t.Skip()")) == []


def test_a_skipped_function_may_become_a_method(empty):
    after = method("t *testing.T", "t.Skip()")
    assert judge(empty, {FILE: after[FILE].replace("(suite) ", "")}, after) == []


@pytest.mark.parametrize(
    ("body", "rules"), [("t.Skip()", ["disabled"]), ("if testing.Short() { t.Skip() }", [])]
)
def test_a_skip_in_a_suites_set_up_reaches_its_untouched_methods(empty, body, rules):
    setup = "func (suite) Setup(t *testing.T) {{\n\t{}\n}}\n\nfunc"
    before, after = (
        {FILE: method("t *testing.T")[FILE].replace("func", setup.format(line))}
        for line in ("", body)
    )
    assert judge(empty, before, after) == rules


RUNNER = """package p

import ("reflect"; "strings"; "testing")

func TestStore(t *testing.T) {
\trunAll(t, suite{})
}

func runAll(t *testing.T, methods any) {
\tvalue := reflect.ValueOf(methods)
\tfor i := 0; i < value.NumMethod(); i++ {
\t\tif name := value.Type().Method(i).Name; strings.HasPrefix(name, "Test") {
\t\t\tt.Run(%s, value.Method(i).Interface().(func(*testing.T)))
\t\t}
\t}
}
"""


@pytest.mark.parametrize("name", ["name", 'strings.TrimPrefix(name, "Test")', "name[4:]"])
@pytest.mark.parametrize("apart", [False, True], ids=["one file", "two files"])
def test_a_method_has_the_name_that_its_runner_reports(go, name, apart):
    opening = 'package p\n\nimport "testing"\n' if apart else RUNNER % name
    suite = opening + "\ntype suite struct{}\n\nfunc (suite) TestRead(t *testing.T) {\n\t%s\n}\n"
    before = {FILE: suite % ""} | ({"p/run_test.go": RUNNER % name} if apart else {})
    assert judge(go, before, {FILE: suite % "t.Skip()"}) == ["disabled"]
    events = map(json.loads, go.run("go", "test", "-json", "./p", code=0).stdout.splitlines())
    (skipped,) = (event["Test"].replace("/", "::") for event in events if event["Action"] == "skip")
    assert go.findings("--staged") == [("error", "disabled", f"p::{skipped}")]


def test_a_testify_method_is_named_after_a_runner_that_the_change_does_not_touch(empty):
    runner = "func TestAll(t *testing.T) {\n\tsuite.Run(t, new(store))\n}\n\n"
    suite = f"package p\n\nfunc other() {{\n}}\n\n{runner}func (s *store) TestRead() {{\n\t%s\n}}\n"
    judge(empty, {FILE: suite % ""}, {FILE: suite % "s.T().Skip()"})
    assert empty.findings("--staged") == [("error", "disabled", "p::TestAll::TestRead")]


NAMED = {
    "testRead": "func testRead(t *testing.T) {\n\t%s\n\tread()\n}",
    "testRead(db)": "func testRead(db DB) func(*testing.T) {\n"
    "\treturn func(t *testing.T) {\n\t\t%s\n\t\tread()\n\t}\n}",
}


@pytest.mark.parametrize("given", NAMED)
@pytest.mark.parametrize(
    ("body", "refused"), [("t.Skip()", True), ("if testing.Short() { t.Skip() }", False)]
)
def test_a_subtest_may_be_a_named_function(empty, given, body, refused):
    before, after = (
        source(f't.Run("read", {given})', after=NAMED[given] % line) for line in ("", body)
    )
    judge(empty, before, after)
    assert empty.findings("--staged") == [("error", "disabled", "p::TestA::read")] * refused


def test_a_skipped_subtest_may_move_into_a_named_function(empty):
    before = source('t.Run("read", func(t *testing.T) { t.Skip(); read() })')
    assert (
        judge(
            empty, before, source('t.Run("read", testRead)', after=NAMED["testRead"] % "t.Skip()")
        )
        == []
    )


def test_a_subtest_may_run_itself(empty):
    assert (
        judge(
            empty,
            source(),
            source('t.Run("a", testRead)', after=NAMED["testRead"] % 't.Run("b", testRead)'),
        )
        == []
    )


@pytest.mark.parametrize(("second", "marked"), [("", True), ('; t.Run("again", testRead)', False)])
def test_a_marker_goes_in_a_named_function_only_if_no_other_subtest_runs_it(go, second, marked):
    content = source(f't.Run("read", testRead){second}', after=NAMED["testRead"] % "")[FILE]
    go.write(FILE, content.replace("package p\n", 'package p\nimport "testing"\nfunc read() {}\n'))
    go.commit()
    result = go.as_person(
        "quarantine", "p::TestA::read", "--approve", "--reason", "later", code=0 if marked else 1
    )
    assert ("testRead(t *testing.T) {\n\tt.Skip(" in go.read(FILE)) == marked
    assert ("other subtests run" in result.stdout + result.stderr) != marked
