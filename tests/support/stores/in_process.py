"""Opens a project's store in the test's own process, which saves loading a driver for each step."""

import os
import pkgutil
from contextlib import contextmanager
from unittest import mock

from heal_check.context import Context
from heal_check.execution.command import new_run_id, run_folder
from heal_check.execution.databases import Databases


@contextmanager
def _store(repo):
    with mock.patch.dict(os.environ, repo.env, clear=True):
        (store,) = Context(str(repo.path)).stores
        yield store


@contextmanager
def copies(repo, isolation):
    """The variables that point a run at its throwaway copies."""
    with mock.patch.dict(os.environ, repo.env, clear=True):
        context = Context(str(repo.path))
        run = new_run_id()
        with run_folder(context, run), Databases(context, run, isolation) as stores:
            yield stores.variables


def after_each_call(function, action):
    """A patch under which `action` follows each call of the function with that dotted name."""
    original = pkgutil.resolve_name(function)

    def followed(*args, **options):
        result = original(*args, **options)
        action()
        return result

    return mock.patch(function, followed)


def reset(repo, **options):
    with _store(repo) as store:
        return store.reset(**options)


def status(repo):
    """The state, and each difference's kind and subject."""
    with _store(repo) as store:
        report = store.status()
    return report.state, {(found.kind, found.subject) for found in report.differences}
