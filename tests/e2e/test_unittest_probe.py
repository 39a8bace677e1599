"""What the probe for unittest and Django's runner reports, and what it does to a run."""

import pytest

from support import require
from support.codes import FAILED, OK
from support.probes import SAVED_ERROR, probe

TEST = "shop/test_login.py::Login::test_expired"
MANAGE = """
import multiprocessing, os, sys
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure()
if __name__ == "__main__":
    multiprocessing.set_start_method(os.environ.get("START", "fork"))
    execute_from_command_line(sys.argv)
"""
SOURCE = """
import os, unittest
import app


class Login(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        open("data").close()

    def test_expired(self):
        open(os.environ["COUNTER"], "a").write("x")
        self.assertEqual(app.status(), 401)

    def test_fine(self):
        pass

    @unittest.skip("later")
    def test_later(self):
        pass
"""
COMMANDS = [
    "python -m unittest",
    "python -m unittest discover -s shop -t .",
    "python manage.py test",
]


@pytest.fixture
def shop(empty):
    empty.write("manage.py", MANAGE)
    empty.write("data", "")
    empty.write("app.py", "def status():\n    return 200\n\ndef other():\n    pass\n")
    empty.write("feature.py", "")
    empty.write("shop/__init__.py", "")
    empty.write("shop/test_login.py", SOURCE)
    empty.write(
        "shop/test_other.py",
        "import unittest, feature\nclass Other(unittest.TestCase):\n    def test_a(self): pass\n",
    )
    return empty


@pytest.mark.parametrize("command", [*COMMANDS, "python3.8 -m unittest", "python3.14 -m unittest"])
def test_results_and_reach(shop, command):
    program, *args = command.split()
    if program.startswith("python3."):
        program = require(program)
    run = probe(shop, program, *args, watch=[TEST])
    assert sorted(run.results.values()) == ["failed", "passed", "passed", "skipped"]
    outcome = run.outcomes[TEST]
    assert outcome.message == "AssertionError: 200 != 401"
    assert outcome.position == (2,)
    assert "data" in outcome.reach.files
    if not program.endswith("3.8"):  # Python 3.8 does not say which module it was asked to run.
        assert outcome.reach.functions["app.py"] == {"status"}
        assert "feature.py" not in {*outcome.reach.files, *outcome.reach.functions}


@pytest.mark.parametrize(
    "command",
    [
        COMMANDS[0],
        "python manage.py test --parallel 2",
        "env START=spawn python manage.py test --parallel 2",
    ],
)
def test_a_held_test_fails_in_place(shop, command):
    run = probe(shop, *command.split(), hold=[TEST])
    assert run.code == FAILED
    assert SAVED_ERROR in run.output
    assert "failures=1" in run.output
    assert shop.executions == 0
    assert sorted(run.results.values()) == ["passed", "passed", "skipped"]


def test_planned_tests_run_in_their_order_even_with_workers(shop):
    tests = ["shop/test_other.py::Other::test_a", "shop/test_login.py::Login::test_fine"]
    run = probe(shop, "python", "manage.py", "test", "--parallel=2", tests=tests)
    assert (run.code, list(run.channel.order.values())) == (OK, [tests])


def test_what_never_started_is_broken_and_a_subtest_fails_its_test(shop):
    shop.sh("rm data")
    shop.write("shop/test_bad.py", "import generated\n")
    shop.edit("shop/test_other.py", " pass", "\n        with self.subTest(): self.fail()")
    outcomes = probe(shop, *COMMANDS[0].split()).outcomes
    assert {test: outcome.broken for test, outcome in outcomes.items()} == {
        "shop/test_bad.py": True,
        "shop/test_login.py::Login": True,
        "shop/test_other.py::Other::test_a": False,
    }
    assert outcomes["shop/test_bad.py"].message.startswith("ModuleNotFoundError")
    assert outcomes["shop/test_other.py::Other::test_a"].result == "failed"


def test_the_projects_own_sitecustomize_still_loads(shop):
    shop.write("site/sitecustomize.py", "print('their own')\n")
    run = probe(shop, "sh", "-c", 'PYTHONPATH="$PYTHONPATH:$PWD/site" python -m unittest')
    assert "their own" in run.output
    assert run.results[TEST] == "failed"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_logged_command_verifies_one_test(shop, command):
    shop.commit()
    shop.heal("run", "--", *command.split(), code=FAILED)
    assert list(shop.streaks()) == [TEST]
    assert shop.heal("verify", TEST, "--json", code=FAILED).json()["verdict"] == "fails-clean"
