"""Ignored builds. A borrowed one was made from the working tree, so another tree needs its own."""

import os
from collections.abc import Callable, Iterable

from heal_check import languages, paths, text
from heal_check.context import Context
from heal_check.execution.scratch.folder import Scratch
from heal_check.languages.toolchain import Build
from heal_check.runners import signature
from heal_check.runners.process import supervise

_NATIVE = (".so", ".dylib", ".node", ".wasm")
_NATIVE_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".zig", ".f90")
_BUILD_SECONDS = 600


class Builds:
    def __init__(self, context: Context, tick: Callable[[], object] | None) -> None:
        self._context = context
        self._tick = tick or (lambda: None)
        self._loaded: dict[str, str] = {}
        """For each build that has been stale, one of its files that the tests load."""
        self._distrusted: set[str] = set()

    def outdated(self, scratch: Scratch) -> list[tuple[str, str]]:
        """Each build that the last run loaded and that is older than a source, with that source."""
        root = self._context.root
        newest: dict[str, str] = {}
        for path, holder in loaded(scratch).items():
            if not _was_rebuilt(scratch, path):
                newest[holder] = max(path, newest.get(holder, path), key=lambda p: _time(root, p))
        project = self._context.project()
        found = []
        for holder, path in newest.items():
            sources = [
                source
                for source in _likely_sources(path, holder, project.tree.files())
                if _time(root, source) > _time(root, path) and not project.is_test_file(source)
            ]
            if sources:
                found.append((holder, max(sources, key=lambda source: _time(root, source))))
        return found

    def distrust(self, holders: Iterable[str]) -> None:
        """Have builds made again before each run, even if no source differs."""
        for holder in holders:
            self._loaded.setdefault(holder, holder)
            self._distrusted.add(holder)

    def notice_stale(self, scratch: Scratch) -> bool:
        """After a run: whether it loaded a further build whose sources differ in this tree."""
        known = len(self._loaded)
        for path, holder in loaded(scratch).items():
            if holder in self._loaded or _was_rebuilt(scratch, path):
                continue
            if self._changed_sources(scratch, path, holder):
                self._loaded[holder] = path
        return len(self._loaded) > known

    def renew(self, scratch: Scratch) -> str | None:
        """Before a run: build again what the tests load. Returns why that failed, if it did."""
        # What is found later is a dependency of what was found earlier.
        for holder, path in reversed(self._loaded.items()):
            if holder not in self._distrusted and not self._changed_sources(scratch, path, holder):
                continue
            if problem := self._build(scratch, holder):
                return f"{text.name(holder)} was built from the working tree, and {problem}"
            scratch.forget_reads()
        return None

    def _changed_sources(self, scratch: Scratch, path: str, holder: str) -> list[str]:
        sources = sources_of(path, holder, sorted(scratch.differing))
        if not sources:
            return []
        project = self._context.project()
        return [source for source in sources if not project.is_test_file(source)]

    def _build(self, scratch: Scratch, holder: str) -> str | None:
        build = _nearest_build(scratch, holder)
        if build is None:
            return "there is no build script to make it again"
        finished = supervise(
            build.command,
            scratch.environ(),
            cwd=f"{scratch.root}/{build.folder}",
            timeout=_BUILD_SECONDS,
            echo=None,
            tick=self._tick,
        )
        if finished.interrupted:
            raise KeyboardInterrupt
        if finished.code:
            said, _ = signature.from_output(finished.output, finished.code)
            command = text.shell(build.command)
            return f"`{command}` fails on the other tree ({self._context.redact(said)})"
        return None


def loaded(scratch: Scratch) -> dict[str, str]:
    """The borrowed files that the last run read, each with the ignored folder that holds it.

    Installed dependencies are left out.
    """
    found = {}
    for read in sorted(scratch.reads()):
        path = _path_in_tree(scratch, read)
        holder = scratch.ignored.holder(path) if path else None
        if path and holder and not scratch.ignored.is_installation(holder):
            found[path] = holder
    return found


def sources_of(built: str, holder: str, candidates: Iterable[str]) -> list[str]:
    """Those of the candidates from which an ignored file may have been built.

    `holder` is the ignored folder that it lies in, or the file itself.
    """
    if built.endswith(_NATIVE):
        return [path for path in candidates if path.endswith(_NATIVE_SOURCES)]
    endings = tuple(each for tools in languages.toolchains() for each in tools.bundled_from(built))
    if endings and built != holder:
        package = os.path.dirname(holder)
        beside = (path for path in candidates if not package or paths.is_inside(path, package))
        return [path for path in beside if path.endswith(endings)]
    if languages.of(built) is None:
        return []
    # A generator names its output after its input: api.ts gives api.js, and api.proto api_pb2.py.
    return [path for path in candidates if path != built and _is_named_after(built, path)]


def _likely_sources(built: str, holder: str, candidates: Iterable[str]) -> list[str]:
    """A file's time is a weak sign, so a package's scripts and config are left out."""
    return [
        source
        for source in sources_of(built, holder, candidates)
        if built.endswith(_NATIVE) or "/src/" in f"/{source}" or _stem(source) in _stem(built)
    ]


def _time(root: str, path: str) -> float:
    try:
        return os.path.getmtime(f"{root}/{path}")
    except OSError:
        return 0.0


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _nearest_build(scratch: Scratch, holder: str) -> Build | None:
    for folder in reversed([".", *paths.parents(holder)]):
        for toolchain in languages.toolchains():
            if build := toolchain.build(folder, scratch.folders):
                return build
    return None


def _is_named_after(built: str, source: str) -> bool:
    built_stem, _, built_ending = os.path.basename(built).partition(".")
    stem, _, ending = os.path.basename(source).partition(".")
    return bool(stem) and ending != built_ending and f"{built_stem}_".startswith(f"{stem}_")


def _path_in_tree(scratch: Scratch, read: str) -> str | None:
    # What is very large is only linked, so a witness may name it by the working tree.
    for root in (scratch.root, scratch.repo.root):
        if read.startswith(root + "/"):
            return os.path.normpath(read[len(root) + 1 :])
    return None


def _was_rebuilt(scratch: Scratch, path: str) -> bool:
    """Whether the test command makes the file itself. A borrowed copy has its original's time."""
    return _time(scratch.root, path) != _time(scratch.repo.root, path)
