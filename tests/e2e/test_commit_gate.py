"""The commit gate's table, and its three scopes."""

import pytest

TEST, FILE = "tests/test_login.py::test_expired", "tests/test_login.py"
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
    finding = repo.heal("check", "--range", "HEAD^", "--json", code=1).json()["findings"][0]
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
        clone.heal("check", "--range", "origin/main..HEAD", code=69).stderr.partition("again: ")[2]
    )
    clone.heal("check", "--range", "origin/main..HEAD")


@pytest.mark.parametrize(
    ("marker", "allowed"),
    [
        ("skip", False),
        ("skip(reason='needs UTF-8')", False),
        ("xfail(reason='see #12')", True),
        ("skip(reason='SHOP-7')", True),
    ],
)
def test_a_new_test_may_be_born_disabled_if_it_cites_an_issue(repo, marker, allowed):
    add_test(repo, marker)
    assert repo.findings() == (
        [] if allowed else [("error", "born-disabled", "tests/test_new.py::test_new")]
    )


def test_citing_an_issue_does_not_excuse_a_new_test_that_is_failing(repo):
    add_test(repo, "other")
    repo.pytest(code=1)
    add_test(repo, "skip(reason='#12')")
    assert repo.findings()[0][1] == "born-disabled"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "def test_expired",
            "import pytest, sys\n@pytest.mark.skipif(sys.platform == 'linux', reason='')\ndef test_expired",
        ),
        ("def test_expired", "import pytest\n@pytest.mark.flaky(reruns=3)\ndef test_expired"),
        ("    assert app.status() == 401", "    return\n    assert app.status() == 401"),
        (
            "    assert app.status() == 401",
            "    try:\n        assert app.status() == 401\n    except AssertionError:\n        pass",
        ),
        ("def test_fine", "def test_expired():\n    pass\n\n\ndef test_fine"),
    ],
    ids=["conditional skip", "retries", "early return", "swallowed", "shadowed"],
)
def test_only_a_failing_test_may_not_be_weakened(repo, old, new):
    repo.edit(FILE, old, new)
    assert repo.findings() == []
    repo.git("stash")
    repo.pytest(code=1)
    repo.git("stash", "pop")
    assert repo.findings() == [("error", "weakened", TEST)]


@pytest.mark.parametrize(
    "edit",
    [f"sed -i s/test_expired/_test_expired/ {FILE}", f"git mv {FILE} tests/login.py", f"rm {FILE}"],
)
def test_deleting_is_an_error_only_for_a_failing_test_whose_code_stays(repo, edit):
    repo.sh(edit)
    assert ("warning", "deleted", TEST) in repo.findings()
    repo.git("stash")
    repo.pytest(code=1)
    repo.git("stash", "pop")
    assert ("error", "deleted-failing", TEST) in repo.findings()
    repo.write("app.py", "")
    assert ("warning", "deleted", TEST) in repo.findings()


def test_a_failing_test_may_be_renamed_and_keeps_its_streak(repo):
    repo.pytest(code=1)
    repo.sh(
        f"git mv {FILE} tests/test_session.py; sed -i s/test_expired/test_denied/ tests/test_session.py; git add -A"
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


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ('skipif(os.getenv("CI"), ', "skip(", "disabled"),
        ("def test_expired", "def expired", "deleted-failing"),
        ("os.getenv", "os.environ.get", None),
    ],
)
def test_a_test_that_only_ci_skips_is_guarded_where_it_fails(repo, old, new, rule):
    repo.edit(
        FILE,
        "def test_expired",
        'import pytest\n@pytest.mark.skipif(os.getenv("CI"), reason="")\ndef test_expired',
    )
    repo.commit()
    repo.edit(FILE, old, new)
    assert repo.findings() == []
    repo.sh("git stash -q; heal run -- pytest || git stash pop -q")
    assert repo.findings() == [("error", rule, TEST)] * bool(rule)


def test_the_audit_finds_a_skip_that_got_past_the_hooks(repo):
    mark(repo, name="test_fine")
    repo.commit()
    adopt(repo)
    assert repo.findings() == []
    mark(repo)
    repo.commit()
    assert repo.findings() == repo.findings() == [("error", "unlisted", TEST)]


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
        "mkdir tests/unit; git mv tests/test_a.py tests/unit/test_b.py; sed -i s/test_gone/test_other/ "
        "tests/unit/test_b.py",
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
        "check", "--format", "github", "--sarif", tmp_path / "out.sarif", code=1
    ).stdout
    assert shown.startswith(f"::error file={FILE},line=7,title=heal-check disabled::{TEST}: ")
    sarif = repo.heal("check", "--format", "sarif", code=1)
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
    repo.pytest(code=1)
    repo.write(FILE, source.format("1, 1.0"))
    assert repo.findings() == []
    repo.write(FILE, source.format("1"))
    assert repo.findings() == [("error", "deleted-failing", f"{FILE}::test_x[2]")]


def test_an_unrelated_namesake_does_not_stand_in_for_a_deleted_test(repo):
    repo.pytest(code=1)
    repo.write(FILE, "def test_fine():\n    assert True\n")
    repo.write("tests/test_other.py", "def test_expired():\n    pass\n")
    assert repo.findings() == [("error", "deleted-failing", TEST)]


def test_a_guarded_skip_in_a_file_that_does_not_parse_is_no_error(repo):
    repo.edit(FILE, "import app", "import app\nif not app.git:\n    pytest.skip()\ndef (")
    assert repo.findings() == [("warning", "unparsed", None)]


@pytest.mark.parametrize(
    ("condition", "errors"), [("OLD", []), ("os.getenv('CI')", [("error", "disabled", None)])]
)
def test_a_long_condition_and_an_import_are_read_in_a_file_that_does_not_parse(
    repo, condition, errors
):
    guard = f"if (\n    SLOW\n    or {condition}\n):\n    # Why.\n    raise SkipTest\n"
    repo.edit(FILE, "import app", f"import app\nfrom unittest import SkipTest\n{guard}def (")
    assert [finding for finding in repo.findings() if finding[0] == "error"] == errors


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
