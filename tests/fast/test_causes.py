"""Each cause of `heal why`, and its look-alikes, with a function in place of the test runner."""

import itertools
import math
import random

import pytest

from heal_check.diagnosis import messages
from heal_check.diagnosis.history import Version
from heal_check.diagnosis.reasoning import outside_causes
from heal_check.diagnosis.reasoning.cause import CauseSearch, Facts
from heal_check.diagnosis.reasoning.recorded_runs import Observation, RecordedRuns
from heal_check.git.history import Base

PASSED = Observation("passed")
FAILED = Observation("failed", "assert", "assert 200 == 401", reach=["app.py"])
OTHERWISE = Observation("failed", "KeyError", "KeyError: 'user'")
BROKEN = Observation("failed", "SyntaxError", "SyntaxError", reason="broken")
LOGGED = Facts(signature="assert", error="assert 200 == 401", same_state=True)
GOOD = {"test.py": "", "app.py": "ok"}
BAD = {"test.py": "", "app.py": "bug"}


class Versions:
    """Stands in for `History`. A tree is a dict of paths to text, and its id is its repr."""

    def __init__(self, commits, now, snapshots=(), passed=None):
        self.trees = {}
        self.commits = [
            Version(self.add(files), (number, 0), f"commit{number}", "subject")
            for number, files in enumerate(commits)
        ]
        self.snapshots = [
            Version(self.add(files), (len(commits) - 1, order), f"snapshot{order}", "12:00")
            for order, files in enumerate(snapshots, 1)
        ]
        self.tree = self.add(now)
        self.base = Base("commit0", "main")
        self.now = Version(self.tree, (len(commits), 1), "now")
        if now == commits[-1]:
            self.now = self.commits[-1]
        self.passed = passed

    def add(self, files):
        name = repr(sorted(files.items()))
        self.trees[name] = files
        return name

    def last_pass(self):
        return None if self.passed is None else self.snapshots[self.passed]

    def last_run_without_failure(self):
        return None

    def config_changed_since(self, snapshot):
        return []

    def lacks_test(self, version):
        return "test.py" not in self.trees[version.tree]

    def is_test_file(self, path):
        return path == "test.py"

    def changed(self, old, new):
        return sorted({path for path, _ in self.trees[old].items() ^ self.trees[new].items()})

    def text(self, tree, path):
        return self.trees[tree][path].encode() if path in self.trees[tree] else None

    def undo_files(self, old, new, paths):
        kept = {path: text for path, text in self.trees[new].items() if path not in paths}
        return self.add(
            kept | {path: text for path, text in self.trees[old].items() if path in paths}
        )

    def rewrite(self, tree, contents):
        return self.add(self.trees[tree] | {path: text.decode() for path, text in contents.items()})


def by_the_code(files, trial):
    if "syntax" in files["app.py"]:
        return BROKEN
    return FAILED if any("bug" in text for text in files.values()) else PASSED


def ask(behaviour=by_the_code, versions=None, facts=LOGGED, max_runs=100, record=None):
    """The cause, its details, and how many runs were started."""
    versions = versions or Versions([GOOD], BAD)
    started = []

    def perform(trial, step):
        started.append(trial)
        return behaviour(versions.trees[trial.tree or versions.tree], trial)

    runs = RecordedRuns(perform, {} if record is None else record, max_runs)
    finding = CauseSearch(runs, versions, facts).conclude()
    finding.details.setdefault("command", "pytest")
    assert messages.message("t.py::t", finding, "heal", 1.0, reused=False).startswith("t.py::t ")
    return finding.cause, finding.details, len(started)


def test_an_uncommitted_regression_takes_four_runs():
    cause, details, runs = ask()
    assert (cause, details["files"], details["uncommitted"]) == ("regression", ["app.py"], True)
    assert runs == 4


@pytest.mark.parametrize("commits", [[BAD], [BAD, BAD | {"other.py": ""}]])
def test_an_old_failure_takes_four_runs(commits):
    cause, details, runs = ask(versions=Versions(commits, BAD | {"notes": ""}))
    assert (cause, details["base"]) == ("old", "commit0")
    assert runs == 4


@pytest.mark.parametrize("size", [2, 9, 64])
def test_a_commit_among_many_is_found_within_the_promised_runs(size):
    for culprit in range(1, size + 1):
        commits = [GOOD | {f"f{n}": "" for n in range(min(k, culprit - 1))} for k in range(culprit)]
        later = [BAD | {f"f{n}": "" for n in range(k - 1)} for k in range(culprit, size + 1)]
        cause, details, runs = ask(versions=Versions(commits + later, later[-1]))
        assert (cause, details["commit"]) == ("regression", f"commit{culprit}")
        assert not details["uncommitted"]
        assert runs <= math.log2(size) + 8


def test_a_commit_that_does_not_build_is_not_blamed():
    commits = [GOOD, GOOD | {"app.py": "syntax"}, GOOD | {"x": ""}, GOOD | {"x": "bug"}]
    _, details, _ = ask(versions=Versions(commits, commits[-1]))
    assert (details["commit"], details["files"]) == ("commit3", ["x"])


def test_a_regression_is_narrowed_to_the_hunks_that_must_both_be_undone():
    old = "".join(f"line {number}\n" for number in range(40))
    new = old.replace("line 3\n", "x\n").replace("line 11\n", "bug a\n")
    new = new.replace("line 20\n", "y\n").replace("line 33\n", "bug b\n")
    _, details, _ = ask(versions=Versions([GOOD | {"app.py": old}], BAD | {"app.py": new, "z": ""}))
    added = [line for line in details["diff"].splitlines() if line.startswith("+")]
    assert added == ["+++ b/app.py", "+bug a", "+bug b"]


def test_a_refactoring_that_builds_only_as_a_whole_does_not_hide_the_hunk():
    old = "".join(f"old_name({number})\nkeep{number}\n" for number in range(40))
    new = old.replace("old_name", "new_name")
    old = old.replace("keep17\n", "keep17\nrate = 'ok'\nspacer\n")
    new = new.replace("keep17\n", "keep17\nrate = 'bug'\nspacer\n")

    def behaviour(files, trial):
        if "old_name" in files["app.py"] and "new_name" in files["app.py"]:
            return BROKEN
        return by_the_code(files, trial)

    _, details, runs = ask(behaviour, Versions([GOOD | {"app.py": old}], BAD | {"app.py": new}))
    added = [line for line in details["diff"].splitlines() if line.startswith("+")]
    assert added == ["+++ b/app.py", "+rate = 'bug'"]
    assert runs <= 8


def test_a_compiler_says_which_hunks_do_not_stand_alone():
    old = "i\nfor _\nkeep\nuse(old)\nkeep too\nrate = 'ok'\nkeep three\ndefine(old)\n"
    new = old.replace("for _", "for i").replace("old)", "new)").replace("ok", "bug")

    def behaviour(files, trial):
        if "for _" in files["app.py"] and "use(new)" in files["app.py"]:
            return BROKEN._replace(error="app.go:4:1: undefined: i")
        return by_the_code(files, trial)

    _, details, _ = ask(behaviour, Versions([GOOD | {"app.py": old}], BAD | {"app.py": new}))
    assert "+rate = 'bug'" in details["diff"]
    assert details["tried"]["hunks"] == 2


def test_a_test_that_passed_only_in_a_snapshot_is_a_regression_and_not_new():
    snapshots = [GOOD, GOOD | {"a": ""}, BAD | {"a": ""}]
    versions = Versions([{"app.py": ""}], BAD | {"a": "", "b": ""}, snapshots, passed=0)
    cause, details, _ = ask(versions=versions)
    assert cause == "regression"
    assert (details["passed_on"], details["snapshot"]) == ("snapshot2", "snapshot3")


def test_a_test_that_was_mended_on_the_branch_and_broken_again_is_not_old():
    cause, details, _ = ask(versions=Versions([BAD, GOOD], BAD | {"x": ""}))
    assert (cause, details["passed_on"]) == ("regression", "commit1")


def test_a_new_test_names_the_changed_files_within_its_reach():
    cause, details, _ = ask(versions=Versions([{"app.py": ""}], BAD | {"far.py": ""}))
    assert (cause, details["files"]) == ("new", ["app.py"])


@pytest.mark.parametrize(
    ("on_base", "reason"),
    [(OTHERWISE, "base differs"), (Observation("none", reason="foreign"), "base unusable")],
)
def test_a_base_that_shows_nothing_gives_no_cause(on_base, reason):
    cause, details, _ = ask(lambda files, trial: FAILED if files == BAD else on_base)
    assert (cause, details["reason"]) == ("unknown", reason)


def after(*needed):
    return lambda files, trial: FAILED if set(needed) <= set(trial.before) else PASSED


@pytest.mark.parametrize("size", [1, 5, 64, 1000])
def test_a_polluter_among_many_is_found_within_the_promised_runs(size):
    order = [f"t{number}" for number in range(size)]
    for polluter in {order[0], order[size // 3], order[-1]}:
        cause, details, runs = ask(after(polluter), facts=LOGGED._replace(preceded_by=order))
        assert (cause, details["polluters"]) == ("order-dependent", [polluter])
        assert runs <= math.log2(size) + 8


def test_two_polluters_of_which_one_ran_in_another_worker():
    facts = LOGGED._replace(preceded_by=list("abcd"), beside=list("wxyz"))
    assert ask(after("x", "c"), facts=facts)[1]["polluters"] == ["x", "c"]


def test_a_test_that_needs_another_to_have_run_is_not_called_old():
    cause, details, _ = ask(
        lambda files, trial: PASSED if "b" in trial.before else FAILED,
        facts=LOGGED._replace(usually_after=list("abcd")),
    )
    assert (cause, details["polluters"], details["needs_them"]) == ("order-dependent", ["b"], True)


def test_other_files_run_only_before_a_failure_is_called_old():
    facts = LOGGED._replace(whole_suite_before=list("abcd"))
    assert "order" not in ask(facts=facts)[1]["tried"]
    _, details, _ = ask(lambda files, trial: PASSED if "b" in trial.before else FAILED, facts=facts)
    assert details["polluters"] == ["b"]


def test_a_test_that_needs_one_test_and_is_polluted_by_another():
    def behaviour(files, trial):
        if "a" not in trial.before:
            return OTHERWISE
        return FAILED if "d" in trial.before else PASSED

    cause, details, _ = ask(behaviour, facts=LOGGED._replace(preceded_by=list("abcde")))
    assert (cause, details["polluters"]) == ("order-dependent", ["a", "d"])


def test_a_regression_in_a_test_that_needs_another_is_still_a_regression():
    def behaviour(files, trial):
        return by_the_code(files, trial) if "a" in trial.before else OTHERWISE

    assert ask(behaviour, facts=LOGGED._replace(preceded_by=list("abc")))[0] == "regression"


@pytest.mark.parametrize("earlier", [0, 1, 2, 6, 40])
@pytest.mark.parametrize("pattern", ["FP", "PF", "FPP", "PFP", "PPF", "FFP", "FPF", "PFF", "PPPF"])
def test_a_test_that_fails_in_turns_gets_no_culprit(pattern, earlier):
    turns = itertools.cycle(pattern)
    cause, details, _ = ask(
        lambda files, trial: FAILED if next(turns) == "F" else PASSED,
        facts=LOGGED._replace(preceded_by=[f"t{number}" for number in range(earlier)]),
    )
    assert cause == "flaky"
    assert details["failures"] > 0 < details["passes"]


def test_a_test_that_fails_at_random_seldom_gets_a_polluter():
    dice = random.Random(1)
    facts = LOGGED._replace(preceded_by=[f"t{number}" for number in range(40)])
    causes = [ask(lambda *_: dice.choice([PASSED, FAILED]), facts=facts)[0] for _ in range(300)]
    assert causes.count("order-dependent") <= 3


def test_a_dirty_store_is_blamed_only_if_the_test_fails_on_it():
    facts = LOGGED._replace(began_dirty=True, dirt=["users: 1 row"], preceded_by=["a"])
    cause, details, _ = ask(lambda files, trial: FAILED if trial.dirty else PASSED, facts=facts)
    assert (cause, details["rows"]) == ("dirty-database", ["users: 1 row"])
    assert ask(after("a"), facts=facts)[0] == "order-dependent"


def test_a_stale_build_is_blamed_only_if_a_fresh_one_helps():
    stale = FAILED._replace(stale=[["dist", "src/a.ts"]])
    cause, details, _ = ask(lambda files, trial: PASSED if trial.rebuilt else stale)
    assert (cause, details["builds"]) == ("environment", [{"build": "dist", "source": "src/a.ts"}])
    assert ask(lambda files, trial: stale if files == BAD else PASSED)[0] == "regression"


def test_a_refusing_service_is_blamed_unless_the_base_does_without_it():
    refused = FAILED._replace(error="Connection refused", refused=["127.0.0.1:5432"])
    cause, details, _ = ask(lambda files, trial: refused)
    assert (cause, details["services"]) == ("environment", ["127.0.0.1:5432"])
    assert ask(lambda files, trial: refused if files == BAD else PASSED)[0] == "regression"


@pytest.mark.parametrize(
    ("error", "signs"),
    [
        ("assert 1 == 2", {}),
        ("assert 'a.json' == 'b'", {}),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'x'", {"missing": ["x"]}),
        ("AssertionError: a.json is missing", {"missing": ["data/a.json"]}),
        ("open testdata/in: no such file or directory", {"missing": ["testdata/in"]}),
        ("ENOENT: no such file or directory, open 'x'", {"missing": ["x"]}),
        ("ConnectionRefusedError", {"services": ["127.0.0.1:1"]}),
    ],
)
def test_what_a_probe_saw_counts_only_if_the_error_speaks_of_it(error, signs):
    assert outside_causes.signs(error, ["127.0.0.1:1"], ["data/a.json"]) == signs


def test_a_failure_that_only_the_working_tree_has_is_put_down_to_its_leftovers():
    cause, details, _ = ask(lambda files, trial: PASSED if trial.tree else FAILED)
    assert (cause, details["leftovers"]) == ("environment", True)


def test_a_scratch_folder_that_fails_differently_is_not_used():
    cause, details, _ = ask(lambda files, trial: OTHERWISE if trial.tree else FAILED)
    assert cause == "unknown"
    assert "other trees" in details["left_out"]


def test_a_test_that_was_fixed_passes_and_one_that_was_not_is_flaky():
    assert ask(lambda *_: PASSED, facts=LOGGED._replace(same_state=False))[1]["reason"] == "passes"
    assert ask(lambda *_: PASSED)[0] == "flaky"
    assert ask(lambda *_: PASSED, facts=LOGGED._replace(order_is_lost=True))[0] == "unknown"


def test_a_search_resumes_where_its_budget_ran_out():
    facts = LOGGED._replace(preceded_by=[f"t{number}" for number in range(50)])
    _, _, in_one_go = ask(after("t7"), facts=facts)
    record = {}
    cause, details, first = ask(after("t7"), facts=facts, max_runs=5, record=record)
    assert (cause, details["reason"], first) == ("unknown", "budget", 5)
    _, details, second = ask(after("t7"), facts=facts, record=record)
    assert (details["polluters"], first + second) == (["t7"], in_one_go)


def test_a_regression_that_is_not_yet_narrowed_is_still_an_answer():
    cause, details, _ = ask(versions=Versions([GOOD], BAD | {"a": ""}), max_runs=4)
    assert (cause, details["complete"], details["files"]) == ("regression", False, ["a", "app.py"])


def test_a_runner_that_does_not_start_is_a_regression_or_else_unknown():
    fault = Observation("none", error="its runner did not start", reason="fault")
    cause, details, _ = ask(lambda files, trial: fault if files == BAD else PASSED)
    assert (cause, details["files"]) == ("regression", ["app.py"])
    assert ask(lambda *_: fault)[1]["reason"] == "no result"


def test_other_variables_are_named_only_if_the_failure_is_not_repeated():
    facts = LOGGED._replace(same_state=False, other_variables=["MODE"])
    assert ask(lambda *_: PASSED, facts=facts)[1]["variables"] == ["MODE"]
    assert ask(lambda *_: OTHERWISE, facts=facts)[1]["variables"] == ["MODE"]
    assert "variables" not in ask(facts=facts)[1]
