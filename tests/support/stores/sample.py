"""What the contract suite needs of a sample. Each module beside this lists its own in `SAMPLES`."""

import importlib
import json
import pkgutil
from pathlib import Path
from typing import ClassVar


class Sample:
    """A project with one store, whose `setup` makes everything that such a store can hold.

    Its `__init__(repo, servers)` picks a fresh name, writes the files of `setup`, and sets `url`
    and `setup`. That command finds the store in `STORE_URL`, and gives the same result each time.
    """

    id: str
    kind: str
    """The name of its row in `heal_check.stores.kinds`."""
    dirt: ClassVar[dict] = {}
    """Changes for `soil`, by label. Each must make the store dirty, and an undo must keep it."""
    unsavable: ClassVar[dict] = {}
    """Changes for `soil` that no undo can keep, so that a reset must refuse."""
    kill_steps: ClassVar[list] = []
    """The functions of the engine at whose every call a reset is killed."""
    late_write = None
    """A change for `soil` that adds to what the first piece of dirt touches."""
    last_step_before_overwriting = "heal_check.stores.engine.Engine.save"
    """The function of a reset after which that change is made."""
    unreadable_dirt = ()
    """The labels of the dirt that a report cannot rule out. With any, no report says `clean`."""
    rewrites_only_what_differs = False
    has_copies = True

    url: str
    """The shared store, as `STORE_URL` names it."""
    config_url = None
    """The same as the config names it, if that differs."""
    setup: str
    settings = ""
    """More lines for its table in the config."""

    def create_empty(self):
        """Make the shared store, empty, without heal."""
        raise NotImplementedError

    def soil(self, change):
        raise NotImplementedError

    def judge(self, url):
        """All that a store holds, according to a tool that is not heal's.

        The result has neither the store's name nor heal's marker, so that copies compare equal.
        """
        raise NotImplementedError

    def config(self):
        return (
            "[databases.main]\n"
            f"url = {json.dumps(self.config_url or self.url)}\n"
            'env = ["STORE_URL"]\n'
            f"setup = {json.dumps(self.setup)}\n"
            'mode = "shared"\n'
            f"{self.settings}\n"
        )


def all_samples():
    found = []
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        found += getattr(importlib.import_module(f"support.stores.{module.name}"), "SAMPLES", [])
    return found
