"""Installed dependencies. To install one is a real fix that git does not see."""

import os
from collections.abc import Mapping, Sequence

from heal_check import languages, text


def guess_sites(root: str, program: str, environ: Mapping[str, str]) -> list[str]:
    """The folders in which a command's packages probably are, when no probe has said."""
    sites = []
    for packages in languages.packages():
        sites += packages.likely_sites(root, program, environ)
    return sites


def fingerprint(root: str, folder: str, sites: Sequence[str]) -> tuple[str, str]:
    """Digests of what is installed, and of when.

    The first is the same on any machine. The second catches a reinstall.
    """
    names = []
    times = []
    for packages in languages.packages():
        installed, stamps = packages.installed(root, folder, sites)
        names += installed
        times += [_time(path) for path in stamps]
    return text.digest(*sorted(names)), text.digest(*times)


def _time(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
