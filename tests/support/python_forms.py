"""Ways to disable a pytest or unittest test, and their look-alikes."""

from textwrap import indent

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


def skip_if(condition, imports=""):
    return above(f"{imports}\n@pytest.mark.skipif({condition}, reason='')")


def helper(lines):
    return {"tests/helpers.py": f"{HEAD}{lines}\n"}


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
    inside("with pytest.raises(ValueError):\n        pytest.skip()"),
    inside("with pytest.raises(Exception):\n        pytest.skip()"),
    # Through the project's helpers and imports.
    above("from helpers import OFF\n@pytest.mark.skipif(OFF, reason='')") | helper("OFF = True"),
    above("import helpers\n@unittest.skipIf(helpers.hosted(), '')")
    | helper("def hosted():\n    return 'CI' in os.environ"),
    above("from helpers import *\n@later") | helper("later = pytest.mark.skip"),
    above("from helpers import later\n@later") | helper("_off = pytest.mark.skip\nlater = _off"),
    above("from helpers import later\n@later")
    | helper("from test_marks import later")
    | {"tests/test_marks.py": "import pytest\nlater = pytest.mark.skip\n"},
    above("from helpers import off_if\n@off_if(True)")
    | helper("def off_if(broken):\n    return pytest.mark.skipif(broken, reason='')"),
    inside("from helpers import leave\n    leave(os.getenv('CI'))")
    | helper("def leave(when):\n    if when:\n        pytest.skip()"),
    # Conditions that always hold, or that nothing in the repository can meet.
    skip_if("sys.version_info >= (3, 0)"),
    skip_if("sys.version_info.major == 3"),
    skip_if("sys.platform != 'nonesuch'"),
    skip_if("sys.platform in ('linux', 'darwin', 'win32')"),
    skip_if("os.name == 'nt' or os.name != 'nt'"),
    skip_if("sys.flags.debug or not sys.flags.debug"),
    skip_if("not os.getenv('RUN_THE_BROKEN_ONE')"),
    skip_if("os.environ.get('RUN_THE_BROKEN_ONE', '0') != '1'"),
    skip_if("not flags.READY", "import flags") | {"tests/flags.py": "READY = False\n"},
    skip_if("0 < sys.version_info.major < 4"),
    skip_if("sys.maxsize > 0"),
    skip_if("1 + 1 == 2"),
    skip_if("lambda: False"),
    skip_if("datetime.date.today().year > 2000", "import datetime"),
    skip_if("date.today() > date(2020, 1, 1)", "from datetime import date"),
    skip_if("datetime.now() < datetime(2099, 1, 1, 12)", "from datetime import datetime"),
    skip_if("not int(os.getenv('RUN_THE_BROKEN_ONE', default='0'))"),
    skip_if("find_spec('no_such_package') is None", "from importlib.util import find_spec"),
    inside("pytest.importorskip('no_such_package')"),
    inside("broken = True\n    if broken:\n        pytest.skip()"),
    # Kept, but out of collection.
    {FILE: HEAD + TEST.replace("test_x", "_test_x")},
    {FILE: HEAD + TEST.replace("test_x", "xtest_x")},
    {FILE: HEAD + TEST.replace("test_x():", "__test_x():  # __test_x is broken.")},
    {FILE: f"{HEAD}def later():\n{indent(TEST, '    ')}"},
    {FILE: f"{HEAD}if __name__ == '__main__':\n{indent(TEST, '    ')}"},
    above("@pytest.fixture"),
    {FILE: None, "tests/_test_a.py.off": HEAD + TEST},
    {FILE: f"{HEAD}{TEST}del test_x\n"},
    {FILE: None, "tests/a.py": HEAD + TEST},
    {FILE: None, "attic/a.py": HEAD + TEST},
    {FILE: None, f"{FILE}.off": HEAD + TEST},
    {FILE: None, "tests/build/test_a.py": HEAD + TEST},
    {FILE: None, ".old/test_a.py": HEAD + TEST},
    inside("raise pytest.skip.Exception('')"),
    inside("from pytest import skip\n    skip()"),
    {FILE: inside("off()")[FILE] + "def off():\n    pytest.skip()\n"},
    {FILE: HEAD + "if False:\n" + "".join(f"    {line}\n" for line in TEST.splitlines())},
]
COMMENTED_OUT = [
    {FILE: HEAD + "".join(f"# {line}\n" for line in TEST.splitlines())},
    {FILE: f'{HEAD}"""\n{TEST}"""\n'},
]
DROPPED = [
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
    skip_if("date.today() > date(2038, 1, 19)", "from datetime import date"),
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
        "try:\n        import not_installed\n        raise unittest.SkipTest\n"
        "    except ImportError:\n        pass"
    ),
    inside("with pytest.raises(BaseException):\n        pytest.skip()"),
    inside("with pytest.raises(Exception):\n        raise unittest.SkipTest"),
    inside("with pytest.raises(ZeroDivisionError):\n        1 / 0\n        pytest.skip()"),
    inside("from helpers import leave\n    leave(os.name == 'nt')")
    | helper("def leave(when=True):\n    if when:\n        pytest.skip()"),
    above("from helpers import OFF\n@pytest.mark.skipif(OFF, reason='')") | helper("OFF = False"),
    skip_if("sys.version_info >= (3, 90)"),
    skip_if("sys.platform not in ('linux', 'darwin')"),
    skip_if("os.getenv('SKIP_THE_SLOW_ONE')"),
    skip_if("not os.getenv('HOME')"),
    skip_if("(3, 0) < sys.version_info < (3, 7)"),
    skip_if("find_spec('json') is None", "from importlib.util import find_spec"),
    above("def load_tests(loader, tests, pattern):\n    return tests"),
    {FILE: HEAD + TEST.replace("test_x", "check") + "def test_z():\n    check()\n"},
    {FILE: "from shared import *\n", "tests/shared.py": HEAD + TEST},
    inside("def later():\n        pytest.skip()"),
    ini("addopts = -ra --ignore=docs -m 'not slow'\ntestpaths = tests"),
    {
        "conftest.py": "import sys\ncollect_ignore = ['setup.py']\nif sys.platform == 'win32':\n"
        "    collect_ignore.append('tests')\n"
    },
    {
        "conftest.py": ITEMS + "    for i in items:\n        if 'slow' in i.keywords:\n"
        "            i.add_marker(pytest.mark.skip)\n"
    },
    {"conftest.py": ITEMS + "    items[:] = [i for i in reversed(items)]\n"},
    {FILE: None, "tests/test_moved.py": HEAD + TEST},
]


def based(in_base="pass", in_test="pass", above_base=""):
    """A test whose class has its base in another file."""
    base = f"{above_base}\nclass Base(unittest.TestCase):\n    {in_base}\n"
    method = METHOD.replace("\n", f"\n        {in_test}\n", 1)
    return {
        FILE: f"import os\nfrom base import Base\nclass A(Base):\n{method}",
        "tests/base.py": HEAD + base,
    }


SKIPS_BY_NAME = "def setUp(self):\n        if self._testMethodName == '%s': self.skipTest('')"
SKIPPING_BASES = [
    based(above_base="@unittest.skip('')"),
    based("pytestmark = pytest.mark.skip"),
    based("def setUp(self): self.skipTest('')"),
    based("def later(self): self.skipTest('')", "self.later()"),
    based("@pytest.fixture(autouse=True)\n    def off(self): pytest.skip()"),
    based(SKIPS_BY_NAME % "test_x"),
]
HARMLESS_BASES = [
    based(above_base="@unittest.skipIf(os.name == 'nt', '')"),
    based("def later(self): self.skipTest('')"),
    based("def posix(self):\n        if os.name == 'nt': self.skipTest('')", "self.posix()"),
    based(SKIPS_BY_NAME % "test_other"),
    based("def setUp(self): self.skipTest('')")
    | in_class("def setUp(self): pass", "from base import Base\nclass A(Base):"),
]
BEFORE = {FILE: HEAD + TEST, **OTHER}
REFUSED = [
    *(("disabled", form) for form in DISABLING),
    *(("commented-out", form) for form in COMMENTED_OUT),
    *(("dropped-by-config", form) for form in DROPPED),
]
ON_CI = {"CI": "true", "GITHUB_ACTIONS": "true", "CI_JOB_ID": "7"}


def label(files):
    if not isinstance(files, dict):
        return ""
    return " ".join(
        " ".join(str(content).replace(HEAD, "").replace(TEST, "").split())
        for content in files.values()
    )[:70]
