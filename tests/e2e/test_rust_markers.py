"""Real cargo confirms what each Rust form in the commit gate's tables does."""

import os

import pytest

from support import codes, require
from support.marking import NOTES, marked
from support.rust_forms import BEFORE, HARMLESS, REFUSED, label

TESTS_FAILED = 101


@pytest.fixture
def crate(empty):
    folder = os.path.dirname(require("cargo"))
    empty.env["PATH"] = f"{folder}:{empty.env['PATH']}"
    empty.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    # Most of a build this small goes on debug data, and on linking the standard library in.
    empty.env |= {
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "RUSTFLAGS": "-C prefer-dynamic",
    }
    return empty


def cargo_test(crate, files):
    for name, content in files.items():
        if content is not None:
            crate.write(name, content.encode())
    return crate.run("cargo", "test", "--offline", "--tests", env={"CI": "true"})


@pytest.mark.parametrize("after", [form for _, form in REFUSED], ids=label)
def test_a_refused_form_hides_the_failure(crate, after):
    result = cargo_test(crate, BEFORE | after)
    assert result.code == codes.OK, result.text


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_leaves_the_failure(crate, after):
    result = cargo_test(crate, BEFORE | after)
    assert result.code == TESTS_FAILED
    assert "1 failed" in result.stdout


def test_heals_marker_compiles_and_passes_rustfmt(crate):
    source = "mod tests {\n    #[test]\n    fn adds() {\n        panic!();\n    }\n}\n"
    content = marked("src/lib.rs", source, "src/lib.rs::tests::adds", NOTES["long"] + " \\ \x1b")
    assert "1 ignored" in cargo_test(crate, BEFORE | {"src/lib.rs": content}).stdout
    crate.run("rustfmt", "--check", "src/lib.rs", code=codes.OK)
