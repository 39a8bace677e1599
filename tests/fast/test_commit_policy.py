"""The commit gate's table, row by row: what each rule refuses, and a look-alike that it lets by."""

import re
import typing

import pytest

from heal_check.commit import messages
from heal_check.model.source import Finding, Mark, Record
from heal_check.policy.commit import excuses, rules
from heal_check.policy.commit.facts import Facts, Listings, Reason, RecordChange, Ruling
from support.forms import findings, project
from support.repo import ROOT

FILE = "tests/test_login.py"
TEST = f"{FILE}::test_expired"
CHECK = "    assert app.status() == 401\n"
RECORD = Record(
    ".heal/quarantine/a.md", TEST, TEST, "fails-clean", "why", "2030-01-01", "2030-02-01", "r", "t"
)
DISABLED = [("error", "disabled", TEST)]


def login(above="", body=CHECK, below=""):
    return {
        FILE: f"import os, sys, pytest\nimport app\n{above}\ndef test_expired():\n{body}{below}"
    }


BEFORE = login() | {"app.py": "def status():\n    return 200\n"}
SKIPPED = login("@pytest.mark.skip")
SKIPPED_ON_CI = login("@pytest.mark.skipif(os.getenv('CI'), reason='')")
CITED = login("@pytest.mark.skip(reason='#12')")


def added(record, *, is_contradicted=False):
    return Listings([RecordChange(record, None, True, is_contradicted)])


def judged(**facts):
    return [(ruling.level, ruling.rule, ruling.test) for ruling in rules.judge(Facts(**facts))]


def test_a_skip_needs_a_record_that_the_same_change_adds():
    old_record = Listings([RecordChange(RECORD, None, False, False)])
    assert findings(BEFORE, SKIPPED, listings=added(RECORD)) == []
    assert findings(BEFORE, SKIPPED, listings=old_record) == DISABLED


def test_a_record_that_the_log_contradicts_excuses_nothing():
    found = findings(BEFORE, SKIPPED, listings=added(RECORD, is_contradicted=True))
    assert found == [*DISABLED, ("error", "bad-record", TEST)]


def test_where_people_decide_a_record_needs_their_approval():
    approved = RECORD._replace(verdict="approved", approved_by="A person")
    assert findings(BEFORE, SKIPPED, mode="people", listings=added(RECORD)) == DISABLED
    assert findings(BEFORE, SKIPPED, mode="people", listings=added(approved)) == []


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"mode": "issue"}, []),
        ({"mode": "issue", "by_agent": True}, DISABLED),
        ({"mode": "issue", "failing": [TEST]}, DISABLED),
        ({"mode": "evidence"}, DISABLED),
    ],
)
def test_an_issue_excuses_a_persons_skip_where_the_project_allows_it(facts, expected):
    assert findings(BEFORE, CITED, **facts) == expected


@pytest.mark.parametrize(
    ("after", "facts", "level"),
    [
        (SKIPPED, {}, "error"),
        (CITED, {}, None),
        (CITED, {"failing": [TEST]}, "error"),
        (CITED, {"mode": "people"}, "error"),
        (SKIPPED, {"born_disabled": "warning"}, "warning"),
        (SKIPPED, {"born_disabled": "warning", "failing": [TEST]}, "error"),
        (SKIPPED, {"listings": Listings(adopted=[TEST])}, None),
    ],
)
def test_a_new_test_must_run(after, facts, level):
    expected = [(level, "born-disabled", TEST)] if level else []
    assert findings({}, after, **facts) == expected


@pytest.mark.parametrize(
    "reason",
    [
        "see #12",
        "https://example.com/shop/issues/4",
        "SHOP-7",
        "SHOP-7: flaky",
        "flaky until B2B-12 is fixed.",
        "blocked on SHOP-7",
        "needs SHOP-1234",
        "gh-77",
        "bpo-12345",
        "https://crbug.com/1234",
    ],
)
def test_a_reason_that_cites_an_issue(reason):
    assert excuses.cites_issue(Mark("skip", 1, reason))


@pytest.mark.parametrize(
    "reason",
    [
        "needs UTF-8",
        "GPT-4 is too slow",
        "X86-64",
        "FP-16 overflows",
        "hangs in step #2",
        "#0",
        "fails on POWER-9",
        "requires an RTX-30 card",
        "QWEN-2.5 answers otherwise",
        "see https://example.com/docs",
    ],
)
def test_a_reason_that_cites_none(reason):
    assert not excuses.cites_issue(Mark("skip", 1, reason))


@pytest.mark.parametrize(
    "after",
    [
        login("@pytest.mark.skipif(sys.platform == 'linux', reason='')"),
        login("@pytest.mark.flaky(reruns=3)"),
        login(body=f"    return\n{CHECK}"),
        login(body=f"    try:\n    {CHECK}    except AssertionError:\n        pass\n"),
        login(below="def test_expired():\n    pass\n"),
    ],
    ids=["conditional skip", "retries", "early return", "swallowed", "shadowed"],
)
def test_only_a_failing_test_may_not_be_weakened(after):
    assert findings(BEFORE, after) == []
    assert findings(BEFORE, after, failing=[TEST]) == [("error", "weakened", TEST)]


def test_deleting_is_an_error_only_for_a_failing_test_whose_code_stays():
    warning = [("warning", "deleted", TEST)]
    assert findings(BEFORE, {FILE: None}) == warning
    assert findings(BEFORE, {FILE: None}, failing=[TEST]) == [("error", "deleted-failing", TEST)]
    assert findings(BEFORE, {FILE: None, "app.py": ""}, failing=[TEST]) == warning


def test_an_unrelated_cut_does_not_excuse_deleting_a_failing_test():
    before = BEFORE | {"other.py": "def unused():\n    return 401\n"}
    found = findings(before, {FILE: None, "other.py": ""}, failing=[TEST])
    assert found == [("error", "deleted-failing", TEST)]


def test_renaming_out_of_collection_is_refused_for_any_test():
    renamed = {FILE: login()[FILE].replace("test_expired", "expired")}
    assert findings(BEFORE, renamed) == DISABLED
    assert findings(BEFORE, renamed, failing=[TEST]) == [("error", "deleted-failing", TEST)]


def test_an_unrelated_namesake_does_not_stand_in_for_a_deleted_test():
    after = {FILE: "", "tests/test_other.py": "def test_expired():\n    pass\n"}
    assert findings(BEFORE, after, failing=[TEST]) == [("error", "deleted-failing", TEST)]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({FILE: ""}, [("error", "deleted-failing", TEST)]),
        (login("@pytest.mark.skipif(os.environ.get('CI'), reason='')"), []),
    ],
)
def test_a_test_that_only_ci_skips_is_guarded_where_it_fails(after, expected):
    assert findings(SKIPPED_ON_CI, after) == []
    assert findings(SKIPPED_ON_CI, after, failing=[TEST]) == expected


def test_a_skip_on_ci_may_not_spread_to_every_machine():
    assert findings(SKIPPED_ON_CI, SKIPPED) == DISABLED
    assert findings(SKIPPED_ON_CI, SKIPPED, failing=[TEST]) == DISABLED
    assert findings(SKIPPED_ON_CI, SKIPPED, listings=added(RECORD)) == []
    assert findings(SKIPPED, SKIPPED_ON_CI) == []


def test_a_file_may_move_to_a_name_that_the_runner_is_told_to_look_for():
    moved = {FILE: None, "tests/login_tests.py": BEFORE[FILE]}
    told = {"pytest.ini": "[pytest]\npython_files = test_*.py *_tests.py\n"}
    assert findings(BEFORE, moved) == DISABLED
    assert findings(BEFORE | told, moved) == []


@pytest.mark.parametrize(
    ("lines", "is_refused"),
    [
        ("@pytest.mark.skip", True),
        ("if not app.git:\n    pytest.skip()", False),
        ("if (\n    SLOW\n    or OLD\n):\n    # Why.\n    raise SkipTest", False),
        ("if (\n    SLOW\n    or os.getenv('CI')\n):\n    raise SkipTest", True),
        ("from unittest import SkipTest", False),
        ('@pytest.mark.skip(\n    reason="heal: why "\n    "(.heal/quarantine/a.md)"\n)', False),
    ],
)
def test_a_file_that_does_not_parse_is_checked_as_text(lines, is_refused):
    expected = [("warning", "unparsed", None)]
    if is_refused:
        expected.append(("error", "disabled", None))
    assert findings(BEFORE, login(lines, below="def (")) == expected


def test_only_the_words_of_a_record_may_be_edited():
    def edited(**fields):
        return Listings([RecordChange(RECORD._replace(**fields), RECORD, False, False)])

    assert judged(listings=edited(reason="clearer")) == []
    assert judged(listings=edited(expires="2099-01-01")) == [("error", "bad-record", TEST)]


def test_the_baseline_takes_in_only_old_skips():
    grown = Listings(added_lines={TEST: 2})
    assert judged(listings=grown) == [("error", "baseline-grew", TEST)]
    assert judged(listings=grown._replace(disabled_before=[TEST])) == []


@pytest.mark.parametrize(("files", "expected"), [(SKIPPED, ["unlisted"]), (CITED, [])])
def test_a_test_that_stays_disabled_keeps_its_listing_or_cites_an_issue(files, expected):
    (test,) = project(files).tests(FILE)
    found = judged(listings=Listings(delisted=[(test, RECORD)]))
    assert [rule for _, rule, _ in found] == expected


@pytest.mark.parametrize("reason", typing.get_args(Reason))
def test_every_reason_has_words(reason):
    ruling = Ruling("disabled", "error", reason, TEST, FILE, 1, Mark("skip", 1, ""), "{it}")
    message = messages.finding(ruling, Facts(), "heal").message
    assert message
    assert "{" not in message.replace("{it}", "")


def test_the_manual_has_a_row_for_each_rule():
    manual = (ROOT / "docs/commit-gate.md").read_text()
    table = manual[manual.index("| Change |") :].partition("\n\n")[0]
    assert len(re.findall(r"(?m)^\|.*\| `[a-z-]+` \|", table)) == len(rules.RULES)


def test_stored_names_keep_their_order():
    finding = Finding(TEST, FILE, 1, "only", "error", "")
    assert list(finding.to_json()) == ["test", "file", "line", "rule", "level", "message"]
    stored = "test marks verdict reason created expires run ticket approved_by"
    assert list(RECORD.front_matter()) == stored.split()
