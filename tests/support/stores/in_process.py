"""Opens a project's store in the test's own process, which saves loading a driver for each step."""

import os
from contextlib import contextmanager
from unittest import mock

from heal_check.context import Context


@contextmanager
def _store(repo):
    with mock.patch.dict(os.environ, repo.env, clear=True):
        (store,) = Context(str(repo.path)).stores
        yield store


def reset(repo, **options):
    with _store(repo) as store:
        store.reset(**options)


def status(repo):
    """The state, and each difference's kind and subject."""
    with _store(repo) as store:
        report = store.status()
    return report.state, {(found.kind, found.subject) for found in report.differences}
