"""Stands in for `go test`: runs it with -json, reports each test, and prints the usual text."""

from __future__ import annotations

import json
import os
import re
import subprocess
from typing import Any

from heal_check_channel import Channel

from shims import common, go_arguments, go_reach
from shims.go_package import Package

_IDLE = ("c", "n", "h", "help", "list", "bench", "fuzz")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")


def main(words: list[str]) -> int:
    go, *args = words
    if "-C" in args[:2]:
        index = args.index("-C")
        os.chdir(args[index + 1])
        del args[index : index + 2]
    args.remove("test")
    own = args
    if "-args" in args:
        own = args[: args.index("-args")]
    channel = common.connect()
    is_idle = any(go_arguments.option(own, name) is not None for name in _IDLE)
    if channel is None or is_idle or go_arguments.option(own, "run") == "^$":
        os.execv(go, [go, "test", *args])
    return _Run(channel, go, own).perform(args)


class _Run:
    def __init__(self, channel: Channel, go: str, args: list[str]) -> None:
        self._channel = channel
        self._go = go
        self._args = args
        self._as_json = go_arguments.is_on(args, "json")
        self._is_verbose = go_arguments.is_on(args, "v")
        self._packages: dict[str, Package] = {}
        self._builds: dict[str, str] = {}
        listing = common.output_of([go, "list", "-m", "-f", "{{.Path}}\t{{.Dir}}"])
        self._modules = dict(line.split("\t") for line in listing.splitlines() if "\t" in line)

    def perform(self, args: list[str]) -> int:
        can_wrap = go_arguments.option(self._args, "exec") is None
        version = common.output_of([self._go, "env", "GOVERSION"]).strip()
        is_filtered = go_arguments.option(self._args, "run") is not None
        self._channel.hello("go", version, args, filtered=is_filtered, holds=can_wrap)
        command = [self._go, "test", "-json"]
        if can_wrap:
            command += self._wrapper()
        pipe = subprocess.PIPE
        process = subprocess.Popen([*command, *args], stdout=pipe, stderr=pipe)
        errors = common.ErrorCopy(process.stderr)
        for line in process.stdout or ():
            self._read(line.decode(errors="replace"))
        code = common.exit_code(process)
        printed = errors.text()
        for name, package in self._packages.items():
            if package.is_broken:
                package.report_broken(self._build_output(name, package.failed_build, printed))
            if package.has_failure:
                go_reach.send(self._channel, self._go, self._args, package)
        if code and self._packages and not self._as_json and go_arguments.packages(self._args):
            common.emit("FAIL\n")
        return code

    def _wrapper(self) -> list[str]:
        """-exec switches the test cache off, so it is used only when there is a need."""
        channel = self._channel
        places = {test.partition("::")[0] for test in channel.watch}
        is_watched = any(os.path.isdir(f"{channel.plan['root']}/{place}") for place in places)
        if not (is_watched or channel.plan["tests"] or channel.plan["variables"]):
            return []
        if is_watched:
            listing = [self._go, "list", "-e", "-f", "{{.Dir}}", *go_arguments.tags(self._args)]
            folders = common.output_of([*listing, *go_arguments.packages(self._args)])
            common.keep(common.shared_file(channel, "folders"), folders.splitlines())
        return ["-exec", " ".join(f'"{word}"' for word in common.command_for("go_exec", channel))]

    def _read(self, line: str) -> None:
        event = _event(line)
        name = event.get("Package")
        if self._as_json:
            common.emit(line)
        elif self._is_verbose or not name:
            common.emit(event.get("Output", ""))
        not_built = _NOT_BUILT.match(line)
        if name:
            self._package(name).note(event)
        elif not_built:  # Older versions say so outside the JSON.
            self._package(not_built[1]).note({"Action": "fail"})
        elif "ImportPath" in event:
            built = event["ImportPath"]
            self._builds[built] = self._builds.get(built, "") + event.get("Output", "")

    def _package(self, name: str) -> Package:
        if name not in self._packages:
            prints = not self._as_json and not self._is_verbose
            run = go_arguments.option(self._args, "run") or ""
            self._packages[name] = Package(self._channel, self._folder_of(name), prints, run)
        return self._packages[name]

    def _folder_of(self, package: str) -> str:
        for module in sorted(self._modules, key=len, reverse=True):
            if (package + "/").startswith(module + "/"):
                return self._modules[module] + package[len(module) :]
        return os.getcwd()

    def _build_output(self, package: str, failed_build: str, printed: str) -> str:
        """Before Go 1.24, compile errors go to standard error, under the name of their package."""
        if failed_build:
            return self._builds.get(failed_build, "")
        sections = re.split(r"(?m)^(?=# )", printed)
        heading = re.compile(rf"# {re.escape(package)}(?:_test)?\s")
        return "".join(filter(heading.match, sections)) or printed


def _event(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except ValueError:
        event = None
    if isinstance(event, dict):
        return event
    return {"Output": line}
