"""Bad input gets one clear message and exit 64, and changes nothing."""

import pytest

from support.codes import UNREACHABLE, USAGE


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["stauts"], "heal status"),
        (["run"], "after --"),
        (["run", "--timeout", "soon", "--", "true"], "must be a number"),
        (["check", "--staged", "--range", "a..b"], "not allowed"),
        (["check", "--range", "nope..HEAD"], "nope names no commit"),
        (["diff", "nope"], "bad ref: nope"),
        (["verify", "test_expird"], "Did you mean tests/test_login.py::test_expired?"),
        (["log", "test_nothing"], "unknown test"),
        (["recheck", "test_fine"], "that is disabled"),
        (["release", "test_fine", "--reason", "r"], "with an open streak"),
        (["quarantine", "test_fine"], "--reason"),
        (["quarantine", "test_fine", "--reason", " "], "must say something"),
        (["db", "status"], "no database is configured"),
        (["init", "--agent", "hal"], "invalid choice"),
    ],
)
def test_bad_usage(repo, args, told):
    result = repo.heal(*args, code=USAGE)
    assert told in result.stderr
    assert "Traceback" not in result.text
    assert repo.git("status", "--porcelain").stdout == ""


def test_an_ambiguous_name_lists_the_tests(repo):
    repo.write("tests/test_other.py", "def test_fine():\n    pass\n")
    assert "tests/test_other.py::test_fine" in repo.heal("verify", "test_fine", code=USAGE).stderr
    repo.heal("verify", "test_other.py::test_fine")


@pytest.mark.parametrize("args", [["hash"], ["check"], ["run", "--", "true"], ["init"]])
def test_outside_a_repository(empty, args):
    assert "git init" in empty.heal(*args, cwd="../home", code=USAGE).stderr


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (["pytset"], "cannot run pytset: No such file or directory. Install it"),
        (["cd tests && pytest"], "sh -c 'cd tests && pytest'"),
        (["TZ=UTC", "pytest"], "put `env` in front"),
    ],
)
def test_a_missing_program_is_out_of_reach(repo, command, remedy):
    assert remedy in repo.heal("run", "--", *command, code=UNREACHABLE).stderr
    assert repo.streaks() == {}


@pytest.mark.parametrize(
    ("file", "content", "told"),
    [
        ("heal.toml", "max_atempts = 2", "The nearest valid key is max_attempts"),
        ("heal.toml", 'max_attempts = "2"', "max_attempts must be a whole number"),
        ("heal.toml", "max_attempts = true", "max_attempts must be a whole number"),
        ("heal.toml", "max_attempts = ", "not valid TOML"),
        ("heal.toml", "x = " + "[" * 5000, "not valid TOML"),
        ("heal.toml", "#" * (2 << 20), "larger than 1 MiB"),
        ("heal.toml", '[databases.main]\nurl = "sqlite:///a.db"', "databases.main.env is missing"),
        ("heal.toml", '[databases.main]\nreset = "x"\ntimeout = 3', "Move it above"),
        (
            "pyproject.toml",
            '[tool.heal]\nquarantine = "never"',
            'tool.heal.quarantine must be one of "issue"',
        ),
    ],
    ids=lambda value: value[:25],
)
def test_bad_config(repo, file, content, told):
    repo.write(file, content)
    for args in (["hash"], ["check"], ["run", "--", "pytest"], ["init"]):
        assert told in repo.heal(*args, code=USAGE).stderr
    assert repo.executions == 0
    assert not (repo.path / ".heal").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(repo, encoding):
    def resave(name, content):
        repo.write(name, content.replace("\n", "\r\n").encode(encoding))

    resave("heal.toml", "# café\nmax_attempts\t= 1\n")
    repo.attempt(returns=200)
    assert "last attempt" in repo.attempt(returns=201).stderr
    repo.heal("quarantine", "test_expired", "--reason", "café")
    record = next((repo.path / ".heal/quarantine").glob("*.md"))
    resave(record, record.read_text())
    assert repo.findings() == []
    assert repo.heal("status", "--json").json()["quarantines"][0]["reason"] == "café"
    record.unlink()
    resave(".heal/baseline", "# café\n  tests/test_login.py::test_expired \n\n")
    repo.commit()
    assert repo.findings() == []


@pytest.mark.parametrize(
    "content",
    [b"x = " + b"(" * 500 + b")" * 500, b"#" * (5 << 20), b"\0\xff", "x = 1".encode("utf-16")],
    ids=["deep", "large", "binary", "UTF-16"],
)
def test_a_test_file_past_the_limits_is_named(repo, content):
    repo.write("tests/test_odd.py", content)
    assert repo.findings() == [("warning", "unparsed", None)]
