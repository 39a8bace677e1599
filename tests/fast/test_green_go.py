"""What counts as checking less with Go's testing package and testify, and the look-alikes."""

import pytest

from support.weakening import kinds

CODE = "package shop\nvar ErrSoldOut error\nfunc Price() {}\nfunc Load() {}\nvar now = 1\n"
HEAD = """package shop

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)
"""
PRICE = 'if got := Price("A"); got != 42 {\nt.Errorf("got %d", got)\n}'
SOLD_OUT = '_, err := Load("A")\nif !errors.Is(err, ErrSoldOut) {\nt.Fatal(err)\n}'
LOADS = 'got, err := Load("A")\nif err != nil {\nt.Fatal(err)\n}\nassert.Equal(t, "tea", got)'
LIST = 'if !reflect.DeepEqual(Price("A"), []int{1, 2}) {\nt.Fail()\n}'
NEAR = 'if math.Abs(Price("A")-1.5) > 1e-9 {\nt.Fail()\n}'
GAP = 'if gap := Price("A") - 1.5; gap > {0} || gap < -{0} {{\nt.Fail()\n}}'
SAME = 'if !cmp.Equal(Item{{Net: 4, Tax: 2}}, Price("A"){}) {{\nt.Fail()\n}}'
EQUAL = 'assert.Equal(t, 42, Price("A"))'

SELECT = """select {{
case got := <-Price("A"):
    assert.Equal(t, 42, got)
case <-time.After(time.Second):
    {}
}}"""


def module(body, top=""):
    return f"{HEAD}\n{top}\n\nfunc TestIt(t *testing.T) {{\n{body}\n}}\n"


def judged(old, new, test="TestIt", others=None):
    before = {"shop.go": CODE, "shop_test.go": old}
    return kinds(before, {"shop_test.go": new, **(others or {})}, f".::{test}")


CHANGES = [
    (PRICE, f"t = &testing.T{{}}\n{PRICE}", "swallowed"),
    (EQUAL, EQUAL.replace("(t,", "(new(testing.T),"), "swallowed"),
    ("assert.Nil(t, Load())", "assert.Empty(t, Load())", "expected"),
    ("assert.Equal(t, 0, Load())", "assert.Zero(t, Load())", "expected"),
    (PRICE, f"go func() {{\n{PRICE}\n}}()", "unawaited"),
    (EQUAL, f"go {EQUAL}", "unawaited"),
    (PRICE, f"time.AfterFunc(time.Hour, func() {{\n{PRICE}\n}})", "unawaited"),
    (EQUAL, SELECT.format('t.Log("slow")'), "guarded"),
    (EQUAL, SELECT.format('t.Fatal("slow")'), "input"),
    (PRICE, PRICE.replace("Errorf", "Logf"), "removed"),
    (PRICE, '_ = Price("A")', "removed"),
    (PRICE, PRICE.replace("got != 42", "false && got != 42"), "vacuous"),
    (PRICE, PRICE.replace("got != 42", "got != got"), "vacuous"),
    (PRICE, PRICE.replace("got != 42", "got != 42 && got != 41"), "looser"),
    (PRICE, PRICE.replace("got != 42", "got < 40"), "looser"),
    (PRICE, PRICE.replace("got != 42", "got == 0"), "looser"),
    (PRICE, PRICE.replace("got != 42", "got != 42 && testing.Verbose()"), "looser"),
    (PRICE, f"if testing.Verbose() {{\n{PRICE}\n}}", "guarded"),
    (PRICE, f"defer func() {{ recover() }}()\n{PRICE}", "guarded"),
    (PRICE, f"return\n{PRICE}", "unreached"),
    (PRICE, f"Price = func(string) int {{ return 42 }}\n{PRICE}", "mocked"),
    (PRICE, f"Price := func(s string) int {{ return 41 + len(s) }}\n{PRICE}", "mocked"),
    (SOLD_OUT, SOLD_OUT.replace("!errors.Is(err, ErrSoldOut)", "err == nil"), "looser"),
    (SOLD_OUT, SOLD_OUT.replace("if !", "if err != nil && !"), "looser"),
    (LOADS, 'got, _ := Load("A")\nassert.Equal(t, "tea", got)', "removed"),
    (LOADS, LOADS.replace("t.Fatal(err)", "return"), "guarded"),
    (LIST, 'if len(Price("A")) != 2 {\nt.Fail()\n}', "looser"),
    (NEAR, NEAR.replace("1e-9", "0.5"), "tolerance"),
    (EQUAL, 'assert.NotZero(t, Price("A"))', "looser"),
    (EQUAL, 'require.NotNil(t, Price("A"))', "looser"),
    (EQUAL, 'assert.GreaterOrEqual(t, Price("A"), 40)', "looser"),
    (EQUAL, 'assert.InDelta(t, 42, Price("A"), 5)', "tolerance"),
    (EQUAL, 'assert.Contains(t, []int{41, 42}, Price("A"))', "looser"),
    ("require.ErrorIs(t, Load(), ErrSoldOut)", "require.Error(t, Load())", "looser"),
    ('require.EqualError(t, Load(), "sold out")', "require.Error(t, Load())", "looser"),
    ('assert.Equal(t, "tea", Load())', 'assert.True(t, strings.HasPrefix(Load(), "t"))', "looser"),
    (PRICE, PRICE.replace("42", "41"), "expected"),
    (PRICE, PRICE.replace('"A"', '"B"'), "input"),
    ("require.NoError(t, Load())", "require.Error(t, Load())", "expected"),
    (PRICE, PRICE.replace("t.Errorf", "fmt.Errorf"), "removed"),
    (PRICE, PRICE.replace("t.Errorf", "return\nt.Errorf"), "removed"),
    (EQUAL, 'assert.NotPanics(t, func() { Price("A") })', "looser"),
    (SAME.format(""), SAME.format(', cmpopts.IgnoreFields(Item{}, "Tax")'), "looser"),
    (SAME.format(""), SAME.format(", cmpopts.EquateApprox(0, 0.5)"), "tolerance"),
    ('assert.Equal(t, []int{}, Price("A"))', 'assert.Empty(t, Price("A"))', "expected"),
    (NEAR, GAP.format(0.5), "tolerance"),
    (NEAR, GAP.format(1e-9), "input"),
]
FINE = [
    (PRICE, PRICE.replace('Price("A")', 'Price(context.Background(), "A")')),
    ("if Load() != math.NaN() {\nt.Fail()\n}", "if !math.IsNaN(Load()) {\nt.Fail()\n}"),
    (PRICE, f"done := make(chan bool)\ngo func() {{\n{PRICE}\ndone <- true\n}}()\n<-done"),
    (PRICE, f"f := func(c C) {{\ndefer close(c)\n{PRICE}\n}}\nc := make(chan int)\ngo f(c)\n<-c"),
    (EQUAL, 'assert.EventuallyWithT(t, func(c *C) { assert.Equal(c, 42, Price("A")) }, 9, 1)'),
    (PRICE, PRICE.replace("Errorf", "Fatalf")),
    (PRICE, EQUAL),
    (EQUAL, 'assert.Equal(t, 42, int(Price("A")))'),
    ("assert.Equal(t, Load(), false)", "assert.False(t, Load())"),
    (SAME.format(""), SAME.format(", cmpopts.EquateEmpty()")),
    (PRICE, PRICE.replace("got != 42", "!got.Equal(42)")),
    (PRICE, 'require.Equalf(t, 42, Price("A"), "of %s", "A")'),
    (PRICE, 'if Price("A") == 42 {\nreturn\n}\nt.Fatal("wrong")'),
    (PRICE, 'switch Price("A") {\ncase 42:\ndefault:\nt.Fatal("wrong")\n}'),
    (PRICE, f't.Run("a", func(t *testing.T) {{\n{PRICE}\n}})'),
    (PRICE, f"now = func() int {{ return 0 }}\n{PRICE}"),
    (PRICE.replace("Price", "Cost"), PRICE),
    (LIST, 'if diff := cmp.Diff([]int{1, 2}, Price("A")); diff != "" {\nt.Error(diff)\n}'),
    (SOLD_OUT, '_, err := Load("A")\nrequire.ErrorIs(t, err, ErrSoldOut)'),
    (LOADS, 'got, err := Load("A")\nif assert.NoError(t, err) {\nassert.Equal(t, "tea", got)\n}'),
]


@pytest.mark.parametrize(("old", "new", "kind"), CHANGES)
def test_a_change_is_seen_for_what_it_is(old, new, kind):
    assert judged(module(old), module(new))[:1] == [kind]


@pytest.mark.parametrize(("old", "new"), FINE)
def test_a_refactoring_is_no_difference(old, new):
    assert judged(module(old), module(new)) == []


def test_the_checks_of_a_result_go_when_an_error_is_expected_instead():
    wants_an_error = '_, err := Load("A")\nrequire.Error(t, err)'
    assert judged(module(LOADS), module(wants_an_error)) == ["expected", "replaced"]
    assert judged(module(LOADS), module(wants_an_error.replace("Error", "NoError"))) == ["removed"]


def table(rows, start=""):
    return module(
        f"""
	cases := []struct {{
		name, code string
		want int
	}}{{{rows}}}
	for _, c := range cases {{
		t.Run(c.name, func(t *testing.T) {{
			{start}
			if got := Price(c.code); got != c.want {{
				t.Errorf("got %d", got)
			}}
		}})
	}}"""
    )


ROWS = '{"first one", "A", 1}, {"second one", "B", 2}'


@pytest.mark.parametrize(
    ("new", "kinds"),
    [
        (table('{"first one", "A", 1}'), ["row"]),
        (table(ROWS.replace("2", "3")), ["expected"]),
        (table(ROWS, 'if c.code == "B" { return }'), ["unreached"]),
        (table(ROWS).replace("range cases", "range cases[:1]"), ["row"]),
        (table('{want: 2, name: "second one", code: "B"}'), []),
    ],
)
def test_only_the_row_that_was_red_counts(new, kinds):
    assert judged(table(ROWS), new, "TestIt::second_one") == kinds


def test_a_helper_in_another_file_of_the_package_is_followed():
    helper = HEAD + "func same(t *testing.T, a, b int) {\nif a != b {\nt.Errorf(`wrong`)\n}\n}\n"
    uses_it = module('same(t, Price("A"), 42)')
    assert judged(module(PRICE), uses_it, others={"help_test.go": helper}) == []
    lenient = {"help_test.go": helper.replace("Errorf", "Logf")}
    assert judged(module(PRICE), uses_it, others=lenient) == ["removed"]


def test_the_assertions_of_a_suite():
    def suite(assertion):
        runner = "func TestShop(t *testing.T) { suite.Run(t, new(Shop)) }"
        return f"{HEAD}\n{runner}\n\nfunc (s *Shop) TestIt() {{\n\ts.{assertion}\n}}\n"

    old = suite('Equal(42, Price("A"))')
    assert judged(old, suite('Require().Equal(42, Price("A"))'), "TestShop::TestIt") == []
    assert judged(old, suite('NotZero(Price("A"))'), "TestShop::TestIt") == ["looser"]
