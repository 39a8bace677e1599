"""What can be known of a Rust test binary: its tests, their ids, and their reach."""

from __future__ import annotations

import mmap
import os
import re
from typing import Any

from heal_check_channel import Channel

from shims import common
from shims.cargo import folders_of

_VALUED = ("--skip", "--test-threads", "--color", "--format", "--logfile", "--shuffle-seed", "-Z")
_PANIC = re.compile(r"(?ms)panicked at ([^\n]+?):(\d+):\d+:\n(.*?)(?=^note: |^stack backtrace|\Z)")
_PLACED_MODULE = (
    r'#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[[^\]]*\]\s*)*(?:pub(?:\([^)]*\))?\s+)?mod\s+(\w+);'
)
_TEST_START = r"^\s*(?:pub\s+)?(?:async\s+)?fn\s"


def without_filters(args: list[str]) -> list[str]:
    """The harness's arguments, less those that choose tests by name."""
    kept = []
    for before, word in zip(["", *args], args):
        is_a_filter = not word.startswith("-") and before not in _VALUED
        if not (is_a_filter or before == "--skip" or word.startswith(("--skip", "--exact"))):
            kept.append(word)
    return kept


class Binary:
    def __init__(self, channel: Channel, path: str) -> None:
        self._channel = channel
        self._path = path
        self.workspace = common.recall(common.shared_file(channel, "workspace"))
        # The compiler lists a crate's sources beside the binary, the crate's root first.
        rule = common.read(f"{path}.d").partition("\n")[0].partition(": ")[2]
        names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |\S)+", rule)]
        self._sources = [os.path.normpath(os.path.join(self.workspace["top"], n)) for n in names]
        self._placed: dict[str, dict[str, str]] = {}

    def has_usual_harness(self) -> bool:
        """A doctest's binary lists no sources, and a harness of its own may know no `--list`."""
        if not self._sources:
            return False
        with open(self._path, "rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with content:
            return content.find(b"RUST_TEST_THREADS") >= 0

    def choose(self, args: list[str]) -> tuple[list[str], list[str]]:
        """The names of the tests that these arguments run, and of those that they ignore."""
        if os.environ.get("NEXTEST") and "--exact" in args:
            return [word for word in args if not word.startswith("-")][:1], []
        names = self._list(args)
        if "--ignored" in args or "--include-ignored" in args:
            return names, []
        ignored = self._list([*args, "--ignored"])
        return [name for name in names if name not in ignored], ignored

    def _list(self, args: list[str]) -> list[str]:
        return re.findall(r"(?m)^(.+): test$", common.output_of([self._path, "--list", *args]))

    def id(self, name: str) -> str:
        """The file of the innermost module that has one, and the rest of the name."""
        parts = name.replace("r#", "").split("::")  # As in `mod r#type`, whose file is type.rs.
        file = self._sources[0]
        folder = os.path.dirname(file)
        rest = parts
        for depth, module in enumerate(parts[:-1], start=1):
            folder = f"{folder}/{module}"
            placed = self._placed_modules(file).get(module, "")
            for candidate in (placed, f"{folder}.rs", f"{folder}/mod.rs"):
                if candidate in self._sources[1:]:
                    file = candidate
                    rest = parts[depth:]
                    break
            if file == placed:
                folder = os.path.dirname(file)
        return "::".join([self._channel.relative(file), *rest])

    def _placed_modules(self, file: str) -> dict[str, str]:
        """The file of each module that this one declares with a `#[path]`."""
        if file not in self._placed:
            self._placed[file] = {
                module: os.path.normpath(os.path.join(os.path.dirname(file), path))
                for path, module in re.findall(_PLACED_MODULE, common.read(file))
            }
        return self._placed[file]

    def failure(self, name: str, output: str) -> dict[str, Any]:
        """The fields of a result, from what the test printed."""
        panic = _PANIC.search(output)
        if panic is None:
            return {"error": "failed", "message": output.strip()[-1000:] or "it failed"}
        fields: dict[str, Any] = {"error": "panic", "message": panic[3].strip()[:1000]}
        path = os.path.join(self.workspace["top"], panic[1])
        line = int(panic[2])
        if common.is_the_projects(self._channel, path):
            file = self._channel.relative(path)
            fields.update(where=[path, line], frame=f"{file}:{line}")
            above = "\n".join(common.read(path).split("\n")[:line])
            if re.findall(r"\bfn\s+(\w+)", above)[-1:] == name.split("::")[-1:]:
                fields["position"] = common.position(path, line, _TEST_START)
        return fields

    def send_reach(self) -> str:
        """Its package, whose folder is the working one, and that package's path dependencies."""
        channel = self._channel
        known = self.workspace["packages"]
        packages = [os.getcwd()]
        for package in packages:
            packages += [path for path in known.get(package, ()) if path not in packages]
        folders = [folder for package in packages for folder in folders_of(package)]
        files = [*self._sources, *(f"{self.workspace['top']}/Cargo.{e}" for e in ("toml", "lock"))]
        return channel.share_reach(
            {
                "folders": self._relative(folders),
                "files": self._relative([file for file in files if os.path.isfile(file)]),
                "complete": all(package in known for package in packages),
            }
        )

    def _relative(self, paths: list[str]) -> list[str]:
        ours = [path for path in paths if common.is_the_projects(self._channel, path)]
        return sorted({self._channel.relative(path) for path in ours})
