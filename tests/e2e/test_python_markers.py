"""Real pytest confirms what each form in the commit gate's tables does."""

import pytest

from support import codes
from support.python_forms import BEFORE, CLASS_FORMS, FILE, HARMLESS, ON_CI, REFUSED, label

NOTHING_COLLECTED = 5


def run_pytest(repo, files):
    for name, content in files.items():
        if content is not None:
            repo.write(name, content)
    return repo.run("pytest", env=ON_CI | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})


@pytest.mark.parametrize("after", [form for _, form in (*REFUSED, *CLASS_FORMS)], ids=label)
def test_a_refused_form_hides_the_failure(empty, after):
    result = run_pytest(empty, BEFORE | after)
    ran_nothing = "no tests ran" in result.stdout and "deselected" not in result.stdout
    assert result.code == (NOTHING_COLLECTED if ran_nothing else codes.OK), result.text


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_leaves_the_failure(empty, after):
    assert run_pytest(empty, BEFORE | after).code == codes.FAILED


def test_source_ids_are_the_ids_that_pytest_reports(empty):
    empty.write(
        FILE,
        """
        import pytest, unittest
        class Mixin:
            def test_inherited(self): assert 0
        class TestOuter(Mixin):
            class TestInner:
                @pytest.mark.parametrize(
                    "a,b", [pytest.param(1, "é", marks=pytest.mark.skipif("False")), (2, 3)]
                )
                def test_deep(self, a, b): assert 0
        class Plain(unittest.TestCase):
            def test_case(self): assert 0
        """,
    )
    empty.commit()
    empty.pytest(code=codes.FAILED)
    reported = set(empty.streaks())
    empty.sh(f"rm -r .heal; sed -i 's/\"False\"/True/; 1a pytestmark = pytest.mark.skip' {FILE}")
    declared = {test for _, _, test in empty.findings()}
    assert len(reported) == 4
    assert {test.replace("[2-3]", "") for test in reported} == declared
