"""A closer look at conditional skips, for those that apply wherever the test could run.

The files are scanned again as they would be on each kind of machine. That decides the platform,
follows flags into the code under test, and knows what the repository does not provide.
"""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from heal_check.languages import Unparsed
from heal_check.languages.files import Machine, System
from heal_check.languages.project import Project
from heal_check.model.ids import TestId
from heal_check.model.source import Mark, TestCase
from heal_check.policy.commit.changes import TestChange, covers_any, is_running
from heal_check.policy.commit.facts import Facts

_SYSTEMS: tuple[System, ...] = ("linux", "darwin", "windows")
_OTHER_SYSTEMS = (
    r"(?i)bsd|aix|android|cygwin|dragonfly|emscripten|illumos|\bios\b|java|\bjs\b|msys|plan9"
    r"|solaris|sunos|wasi|wasm|zos|espidf|fuchsia|haiku|hermit|hurd|redox|tvos|vxworks|watchos"
)
# What systems, shells and tools set, and the credentials and servers that a developer brings.
_FROM_OUTSIDE = (
    r"(?i)HOME|PATH|USER|SHELL|TERM|LANG|TZ|TMPDIR|DISPLAY|APPDATA|container|\w+_(?:HOME|ROOT|PROXY)"
    r"|(?:AWS|AZURE|CONDA|DOCKER|GITHUB|GOOGLE|JEST|LC|NODE|PYTEST|SSH|TOX|VIRTUAL|VITEST|WAYLAND"
    r"|WSL|XDG)_\w+|\w*(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS)\w*"
    r"|(?:AMQP|DATABASE|KAFKA|MONGO|MONGODB|MYSQL|POSTGRES|REDIS)_\w+|PG(?:HOST|PORT|USER|DATABASE)"
    r"|(?:CARGO|CUDA|DYLD|GIT|KUBERNETES|LD|NPM|NVIDIA|RUSTUP|UV|YARN)_\w+|KUBECONFIG|EDITOR|LOGNAME"
    r"|GO(?:ARCH|CACHE|FLAGS|OS|PATH|PROXY|ROOT)|PYTHON(?:HASHSEED|HOME|PATH)|COMSPEC|USERPROFILE"
)
_DISTRIBUTIONS = {
    "bs4": "beautifulsoup",
    "cv2": "opencv",
    "Crypto": "pycrypto",
    "fitz": "pymupdf",
    "google": "protobuf",
    "MySQLdb": "mysqlclient",
    "pkg_resources": "setuptools",
    "skimage": "scikit_image",
    "sklearn": "scikit_learn",
    "win32api": "pywin32",
}
"""What a manifest calls the well-known Python modules whose package's name does not hold theirs."""


def never_run(
    base: Project,
    head: Project,
    changed: Sequence[str],
    facts: Facts,
    sources: Mapping[str, bytes | None],
) -> dict[TestId, Mark]:
    """The tests that ran and no longer can, each with the skip that stops it."""
    look = _Look(base, head, changed, sources)
    found = {}
    for test in facts.new:
        before = facts.pairs.get(test.id)
        if not before or not test.marked("conditional"):
            continue
        change = TestChange(before, test)
        mark = look.skip_on_all(change, _systems_to_try(change, facts.failing))
        if mark and not re.search(_OTHER_SYSTEMS, mark.text):
            found[test.id] = mark
    return found


def _systems_to_try(change: TestChange, failing: Collection[TestId]) -> Sequence[System]:
    if not change.was_running or not is_running(change.after):
        return ()
    gains_skip = any(mark.kind == "conditional" for mark in change.new_soft_marks())
    if not covers_any(change.before, failing):
        if gains_skip:
            return _SYSTEMS
        return ()
    if gains_skip:
        return ()  # A failing test may gain no skip at all.
    # It ran on this machine, so an old skip that now applies here was flipped.
    return [system for system in _SYSTEMS if system == sys.platform]


class _Look:
    def __init__(
        self,
        base: Project,
        head: Project,
        changed: Sequence[str],
        sources: Mapping[str, bytes | None],
    ) -> None:
        self._base = base
        self._head = head
        self._changed = changed
        self._sources = sources
        self._skips = cache(self._find_skips)
        self._lacks = cache(self._is_never_provided)

    def skip_on_all(self, change: TestChange, systems: Sequence[System]) -> Mark | None:
        """The skip that stops a test on the last of some systems, if it now runs on none."""
        mark = None
        for system in systems:
            mark = self._skip(self._head, change.after, system)
            if mark is None:
                return None
        if all(self._skip(self._base, change.before, system) for system in systems):
            return None
        return mark

    def _skip(self, side: Project, test: TestCase, system: System) -> Mark | None:
        return self._skips(side, test.file, system).get(test.id)

    def _find_skips(self, side: Project, path: str, system: System) -> dict[TestId, Mark | None]:
        project = Project(side.tree, sorted(side.markers), Machine(system, self._lacks))
        source = None
        if side is self._head:
            source = self._sources.get(path)
        try:
            tests = project.tests(path, source)
        except Unparsed:
            return {}
        return {test.id: test.marked("skip", "ci", "config") for test in tests}

    def _is_never_provided(self, name: str) -> bool:
        """Whether a name is new with this change, and is only ever asked for.

        Any other mention, in a CI job, a manifest, the docs or the code, may be what provides it.
        """
        if re.fullmatch(_FROM_OUTSIDE, name) or not re.fullmatch(r"\w+", name, re.ASCII):
            return False
        if name in _DISTRIBUTIONS and self._is_mentioned(_DISTRIBUTIONS[name]):
            return False
        return not self._is_mentioned(name)

    def _is_mentioned(self, name: str) -> bool:
        # Manifests spell a package with hyphens or dots where its module has underscores.
        spelling = name.replace("_", "[-_.]")
        if any(self._provides(path, spelling) for path in self._changed):
            return True
        return self._base.mentions(spelling)

    def _provides(self, path: str, spelling: str) -> bool:
        word = spelling.encode()
        if re.search(word, path.encode(errors="replace")):
            return True
        content = self._head.peek(path)
        if not self._head.is_test_file(path):
            return re.search(word, content, re.IGNORECASE) is not None
        sets = rb"""(?i:setenv|setdefault|stubEnv)\(.%s\b|\b%s["'\]]{0,2} = """ % (word, word)
        uses = rb"(?:import|from) %s\b|= [\w.]*importorskip\(.%s\b" % (word, word)
        return re.search(sets + b"|" + uses, content) is not None
