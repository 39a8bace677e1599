"""Real repositories, projects and servers for the tests that drive the `heal` command."""

import compileall
import os
import signal
import subprocess
import sys
import tempfile

import pytest

from support import ROOT, Repo, Servers, require
from support.tools import NODE_MODULES, TOOLS


def pytest_configure(config):
    """The tests write no bytecode, so each process that they start would compile anew.

    That goes for heal, and for pytest's plugins, whose assertions it rewrites as it loads them.
    """
    # A shell makes a background job ignore Ctrl-C, and all that it starts would ignore it too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(config, "workerinput"):
        return
    compileall.compile_dir(ROOT / "hooks", quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "pytest", "--collect-only"],
            cwd=folder,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""},
            capture_output=True,
            check=False,
        )


@pytest.fixture
def empty(tmp_path):
    """A repository with no commits."""
    return Repo.create(tmp_path / "project")


@pytest.fixture
def repo(empty):
    """A project with a failing test, whose executions are counted, and a passing one."""
    empty.write(".gitignore", ".env\n")
    empty.write("app.py", "def status():\n    return 200\n")
    empty.write("pytest.ini", "[pytest]\npythonpath = .\n")
    empty.write(
        "tests/test_login.py",
        """
        import os

        import app


        def test_expired():
            with open(os.environ["COUNTER"], "a") as file:
                file.write("x")
            assert app.status() == 401


        def test_fine():
            assert app.status()
        """,
    )
    empty.commit()
    return empty


@pytest.fixture(scope="session")
def servers():
    with Servers() as running:
        yield running


@pytest.fixture
def node(empty):
    """An empty project with the JavaScript runners installed."""
    require("jest", NODE_MODULES / ".bin")
    (empty.path / "node_modules").mkdir()
    for package in NODE_MODULES.iterdir():
        if package.name == ".bin" or not package.name.startswith("."):
            (empty.path / "node_modules" / package.name).symlink_to(package)
    empty.write(".gitignore", "node_modules\ntest-results\n")
    empty.env |= {
        "npm_config_update_notifier": "false",
        "npm_config_offline": "true",
        "NO_COLOR": "1",
    }
    empty.env["PATH"] = f"{empty.path}/node_modules/.bin:{empty.env['PATH']}"
    return empty


@pytest.fixture
def go(empty):
    """An empty Go module. The build cache is shared, since the standard library builds slowly."""
    empty.env["PATH"] = f"{os.path.dirname(require('go'))}:{empty.env['PATH']}"
    empty.env |= {
        "GOCACHE": str(TOOLS / "go-cache"),
        "GOTOOLCHAIN": "local",
        "GOPROXY": "off",
        "CGO_ENABLED": "0",
        "GOTELEMETRY": "off",
    }
    empty.write("go.mod", "module example.com/shop\n\ngo 1.22\n")
    return empty
