"""Runs chosen tests through the executor, in this process."""

import os
from contextlib import contextmanager
from unittest import mock

from heal_check.context import Context
from heal_check.execution.executor import Executor


@contextmanager
def executor_in(repo, like=None):
    with (
        mock.patch.dict(os.environ, repo.env, clear=True),
        Executor(Context(str(repo.path)), like) as executor,
    ):
        yield executor


def head(repo):
    return repo.git("rev-parse", "HEAD").stdout.strip()


def lean(repo):
    """Have pytest start without the plugins that are installed, which take a third of its time."""
    repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
