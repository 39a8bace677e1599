"""The real programs that tests need."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"
NODE_MODULES = Path(__file__).parents[1] / "fixtures/node/node_modules"


def require(name, *folders):
    """A program's path. A missing one is a skip for a contributor, and a failure on CI."""
    places = [
        *map(str, folders),
        *map(str, sorted(TOOLS.glob("*/bin"))),
        os.environ["PATH"],
        "/usr/sbin",
    ]
    if found := shutil.which(name, path=":".join(places)):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed; `make tools` installs it where it can")
