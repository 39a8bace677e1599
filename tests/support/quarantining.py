"""Steps that the tests of verify, quarantine and recheck share. All act on the `repo` fixture."""

from support import codes

FILE = "tests/test_login.py"
TEST = f"{FILE}::test_expired"
QUARANTINE = ("quarantine", "test_expired", "--reason", "the vendor changed its codes")
PASSES_EVERY_OTHER_TIME = """\
import os

def status():
    return 400 + os.path.getsize(os.environ["COUNTER"]) % 2
"""


def verdict(repo, *args, code=codes.NO):
    return repo.heal("verify", "test_expired", "--json", *args, code=code).json()["verdict"]


def type_a_skip(repo):
    repo.edit(FILE, "def test_expired", "@pytest.mark.skip\ndef test_expired")
    repo.edit(FILE, "import app", "import app\nimport pytest")


def fail_with(repo, *values):
    """One failed run for each value that the app returns."""
    for value in values:
        repo.edit_app(returns=value)
        repo.pytest(code=codes.FAILED)


def records(repo):
    return list((repo.path / ".heal/quarantine").glob("*.md"))


def earn(repo):
    """Quarantine the failing test, and return its record."""
    fail_with(repo, 200, 201)
    repo.heal(*QUARANTINE)
    (record,) = records(repo)
    return record
