"""A real git repository, with a clean environment to run commands in."""

import json
import os
import pty
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

from support.codes import FAILED

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
_KEPT = (
    "COVERAGE_",
    "PIP_",
    "UV_",
    "SSL_",
    "REQUESTS_CA",
    "NODE_EXTRA",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)

# Those of heal's own suite, and the one that collects garbage again and again as pytest ends.
_SLOW_PLUGINS = ("django", "pytest_cov", "hypothesispytest", "anyio", "unraisableexception")


class Result(subprocess.CompletedProcess):
    @property
    def code(self):
        return self.returncode

    @property
    def text(self):
        return self.stdout + self.stderr

    def json(self):
        return json.loads(self.stdout)


class Repo:
    def __init__(self, path, env=None):
        self.path = Path(path)
        home = self.path.parent / "home"
        home.mkdir(exist_ok=True)
        self.env = env or {
            **{name: value for name, value in os.environ.items() if name.startswith(_KEPT)},
            **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            "COUNTER": str(self.path.parent / "executions"),
            # Edits come faster than a .pyc file's clock ticks.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": " ".join(f"-p no:{name}" for name in _SLOW_PLUGINS),
        }

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main")
        return repo

    def at(self, path):
        """Another folder, with the same environment."""
        return Repo(path, dict(self.env))

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            if content.startswith("\n"):
                content = textwrap.dedent(content).lstrip("\n")
            content = content.encode()
        path.write_bytes(content)
        return path

    def read(self, name):
        return (self.path / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1).encode())

    def start(self, *command, env=None, cwd=".", **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | options
        variables = {
            name: value for name, value in (self.env | (env or {})).items() if value is not None
        }
        return subprocess.Popen(
            list(map(str, command)), cwd=self.path / cwd, env=variables, **options
        )

    def run(self, *command, code=None, data=None, **options):
        if data is not None:
            options["stdin"] = subprocess.PIPE
        if isinstance(data, str):
            data = data.encode()
        process = self.start(*command, **options)
        out, err = process.communicate(data, timeout=400)
        result = Result(
            command, process.returncode, out.decode(errors="replace"), err.decode(errors="replace")
        )
        assert "this is a bug in heal-check" not in result.text, result.text
        assert code is None or result.returncode == code, (
            f"exit {result.returncode}, not {code}:\n{result.text}"
        )
        return result

    def sh(self, script, code=0, **options):
        return self.run("bash", "-ec", script, code=code, **options)

    def git(self, *args, code=0, **options):
        return self.run("git", *args, code=code, **options)

    def heal(self, *args, code=0, **options):
        return self.run(BIN / "heal", *args, code=code, **options)

    def as_person(self, *args, code=0, **options):
        """heal, with a terminal on standard input."""
        ours, theirs = pty.openpty()
        try:
            return self.heal(*args, code=code, stdin=theirs, **options)
        finally:
            os.close(ours)
            os.close(theirs)

    def on_a_terminal(self, *args):
        """heal's exit code, and the bytes that it wrote to a terminal."""
        ours, theirs = pty.openpty()
        process = self.start(
            BIN / "heal", *args, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}
        )
        os.close(theirs)
        shown = b""
        with (
            open(ours, "rb", buffering=0) as terminal,
            suppress(OSError),
        ):  # A terminal reports its end as an error.
            while chunk := terminal.read(4096):
                shown += chunk
        return process.wait(), shown

    def pytest(self, *args, code, flags=(), **options):
        return self.heal("run", *flags, "--", "pytest", "-q", *args, code=code, **options)

    def commit(self, message="change", code=0):
        self.git("add", "-A")
        return self.git("commit", "-qm", message, "--allow-empty", code=code)

    def configure(self, settings):
        self.write("heal.toml", settings)
        self.commit("configure")

    def log(self, **wanted):
        lines = (self.path / ".heal/attempts.jsonl").read_text().splitlines()
        return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]

    def streaks(self):
        return {
            streak["test"]: streak for streak in self.heal("status", "--json").json()["streaks"]
        }

    def findings(self, *args, **options):
        """The commit gate's findings as (level, rule, test)."""
        result = self.heal("check", "--json", *args, code=None, **options)
        found = [
            (f["level"], f["rule"], f["test"])
            for f in result.json()["findings"]
            if f["rule"] != "no-baseline"
        ]
        assert result.returncode == any(level == "error" for level, _, _ in found)
        return found

    @property
    def executions(self):
        counter = Path(self.env["COUNTER"])
        return len(counter.read_text()) if counter.exists() else 0

    def edit_app(self, *, returns):
        """Change what the app returns. The failing test wants 401."""
        self.write("app.py", f"def status():\n    return {returns}\n")

    def run_test(self, *args, **options):
        """Run pytest through heal, whatever comes of it."""
        return self.pytest(*args, code=None, **options)

    def attempt(self, returns, code=FAILED, *args, **options):
        """Change what the app returns, and run the tests."""
        self.edit_app(returns=returns)
        return self.pytest(*args, code=code, **options)

    def reach_cap(self):
        for value in (200, 201, 202, 203):
            result = self.attempt(returns=value)
        return result


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
