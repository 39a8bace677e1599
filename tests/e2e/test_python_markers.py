"""Real pytest confirms what each form in the commit gate's tables does."""

import pytest

from support import Repo, codes, warm_pytest
from support import python_forms as forms
from support.python_forms import FILE, label

NOTHING_COLLECTED = 5
HIDING = [form for _, form in (*forms.REFUSED, *forms.CLASS_FORMS)] + forms.SKIPPING_BASES


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    clean = Repo(tmp_path_factory.mktemp("server") / "project").env
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with warm_pytest.started(clean | forms.ON_CI | settings) as run:
        yield run


@pytest.fixture
def run_pytest(server, tmp_path):
    def run(after):
        project = Repo(tmp_path / "project")
        for name, content in (forms.BEFORE | after).items():
            if content is not None:
                project.write(name, content)
        return server(project.path)

    return run


@pytest.mark.parametrize("after", HIDING, ids=label)
def test_a_refused_form_hides_the_failure(run_pytest, after):
    code, output = run_pytest(after)
    ran_nothing = "no tests ran" in output and "deselected" not in output
    assert code == (NOTHING_COLLECTED if ran_nothing else codes.OK), output


@pytest.mark.parametrize("after", forms.HARMLESS + forms.HARMLESS_BASES, ids=label)
def test_a_look_alike_leaves_the_failure(run_pytest, after):
    code, output = run_pytest(after)
    assert code == codes.FAILED, output
    assert "assert 0" in output or "AssertionError" in output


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
