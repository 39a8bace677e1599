"""The untracked files that runs wrote. What a test writes is no change that could have fixed it."""

from __future__ import annotations

from heal_check import cache, paths

TYPE_CHECKING = False  # Importing `typing` for this would slow `heal hash`.
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heal_check.git.objects import TreeEntry
    from heal_check.home import Home

    Untracked = Mapping[str, TreeEntry | None]
    Known = dict[str, tuple[TreeEntry | None, TreeEntry | None]]
    """For each path: what a run wrote there, and what was there before any run did."""

_SOURCE_WITHOUT_A_SCANNER = (".c", ".java", ".rb", ".sh")
_BUILD_FOLDERS = (".cache", "build", "coverage", "dist", "htmlcov", "out", "target", "tmp")


def load(home: Home) -> Known:
    return cache.load(f"{home.cache}/outputs") or {}


def remember(home: Home, before: Untracked, after: Untracked) -> None:
    """Note what a run wrote, from the untracked files on both sides of it."""
    known = load(home)
    current: Known = {}
    for path, entry in after.items():
        earlier = before.get(path)
        written, original = known.get(path, (None, None))
        if written == entry:
            current[path] = written, original
        elif entry != earlier and _may_be_output(path):
            current[path] = entry, (original if written == earlier else earlier)
    if current != known:
        cache.save(f"{home.cache}/outputs", current)


def _may_be_output(path: str) -> bool:
    """Source or a `.env` file that changes during a run was more likely edited than written."""
    from heal_check import languages  # `heal hash` never gets this far.

    *folders, name = path.split("/")
    if not set(folders).isdisjoint((*_BUILD_FOLDERS, *languages.PACKAGE_FOLDERS)):
        return True
    is_source = name.endswith((*languages.SUFFIXES, *_SOURCE_WITHOUT_A_SCANNER))
    return not (is_source or paths.is_env_file(name))
