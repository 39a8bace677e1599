"""heal's own markers disable one test, and leave no trace when they are lifted."""

import pytest

from heal_check.errors import Refused
from support.marking import JAVASCRIPT, NOTES, PYTHON, RECORD, lifted, marked, marked_javascript

GO = 'package p\n\nimport "testing"\n\nfunc TestA(t *testing.T) %s\n'
READ = "func testRead(t *testing.T) {\n\tread()\n}"


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("shape", PYTHON)
def test_a_python_marker_goes_in_and_out(shape, note):
    source, name = PYTHON[shape]
    with_marker = marked("test_a.py", source, f"test_a.py::{name}", NOTES[note])
    assert lifted("test_a.py", with_marker) == source


@pytest.mark.parametrize("body", ["{\n\tf()\n}", "{ f(); g() }", "{}", "{ // Why.\n\tf()\n}"])
def test_a_go_marker_goes_in_and_out(body):
    with_marker = marked("a_test.go", GO % body, ".::TestA", NOTES["short"])
    assert "\n\tt.Skip(" in with_marker
    assert lifted("a_test.go", with_marker) == GO % body


def test_a_go_marker_has_no_stray_format():
    assert 't.Skipf("100%% sure")' in marked("a_test.go", GO % "{}", ".::TestA", "100% sure")


def test_a_marker_goes_in_a_named_function_only_if_no_other_subtest_runs_it():
    once = GO % '{ t.Run("read", testRead) }' + READ
    twice = GO % '{ t.Run("read", testRead); t.Run("again", testRead) }' + READ
    assert "testRead(t *testing.T) {\n\tt.Skip(" in marked("a_test.go", once, ".::TestA::read", "x")
    with pytest.raises(Refused, match="other subtests run"):
        marked("a_test.go", twice, ".::TestA::read", "x")


@pytest.mark.parametrize("note", NOTES)
@pytest.mark.parametrize("shape", JAVASCRIPT)
def test_a_javascript_marker_goes_in_and_out(shape, note):
    with_marker = marked_javascript(shape, note)
    comments = [line for line in with_marker.splitlines() if "//" in line]
    assert all(len(line) <= 80 for line in comments if ".heal/" not in line)
    assert lifted("a.test.js", with_marker) == JAVASCRIPT[shape]


def test_a_javascript_marker_on_one_long_line_is_lifted_too():
    note = f"// heal: {'why ' * 30}({RECORD})\n"
    source = JAVASCRIPT["plain"]
    assert lifted("a.test.js", note + source.replace("it(", "it.skip(")) == source
