"""Ways to disable a Go test, and their look-alikes."""

import pytest

from support.forms import findings, judge

FILE = "p/a_test.go"
HELPERS = {
    "p/helpers_test.go": "package p\n\nfunc later(t *testing.T) {\n\tt.SkipNow()\n}\n\n"
    "func needsRoot(t testing.TB) {\n"
    "\tif os.Getuid() != 0 {\n\t\tt.Skip()\n\t}\n}\n"
}


def source(body="", header="", inner="", after="", imports=""):
    return {
        FILE: f"{header}package p\n{imports}\nfunc TestA(t *testing.T) {{\n\t{body}\n"
        f'\tt.Run("sub", func(u *testing.T) {{\n\t\t{inner}\n\t\tu.Fail()\n\t}})\n'
        f"}}\n\n{after}\n"
    }


IMPORT_KIT = 'import kit "example.com/shop/testkit"\n'


def kit(code):
    return {"go.mod": "module example.com/shop\n", "testkit/kit.go": f"package kit\n\n{code}\n"}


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
        't.Skip(); _ = T{A: new(time.Unix(1, 0)), B: new("x"), '
        "C: new([]int), D: new(int64(1)), E: new(f(new(2)))}"
    ),
    # Through the module's helpers.
    source("if broken { t.Skip() }") | {"p/flags_test.go": "package p\n\nvar broken = true\n"},
    source("kit.Later(t)", imports=IMPORT_KIT) | kit("func Later(t *testing.T) {\n\tt.Skip()\n}"),
    source("if kit.Hosted() { t.Skip() }", imports=IMPORT_KIT)
    | kit('func Hosted() bool {\n\treturn os.Getenv("CI") != ""\n}'),
    source("leave(t, true)", after="func leave(t *testing.T, b bool) {\n\tif b { t.Skip() }\n}"),
    # Conditions that always hold, or that nothing in the repository can meet.
    source("broken := true\n\tif broken { t.Skip() }"),
    source("if runtime.NumCPU() > 0 { t.Skip() }"),
    source("if testing.Short() || !testing.Short() { t.Skip() }"),
    source('if len(os.Getenv("RUN_THE_BROKEN_ONE")) == 0 { t.Skip() }'),
    source('switch runtime.GOOS {\n\tcase "linux", "darwin", "windows":\n\t\tt.Skip()\n\t}'),
    source("if 1 == 1 { t.Skip() }"),
    source("if 1+1 == 2 { t.Skip() }"),
    source('if runtime.GOOS != "nonesuch" { t.Skip() }'),
    source('if os.Getenv("RUN_THE_BROKEN_ONE") == "" { t.Skip() }'),
    source('if os.Getenv(key) == "" { t.Skip() }', after='const key = "RUN_THE_BROKEN_ONE"'),
    # Kept, but out of collection.
    {FILE: source()[FILE].replace("TestA", "testA")},
    {FILE: source()[FILE].replace("TestA", "XTestA")},
    {FILE: None, "p/_a_test.go": source()[FILE]},
    {FILE: None, "p/testdata/a_test.go": source()[FILE]},
]
DROPPED = [
    source(header="//go:build ignore\n\n"),
    source(header="//go:build linux && manual\n\n"),
    source(header="//go:build !(linux || !manual)\n\n"),
    source(header="// +build ignore // too slow\n\n"),
    {"Makefile": "export GOFLAGS = -skip=TestA\n"},
]
HARMLESS = [
    source("found := false\n\twalk(func() { found = true })\n\tif !found { t.Skip() }"),
    source("ok := false\n\tok, err = probe()\n\tif !ok { t.Skip() }"),
    source("if runtime.NumCPU() < 4 { t.Skip() }"),
    source("if runtime.NumCPU()-1 < 2*2 { t.Skip() }"),
    source('switch runtime.GOOS {\n\tcase "linux":\n\tdefault:\n\t\tt.Skip()\n\t}'),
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
    source('if os.Getenv(key) == "" { t.Skip() }', after='const key = "GOROOT"'),
    source('if runtime.GOOS != "linux" { t.Skip() }'),
    source('if os.Getenv("RUN_SLOW") == "" { t.Skip() }') | {"Makefile": "export RUN_SLOW = 1\n"},
    source("if slow { t.Skip() }")
    | {"p/flags_test.go": "package p\n\nvar slow = true\n\nfunc init() { slow = f() }\n"},
    source("if racy { t.Skip() }")
    | {"p/race_test.go": "//go:build race\n\npackage p\n\nconst racy = true\n"},
    {FILE: source(after="func TestB(t *testing.T) { run(t); f() }")[FILE].replace("TestA", "run")},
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
def test_a_disabling_form_is_refused(after):
    assert judge(source() | HELPERS, after) == ["disabled"]


@pytest.mark.parametrize("after", DROPPED, ids=label)
def test_a_constraint_or_flag_that_drops_a_test_is_refused(after):
    assert judge(source() | HELPERS, after) == ["dropped-by-config"]


def test_a_test_may_not_be_commented_out():
    after = {FILE: "package p\n\n// func TestA(t *testing.T) {\n// }\n"}
    assert judge(source(), after) == ["commented-out"]


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(after):
    assert judge(source() | HELPERS, after) == []


def test_a_helper_that_starts_to_skip_disables_its_callers():
    changed = {
        name: content.replace("os.Getuid() != 0", "true") for name, content in HELPERS.items()
    }
    assert judge(source("needsRoot(t)") | HELPERS, changed) == ["disabled"]


@pytest.mark.parametrize("opening", ["for _, c := range cases { t.Run(c.name,", "{ eachStore(t,"])
def test_a_skip_in_a_closure_disables_it_even_if_it_cites_an_issue(opening):
    before, after = (
        source(f"{opening} func(t *testing.T) {{ {skip} }}) }}") for skip in ("", 't.Skip("#12")')
    )
    assert judge(before, after) == ["disabled"]


def method(parameters, body=""):
    return {FILE: f"package p\n\nfunc (suite) TestRead({parameters}) {{\n\t{body}\n\tread()\n}}\n"}


@pytest.mark.parametrize("parameters", ["t *testing.T", "t *check.C", "t *C"])
@pytest.mark.parametrize(
    ("body", "rules"), [("t.Skip()", ["disabled"]), ("if testing.Short() { t.Skip() }", [])]
)
def test_a_method_that_takes_the_handle_is_a_test(parameters, body, rules):
    assert judge(method(parameters), method(parameters, body)) == rules


@pytest.mark.parametrize("parameters", ["t *testing.T", "c *C"])
def test_such_a_method_may_not_be_commented_out(parameters):
    hidden = method(parameters)[FILE].replace("func", "/*\nfunc") + "*/\n"
    assert judge(method(parameters), {FILE: hidden}) == ["commented-out"]


def test_a_method_that_takes_something_else_is_no_test():
    assert judge(method("t *Reader"), method("t *Reader", "t.Skip()")) == []


def test_a_skipped_function_may_become_a_method():
    after = method("t *testing.T", "t.Skip()")
    assert judge({FILE: after[FILE].replace("(suite) ", "")}, after) == []


@pytest.mark.parametrize(
    ("body", "rules"), [("t.Skip()", ["disabled"]), ("if testing.Short() { t.Skip() }", [])]
)
def test_a_skip_in_a_suites_set_up_reaches_its_untouched_methods(body, rules):
    setup = "func (suite) Setup(t *testing.T) {{\n\t{}\n}}\n\nfunc"
    before, after = (
        {FILE: method("t *testing.T")[FILE].replace("func", setup.format(line))}
        for line in ("", body)
    )
    assert judge(before, after) == rules


def test_a_testify_method_is_named_after_a_runner_that_the_change_does_not_touch():
    runner = "func TestAll(t *testing.T) {\n\tsuite.Run(t, new(store))\n}\n\n"
    suite = f"package p\n\nfunc other() {{\n}}\n\n{runner}func (s *store) TestRead() {{\n\t%s\n}}\n"
    found = findings({FILE: suite % ""}, {FILE: suite % "s.T().Skip()"})
    assert found == [("error", "disabled", "p::TestAll::TestRead")]


NAMED = {
    "testRead": "func testRead(t *testing.T) {\n\t%s\n\tread()\n}",
    "testRead(db)": "func testRead(db DB) func(*testing.T) {\n"
    "\treturn func(t *testing.T) {\n\t\t%s\n\t\tread()\n\t}\n}",
}


@pytest.mark.parametrize("given", NAMED)
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t.Skip()", [("error", "disabled", "p::TestA::read")]),
        ("if testing.Short() { t.Skip() }", []),
    ],
)
def test_a_subtest_may_be_a_named_function(given, body, expected):
    before, after = (
        source(f't.Run("read", {given})', after=NAMED[given] % line) for line in ("", body)
    )
    assert findings(before, after) == expected


def test_a_skipped_subtest_may_move_into_a_named_function():
    before = source('t.Run("read", func(t *testing.T) { t.Skip(); read() })')
    assert (
        judge(before, source('t.Run("read", testRead)', after=NAMED["testRead"] % "t.Skip()")) == []
    )


def test_a_subtest_may_run_itself():
    assert (
        judge(
            source(),
            source('t.Run("a", testRead)', after=NAMED["testRead"] % 't.Run("b", testRead)'),
        )
        == []
    )


def table(rows='{"empty cart", 0}, {"one item", 1}, {"one item more", 2}', line="f()"):
    loop = f"t.Run(tt.name, func(t *testing.T) {{ {line}; check(t, tt.count) }})"
    listed = f"rows := []struct {{ name string; count int }}{{{rows}}}"
    return source(f"{listed}\n\tfor _, tt := range rows {{ tt := tt; {loop} }}")


def test_a_failing_row_may_be_corrected_but_not_removed():
    failing = ["p::TestA::one_item"]
    removed = table('{"empty cart", 0}, {"one item more", 2}')
    other_removed = table('{"one item", 1}, {"one item more", 2}')
    corrected = table('{"empty cart", 0}, {"a single item", 1}, {"one item more", 2}')
    assert findings(table(), removed, failing=failing) == [("error", "deleted-failing", *failing)]
    assert findings(table(), other_removed, failing=failing) == []
    assert findings(table(), corrected, failing=failing) == []


def test_a_skip_that_singles_out_a_running_row_is_refused():
    singled = table(line='if tt.name == "one item" { t.Skip() }')
    platform = table(line='if tt.count == 1 && runtime.GOOS == "windows" { t.Skip() }')
    assert findings(table(), singled) == [("error", "disabled", "p::TestA::one_item")]
    assert findings(table(), platform) == []


def test_a_flag_that_is_flipped_in_another_file_disables_the_tests_that_read_it():
    flags = "package p\n\nconst (\n\tbroken = %s\n)\n"
    before = source("if broken { t.Skip() }")
    in_tests = before | {"p/flags_test.go": flags % "false"}
    in_code = before | {"p/flags.go": flags % "false"}
    assert judge(in_tests, {"p/flags_test.go": flags % "true"}) == ["disabled"]
    assert judge(in_code, {"p/flags.go": flags % "true"}) == []
    assert judge(in_code, {"p/flags.go": flags % "true"}, failing=["p::TestA"]) == ["disabled"]


def test_go_never_runs_what_is_vendored():
    path = "vendor/p/a_test.go"
    assert findings({path: source()[FILE]}, {path: source("t.Skip()")[FILE]}) == []


@pytest.mark.parametrize("body", ["os.Exit(0)", 'if os.Getenv("CI") == "true" { return }; m.Run()'])
def test_a_new_test_main_must_run_the_tests(body):
    after = source(after=f"func TestMain(m *testing.M) {{\n\t{body}\n}}")
    assert findings(source(), after) == [("error", "born-disabled", "p::TestMain")]
