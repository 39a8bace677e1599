"""What the pytest probe reports, and what it does to a run."""

import socket

import pytest

from support import require
from support.codes import FAILED, OK
from support.probes import SAVED_ERROR, probe, within

TEST = "test_app.py::test_status"
APP = """
import helper

LIMIT = helper.at_import()


def status():
    return helper.code()


def other():
    return 1
"""
HELPER = """
def at_import():
    return 1


def code():
    return 200


def unused():
    return 0
"""


@pytest.fixture
def project(empty):
    empty.write("app.py", APP)
    empty.write("helper.py", HELPER)
    empty.write("feature.py", "X = 1\n")
    empty.write("test_a_feature.py", "import app, feature\ndef test_feature(): app.other()\n")
    empty.write("test_app.py", "import app\ndef test_status():\n\n    assert app.status() == 401\n")
    return empty


def reach_of(repo, body, header="", **options):
    repo.write("test_app.py", f"{header}\ndef test_status():\n    {body}\n    assert 0\n")
    return probe(repo, "pytest", **options).outcomes[TEST].reach


def test_a_first_failure_has_its_files_its_frame_and_its_position(project):
    outcome = probe(project, "pytest").outcomes[TEST]
    assert outcome.reach.files == {"test_app.py", "app.py", "helper.py"}
    assert outcome.reach.complete
    assert "conftest.py" in outcome.reach.missing
    assert outcome.frame == "test_app.py:4: assert app.status() == 401"
    assert outcome.position == (2,)


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest -n2",
        "coverage run -m pytest",
        "python3.8 -m pytest",
        "python3.14 -m pytest",
    ],
)
def test_a_watched_test_has_its_functions(project, command):
    program, *args = command.split()
    if program.startswith("python3."):
        program = require(program)
    # Under `make coverage`, the suite's own measurement must stay apart from this project's.
    project.env.pop("COVERAGE_FILE", None)
    project.env.pop("COVERAGE_PROCESS_START", None)
    reach = probe(project, program, *args, watch=[TEST]).outcomes[TEST].reach
    assert reach.functions == {
        "test_app.py": {"test_status"},
        "app.py": {"status"},
        "helper.py": {"code", "at_import"},
    }
    if program == "coverage":
        report = project.run("coverage", "report", "--include=app.py").stdout
        assert "100%" in report


def test_files_that_it_read_listed_missed_and_wrote(project):
    project.write("dist/code", "1")
    project.write("data/a", "1")
    project.write("at_import.json", "1")
    project.write("reader.py", "open('at_import.json').close()\n")
    body = (
        "open('dist/code').read(); os.path.exists('dist/gone'); os.listdir('data'); "
        "open('out.txt', 'w').close(); sqlite3.connect('dev.db').execute('create table t(x)')"
    )
    reach = reach_of(project, body, "import os, sqlite3, reader")
    assert reach.files == {"test_app.py", "reader.py", "at_import.json", "dist/code", "dev.db"}
    assert reach.folders == {"data"}
    assert "dist/gone" in reach.missing
    assert reach.written == {"out.txt"}


def test_a_module_that_is_not_there_yet_is_missing(project):
    project.write("test_app.py", "import generated\n")
    reach = probe(project, "pytest").outcomes["test_app.py"].reach
    assert "generated.py" in reach.missing
    assert not reach.complete


def test_relative_and_late_imports_are_followed(project):
    project.write("pkg/__init__.py", "")
    project.write("pkg/a.py", "from . import b\ndef late():\n    from .c import X\n")
    project.write("pkg/b.py", "")
    project.write("pkg/c.py", "X = 1\n")
    project.write("pkg/d.py", "")
    project.write("test_a_feature.py", "import pkg.b, pkg.c, pkg.d\n")
    reach = reach_of(project, "a.late()", "from pkg import a", watch=[TEST])
    assert within(reach) == {"test_app.py", "pkg/__init__.py", "pkg/a.py", "pkg/b.py", "pkg/c.py"}


def test_a_refused_port_is_named_and_a_live_server_may_run_anything(project):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        server.listen()
        body = f"socket.create_connection(('127.0.0.1', {port}))"
        reach = reach_of(project, body, "import socket")
        assert (reach.refused, reach.complete) == (set(), False)
    reach = reach_of(project, body, "import socket")
    assert (reach.refused, reach.complete) == ({f"127.0.0.1:{port}"}, True)


def test_after_a_subprocess_the_reach_is_incomplete(project):
    assert not reach_of(project, "subprocess.run(['true'])", "import subprocess").complete


@pytest.mark.parametrize(
    "source",
    [
        "@functools.lru_cache()\ndef load():\n    return build()",
        "_kept = None\ndef load():\n    global _kept\n    _kept = _kept or build()",
        "_kept = {}\ndef load():\n    if not _kept:\n        _kept[1] = build()",
    ],
    ids=["decorator", "global", "dictionary"],
)
def test_work_that_an_earlier_test_left_in_a_cache_is_within_reach(project, source):
    project.write("data", "1")
    project.write(
        "app.py", f"import functools\ndef build(): return open('data').read()\n{source}\n"
    )
    project.write("test_a_feature.py", "import app\ndef test_first(): app.load()\n")
    reach = reach_of(project, "app.load()", "import app", watch=[TEST])
    assert reach.functions["app.py"] == {"load", "build"}
    assert "data" in reach.files


def test_a_wider_fixture_that_ran_for_an_earlier_test_is_within_reach(project):
    project.write("data", "1")
    project.write(
        "conftest.py",
        "import pytest, app\n@pytest.fixture(scope='session', autouse=True)\n"
        "def shared():\n    open('data').close()\n    app.status()\n",
    )
    reach = reach_of(project, "pass", watch=[TEST])
    assert reach.functions["app.py"] == {"status"}
    assert "data" in reach.files


def test_a_template_that_a_library_keeps_is_within_reach(project):
    project.write("page.html", "old")
    project.write("app.py", "from django.template import Engine\nengine = Engine(dirs=['.'])\n")
    body = "app.engine.get_template('page.html')"
    project.write("test_a_feature.py", f"import app\ndef test_first(): {body}\n")
    assert "page.html" in reach_of(project, body, "import app").files


def test_what_ran_in_an_earlier_tests_late_import_is_within_reach(project):
    project.write("test_a_feature.py", "def test_first(): import app\n")
    assert reach_of(project, "import app", watch=[TEST]).functions["helper.py"] == {"at_import"}


def test_failures_with_one_reach_share_it(project):
    project.write("test_app.py", "".join(f"def test_{n}(): assert 0\n" for n in range(30)))
    outcomes = probe(project, "pytest", "--tb=no", "test_app.py").outcomes.values()
    assert len({id(outcome.reach) for outcome in outcomes}) == 1


@pytest.mark.parametrize("args", [[], ["-n2"], ["--reruns=2"]])
def test_a_held_test_fails_in_place_without_its_fixtures(project, args):
    project.write(
        "test_app.py",
        """
        import pytest
        @pytest.fixture(scope="module")
        def wide(): yield
        @pytest.fixture
        def own(): open("ran", "w")
        def test_before(wide): pass
        def test_status(wide, own): pass
        """,
    )
    project.write("test_z.py", "def test_after(): pass\n")
    run = probe(project, "pytest", "--junitxml=r.xml", *args, hold=[TEST])
    assert run.code == FAILED
    assert "1 failed, 3 passed" in run.output
    assert f"FAILED {TEST}" in run.output
    assert SAVED_ERROR in project.read("r.xml")
    assert not (project.path / "ran").exists()
    assert run.channel.held == {TEST}
    assert TEST not in [*run.outcomes, *run.started]


def test_a_watched_test_that_is_marked_to_skip_is_skipped_and_not_held(project):
    project.edit("test_app.py", "def test", "import pytest\n@pytest.mark.skip\ndef test")
    run = probe(project, "pytest", hold=[TEST])
    assert (run.code, run.results[TEST]) == (OK, "skipped")


def test_select_says_what_runs_before(project):
    (among,) = probe(project, "pytest", watch=[TEST]).selects
    (alone,) = probe(project, "pytest", TEST, watch=[TEST]).selects
    assert (among["alone"], alone["alone"]) == (False, True)
    assert among["before"][TEST] != alone["before"][TEST] == ""


def test_planned_tests_run_in_their_order_in_one_process(project):
    project.write(
        "test_b.py", "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): pass\n"
    )
    tests = ["test_b.py::test_n", TEST, "test_b.py::test_gone", "test_a_feature.py::test_feature"]
    run = probe(project, "pytest", "-n2", tests=tests)
    assert list(run.channel.order.values()) == [
        ["test_b.py::test_n[1]", "test_b.py::test_n[2]", TEST, tests[-1]]
    ]


def test_after_each_keeps_shared_fixtures_apart_from_the_tests(empty):
    empty.write(
        "test_a.py",
        "import pytest\n@pytest.fixture(scope='module')\ndef wide(): yield\n"
        "def test_1(wide): pass\ndef test_2(wide): pass\n",
    )
    afters = probe(empty, "pytest", after_each=True).afters
    assert afters == ["", "test_a.py::test_1", "test_a.py::test_2", ""]


@pytest.mark.parametrize(
    "hook",
    [
        "pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'",
        "pytest_runtest_call():\n    (yield).force_result(None)",
        "pytest_pyfunc_call():\n    (yield).force_result(True)",
    ],
    ids=lambda hook: hook.partition("(")[0],
)
def test_a_hook_cannot_turn_a_red_test_green(project, hook):
    project.write("conftest.py", f"import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef {hook}\n")
    run = probe(project, "pytest", watch=[TEST])
    assert run.code == OK
    assert (run.results[TEST], run.outcomes[TEST].rewritten) == ("failed", True)
    assert "200 == 401" in run.outcomes[TEST].message
    # A project may expect errors by a hook, so a test that was never red keeps its pass.
    assert probe(project, "pytest").results[TEST] == "passed"


def test_a_hook_that_only_looks_rewrites_nothing(project):
    project.write(
        "conftest.py",
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\n"
        "def pytest_runtest_makereport():\n    yield\n",
    )
    project.write("test_x.py", "import pytest\n@pytest.mark.xfail\ndef test_x(): assert 0\n")
    run = probe(project, "pytest", watch=[TEST, "test_x.py::test_x"])
    assert run.results[TEST] == "failed"
    assert not any(outcome.rewritten for outcome in run.outcomes.values())


def test_leaving_the_debugger_keeps_the_error(project):
    run = probe(project, "sh", "-c", "echo q | pytest --pdb", watch=[TEST])
    assert "200 == 401" in run.outcomes[TEST].message


def test_a_failure_shares_the_reach_before_it_only_if_nothing_was_touched_since(project):
    project.write("rates.txt", "1")
    project.write(
        "test_app.py",
        """
        import functools
        @functools.cache
        def rate(): return open("rates.txt").read()
        def test_one(): assert 0
        def test_two(): assert 0
        def test_fills_the_cache(): rate()
        def test_uses_the_cache(): assert not rate()
        """,
    )
    outcomes = probe(project, "pytest", "test_app.py").outcomes
    first, second, last = (
        outcomes[f"test_app.py::test_{name}"].reach for name in ("one", "two", "uses_the_cache")
    )
    assert first == second
    assert last.files - first.files == {"rates.txt"}
