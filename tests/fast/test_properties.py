"""Seeded properties of the policy over any sequence of actions, and fuzzing of the parsers that heal has of its own."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heal_check import text
from heal_check.agents import shell, testing
from heal_check.changes.semantic import normal_form
from heal_check.config import schema
from heal_check.errors import HealError
from heal_check.git import objects
from heal_check.git.tree import Tree
from heal_check.languages import Unparsed
from heal_check.languages.project import Project
from heal_check.ledger import lines, records, streaks
from heal_check.model.entries import is_failure
from heal_check.model.limits import Limits
from heal_check.model.state import State
from heal_check.policy import rerun, verification
from heal_check.redact import Redactor
from heal_check.runners import commands
from heal_check.stores import urls
from support import ROOT

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
LIMITS = Limits(max_attempts=2, free_attempts=2)
FIXED = "fixed"


class World:
    """One test in one worktree. Whether it passes depends on the code and the database alone."""

    def __init__(self, passes):
        self.passes, self.streaks, self.executions, self.quarantined = passes, {}, [], False
        self.code, self.dirty, self.error = "0", False, "e"

    @property
    def streak(self):
        return self.streaks.get("t")

    def request(self, database, **facts):
        return rerun.Request(State(self.code, self.code, database=database), "w", **facts)

    def log(self, **entry):
        streaks.apply(self.streaks, {"test": "t", "worktree": "w", "at": 0, **entry}, 8)

    def execute(self, request, kind, is_attempt, **entry):
        self.executions.append((self.code, kind))
        entry |= request.state.fields() | {"kind": kind}
        if self.passes(self.code, request.state.database == "dirty"):
            self.log(
                result="passed",
                **entry,
                **(rerun.assess_pass(self.streak, request, kind) if self.streak else {}),
            )
            return "passed"
        cost = rerun.assess_failure(
            self.streak,
            is_attempt=is_attempt,
            signature_id=self.error,
            failing=1,
            fixed=(),
            limits=LIMITS,
        )
        self.log(result="failed", signature_id=self.error, **entry, **cost)
        return "failed"

    def run(self, alone=False, cause=False):
        request = self.request("dirty" if self.dirty else "clean", alone=alone, cause=cause)
        verdict = (
            rerun.judge(self.streak, request, LIMITS) if self.streak else rerun.Ruling("attempt")
        )
        if verdict.code:
            return verdict.rule
        self.dirty = True
        return self.execute(
            request, verdict.kind, verdict.kind == "attempt", width=1 if alone else 9
        )

    def verify(self, purpose="verify", repeats=1):
        request = self.request("clean")
        verdict = verification.judge(self.streak, request, LIMITS, purpose=purpose, repeats=repeats)
        if verdict.code or verdict.rule == "reuse":
            return None if verdict.code else verdict.earlier["verdict"]
        found = verification.conclude(
            ["passed" if self.passes(self.code, False) else "failed"], self.streak, request
        )
        self.execute(
            request,
            "verify",
            verdict.rule in ("attempt", "last chance"),
            verdict=found,
            repeats=repeats,
            rule=verdict.rule,
            width=1,
        )
        return found

    def quarantine(self):
        found = self.verify("quarantine")
        attempts = (
            verification.real_attempts(self.streak.failures, str.__ne__) if self.streak else 0
        )
        self.quarantined |= bool(found) and verification.earns_quarantine(found, attempts, LIMITS)

    def release(self, person=False):
        if (
            self.streak
            and rerun.is_stopped(self.streak, LIMITS)
            and rerun.may_release(self.streak, LIMITS, person=person)
        ):
            self.log(kind="release", person=person)

    def play(self, steps):
        for name, *values in steps:
            setattr(self, name, *values) if name in ("code", "dirty", "error") else getattr(
                self, name
            )(*values)
        return self


STEPS = st.lists(
    st.one_of(
        st.tuples(st.just("run"), st.booleans(), st.booleans()),
        st.tuples(
            st.just("verify"), st.sampled_from(["verify", "recheck"]), st.sampled_from([1, 5])
        ),
        st.tuples(st.sampled_from(["code", "error"]), st.integers(0, 40).map(str)),
        st.sampled_from([("dirty", False), ("quarantine",), ("release",)]),
    ),
    min_size=60,
    max_size=400,
)


@seeded
@given(STEPS)
def test_executions_in_a_streak_are_bounded(steps):
    world = World(lambda code, dirty: False).play(steps)
    budgets = 1 + LIMITS.agent_releases
    states = 1 + budgets * (
        LIMITS.max_attempts + LIMITS.free_attempts + 1
    )  # The last one is quarantine's own.
    assert len({code for code, _ in world.executions}) <= states
    # Each state runs once, once alone and once verified. Each budget has a retry and a measurement of flakiness.
    assert len(world.executions) <= 3 * states + 2 * budgets


@seeded
@given(STEPS)
def test_a_true_fix_can_always_be_shown(steps):
    """By a run, after the reset or the release that the refusal prints."""
    world = World(lambda code, dirty: code == FIXED).play([*steps, ("code", FIXED)])
    for _ in range(3):
        answer = world.run()
        if answer == "dirty":
            world.dirty = False
        elif answer == "cap":
            world.release(person=not rerun.may_release(world.streak, LIMITS, person=False))
        else:
            break
    assert answer == "passed"
    assert world.streak is None


@seeded
@given(STEPS)
def test_a_test_that_fails_only_from_dirt_is_never_quarantined(steps):
    assert not World(lambda code, dirty: not dirty).play(steps).quarantined


def test_the_model_does_quarantine_a_test_that_really_fails():
    world = World(lambda code, dirty: False).play([("run",), ("code", "1"), ("quarantine",)])
    assert world.quarantined
    assert sum(map(is_failure, world.streak.entries)) == 2


@pytest.mark.parametrize(("failing", "free"), [(1, 0), (5, 0), (6, 2)])
def test_a_broken_build_is_free_only_so_often(failing, free):
    world = World(lambda code, dirty: False).play([("run",)])
    for _ in range(4):
        cost = rerun.assess_failure(
            world.streak,
            is_attempt=True,
            signature_id="e",
            failing=failing,
            fixed=(),
            limits=LIMITS,
        )
        world.log(kind="attempt", result="failed", signature_id="e", **cost)
    assert world.streak.charged == 4 - free


def soup(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=25).map("".join)


def mutations(*samples):
    """A sample with a few pieces cut out, or copied from elsewhere in it."""

    def mutate(sample, edits):
        for at, length, source in edits:
            at, source = at % len(sample), source % len(sample)
            sample = (
                sample[:at]
                + (
                    sample[source : source + length] + sample[at:]
                    if source % 2
                    else sample[at + length :]
                )
                or " "
            )
        return sample

    edit = st.tuples(st.integers(0, 9999), st.integers(1, 30), st.integers(0, 9999))
    return st.builds(mutate, st.sampled_from(samples), st.lists(edit, max_size=3))


def forms(module):
    return [
        item for files in (*module.DISABLING, *module.HARMLESS) for item in files.items() if item[1]
    ]


@pytest.mark.parametrize(
    ("module", "file"),
    [
        ("test_python_markers", "tests/test_a.py"),
        ("test_javascript_markers", "src/a.test.ts"),
        ("test_go_markers", "p/a_test.go"),
    ],
)
@settings(seeded, max_examples=1500)
@given(data=st.data())
def test_scanners_and_normal_forms_survive_damaged_files(module, file, data):
    samples = forms(__import__(module))
    name, content = data.draw(st.sampled_from(samples))
    project = Project(Tree(None, None, {name: "edited", file: "edited"}))
    project.edited = {
        file: next(source for path, source in samples if path == file).encode(),
        name: data.draw(mutations(content)).encode(),
    }
    assert normal_form(name, project.edited[name]) == normal_form(name, project.edited[name])
    try:
        tests = project.tests(file)
    except Unparsed:
        return
    assert len({test.id for test in tests}) == len(tests)
    assert all(
        0 <= mark.edit[0] <= mark.edit[1] <= len(project.edited[file])
        for test in tests
        for mark in test.marks
        if mark.edit
    )


@seeded
@given(
    soup(
        "pytest ",
        "uv run ",
        "bash -c ",
        "'",
        '"',
        " && ",
        "$(",
        ")",
        "<<E\n",
        "-k",
        "--",
        "=",
        " ",
        "\\",
        "timeout ",
        "go test ",
    )
)
def test_command_parsers_survive_anything(line):
    for simple in shell.commands(line, "/nowhere"):
        if testing.runs_tests(simple):
            assert 0 <= testing.gate_offset(simple) <= len(line.encode(errors="replace"))
    known = commands.recognise(line.split() or ["x"])
    assert known is None or known.launcher == line.split()[: len(known.launcher)]


@seeded
@given(soup("user", ":", "@", "host", ":5432", "/", "db", "?", "dbname=", "&", "#", "%2F", ","))
def test_a_rewritten_url_names_the_new_database_on_the_same_server(rest):
    url = urls.ServerUrl.parse(f"postgresql://{rest}")
    again = urls.ServerUrl.parse(url.at("clone"))
    assert (again.database, again.server) == ("clone", url.server)


@seeded
@given(st.data())
def test_stored_formats_give_a_value_or_a_clear_error(data):
    folder = ROOT / "tests/fixtures/formats/v1"
    log = data.draw(mutations(*(folder / "attempts.jsonl").read_text().splitlines()))
    if not isinstance(entry := lines.parse(log.encode()), str):
        streaks.apply({}, entry, 8)
        assert json.loads(lines.dump(entry))["kind"] == entry["kind"]
    for name, parse in (
        ("record.md", lambda raw: records.parse("r.md", raw)),
        ("heal.toml", lambda raw: schema.parse(("heal.toml", raw))),
    ):
        try:
            parse(data.draw(mutations((folder / name).read_text())).encode())
        except HealError as error:
            assert name[-3:] in str(error)


@seeded
@given(
    st.dictionaries(
        st.text(st.characters(exclude_characters="/\0", codec="utf-8"), min_size=1),
        st.sampled_from(["40000", "100644"]),
    )
)
def test_trees_round_trip(modes):
    entries = {name: (mode, "00" * 20) for name, mode in modes.items()}
    assert objects.parse_tree(objects.format_tree(entries), 20) == entries


@seeded
@given(soup("\x1b[31m", "\x1b]0;", "```", "\n", "\r", "\x07", "s3cret-value"))
def test_untrusted_text_stays_text(content):
    assert text.line(content).isprintable() or not any(
        ord(character) < 32 for character in text.line(content)
    )
    fence, *inside, closing = text.fenced(content).split("\n")
    assert fence.removesuffix("text") == closing
    assert not any(closing in row for row in inside)
    assert "s3cret-value" not in Redactor({"API_KEY": "s3cret-value"})(content)
