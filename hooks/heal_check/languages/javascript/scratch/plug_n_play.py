"""Yarn's Plug'n'Play has no `node_modules`. One ignored script says where each package is.

Its paths are relative, so those that lead to Yarn's global cache are written again for the copy.
"""

import os
import re

from heal_check import paths, system
from heal_check.languages.toolchain import Folders

SCRIPT = ".pnp.cjs"
FILES = (SCRIPT, ".pnp.data.json")
_LOCATION = r'(?<="packageLocation": ")[^"]+'
_VIRTUAL = r"(?P<base>.*)/__virtual__/(?P<name>[^/]+)/(?P<levels>\d+)/(?P<rest>.*)"
"""A package with peers has such a path. It means `rest`, that many levels above `base`."""


def relocated(path: str, folders: Folders) -> bytes:
    content = os.fsdecode(system.read_file(f"{folders.working}/{path}") or b"")
    folder = os.path.dirname(path)
    return os.fsencode(re.sub(_LOCATION, lambda match: _moved(match[0], folder, folders), content))


def _moved(location: str, folder: str, folders: Folders) -> str:
    virtual = re.fullmatch(_VIRTUAL, location)
    if virtual is None:
        return _from_the_copy(location, folder, folders)
    way = virtual["rest"]
    for _ in range(int(virtual["levels"])):
        way = f"../{way}"
    steps = _from_the_copy(way, os.path.join(folder, virtual["base"]), folders).split("/")
    levels = steps.count("..")
    rest = "/".join(steps[levels:])
    return f"{virtual['base']}/__virtual__/{virtual['name']}/{levels}/{rest}"


def _from_the_copy(way: str, folder: str, folders: Folders) -> str:
    """`way` leads to a package from a folder of the working tree. This one leads from its copy."""
    package = os.path.normpath(os.path.join(folders.working, folder, way))
    if paths.is_inside(package, folders.working):
        return way
    return os.path.relpath(package, os.path.join(folders.scratch, folder)) + "/"
