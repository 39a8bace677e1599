"""What holds for every kind of store, on real servers, as judged by each store's own tools."""

import os
from unittest import mock

import pytest

from heal_check.context import Context
from heal_check.errors import Refused, Unreachable
from heal_check.stores.errors import CannotCompare
from heal_check.stores.kinds import KINDS
from support.killing import at_each_step
from support.stores.in_process import after_each_call, copies
from support.stores.sample import all_samples

SAMPLES = all_samples()


def for_each(samples):
    return pytest.mark.parametrize("project", samples, indirect=True, ids=lambda sample: sample.id)


class Project:
    """A sample whose shared store was seeded without heal."""

    def __init__(self, repo, sample):
        self.repo = repo
        self.sample = sample
        repo.configure(sample.config())
        sample.create_empty()
        repo.sh(sample.setup, env={"STORE_URL": sample.url})
        self.seeded = self.contents()

    def contents(self):
        return self.sample.judge(self.sample.url)

    @property
    def store(self):
        """Opened anew each time, as by a new command."""
        (store,) = Context(str(self.repo.path)).stores
        return store

    def state(self):
        try:
            return self.store.status().state
        except CannotCompare:
            return "unknown"

    def assert_it_is_clean(self):
        assert self.state() == ("unknown" if self.sample.unreadable_dirt else "clean")

    def assert_an_undo_gives(self, contents, label):
        self.store.reset(undo=True)
        assert self.contents() == contents, label
        # What an undo replaces can be brought back too.
        self.store.reset(undo=True)

    def soil_a_little(self):
        self.sample.soil(next(iter(self.sample.dirt.values())))
        return self.contents()


@pytest.fixture
def project(request, empty, servers):
    sample = request.param(empty, servers)
    with mock.patch.dict(os.environ, empty.env, clear=True):
        yield Project(empty, sample)


def test_every_kind_has_a_sample():
    assert {sample.kind for sample in SAMPLES} == {kind.name for kind in KINDS}


@for_each([sample for sample in SAMPLES if sample.has_copies])
def test_a_copy_is_what_setup_builds_and_the_shared_store_is_not_touched(project):
    project.assert_it_is_clean()
    dirty = project.soil_a_little()
    with copies(project.repo, "copies") as variables:
        assert variables["STORE_URL"] != project.sample.url
        assert project.sample.judge(variables["STORE_URL"]) == project.seeded
    with pytest.raises(Refused):
        project.store.reset()
    assert project.contents() == dirty

    assert [each.role for each in project.store.drop_scratch(saved_data_too=False)] == ["seed"]
    assert project.store.scratch_databases() == []
    assert project.contents() == dirty


@for_each(SAMPLES)
def test_each_kind_of_dirt_is_seen_removed_and_brought_back(project):
    sample = project.sample
    project.store.adopt()
    assert project.contents() == project.seeded
    for label, change in sample.dirt.items():
        sample.soil(change)
        dirty = project.contents()
        assert dirty != project.seeded, f"the judge does not see {label}"

        if label in sample.unreadable_dirt:
            assert project.state() == "unknown", label
        else:
            assert project.state() in ("dirty", "drifted"), label
        assert project.contents() == dirty, f"status changed {label}"

        project.store.reset()
        assert project.contents() == project.seeded, label
        if sample.rewrites_only_what_differs:
            project.assert_an_undo_gives(dirty, label)

    if not sample.rewrites_only_what_differs:
        # Its undo takes the same way whatever differs, so one undo shows it for every kind.
        for change in sample.dirt.values():
            sample.soil(change)
        dirty = project.contents()
        project.store.reset()
        project.assert_an_undo_gives(dirty, "every kind at once")
    assert project.contents() == project.seeded
    project.assert_it_is_clean()


@for_each([sample for sample in SAMPLES if sample.unsavable])
def test_what_cannot_be_saved_is_not_touched_until_a_person_accepts_the_loss(project):
    project.store.adopt()
    for label, change in project.sample.unsavable.items():
        project.sample.soil(change)
        dirty = project.contents()
        with pytest.raises(Unreachable, match=r"left as it is.*--accept-loss"):
            project.store.reset()
        assert project.contents() == dirty, label

        project.store.reset(accept_loss=True)
        assert project.contents() == project.seeded, label


@for_each(SAMPLES)
def test_neither_a_late_write_nor_a_kill_at_any_step_of_a_reset_loses_anything(project):
    project.store.adopt()
    project.soil_a_little()
    latest = []

    def write_once():
        if not latest:
            project.sample.soil(project.sample.late_write)
            latest.append(project.contents())

    with after_each_call(project.sample.last_step_before_overwriting, write_once):
        project.store.reset()
    assert project.contents() == project.seeded
    project.store.reset(undo=True)
    (dirty,) = latest
    assert project.contents() == dirty

    # From here on there is always an earlier undo, which must not be mistaken for the new one.
    for step in at_each_step(project.repo, project.sample.kill_steps, "db", "reset"):
        project.store.reset()
        assert project.contents() == project.seeded, f"killed at step {step}"
        project.store.reset(undo=True)
        assert project.contents() == dirty, f"killed at step {step}"
