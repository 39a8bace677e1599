"""Stands in for `cargo test` and `cargo nextest run`, and puts a probe around each binary."""

from __future__ import annotations

import json
import os
import re
from typing import Any

from shims import common

_IDLE = ("-h", "--help", "--no-run", "--list")
_TEST = re.compile(r"#\[[\w:]*test\b[^{]*?\bfn\s+(\w+)")
_BUILD_FOLDERS = ("target", "node_modules")


def main(words: list[str]) -> int:
    cargo, *args = words
    toolchain = [word for word in args[:1] if word.startswith("+")]
    runner = "cargo"
    size = len(toolchain) + 1
    if args[len(toolchain)] == "nextest":
        runner = "nextest"
        size += 1
    own = args[size:]
    channel = common.connect()
    if channel is None or any(word in _IDLE for word in own) or _has_own_runner(own):
        os.execv(cargo, [cargo, *args])
    version = common.output_of([cargo, *toolchain, "--version"]).strip()
    channel.hello(runner, version, own)
    workspace = _workspace([cargo, *toolchain], own)
    if any(".rs::" in test for test in channel.watch):
        workspace["matching"] = _count_matching(workspace, own)
    common.keep(common.shared_file(channel, "workspace"), workspace)
    wrapper = json.dumps(common.command_for("cargo_exec", channel), ensure_ascii=False)
    ours = ["--config", f"target.'cfg(all())'.runner={wrapper}"]
    if channel.plan["tests"] and not any("fail-fast" in word for word in own):
        ours.append("--no-fail-fast")
    os.execv(cargo, [cargo, *args[:size], *ours, *own])


def _has_own_runner(args: list[str]) -> bool:
    """Whether the project starts its binaries in a way of its own. cargo allows only one."""
    folder = os.getcwd()
    folders = [os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "/.cargo"]
    while folder != "/":
        folders.append(f"{folder}/.cargo")
        folder = os.path.dirname(folder)
    files = [f"{each}/{name}" for each in folders for name in ("config", "config.toml")]
    settings = "\n".join([*args, *map(common.read, files)])
    has_general = re.search(r"(?s)target\.['\"]cfg\([^\[]*?\brunner\s*=", settings) is not None
    return has_general or any(re.fullmatch(r"CARGO_TARGET_\w+_RUNNER", name) for name in os.environ)


def _workspace(cargo: list[str], args: list[str]) -> dict[str, Any]:
    """Its top folder, and for each package's folder those of its path dependencies."""
    command = [*cargo, "metadata", "--no-deps", "--offline", "--format-version=1"]
    manifest = re.search(r"--manifest-path[=\0]([^\0]+)", "\0".join(args))
    if manifest:
        command.append(f"--manifest-path={manifest[1]}")
    metadata = json.loads(common.output_of(command) or "{}")
    packages = {}
    for package in metadata.get("packages", ()):
        paths = [each["path"] for each in package["dependencies"] if "path" in each]
        packages[os.path.dirname(package["manifest_path"])] = paths
    return {"top": metadata.get("workspace_root", os.getcwd()), "packages": packages}


def folders_of(package: str) -> list[str]:
    """A package's folders, less its build and the packages inside it."""
    found = []
    for folder, below, files in os.walk(package):
        if folder != package and "Cargo.toml" in files:
            below.clear()
            continue
        below[:] = [name for name in below if name not in _BUILD_FOLDERS and name[0] != "."]
        found.append(folder)
    return found


def _count_matching(workspace: dict[str, Any], args: list[str]) -> int:
    """How many test functions a filter may pick. No binary knows what the others will run."""
    endings = [word.rpartition("::")[2] for word in args if re.fullmatch(r"[\w:]+", word)]
    names = []
    for package in workspace["packages"]:
        for folder in folders_of(package):
            for file in os.listdir(folder):
                if file.endswith(".rs"):
                    names += _TEST.findall(common.read(f"{folder}/{file}"))
    return sum(not endings or any(ending in name for ending in endings) for name in names)
