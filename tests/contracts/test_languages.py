"""What every language in the registry must do. A new one adds a sample, and nothing else."""

import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from heal_check import languages
from heal_check.languages.project import lift
from heal_check.model import ids
from support.forms import findings, project
from support.marking import NOTES, marked


class Sample(NamedTuple):
    path: str
    source: str
    """It has one test, which calls `total(1)`."""
    test: str
    comment: str
    """What starts a comment."""


SAMPLES = {
    "python": Sample(
        "shop/test_cart.py",
        "def test_adds():\n    assert total(1)\n",
        "shop/test_cart.py::test_adds",
        "#",
    ),
    "javascript": Sample(
        "shop/cart.test.js",
        "it('adds', () => {\n  expect(total(1));\n});\n",
        "shop/cart.test.js::adds",
        "//",
    ),
    "go": Sample(
        "shop/cart_test.go",
        "package shop\n\nfunc TestAdds(t *testing.T) {\n\ttotal(1)\n}\n",
        "shop::TestAdds",
        "//",
    ),
    "rust": Sample(
        "src/cart.rs",
        "#[test]\nfn adds() {\n    assert!(total(1));\n}\n",
        "src/cart.rs::adds",
        "//",
    ),
}


@pytest.fixture(params=languages.LANGUAGES, ids=lambda language: language.name)
def language(request):
    return request.param


@pytest.fixture
def sample(language):
    return SAMPLES[language.name]


def test_its_files_are_its_own(language):
    assert all(languages.of(f"a/b{suffix}") is language for suffix in language.suffixes)
    assert all(languages.configured_by(f"a/{name}") is language for name in language.runner_configs)
    assert all(languages.is_support_file(f"a/{name}") for name in language.support_files)


def test_it_finds_a_test_under_the_id_that_its_row_describes(language, sample):
    files = project({sample.path: sample.source})
    (test,) = files.tests(sample.path)
    assert (test.id, test.marks) == (sample.test, ())
    assert ids.place(test.id) == language.place_of(sample.path)
    assert files.declarations(sample.test) == [test]
    assert language.may_affect_tests(sample.path, files.peek)
    assert b"total" not in files.code_under_test(sample.path)
    title = ids.title(test.id).encode()
    assert any(title + ending in sample.source.encode() for ending in language.name_endings)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_its_marker_is_refused_without_a_record_and_lifts_without_a_trace(sample, newline):
    source = sample.source.replace("\n", newline)
    with_marker = marked(sample.path, source, sample.test, NOTES["long"])
    found = findings({sample.path: source}, {sample.path: with_marker})
    assert found == [("error", "disabled", sample.test)]
    (test,) = project({sample.path: with_marker}).tests(sample.path)
    assert lift(sample.path, with_marker.encode(), test.marks) == source.encode()


def test_its_marker_is_suspect_in_a_file_that_does_not_parse(language, sample):
    with_marker = marked(sample.path, sample.source, sample.test, "later")
    assert re.search(language.scanner().SUSPECT, with_marker, re.MULTILINE)
    found = findings({sample.path: sample.source}, {sample.path: with_marker + "\n({[\n"})
    assert found == [("warning", "unparsed", None), ("error", "disabled", None)]


def test_it_tells_a_test_in_a_comment_from_a_deleted_one(sample):
    lines = sample.source.splitlines(keepends=True)
    commented = "".join(f"{sample.comment} {line}" for line in lines)
    before = {sample.path: sample.source}
    assert findings(before, {sample.path: commented}) == [("error", "commented-out", sample.test)]
    assert findings(before, {sample.path: None}) == [("warning", "deleted", sample.test)]


@pytest.mark.parametrize("code_only", [False, True])
def test_its_normal_form_tells_layout_from_code(language, sample, code_only):
    def form(source):
        return language.normaliser().normal_form(sample.path, source.encode(), code_only=code_only)

    laid_out = f"{sample.comment} Why.\n\n" + sample.source.replace("(1)", "( 1 )")
    assert form(laid_out) == form(sample.source)
    assert form(sample.source.replace("(1)", "(2)")) != form(sample.source)
    with pytest.raises(languages.Unparsed):
        form(sample.source + "({[")


def test_the_registry_loads_no_parser():
    script = "import sys, heal_check.languages; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"ast", "tree_sitter"}.isdisjoint(loaded)
