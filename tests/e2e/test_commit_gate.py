"""The commit gate in real repositories: its scopes, its audit, its log and its output."""

import pytest

from support import codes

FILE = "tests/test_login.py"
TEST = f"{FILE}::test_expired"
DISABLED = [("error", "disabled", TEST)]


def mark(repo, marker="skip", name="test_expired"):
    repo.edit(FILE, f"def {name}", f"@pytest.mark.{marker}\ndef {name}")
    if "import pytest" not in repo.read(FILE):
        repo.edit(FILE, "import os", "import os\nimport pytest")


def add_test(repo, marker):
    repo.write(
        "tests/test_new.py",
        f"import pytest\n@pytest.mark.{marker}\ndef test_new():\n    assert 0\n",
    )


def adopt(repo):
    repo.heal("init")
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit()


def test_each_scope_judges_its_own_tree(repo):
    mark(repo)
    assert (repo.findings(), repo.findings("--staged")) == (DISABLED, [])
    repo.sh(f"git add -A; git show HEAD:{FILE} >{FILE}")
    assert (repo.findings(), repo.findings("--staged")) == ([], DISABLED)
    repo.git("commit", "-qm", "skip")
    assert repo.findings("--range", "HEAD^..HEAD") == DISABLED
    finding = repo.heal("check", "--range", "HEAD^", "--json", code=codes.NO).json()["findings"][0]
    assert (finding["file"], finding["line"]) == (FILE, 7)
    assert f"heal quarantine {TEST} --reason" in finding["message"]


def test_a_range_starts_at_the_merge_base(repo):
    mark(repo)
    repo.commit()
    repo.sh("git branch feature; git revert --no-edit HEAD; git checkout -q feature")
    repo.commit()
    assert repo.findings("--range", "main..feature") == []


def test_a_shallow_clone_is_told_what_to_fetch(repo):
    repo.sh(
        "git checkout -qb feature; git commit -qm a --allow-empty; git commit -qm b --allow-empty"
    )
    repo.sh("git clone -q --depth 1 file://$PWD ../shallow")
    clone = repo.at(repo.path.parent / "shallow")
    clone.sh(
        clone.heal(
            "check", "--range", "origin/main..HEAD", code=codes.UNREACHABLE
        ).stderr.partition("again: ")[2]
    )
    clone.heal("check", "--range", "origin/main..HEAD")


def test_citing_an_issue_does_not_excuse_a_new_test_that_is_failing(repo):
    add_test(repo, "other")
    repo.pytest(code=codes.FAILED)
    add_test(repo, "skip(reason='#12')")
    assert repo.findings() == [("error", "born-disabled", "tests/test_new.py::test_new")]


def test_a_failing_test_may_be_renamed_and_keeps_its_streak(repo):
    repo.pytest(code=codes.FAILED)
    repo.sh(
        f"git mv {FILE} tests/test_session.py; "
        "sed -i s/test_expired/test_denied/ tests/test_session.py; git add -A"
    )
    assert repo.findings("--staged") == []
    assert list(repo.streaks()) == ["tests/test_session.py::test_denied"]


def test_issue_mode_trusts_people_only(repo):
    repo.configure('quarantine = "issue"\n')
    mark(repo, "skip(reason='https://example.com/shop/issues/4')")
    assert repo.findings() == []
    assert repo.findings(env={"CURSOR_AGENT": "1"}) == DISABLED
    repo.sh("git stash; heal run -- pytest || git stash pop")
    assert repo.findings() == DISABLED


def test_a_change_cannot_approve_itself(repo):
    repo.write("heal.toml", 'quarantine = "issue"\n')
    mark(repo, "skip(reason='#4')")
    assert repo.findings() == DISABLED


def test_the_baseline_cannot_grow(repo):
    mark(repo, name="test_fine")
    repo.commit()
    mark(repo)
    repo.heal("init")
    assert TEST not in repo.read(".heal/baseline")
    repo.write(".heal/baseline", repo.read(".heal/baseline") + f"{TEST}\n")
    assert repo.findings() == [*DISABLED, ("error", "baseline-grew", TEST)]


def test_the_audit_finds_a_skip_that_got_past_the_hooks(repo):
    mark(repo, name="test_fine")
    repo.commit()
    adopt(repo)
    assert repo.findings() == []
    mark(repo)
    repo.commit()
    assert repo.findings() == repo.findings() == [("error", "unlisted", TEST)]


def test_the_audit_remembers_a_moved_skip_only_while_its_file_stays(repo):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_old():\n    assert 0\n"
    repo.write("tests/test_old.py", skipped)
    repo.commit()
    repo.heal("init", "--agent", "none")
    repo.commit()
    repo.git("mv", "tests", "checks")
    repo.commit()
    assert repo.findings() == []
    assert repo.findings(env={"GIT_TRACE": str(repo.path.parent / "trace")}) == []
    assert "checks/test_old.py" not in repo.read("../trace")

    repo.git("config", "core.hooksPath", "/dev/null")
    for content in (skipped.replace("@pytest.mark.skip\n", ""), skipped):
        repo.write("checks/test_old.py", content)
        repo.commit()
    assert repo.findings() == [("error", "unlisted", "checks/test_old.py::test_old")]


def test_the_audit_sees_a_conftest_change_behind_its_cache(repo):
    adopt(repo)
    assert repo.findings() == []
    repo.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n",
    )
    repo.commit()
    assert ("error", "unlisted", TEST) in repo.findings()


def test_whatever_passes_at_commit_passes_the_audit(repo):
    mark(repo)
    repo.commit()
    adopt(repo)
    for step in (
        f"git mv {FILE} tests/test_a.py",
        "sed -i 's/test_expired/test_gone/; s/401/403/' tests/test_a.py",
        "sed -i 's/mark.skip/mark.xfail(reason=\"later\")/' tests/test_a.py",
        "mkdir tests/unit; git mv tests/test_a.py tests/unit/test_b.py; "
        "sed -i s/test_gone/test_other/ tests/unit/test_b.py",
    ):
        repo.sh(f"{step}; git add -A")
        assert repo.findings("--staged") == repo.findings() == []
        repo.commit()
        assert repo.findings() == []
    repo.sh("git clone -q --depth 1 file://$PWD ../shallow")
    assert repo.at(repo.path.parent / "shallow").findings() == []


def test_a_baseline_line_goes_only_with_its_marker(repo):
    mark(repo)
    repo.commit()
    adopt(repo)
    repo.write(".heal/baseline", "")
    assert repo.findings() == [("error", "unlisted", TEST)]
    repo.edit(FILE, "@pytest.mark.skip\n", "")
    assert repo.findings() == []


def test_with_no_baseline_the_default_branch_is_the_base(repo):
    mark(repo, name="test_fine")
    repo.commit()
    assert "not enforced" in repo.heal("check").stdout
    repo.git("checkout", "-qb", "feature")
    mark(repo)
    repo.commit()
    assert repo.findings() == DISABLED


def test_the_first_commit_may_adopt_its_skips(empty):
    add_test(empty, "skip")
    empty.heal("init")
    empty.commit()
    assert empty.findings() == []


def test_a_file_that_does_not_parse_is_checked_as_text(repo):
    repo.edit(FILE, "import app", "import app\ndef (")
    assert repo.findings() == [("warning", "unparsed", None)]
    mark(repo)
    assert repo.findings() == [("warning", "unparsed", None), ("error", "disabled", None)]


def test_a_project_can_name_its_own_markers(repo):
    repo.configure('markers = ["avoid_ci"]\n')
    mark(repo, "avoid_ci")
    assert repo.findings() == DISABLED


def test_annotations_and_sarif(repo, tmp_path):
    mark(repo)
    shown = repo.heal(
        "check", "--format", "github", "--sarif", tmp_path / "out.sarif", code=codes.NO
    ).stdout
    assert shown.startswith(f"::error file={FILE},line=7,title=heal-check disabled::{TEST}: ")
    sarif = repo.heal("check", "--format", "sarif", code=codes.NO)
    assert sarif.stdout.strip() == (tmp_path / "out.sarif").read_text()
    result = sarif.json()["runs"][0]["results"][0]
    assert (result["ruleId"], result["locations"][0]["physicalLocation"]["region"]) == (
        "disabled",
        {"startLine": 7},
    )


def test_a_failing_case_may_be_corrected_but_not_removed(repo):
    source = (
        "import pytest\n@pytest.mark.parametrize('x', [{}])\ndef test_x(x):\n    assert x == 1\n"
    )
    repo.write(FILE, source.format("1, 2"))
    repo.commit()
    repo.pytest(code=codes.FAILED)
    repo.write(FILE, source.format("1, 3"))
    assert [found for found in repo.findings() if found[0] == "error"] == []
    repo.write(FILE, source.format("1"))
    assert repo.findings() == [("error", "deleted-failing", f"{FILE}::test_x[2]")]


@pytest.mark.parametrize(
    ("decorator", "rules"), [("", set()), ("@pytest.mark.skip\n", {"born-disabled"})]
)
def test_a_new_subclass_may_inherit_a_skip_but_not_add_one(repo, decorator, rules):
    methods = "    @pytest.mark.skip\n    def test_off(self): pass\n    def test_on(self): pass\n"
    repo.write("tests/test_new.py", f"import pytest\nclass TestBase:\n{methods}")
    repo.commit()
    adopt(repo)
    repo.write(
        "tests/test_new.py",
        f"{repo.read('tests/test_new.py')}{decorator}class TestMore(TestBase): pass\n",
    )
    repo.git("add", "-A")
    assert {rule for _, rule, _ in repo.findings("--staged")} == rules
    repo.commit()
    assert {rule for _, rule, _ in repo.findings()} == ({"unlisted"} if rules else set())


def test_a_flag_that_is_flipped_in_the_code_may_not_skip_a_failing_test(repo):
    repo.write("app.py", repo.read("app.py") + "READY = True\n")
    mark(repo, "skipif(not app.READY, reason='')")
    repo.commit()
    repo.pytest(code=codes.FAILED)
    repo.edit("app.py", "True", "False")
    assert repo.findings() == DISABLED


def test_a_switch_must_be_provided_somewhere_in_the_repository(repo):
    repo.write("ci.yml", "env: {RUN_SLOW: 1}\n")
    repo.commit()
    mark(repo, "skipif(not os.getenv('RUN_SLOW'), reason='')")
    assert repo.findings() == []
    repo.edit(FILE, "RUN_SLOW", "RUN_BROKEN")
    assert repo.findings() == DISABLED


def test_a_project_may_write_its_tests_skipped(repo):
    new = "tests/test_new.py::test_new"
    repo.write("heal.toml", 'born_disabled = "warning"\n')
    add_test(repo, "skip")
    assert repo.findings() == [("error", "born-disabled", new)]
    repo.sh("mv tests/test_new.py ..")
    adopt(repo)
    add_test(repo, "skip")
    assert repo.findings() == [("warning", "born-disabled", new)]
    repo.commit()
    assert repo.findings() == []
    mark(repo)
    repo.commit()
    assert repo.findings() == [("error", "unlisted", TEST)]


def test_the_audit_accepts_a_skip_that_the_baseline_overlooked(repo):
    mark(repo)
    repo.commit()
    repo.write(".heal/baseline", "")
    repo.commit()
    assert repo.findings() == []
    mark(repo, name="test_fine")
    repo.commit()
    assert repo.findings() == [("error", "unlisted", f"{FILE}::test_fine")]


def test_an_observing_gate_tells_and_logs_and_refuses_nothing(repo):
    repo.write("heal.toml", "enforce = false\n")
    repo.heal("init")
    mark(repo)
    repo.commit(code=codes.NO)  # A change cannot switch the gate off for itself.
    repo.sh(f"git reset -q; git checkout {FILE}")
    repo.commit()
    mark(repo)
    assert "would be refused" in repo.commit().text
    (entry,) = repo.log(kind="check")
    assert [(found["rule"], found["test"]) for found in entry["findings"]] == [("disabled", TEST)]
    assert repo.findings("--range", "HEAD^..HEAD") == [("warning", "disabled", TEST)]
    assert repo.findings() == [("warning", "unlisted", TEST)]
    assert repo.streaks() == {}
    assert "check" in repo.heal("log").stdout
