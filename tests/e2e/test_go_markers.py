"""The commit gate names Go tests as real `go test` does."""

import json

import pytest

from support import codes
from support.forms import stage

FILE = "p/a_test.go"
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
    if apart:
        go.write("p/run_test.go", RUNNER % name)
    stage(go, {FILE: suite % ""}, {FILE: suite % "t.Skip()"})
    events = map(
        json.loads, go.run("go", "test", "-json", "./p", code=codes.OK).stdout.splitlines()
    )
    (skipped,) = (event["Test"].replace("/", "::") for event in events if event["Action"] == "skip")
    assert go.findings("--staged") == [("error", "disabled", f"p::{skipped}")]
