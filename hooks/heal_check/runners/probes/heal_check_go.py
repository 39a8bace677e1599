"""Stands in for `go test`: runs it with -json, reports each test to heal, and prints the usual text again.

`test GO ARGS...` is the shim. `exec FOLDER SESSION BINARY ARGS...` is what `go test -exec` starts for each package.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from typing import Any

from heal_check_channel import Channel

_PROGRESS = re.compile(r"=== (?:RUN|PAUSE|CONT|NAME|ATTR)\b")
_IDLE = ("c", "n", "h", "help", "list", "bench", "fuzz")


def _option(args: list[str], name: str) -> str | None:
    """An option's value: "" for a bare flag at the end, None if it is absent."""
    found = None
    for index, word in enumerate(args):
        flag, joined, value = word.partition("=")
        if flag in ("-" + name, "--" + name, "-test." + name):
            found = value if joined else "".join(args[index + 1 : index + 2])
    return found


def _pattern(test: str) -> str:
    return "/".join(
        "^" + re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) + "$" for name in test.split("::")[1:]
    )


def _selected(pattern: str, names: list[str]) -> bool:
    """Whether -run picks a test. Each level of the pattern matches one level of the name."""
    try:
        options = [pattern] if "(" in pattern else pattern.split("|")
        return any(
            all(re.search(part, name) for part, name in zip(option.split("/"), names))
            for option in options
        )
    except re.error:
        return True


class _Package:
    """One package's events. Passes wait for its end, which may show them to be cached or beside the point."""

    def __init__(self, channel: Channel, folder: str, show: bool, depth: int) -> None:
        self._channel, self._folder, self._show, self._depth = channel, folder, show, depth
        self._id = channel.relative(folder)
        self._output: dict[str, list[str]] = {"": []}
        self._ended: dict[str, tuple[str, float]] = {}
        self._paused: set[str] = set()
        self._cached = False

    def event(self, event: dict[str, Any], build_output: str) -> None:
        action, name = event["Action"], event.get("Test", "")
        if action == "output":
            self._output.setdefault(name, []).append(event["Output"])
            del self._output[name][2000:-2000]
            self._cached |= not name and "\t(cached)" in event["Output"]
        elif action in ("run", "cont", "pause"):
            self._output.setdefault(name, [])
            (self._paused.add if action == "pause" else self._paused.discard)(name)
            self._channel.send("end" if action == "pause" else "start", test=self._test(name))
        elif action in ("pass", "fail", "skip") and name:
            self._ended[name] = action, event.get("Elapsed", 0)
            self._channel.send("end", test=self._test(name))
            if action == "fail" and not any(
                self._ended.get(child, ("",))[0] == "fail" for child in self._children(name)
            ):
                self._fail(name, "failed", "".join(self._output[name]))
            if action == "fail" and "/" not in name:
                self._print(self._render(name, ""))
        elif action in ("pass", "fail", "skip"):
            self._finish(action == "fail", build_output)

    def _test(self, name: str) -> str:
        return "::".join([self._id, *name.split("/")]) if name else self._id

    def _children(self, name: str) -> list[str]:
        return [other for other in self._output if other.startswith(name + "/")]

    def _print(self, content: str) -> None:
        if self._show:
            _emit(content)

    def _render(self, name: str, indent: str) -> str:
        lines = [line for line in self._output[name] if not _PROGRESS.match(line)]
        verdict = [line.lstrip() for line in lines if line.lstrip().startswith("--- FAIL: " + name)]
        text = "".join(
            indent + line
            for line in verdict + [line for line in lines if line.lstrip() not in verdict]
        )
        failed = [
            child for child in self._children(name) if self._ended.get(child, ("",))[0] == "fail"
        ]
        direct = [
            child for child in failed if not any(child.startswith(other + "/") for other in failed)
        ]
        return text + "".join(self._render(child, indent + "    ") for child in direct)

    def _fail(self, name: str, result: str, output: str, broken: bool = False) -> None:
        lines = [
            line.strip()
            for line in output.splitlines()
            if line.strip() and not re.match(r"\s*(?:===|---|#) ", line)
        ]
        panic = next((line for line in lines if line.startswith(("panic:", "fatal error:"))), None)
        places = [
            (os.path.join(self._folder, file), int(line))
            for file, line in re.findall(r"([^\s:]+\.go):(\d+)", output)
        ]
        ours = [place for place in places if place[0].startswith(self._channel.plan["root"])]
        self._channel.send(
            "result",
            test=self._test(name),
            result="timeout" if panic and "test timed out" in panic else result,
            error="panic" if panic else "build" if broken else "failed",
            message=panic or "\n".join(lines[:8] if broken else lines[-8:]),
            where=ours[0 if panic or broken else -1] if ours else None,
            seconds=self._ended.get(name, ("", 0))[1],
            broken=broken,
        )

    def _finish(self, failed: bool, build_output: str) -> None:
        unfinished = [name for name in self._output if name and name not in self._ended]
        stray = "".join(
            line
            for name in (*unfinished, "")
            for line in self._output[name]
            if not _PROGRESS.match(line)
        )
        self._print(
            stray
            if failed
            else "".join(line for line in self._output[""] if re.match(r"ok  |\?   ", line))
        )
        blamed = [
            name
            for name in unfinished
            if name not in self._paused and not set(self._children(name)) & set(unfinished)
        ]
        for name in (
            unfinished
        ):  # A panic in a goroutine, or go's own timeout, leaves a test with no result.
            self._channel.send("end", test=self._test(name))
        for name in blamed:
            self._fail(name, "error", stray)
        if failed and not blamed and all(action != "fail" for action, _ in self._ended.values()):
            self._fail("", "error", build_output + stray, broken=True)
            return
        if self._id in self._channel.watch and (self._ended or not failed):
            self._channel.send("loaded", test=self._id)
        for name, (action, seconds) in self._ended.items():
            below = [self._ended.get(child, ("",))[0] for child in self._children(name)]
            if action == "fail" or (not below and name.count("/") + 1 < self._depth):
                continue  # With a subtest filter that matches nothing, the parent still passes.
            ran = action == "pass" and not self._cached and (not below or "pass" in below)
            partly = bool(below) and name.count("/") + 1 < self._depth
            self._channel.send(
                "result",
                test=self._test(name),
                result="passed" if ran and not partly else "skipped",
                seconds=seconds,
            )


def _emit(content: str) -> None:
    sys.stdout.buffer.write(content.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _folder_of(package: str, modules: list[list[str]]) -> str:
    for path, folder in modules:
        if (package + "/").startswith(path + "/"):
            return folder + package[len(path) :]
    return os.getcwd()


def _test(go: str, args: list[str]) -> int:
    if args[0] == "-C" or args[1:2] == ["-C"]:
        index = args.index("-C")
        os.chdir(args[index + 1])
        del args[index : index + 2]
    args, folder = args[1:], os.environ.pop("HEAL_PROBE")
    own = args[: args.index("-args")] if "-args" in args else args
    run = _option(own, "run")
    try:
        channel = (
            None
            if run == "^$" or any(_option(own, name) is not None for name in _IDLE)
            else Channel(folder)
        )
    except (OSError, ValueError):
        channel = None
    if channel is None:
        os.execv(go, [go, "test", *args])
    listing = subprocess.run(
        [go, "list", "-m", "-f", "{{.Path}}\t{{.Dir}}"], capture_output=True, text=True
    ).stdout
    modules = sorted(
        (line.split("\t") for line in listing.splitlines() if "\t" in line),
        key=lambda row: -len(row[0]),
    )
    version = subprocess.run(
        [go, "env", "GOVERSION"], capture_output=True, text=True
    ).stdout.strip()
    can_wrap = _option(own, "exec") is None
    channel.hello("go", version, args, filtered=run is not None, holds=can_wrap)
    plan, places = channel.plan, {test.partition("::")[0] for test in channel.watch}
    watched = any(os.path.isdir(os.path.join(plan["root"], place)) for place in places)
    wrapper = " ".join(
        f'"{word}"'
        for word in (sys.executable, "-E", "-S", __file__, "exec", folder, channel.session)
    )
    # -exec switches the test cache off, so it is used only when there is something to hold back or hand out.
    extra = (
        ["-exec", wrapper]
        if can_wrap and (watched or next(iter(plan["tests"]), None) or plan["variables"])
        else []
    )
    as_json, verbose = ("-" + name in own or f"-{name}=true" in own for name in ("json", "v"))
    depth = len((next(iter(plan["tests"]), None) or "").split("::")) - 1 or (
        1 if not run or "|" in run else len(run.rstrip("/").split("/"))
    )
    process = subprocess.Popen([go, "test", "-json", *extra, *args], stdout=subprocess.PIPE)
    packages: dict[str, _Package] = {}
    builds: dict[str, str] = {}
    for line in process.stdout or ():
        try:
            event = json.loads(line)
        except ValueError:
            event = {"Output": line.decode(errors="replace")}
        name = event.get("Package")
        _emit(
            line.decode(errors="replace")
            if as_json
            else event.get("Output", "")
            if verbose or not name
            else ""
        )
        if name:
            if name not in packages:
                packages[name] = _Package(
                    channel, _folder_of(name, modules), not as_json and not verbose, depth
                )
            packages[name].event(event, builds.get(event.get("FailedBuild", ""), ""))
        elif "ImportPath" in event:
            builds[event["ImportPath"]] = builds.get(event["ImportPath"], "") + event.get(
                "Output", ""
            )
    code = process.wait()
    if code and packages and not as_json and any(not word.startswith("-") for word in own):
        _emit("FAIL\n")
    return code


def _declared() -> list[str]:
    names = []
    for file in os.listdir("."):
        if file.endswith("_test.go"):
            with open(file, encoding="utf-8", errors="replace") as source:
                names += re.findall(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", source.read())
    return [name for name in names if name != "TestMain"]


def _exec(folder: str, session: str, command: list[str]) -> int:
    channel = Channel(folder, session)
    package, only = channel.relative("."), next(iter(channel.plan["tests"]), None)
    if only and only.partition("::")[0] != package:
        return 0
    run = _pattern(only) if only else _option(command, "run") or ""
    picked = [name for name in _declared() if _selected(run, [name])]
    wanted = [
        t
        for t in channel.watch
        if t.startswith(package + "::")
        and t.split("::")[1] in picked
        and _selected(run, t.split("::")[1:])
    ]
    alone = (
        len(picked) == len(wanted) == 1
        and bool(run)
        and run.count("/") + 1 >= wanted[0].count("::")
    )
    held = (
        channel.ask("select", tests=wanted, alone=alone, before={}).get("hold", [])
        if wanted
        else []
    )
    skip = "|".join(filter(None, [_option(command, "skip"), *map(_pattern, held)]))
    stop = channel.take_database(package) or channel.confirm_database(worker=package)
    if stop:
        _emit(f"heal: {stop}\n")
        return 69
    ours = ["-test.run=" + run] * bool(run) + ["-test.skip=" + skip] * bool(skip)
    rest = [word for word in command[1:] if not word.startswith(("-test.run=", "-test.skip="))]
    os.execv(command[0], [command[0], *ours, *rest])


if __name__ == "__main__":
    try:
        sys.exit(
            _test(sys.argv[2], sys.argv[3:])
            if sys.argv[1] == "test"
            else _exec(sys.argv[2], sys.argv[3], sys.argv[4:])
        )
    except KeyboardInterrupt:
        sys.exit(130)
