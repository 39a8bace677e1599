"""The markers that heal writes pass the real formatters and linters at their defaults."""

import pytest

from support import codes
from support.marking import JAVASCRIPT, NOTES, PYTHON, marked, marked_javascript


@pytest.mark.parametrize(
    "command",
    [
        "ruff format --diff .",
        "ruff check --select E,F,I,W .",
        "black --quiet --diff --check .",
    ],
)
def test_python_markers(empty, command):
    empty.write("app.py", "go = print\n")
    for shape, (source, name) in PYTHON.items():
        for size, note in NOTES.items():
            path = f"test_{size}_{shape.replace(' ', '_')}.py"
            empty.write(path, marked(path, source, f"{path}::{name}", note).encode())
    empty.sh(command, code=codes.OK)


def test_go_markers(go):
    for number, body in enumerate(["{\n\tt.Log()\n}", "{ t.Log(); t.Fail() }", "{}"]):
        path = f"a{number}_test.go"
        source = f'package p\n\nimport "testing"\n\nfunc Test{number}(t *testing.T) {body}\n'
        go.write(path, marked(path, source, f".::Test{number}", NOTES["long"] + " 5%d"))
    assert go.sh('"$(go env GOROOT)/bin/gofmt" -d . && go vet ./...').text == ""


def test_javascript_markers(node):
    for shape, source in JAVASCRIPT.items():
        node.write(f"src/{shape}.js", source)
        for note in NOTES:
            node.write(f"src/{shape}, {note}.js", marked_javascript(shape, note))
    node.run("prettier", "--check", "src", code=codes.OK)
