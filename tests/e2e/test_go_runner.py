"""`go test`, for real."""

import re

import pytest

from support.codes import FAILED, OK, TIMEOUT, UNCHANGED, UNREACHABLE

FILE = "cart/cart_test.go"
TEST = "cart::TestTotal::one_item"
SOURCE = """package cart

import (
	"os"
	"testing"
)

const total = 1

func TestTotal(t *testing.T) {
	t.Run("no items", func(t *testing.T) {})
	t.Run("one item", func(t *testing.T) {
		file, _ := os.OpenFile(os.Getenv("COUNTER"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
		file.WriteString("x")
		if total != 9 {
			t.Errorf("total is %d", total)
		}
	})
}

func TestOther(t *testing.T) {}
"""


@pytest.fixture
def cart(go):
    go.write(FILE, SOURCE)
    go.write(
        "tax/tax_test.go",
        'package tax\nimport "testing"\n'
        'func TestTotal(t *testing.T) { t.Run("one item", func(t *testing.T) {}) }\n',
    )
    go.write("Makefile", "test:\n\tgo vet ./... && go test ./...\n")
    go.commit()
    return go


def run(repo, *args, code, flags=(), **options):
    return repo.heal("run", *flags, "--", "go", "test", *(args or ["./..."]), code=code, **options)


def test_the_whole_job(cart):
    run(cart, code=FAILED)
    assert list(cart.streaks()) == [TEST]
    cart.edit(FILE, "const total = 1", "// Again.\nconst total=1")
    run(cart, code=UNCHANGED)
    cart.write(FILE, SOURCE.replace("total = 1", "total = 2"))
    run(cart, code=FAILED)
    cart.heal("quarantine", "TestTotal/one_item", "--reason", 'a "quoted" reason')
    assert (cart.findings(), cart.run("gofmt", "-l", "cart").stdout) == ([], "")
    run(cart, code=OK)
    cart.edit(FILE, "total = 2", "total = 9")
    cart.heal("recheck", "--lift")
    assert cart.read(FILE) == SOURCE.replace("total = 1", "total = 9")


@pytest.mark.parametrize("args", [["./..."], ["-v", "./cart"]])
def test_the_console_reads_as_usual(cart, args):
    def lines(result):
        return sorted(
            line.strip() for line in re.sub(r"[\d.]+s\b|\(cached\)", "", result.stdout).splitlines()
        )

    assert lines(run(cart, "-count=1", *args, code=FAILED)) == lines(
        cart.run("go", "test", "-count=1", *args)
    )


def test_hold_back_through_make_spares_a_namesake_in_another_package(cart):
    run(cart, "-v", "./...", code=FAILED)
    cart.heal("run", "--", "make", "test", code=UNCHANGED)
    assert (
        "--- PASS: TestTotal/one_item" in run(cart, "-v", "./cart", "./tax", code=UNCHANGED).stdout
    )
    assert cart.executions == 1
    assert "fails alone too" in run(cart, "-run", "TestTotal/one", "./cart", code=FAILED).stderr
    run(cart, cwd="cart", code=UNCHANGED)
    run(cart, "-short", cwd="cart", code=FAILED)
    assert list(cart.streaks()) == [TEST]


@pytest.mark.parametrize("pattern", ["TestNothing", "TestTotal/nothing"])
def test_a_filter_that_matches_nothing_is_no_pass(cart, pattern):
    assert "matched no test" in run(cart, "-run", pattern, "./cart", code=FAILED).stderr


def test_a_cached_pass_is_not_counted(cart):
    run(cart, "./tax", code=OK)
    assert "(cached)" in run(cart, "./tax", code=OK).stdout
    assert [entry["counts"]["passed"] for entry in cart.log(kind="run")] == [2, 0]


@pytest.mark.parametrize(
    ("body", "args", "flags", "code", "result"),
    [
        ('go func() { panic("late") }(); time.Sleep(time.Minute)', [], [], FAILED, "error"),
        ("time.Sleep(time.Minute)", ["-timeout=1s"], [], FAILED, "timeout"),
        ("time.Sleep(time.Minute)", [], ["--timeout", "10"], TIMEOUT, "timeout"),
    ],
    ids=["goroutine panic", "go's timeout", "heal's timeout"],
)
def test_a_test_with_no_result_is_blamed(go, body, args, flags, code, result):
    go.write(
        "a_test.go",
        f'package a\nimport ("testing"; "time")\nfunc TestWaits(t *testing.T) {{ t.Parallel() }}\n'
        f"func TestA(t *testing.T) {{ {body} }}\n",
    )
    go.run("go", "test", "-run", "^$", code=OK)
    run(go, *args, ".", flags=flags, code=code)
    assert [(entry["test"], entry["result"]) for entry in go.log(kind="attempt")] == [
        (".::TestA", result)
    ]


def test_a_compile_error_belongs_to_the_package(cart):
    cart.write("cart/broken.go", "package cart\nvar x = y\n")
    assert "undefined: y" in run(cart, code=FAILED).text
    assert list(cart.streaks()) == ["cart"]
    assert "never started" in cart.heal("verify", TEST, code=UNREACHABLE).stderr
    cart.edit("cart/broken.go", "= y", "= 1")
    run(cart, code=FAILED)
    assert list(cart.streaks()) == [TEST]


def test_each_package_gets_its_own_database(go):
    for name in "ab":
        go.write(
            f"{name}/x_test.go",
            'package x\nimport ("os"; "testing")\n'
            'func TestX(t *testing.T) { t.Log(os.Getenv("DATABASE_URL")) }\n',
        )
    go.configure('[databases.main]\nurl = "sqlite:///test.db"\nenv = ["DATABASE_URL"]\n')
    assert len(set(re.findall(r"/\.heal/stores/\S+", run(go, "-v", "./...", code=OK).stdout))) == 2


def test_a_failing_row_of_a_table_may_not_be_flagged_to_skip(go):
    loop = (
        "for _, c := range []struct{ skip bool }{{}} { "
        't.Run("a", func(t *testing.T) { if c.skip { t.Skip() }; '
        "t.Fail() }) }"
    )
    go.write("a_test.go", f'package a\nimport "testing"\nfunc TestA(t *testing.T) {{ {loop} }}\n')
    go.commit()
    run(go, code=FAILED)
    go.edit("a_test.go", "{{}}", "{{skip: true}}")
    assert ("error", "weakened", ".::TestA") in go.findings()


def test_a_subtest_whose_name_has_escapes_gets_a_marker_of_its_own(cart):
    cart.edit(FILE, '"one item"', r'"GET /\"caf\u00e9\"\t1"')
    original = cart.read(FILE)
    cart.commit()
    run(cart, code=FAILED)
    (test,) = cart.streaks()
    cart.edit(FILE, "total = 1", "total = 2")
    run(cart, code=FAILED)
    cart.heal("quarantine", test, "--reason", "prices are wrong")
    assert re.search(r'1", func\(t \*testing.T\) {\s*t.Skip', cart.read(FILE))
    cart.edit(FILE, "total = 2", "total = 9")
    cart.heal("recheck", "--lift")
    assert cart.read(FILE) == original.replace("total = 1", "total = 9")
