"""The reach of a Go package's tests: the packages that they import, and the files in their log."""

from __future__ import annotations

import os
import re

from heal_check_channel import Channel

from shims import common, go_arguments
from shims.go_package import Package

# Code is listed too, since git may ignore some that is generated.
_INPUTS = ("GoFiles", "CgoFiles", "EmbedFiles", "TestEmbedFiles", "EmbedPatterns")
_FORMAT = (
    '{{if not .Standard}}{{.Dir}}\t{{with .Module}}{{.GoMod}}{{end}}\t{{join .Imports " "}}\t'
    + "\t".join("{{join ." + field + ' "\\t"}}' for field in _INPUTS)
    + "{{end}}"
)
_NOT_FOUND = re.compile(r"\b(?:open|stat|lstat|fork/exec) (\S+): no such file or directory")


def log_file(channel: Channel, package: str) -> str:
    """Where a test binary lists what it opened, as it does for go's own cache."""
    return common.shared_file(channel, "log", package)


def send(channel: Channel, go: str, args: list[str], package: Package) -> None:
    listing = [go, "list", "-e", "-deps", "-test", "-f", _FORMAT, *go_arguments.tags(args), "."]
    rows = [line.split("\t") for line in common.output_of(listing, package.folder).splitlines()]
    rows = [row for row in rows if len(row) > 3 and common.is_the_projects(channel, row[0])]
    folders = {package.folder}
    paths: set[str] = set()
    for folder, _, names in os.walk(f"{package.folder}/testdata"):
        folders.add(folder)
        paths.update(f"{folder}/{name}" for name in names)
    for folder, manifest, _, *inputs in rows:
        folders.add(folder)
        paths.update(_input_path(folder, name) for name in filter(None, [manifest, *inputs]))
    # A first failure has no log, so only its error says what it looked for.
    for name in _NOT_FOUND.findall("\n".join(package.errors)):
        paths.add(os.path.normpath(os.path.join(package.folder, name)))
    log = common.read(log_file(channel, package.id))
    opened, looked_at = _read_log(log, package.folder)
    folders.update(filter(os.path.isdir, opened))
    paths = {path for path in paths | opened | looked_at if common.is_the_projects(channel, path)}
    starts_programs = any("os/exec" in row[2].split() for row in rows) or any(
        os.path.isfile(path) and os.access(path, os.X_OK) for path in opened
    )
    channel.send(
        "reach",
        id=common.key(channel, package.id),
        files=sorted(channel.relative(path) for path in paths if os.path.isfile(path)),
        missing=sorted(channel.relative(path) for path in paths if not os.path.exists(path)),
        folders=sorted(
            channel.relative(path) for path in folders if common.is_the_projects(channel, path)
        ),
        complete=bool(rows and log) and not starts_programs and not package.crashed,
    )


def _input_path(folder: str, name: str) -> str:
    """A `go:embed` pattern stands for the folder before its first wildcard."""
    name = re.sub(r"^all:", "", name)
    before_wildcard = re.sub(r"[^/]*[*?[].*", "", name)
    return os.path.normpath(os.path.join(folder, before_wildcard))


def _read_log(log: str, folder: str) -> tuple[set[str], set[str]]:
    """The paths that were opened, and those that were only looked at."""
    found: dict[str, set[str]] = {"open": set(), "stat": set()}
    for line in log.splitlines():
        action, _, name = line.partition(" ")
        if action == "chdir":
            folder = name
        elif action in found:
            found[action].add(os.path.normpath(os.path.join(folder, name)))
    return found["open"], found["stat"]
