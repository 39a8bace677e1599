"""What the Go probe reports, and what it does to a run, on the newest and the oldest Go."""

import json

import pytest

from support import require
from support.codes import FAILED, OK, UNCHANGED
from support.login_projects import GoProject
from support.probes import SAVED_ERROR, probe
from support.tools import TOOLS

TEST = "cart::TestTotal::one_item"
SOURCE = """package cart

import (
	"os"
	"testing"

	"example.com/shop/price"
)

func TestTotal(t *testing.T) {
	t.Run("no items", func(t *testing.T) {})
	t.Run("one item", func(t *testing.T) {
		os.WriteFile(os.Getenv("COUNTER"), []byte("x"), 0o666)
		os.ReadFile("../dist/code")
		os.Stat("../dist/gone")
		t.Errorf("dial tcp 127.0.0.1:5432: connect: connection refused %d", price.One)
	})
}

func TestOther(t *testing.T) {}
"""


@pytest.fixture(params=["newest", "oldest"])
def cart(request, go):
    if request.param == "oldest":
        folder = TOOLS / "oldest/go/bin"
        require("go", folder)
        go.env["PATH"] = f"{folder}:{go.env['PATH']}"
        assert "go1.22" in go.run("go", "version").stdout
    go.write("cart/cart_test.go", SOURCE)
    go.write("price/price.go", "package price\n\nconst One = 1\n")
    go.write("tax/tax_test.go", 'package tax\nimport "testing"\nfunc TestTax(t *testing.T) {}\n')
    go.write("dist/code", "1")
    return go


def test_reach_is_the_packages_and_for_a_watched_test_its_files(cart):
    first = probe(cart, "go", "test", "./...").outcomes[TEST]
    assert (first.reach.folders, first.reach.complete) == ({"cart", "price"}, False)
    assert first.frame.startswith("cart/cart_test.go:16: t.Errorf")
    assert first.position == (4, -1)
    reach = probe(cart, "go", "test", "./...", watch=[TEST]).outcomes[TEST].reach
    assert (reach.folders, reach.complete) == ({"cart", "price"}, True)
    own = {path for path in reach.files if not path.endswith("_test.go")}
    assert (own, reach.missing) == ({"go.mod", "dist/code", "price/price.go"}, {"dist/gone"})
    assert reach.refused == {"127.0.0.1:5432"}


def test_held_tests_fail_in_the_text_and_in_the_json(cart):
    held = [TEST, "tax::TestTax"]
    run = probe(cart, "go", "test", "./...", hold=held)
    assert run.code == FAILED
    assert "--- FAIL: TestTotal (" in run.output
    assert f"    --- FAIL: TestTotal/one_item (0.00s)\n        {SAVED_ERROR}" in run.output
    assert "FAIL\texample.com/shop/tax" in run.output
    assert run.results == {"cart::TestTotal::no_items": "passed", "cart::TestOther": "passed"}
    lines = probe(cart, "go", "test", "-json", "-v", "./...", hold=held).output.splitlines()
    failed = {event.get("Test") for event in map(json.loads, lines) if event["Action"] == "fail"}
    assert failed == {"TestTotal/one_item", "TestTotal", "TestTax", None}
    assert cart.executions == 0


def test_different_compile_errors_are_different_errors(cart):
    signatures = set()
    for mistake in ("const One = two", 'const One int = "1"'):
        cart.write("price/price.go", f"package price\n\n{mistake}\n")
        outcome = probe(cart, "go", "test", "./cart").outcomes["cart"]
        assert outcome.broken
        assert outcome.frame == f"price/price.go:3: {mistake}"
        signatures.add(outcome.signature)
    assert len(signatures) == 2


@pytest.mark.parametrize("cart", ["newest"], indirect=True)
def test_alone_and_planned_runs(cart):
    def alone(*args):
        return probe(cart, "go", "test", *args, watch=["tax::TestTax"]).selects[0]["alone"]

    assert alone("./tax")
    assert alone("-run", "TestTax", "./...")
    assert not alone("./...")
    run = probe(cart, "go", "test", "./...", tests=["cart::TestOther", "tax::TestTax"])
    assert run.results == {"cart::TestOther": "passed", "tax::TestTax": "passed"}


STEPS = """package app

import "testing"

func TestExpired(t *testing.T) {
	for _, bound := range []int{201, 202} {
		if Status() < bound {
			t.Errorf("got %d", Status())
		}
	}
	if Status() < 401 {
		t.Errorf("got %d", Status())
	}
	t.Log("done")
}
"""


def test_fewer_errors_and_a_later_first_error_are_progress(go):
    project = GoProject(go)
    go.write("app/app_test.go", STEPS)
    project.run(code=FAILED)
    for value in (201, 202):
        project.edit_app(returns=value)
        assert "it got further" in project.run(code=FAILED).stderr
    project.edit_app(returns=203)
    assert "It is charged" in project.run(code=FAILED).stderr


def test_code_and_data_that_git_ignores_are_changes_from_the_first_failure_on(go):
    project = GoProject(go)
    go.write(".gitignore", "*_gen.go\nkeys\n")
    reads_a_key = 'if _, err := os.Stat("../keys/a"); err != nil { t.Fatal(err) }'
    project.edit_test(before=f"{reads_a_key}; if Code == 401 {{ return }}")
    project.run(code=FAILED)
    project.run(code=UNCHANGED)
    go.write("app/code_gen.go", "package app\n\nconst Code = 200\n")
    assert "no such file" in project.run(code=FAILED).stdout
    go.write("keys/a", "")
    project.run(code=FAILED)
    project.run(code=UNCHANGED)
    go.edit("app/code_gen.go", "200", "401")
    assert "(app/code_gen.go)" in project.run(code=OK).stderr
