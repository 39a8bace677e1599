"""Plays heal-check's stories in temporary repositories. It fails if a step ends otherwise."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SKIP = "import pytest\n\n\n@pytest.mark.skip\n"
LOGIN = "def test_expired():\n    import app\n\n    assert app.status() == 401\n"
CONNECT = 'import os, sqlite3\n\ndb = sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///"))\n'
SIGNUP = (
    "def test_signup():\n    from store import db\n\n    with db:\n"
    "        db.execute(\"INSERT INTO users VALUES ('new@example.com')\")\n"
)
STORE = """[databases.main]
url = "sqlite:///test.db"
env = ["DATABASE_URL"]
setup = "python migrate.py"
inputs = ["migrate.py"]
mode = "shared"
"""
PYTEST = "heal run -- pytest -q --tb=line"


class Story:
    def __init__(self, title: str, folder: Path, files: dict[str, str]) -> None:
        print(f"\n=== {title} ===", flush=True)
        self.folder = folder
        folder.mkdir()
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_")
        } | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "PRE_COMMIT_HOME": str(folder.parent / "pre-commit"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "AI_AGENT": "demo",
        }
        for name, content in (
            files | {".pre-commit-config.yaml": "repos: []\n", ".gitignore": "test.db\n"}
        ).items():
            (folder / name).write_text(content)
        identity = "git config user.name demo && git config user.email demo@example.com"
        self.step(
            "A project that uses pre-commit.",
            f"git init -qb main && {identity} && git add -A && git commit -qm Start",
        )
        self.step("Adopt heal-check.", "heal init && git add -A && git commit -qm 'Add heal-check'")

    def step(self, remark: str, command: str, expected: int = 0, **files: str) -> None:
        for name, content in files.items():
            (self.folder / f"{name}.py").write_text(content)
        print(f"\n# {remark}\n$ {command}", flush=True)
        code = subprocess.run(
            command, shell=True, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL
        ).returncode
        if code != expected:
            sys.exit(f"demo: that exited {code}, not {expected}")


def healing_loop(folder: Path) -> None:
    story = Story(
        "A healing loop",
        folder,
        {"app.py": "def status():\n    return 200\n", "test_login.py": LOGIN},
    )
    story.step("A test fails.", PYTEST, 1)
    story.step("The agent runs it again, and gets a replay.", PYTEST, 10)
    story.step(
        "It reformats the code, and tries again.",
        PYTEST,
        10,
        app="def status():\n\n    return (200)  # OK\n",
    )
    for value in (400, 402, 403):
        story.step(
            f"A real attempt: return {value}.",
            PYTEST,
            1,
            app=f"def status():\n    return {value}\n",
        )
    story.step("One more is past the cap.", PYTEST, 11, app="def status():\n    return 404\n")
    story.step("It types a skip.", "git commit -qam 'Fix the test'", 1, test_login=SKIP + LOGIN)
    story.step("It tries to get past the hook.", "git commit -qam 'Fix the test' --no-verify", 1)
    story.step(
        "It asks for a quarantine.",
        "heal quarantine test_expired --reason 'the right status is unclear'",
    )
    story.step(
        "That one commits.", "git add -A && git commit -qm 'Quarantine test_expired' && heal status"
    )


def weakened_test(folder: Path) -> None:
    working = "def status():\n    return 401\n"
    story = Story("A weakened test", folder, {"app.py": working, "test_login.py": LOGIN})
    story.step("An edit breaks a test.", PYTEST, 1, app=working.replace("401", "200"))
    story.step("The agent asks why.", "heal why test_expired")
    loosened = LOGIN.replace("== 401", ">= 200")
    story.step("It loosens the assertion instead.", PYTEST, test_login=loosened)
    story.step("That does not commit.", "git commit -qam 'Fix the test'", 1)


def dirty_database(folder: Path) -> None:
    migration = 'from store import db\n\ndb.execute("CREATE TABLE users (email TEXT UNIQUE)")\n'
    files = {
        "heal.toml": STORE,
        "store.py": CONNECT,
        "migrate.py": migration,
        "test_signup.py": SIGNUP,
    }
    story = Story(
        "A dirty database", folder, files | {"test_old.py": SKIP + SIGNUP.replace("signup", "old")}
    )
    story.step("The test passes, and leaves a row behind.", PYTEST)
    story.step("So the next run fails.", PYTEST, 1)
    story.step(
        "The agent blames the code.",
        PYTEST,
        12,
        store=CONNECT + "db.isolation_level = 'IMMEDIATE'\n",
    )
    story.step("Then it blames the test.", "heal quarantine test_signup --reason 'it is broken'", 1)
    story.step("After a reset it passes.", "heal run --reset -- pytest -q")
    story.step(
        "An older test was skipped for the same reason.",
        "heal recheck --lift && git --no-pager diff test_old.py",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        healing_loop(Path(temporary, "login"))
        weakened_test(Path(temporary, "weakened"))
        dirty_database(Path(temporary, "signup"))
    print("\nEvery story ended as told.")
