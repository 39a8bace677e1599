"""Reads test commands: what launches the runner, what it selects, and which options may change its results."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heal_check.runners import RUNNERS, Flags, runner

# Programs that run another one, each with those of its own options that take a value.
_WRAPPERS: dict[tuple[str, ...], str] = {
    ("env",): "-u -C", ("time",): "-f -o", ("nice",): "-n", ("nohup",): "", ("exec",): "", ("command",): "",
    ("stdbuf",): "-i -o -e", ("timeout",): "-s -k --signal --kill-after", ("xvfb-run",): "-s -n", ("cross-env",): "",
    ("uv", "run"): "--with -w --python -p --extra --group --project --directory --package --env-file "
    "--with-requirements",
    ("uvx",): "--with --from --python -p", ("poetry", "run"): "", ("pdm", "run"): "", ("pipenv", "run"): "",
    ("hatch", "run"): "", ("pixi", "run"): "-e", ("conda", "run"): "-n -p", ("coverage", "run"): "--source --rcfile",
    ("npx",): "-p --package", ("bunx",): "", ("npm", "exec"): "-w --workspace", ("pnpm", "exec"): "",
    ("pnpm", "dlx"): "",
    ("yarn", "run"): "", ("yarn", "exec"): "", ("yarn",): "--cwd", ("pnpm",): "-C --dir --filter -F",
    ("python",): "-W -X", ("node",): "-r --require --import --loader",
}  # fmt: skip


class Arguments(NamedTuple):
    selection: list[str]
    options: list[str]
    idle: bool


class Command(NamedTuple):
    """A command line that starts a known runner directly."""

    runner: str
    launcher: list[str]
    arguments: Arguments


def program_name(word: str) -> str:
    name = os.path.basename(word)
    if name.rstrip("0123456789.") in ("python", "pypy"):
        return "python"
    return name.partition("@")[0].removesuffix(".js").removesuffix(".mjs")


def unwrapped(words: Sequence[str]) -> Iterator[int]:
    """Each place at which a program starts, from the first wrapper to what is really run."""
    index = 0
    while index < len(words):
        yield index
        head = (program_name(words[index]), *words[index + 1 : index + 2])
        wrapper = next((key for key in (head, head[:1]) if key in _WRAPPERS), None)
        if wrapper is None or (wrapper == ("command",) and head[1:] in (("-v",), ("-V",))):
            return
        index += len(wrapper)
        while index < len(words) and (words[index].startswith("-") or is_assignment(words[index])):
            if wrapper in (("python",), ("node",)) and words[index] in ("-c", "-e", "-p"):
                return
            index += 2 if words[index] in _WRAPPERS[wrapper].split() else 1
        index += wrapper == ("timeout",) or (
            wrapper == ("pnpm",) and words[index : index + 1] == ["exec"]
        )


def recognise(words: Sequence[str]) -> Command | None:
    for index in unwrapped(words):
        name = program_name(words[index])
        for known in (key for key in RUNNERS if key == name or name == "py.test"):
            for program in runner(known).PROGRAMS:
                end = index + len(program)
                if [name, *words[index + 1 : end]] == list(program):
                    return Command(
                        known, list(words[:end]), split(runner(known).FLAGS, words[end:])
                    )
    return None


def split(flags: Flags, args: Sequence[str]) -> Arguments:
    """Sort a runner's arguments by meaning. Those that only change the display are dropped."""
    groups: dict[str, list[str]] = {"display": [], "selection": [], "idle": [], "other": []}
    pending = list(reversed(args))
    while pending:
        word = pending.pop()
        if not word.startswith("-") or word == "--":
            groups[flags.meaning.get(word, "selection")] += [word] * (word != "--")
            continue
        flag, joined, value = word.partition("=")
        if flags.bundled and word[1:2] != "-" and len(word) > 2 and word[:2] in flags.meaning:
            flag, joined, value = (
                word[:2],
                "=" * (word[:2] in flags.valued),
                word[2:].removeprefix("="),
            )
            pending += [f"-{value}"] * (not joined)
        unknown_pair = flag not in flags.meaning and pending and not _is_path_or_flag(pending[-1])
        if not joined and pending and (flag in flags.valued or unknown_pair):
            joined, value = "=", pending.pop()
        words = (
            [flag]
            if not joined
            else [f"{flag}={value}"]
            if word[1] == "-" or not flags.bundled
            else [flag, value]
        )
        groups[flags.meaning.get(flag, "other")] += words
    return Arguments(groups["selection"], groups["other"], bool(groups["idle"]))


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def _is_path_or_flag(word: str) -> bool:
    return word.startswith(("-", "./")) or "::" in word or ("test" in word and os.path.exists(word))
