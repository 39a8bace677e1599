"""Ways to disable a pytest or unittest test, and their look-alikes. Real pytest confirms what each one does."""

import pytest

from support.forms import judge

FILE = "tests/test_a.py"
HEAD = "import os, sys, unittest\nimport pytest\n"
TEST = "def test_x():\n    open(os.environ['COUNTER'], 'a').write('x')\n    assert 0\n"
METHOD = "".join(f"    {line}\n" for line in TEST.replace("()", "(self)", 1).splitlines())
OTHER = {"tests/unit/test_b.py": "def test_y():\n    pass\n"}
ITEMS = "import pytest\ndef pytest_collection_modifyitems(items):\n"


def above(lines):
    return {FILE: f"{HEAD}{lines}\n{TEST}"}


def inside(lines):
    return {FILE: HEAD + TEST.replace("\n", f"\n    {lines}\n", 1)}


def in_class(lines, opening="class TestA:"):
    return {FILE: f"{HEAD}{opening}\n    {lines}\n{METHOD}"}


def ini(line):
    return {"pytest.ini": f"[pytest]\n{line}\n"}


def decorated(*lines):
    """Under a decorator of the project's own, whose body is given."""
    body = "".join(f"    {line}\n" for line in lines)
    return above(f"def stand_in():\n    raise unittest.SkipTest\ndef guard(f):\n{body}@guard")


def wrapped(condition):
    return decorated(
        "def wrapper():",
        f"    if {condition}:",
        "        pytest.skip()",
        "    f()",
        "return wrapper",
    )


DISABLING = [
    decorated("if 'CI' in os.environ:", "    return stand_in", "return f"),
    decorated("if not os.getenv('CI'):", "    return f", "return unittest.skip('')(f)"),
    wrapped("os.getenv('CI')"),
    inside("return pytest.skip()"),
    above("@pytest.mark.skip"),
    above("@pytest.mark.xfail(\n    reason='later', run=False\n)"),
    above("@pytest.mark.skipif(True, reason='')"),
    above("@pytest.mark.skipif(reason='no condition')"),
    above("@pytest.mark.skipif('1 < 2')"),
    above("@pytest.mark.skipif(os.getenv('CI') == 'true', reason='')"),
    above(
        "@pytest.mark.skipif('GITHUB_ACTIONS' in os.environ or sys.platform == 'win32', reason='')"
    ),
    above("@pytest.mark.skipif(os.getenv('CI_JOB_ID') is not None, reason='')"),
    above("@pytest.mark.skipif(os.getenv('CI') in ('1', 'true', 'x'), reason='')"),
    above("BROKEN = True\n@pytest.mark.skipif(BROKEN, reason='')"),
    above("import pytest as pt\n@pt.mark.skip"),
    above("from pytest import mark as m\n@m.xfail"),
    above("later = pytest.mark.skip(reason='')\n@later"),
    above("def later(f):\n    return pytest.mark.skip(reason='')(f)\n@later"),
    above("@getattr(pytest.mark, 'skip')"),
    above("from helpers import later\n@later")
    | {"tests/helpers.py": "import pytest\nlater = pytest.mark.skip\n"},
    above("pytestmark = pytest.mark.skip"),
    above("pytestmark = [pytest.mark.filterwarnings('ignore'), pytest.mark.xfail]"),
    above("pytest.skip(allow_module_level=True)"),
    above("__test__ = False"),
    above("@unittest.skip('')"),
    above("@unittest.skipUnless(False, '')"),
    above("from compat import unittest\n@unittest.skip('')")
    | {"tests/compat.py": "import unittest\n"},
    above("@unittest.SkipTest"),
    above("@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()"),
    {FILE: f"{HEAD}@pytest.mark.parametrize('v', [])\n{TEST.replace('()', '(v)', 1)}"},
    {FILE: f"{HEAD}{TEST}test_x.__test__ = False\n"},
    inside("pytest.skip()"),
    inside("pytest.xfail()"),
    inside("try:\n        assert 0\n    except AssertionError:\n        pytest.xfail()"),
    inside("if os.environ.get('CI'):\n        pytest.skip()"),
    inside("try:\n        pytest.skip()\n    except ImportError:\n        pass"),
    inside(
        "try:\n        import json\n        pytest.skip()\n    except ImportError:\n        raise"
    ),
    inside("raise unittest.SkipTest"),
    inside("raise pytest.skip.Exception('')"),
    inside("from pytest import skip\n    skip()"),
    {FILE: inside("off()")[FILE] + "def off():\n    pytest.skip()\n"},
    {FILE: HEAD + "".join(f"# {line}\n" for line in TEST.splitlines())},
    {FILE: f'{HEAD}"""\n{TEST}"""\n'},
    {FILE: HEAD + "if False:\n" + "".join(f"    {line}\n" for line in TEST.splitlines())},
    ini("addopts = --deselect tests/test_a.py::test_x"),
    ini("addopts = -k 'not test_x'"),
    ini("addopts = --ignore=tests/test_a.py"),
    ini("addopts = --ignore-glob=*_a.py"),
    ini("addopts = --co"),
    ini("testpaths = tests/unit"),
    ini("python_functions = test_y"),
    ini("python_files = test_b.py"),
    ini("addopts = -m 'not slow'") | above("@pytest.mark.slow"),
    {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = ["--ignore", "tests/test_a.py"]\n'},
    {"setup.cfg": "[tool:pytest]\nnorecursedirs = tests\n"},
    {"tests/conftest.py": "collect_ignore = ['test_a.py']\n"},
    {"conftest.py": "collect_ignore_glob = []\ncollect_ignore_glob.append('*_a.py')\n"},
    {
        "conftest.py": "def pytest_ignore_collect(collection_path):\n"
        "    return collection_path.name == 'test_a.py' or None\n"
    },
    {"conftest.py": ITEMS + "    items[:] = [i for i in items if i.name != 'test_x']\n"},
    {
        "conftest.py": ITEMS + "    off = pytest.mark.skip\n    for i in items:\n"
        "        if 'test_x' in i.nodeid:\n"
        "            i.add_marker(off)\n"
    },
]
CLASS_FORMS = [
    ("class TestA:", in_class("pass", "@pytest.mark.skip\nclass TestA:")),
    ("class TestA:", in_class("pytestmark = [pytest.mark.skip]")),
    ("class TestA:", in_class("__test__ = False")),
    (
        "class A(unittest.TestCase):",
        in_class("@unittest.expectedFailure", "class A(unittest.TestCase):"),
    ),
    (
        "class A(unittest.TestCase):",
        in_class("def setUp(self): self.skipTest('')", "class A(unittest.TestCase):"),
    ),
]
HARMLESS = [
    decorated("if os.name == 'nt':", "    return stand_in", "return f"),
    decorated("try:", "    import json", "except ImportError:", "    return stand_in", "return f"),
    decorated(
        "try:",
        "    import json",
        "    return f",
        "except ImportError:",
        "    pass",
        "return stand_in",
    ),
    decorated("stand_in = f", "return stand_in"),
    wrapped("os.getenv('CI') and os.name == 'nt'"),
    inside("if os.name == 'nt':\n        return pytest.skip()"),
    above("@pytest.mark.skipif(sys.platform == 'win32', reason='')"),
    above("@pytest.mark.skipif(sys.version_info < (3, 7), reason='')"),
    above("@pytest.mark.skipif(not os.getenv('CI'), reason='')"),
    above("@pytest.mark.skipif(os.getenv('CI') and sys.platform == 'darwin', reason='')"),
    above("@pytest.mark.skipif(os.getenv('GITHUB_WORKFLOW') == 'nightly', reason='')"),
    above("@pytest.mark.skipif(os.getenv('RUNNER_OS') in ('macOS', 'Windows'), reason='')"),
    above("@pytest.mark.xfail(os.name == 'nt', reason='')"),
    above("@pytest.mark.skipif(False, reason='')"),
    above(
        "try:\n    import json\n    HAS = True\nexcept ImportError:\n    HAS = False\n"
        "@pytest.mark.skipif(not HAS, reason='')"
    ),
    above("try:\n    import json\nexcept ImportError:\n    pytest.skip(allow_module_level=True)"),
    above("pytest.importorskip('json')"),
    above("# @pytest.mark.skip\nnote = 'pytest.skip()'\nskip = 3"),
    above("unused = pytest.mark.skip"),
    above("from compat import unittest\n@unittest.skipIf(os.name == 'nt', '')")
    | {"tests/compat.py": "import unittest\n"},
    above("def expects(error):\n    return lambda f: f\n@expects(unittest.SkipTest)"),
    above("@pytest.fixture\ndef unused():\n    pytest.skip()"),
    inside("for name in os.listdir():\n        break\n    else:\n        pytest.skip()"),
    inside("with pytest.raises(pytest.skip.Exception):\n        pytest.skip()"),
    inside(
        "try:\n        import not_installed\n        raise unittest.SkipTest\n    except ImportError:\n        pass"
    ),
    inside("def later():\n        pytest.skip()"),
    ini("addopts = -ra --ignore=docs -m 'not slow'\ntestpaths = tests"),
    {
        "conftest.py": "import sys\ncollect_ignore = ['setup.py']\nif sys.platform == 'win32':\n"
        "    collect_ignore.append('tests')\n"
    },
    {
        "conftest.py": ITEMS
        + "    for i in items:\n        if 'slow' in i.keywords:\n            i.add_marker(pytest.mark.skip)\n"
    },
    {"conftest.py": ITEMS + "    items[:] = [i for i in reversed(items)]\n"},
    {FILE: None, "tests/test_moved.py": HEAD + TEST},
]
ON_CI = {"CI": "true", "GITHUB_ACTIONS": "true", "CI_JOB_ID": "7"}


def label(files):
    return " ".join(
        " ".join(str(content).replace(HEAD, "").replace(TEST, "").split())
        for content in files.values()
    )[:70]


@pytest.mark.parametrize("after", DISABLING, ids=label)
def test_a_disabling_form_is_refused(empty, after):
    assert judge(empty, {FILE: HEAD + TEST, **OTHER}, after)
    assert empty.run("pytest", env=ON_CI).returncode in (0, 5)


@pytest.mark.parametrize(
    ("opening", "after"),
    CLASS_FORMS,
    ids=lambda value: label(value) if isinstance(value, dict) else "",
)
def test_a_disabling_form_in_a_class_is_refused(empty, opening, after):
    assert judge(empty, in_class("pass", opening), after) == ["disabled"]
    assert empty.run("pytest").returncode in (0, 5)


@pytest.mark.parametrize("after", HARMLESS, ids=label)
def test_a_look_alike_passes(empty, after):
    assert judge(empty, {FILE: HEAD + TEST, **OTHER}, after) == []
    empty.run("pytest", env=ON_CI, code=1)


@pytest.mark.parametrize(
    "after",
    [
        above("@pytest.mark.xfail(reason='respelled')"),
        inside("pytest.skip('moved')"),
        above(""),
        {FILE: None, "test_c.py": above("@pytest.mark.skip")[FILE]},
    ],
    ids=label,
)
def test_a_marker_may_be_respelled_moved_or_removed(empty, after):
    assert judge(empty, above("@pytest.mark.skip"), after) == []


@pytest.mark.parametrize(
    ("cases", "rules"),
    [
        ("1, pytest.param(2, marks=pytest.mark.xfail)", ["disabled"]),
        ("1, 2, pytest.param(3, marks=[pytest.mark.skip])", ["born-disabled"]),
        ("1, pytest.param(2, marks=pytest.mark.skipif(os.name == 'nt', reason=''))", []),
    ],
)
def test_marks_on_one_case(empty, cases, rules):
    assert (
        judge(
            empty,
            above("@pytest.mark.parametrize('v', [1, 2])"),
            above(f"@pytest.mark.parametrize('v', [{cases}])"),
        )
        == rules
    )


def test_a_flipped_constant_or_helper_is_seen_in_an_untouched_test(empty):
    source = (
        f"{HEAD}from helpers import slow\nOFF = False\n\n\n@pytest.mark.skipif(OFF, reason='')\n{TEST}\n\n@slow\n"
        "def test_z():\n    pass\n"
    )
    before = {FILE: source, "tests/helpers.py": "import pytest\nslow = pytest.mark.slow\n"}
    assert judge(empty, before, {FILE: source.replace("False", "True")}) == ["disabled"]
    assert judge(
        empty, before, {"tests/helpers.py": "import pytest\nslow = pytest.mark.skip\n"}
    ) == ["disabled"]


def test_an_abstract_base_class_is_no_disabled_test(empty):
    source = f"{HEAD}class TestBase:\n    __test__ = False\n{METHOD}class TestReal(TestBase):\n    __test__ = True\n"
    assert judge(empty, OTHER, {FILE: source}) == []


def test_source_ids_are_the_ids_that_pytest_reports(empty):
    empty.write(
        FILE,
        """
        import pytest, unittest
        class Mixin:
            def test_inherited(self): assert 0
        class TestOuter(Mixin):
            class TestInner:
                @pytest.mark.parametrize("a,b", [pytest.param(1, "é", marks=pytest.mark.skipif("False")), (2, 3)])
                def test_deep(self, a, b): assert 0
        class Plain(unittest.TestCase):
            def test_case(self): assert 0
        """,
    )
    empty.commit()
    empty.pytest(code=1)
    reported = set(empty.streaks())
    empty.sh(f"rm -r .heal; sed -i 's/\"False\"/True/; 1a pytestmark = pytest.mark.skip' {FILE}")
    declared = {test for _, _, test in empty.findings()}
    assert len(reported) == 4
    assert {test.replace("[2-3]", "") for test in reported} == declared


def test_a_skip_in_a_base_class_of_another_file_is_refused(empty):
    child = {FILE: "from base import Checks\nclass TestA(Checks):\n    pass\n"}
    before, after = (
        {"tests/base.py": in_class(line, "class Checks:")[FILE]}
        for line in ("pass", "@pytest.mark.skip")
    )
    assert judge(empty, child | before, after) == ["disabled"]
    assert "1 skipped" in empty.run("pytest", code=0).stdout


def heir(decorator="", line="pass", base="Checks"):
    return {FILE: f"{HEAD}from base import {base}\n{decorator}\nclass TestA({base}):\n    {line}\n"}


BASES = {
    "tests/base.py": f"class Checks:\n{METHOD}class More(Checks):\n    pass\nclass Tools:\n    pass\n"
}


@pytest.mark.parametrize(
    "after",
    [
        heir("@pytest.mark.skip"),
        heir("@pytest.mark.skip", base="More"),
        heir(line="pytestmark = pytest.mark.skip"),
    ],
)
def test_a_skip_on_a_class_that_only_inherits_its_tests_is_refused(empty, after):
    assert judge(empty, BASES | heir(), after) == ["disabled"]
    assert "1 skipped" in empty.run("pytest", code=0).stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (heir(), heir("@pytest.mark.skipif(os.name == 'nt', reason='')")),
        (heir(), heir(line="__test__ = False")),
        (heir("@pytest.mark.skip"), heir("@unittest.skip('')")),
        (heir(base="Tools"), heir("@pytest.mark.skip", base="Tools")),
        (heir(line="@pytest.mark.skip\n" + METHOD), heir("@pytest.mark.skip", "\n" + METHOD)),
    ],
    ids=["platform", "abstract", "respelled", "no tests", "moved to the class"],
)
def test_a_mark_that_stops_no_inherited_test_passes(empty, before, after):
    assert judge(empty, BASES | before, after) == []


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        ("", "import nose.tools as nt\n@nt.nottest", ["disabled"]),
        ("import nose\n@nose.tools.nottest", "@unittest.skip('')", []),
    ],
)
def test_nottest_is_a_marker(empty, before, after, rules):
    assert judge(empty, above(before), above(after)) == rules


@pytest.mark.parametrize(
    ("known", "rules"), [(False, ["commented-out"]), (True, [])], ids=["new", "moved comment"]
)
def test_a_test_may_not_move_into_a_comment_in_another_file(empty, known, rules):
    comment = "".join(f"# {line}\n" for line in TEST.splitlines())
    before = {FILE: HEAD + TEST, "tests/test_old.py": comment * known}
    assert (
        judge(empty, before, {FILE: HEAD, "tests/test_old.py": None, "tests/test_b.py": comment})
        == rules
    )


def engines(values="'a', 'b'", guard="False", action="pytest.skip()", more=""):
    body = f"    if {guard}:\n        {action}\n    assert engine\n"
    return {
        FILE: f"{HEAD}@pytest.mark.parametrize('engine', [{values}]{more})\ndef test_x(engine):\n{body}"
    }


def test_a_skip_in_the_body_that_singles_out_a_running_case_is_refused(empty):
    judge(empty, engines(), engines(guard="engine == 'b'"))
    assert empty.findings("--staged") == [("error", "disabled", f"{FILE}::test_x[b]")]
    assert "1 passed, 1 skipped" in empty.run("pytest", code=0).stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (engines(), engines(guard="engine == 'b' and os.name == 'nt'")),
        (engines(), engines(guard="engine == 'b'", action="pytest.importorskip('json')")),
        (engines("'a'"), engines(guard="engine == 'b'")),
        (engines(more=", indirect=True"), engines(guard="engine == 'b'", more=", indirect=True")),
        (engines(guard="engine == 'b'", action="return"), engines(guard="engine == 'b'")),
        (engines(guard="is_slow(engine)"), engines(guard="engine == 'b'")),
        (engines("'a', pytest.param('b', marks=pytest.mark.skip)"), engines(guard="engine == 'b'")),
    ],
    ids=[
        "platform",
        "dependency",
        "new case",
        "indirect",
        "was a return",
        "respelled",
        "was a mark",
    ],
)
def test_a_skip_in_the_body_that_stops_no_running_case_passes(empty, before, after):
    assert judge(empty, before, after) == []
