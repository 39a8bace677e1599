"""Runs a command with the probes in it and no gate, to see exactly what they report."""

import shutil
import tempfile
from typing import NamedTuple

from heal_check.runners import channel, injection, process

SAVED_ERROR = "AssertionError: the saved error"


class Probed(NamedTuple):
    code: int
    output: str
    channel: channel.Channel
    outcomes: dict
    selects: list
    afters: list

    @property
    def results(self):
        return {test: outcome.result for test, outcome in self.outcomes.items()}

    @property
    def started(self):
        return [test for tests in self.channel.order.values() for test in tests]


def probe(repo, *command, hold=(), watch=(), cwd=".", variables=None, **plan):
    """Tests in `hold` are watched, and held back with SAVED_ERROR."""
    selects = []
    afters = []

    def select(event):
        selects.append(event)
        held = [test for test in event["tests"] if test in hold]
        return {"hold": held, "errors": dict.fromkeys(held, SAVED_ERROR)}

    variables = variables or {}
    folder = tempfile.mkdtemp(dir=repo.path.parent)
    handlers = {"select": select, "after": lambda event: afters.append(event["test"])}
    listener = channel.Channel(folder, handlers)
    listener.open(channel.plan(str(repo.path), "salt", variables, watch=[*watch, *hold], **plan))
    cache = str(repo.path.parent / "cache")
    words, env = injection.inject(command, repo.env | variables, folder, cache, variables)
    words[0] = shutil.which(words[0], path=env["PATH"]) or words[0]
    finished = process.supervise(
        words, env, cwd=str(repo.path / cwd), timeout=120, echo=None, tick=listener.poll
    )
    listener.poll()
    outcomes = {outcome.test: outcome for outcome in listener.outcomes("error")}
    return Probed(finished.code, finished.output, listener, outcomes, selects, afters)


def within(reach):
    """Every file that a reach names, however finely."""
    return reach.files | reach.functions.keys()
