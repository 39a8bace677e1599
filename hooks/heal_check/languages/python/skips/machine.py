"""The values that Python's standard library has on one kind of machine, under pytest."""

import re
from typing import Any

from heal_check.languages.conditions import NOW, THIS_YEAR, TODAY, UNKNOWN, Between
from heal_check.languages.files import ancestors
from heal_check.languages.python.module import Module

_PLATFORMS = {
    "linux": {"sys.platform": "linux", "os.name": "posix", "platform.system": "Linux"},
    "darwin": {"sys.platform": "darwin", "os.name": "posix", "platform.system": "Darwin"},
    "windows": {"sys.platform": "win32", "os.name": "nt", "platform.system": "Windows"},
}
_EVERYWHERE = {
    "sys.version_info.major": 3,
    "sys.maxsize": Between(2**31 - 1, 2**63 - 1),
    "os.cpu_count": Between(1, 2**16),
    "time.time": NOW,
    "datetime.now.year": THIS_YEAR,
    "datetime.date.today": TODAY,
    "datetime.datetime.now": TODAY,
    "datetime.datetime.today": TODAY,
    "datetime.datetime.utcnow": TODAY,
    "typing.TYPE_CHECKING": False,
    "__name__": "the name of a module that the runner has imported",
}


def value(dotted: str, module: Module) -> Any:
    """The value of a name, or of a call of it. It is known only in the closer look."""
    machine = module.files.machine
    if machine is None:
        return UNKNOWN
    if dotted == "sys.version_info":
        return Between([3, _oldest_minor(module), 0], [3, 98])
    if dotted == "sys.version_info.minor":
        return Between(_oldest_minor(module), 98)
    return (_EVERYWHERE | _PLATFORMS[machine.system]).get(dotted, UNKNOWN)


def _oldest_minor(module: Module) -> int:
    """The lowest version of Python 3 that the project supports."""
    for folder in ancestors(module.path):
        manifest = module.files.peek(f"{folder}pyproject.toml")
        match = re.search(rb"""(?m)^requires-python *= *["'][^"']*>= *3\.(\d+)""", manifest)
        if match:
            return int(match[1])
    return 0
