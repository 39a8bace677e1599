"""Programs that only start another one, such as `env`, `uv run` and `npx`."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Launcher(NamedTuple):
    valued: str = ""
    """Those of its own options that take a value."""
    operands: int = 0
    """How many other words come before the program, such as the time that `timeout` allows."""
    final: str = ""
    """Options with which it starts no program."""
    separator: str = ""
    """A word up to which all arguments are its own."""


_UV_OPTIONS = """--with -w --python -p --extra --group --project --directory --package --env-file
    --with-requirements --with-editable --only-group --no-group --no-extra --index --index-url -i
    --default-index --extra-index-url --python-preference --resolution --exclude-newer --cache-dir
    --config-file --color --from"""
_FOLDER_OPTIONS = ("-C", "--directory", "--project", "--cwd", "--prefix")
_NODE_OPTIONS = "-r --require --import --loader --experimental-loader --env-file --conditions -C"

LAUNCHERS = {
    "env": Launcher("-u -C"),
    "time": Launcher("-f -o"),
    "nice": Launcher("-n"),
    "nohup": Launcher(),
    "exec": Launcher(),
    "command": Launcher(final="-v -V"),
    "stdbuf": Launcher("-i -o -e"),
    "timeout": Launcher("-s -k --signal --kill-after", operands=1),
    "gtimeout": Launcher("-s -k --signal --kill-after", operands=1),
    "unbuffer": Launcher(),
    "caffeinate": Launcher("-t -w"),
    "taskset": Launcher(operands=1, final="-p"),
    "xvfb-run": Launcher("-s -n"),
    "cross-env": Launcher(),
    "dotenv": Launcher("-e -f -v", separator="--"),
    "dotenv run": Launcher(),
    "dotenvx run": Launcher(separator="--"),
    "doppler run": Launcher(separator="--"),
    "op run": Launcher(separator="--"),
    "asdf exec": Launcher(),
    "volta run": Launcher("--node --npm --pnpm --yarn --env"),
    "rustup run": Launcher(operands=1),
    "go tool": Launcher(),
    "direnv exec": Launcher(operands=1),
    "mise exec": Launcher(separator="--"),
    "mise x": Launcher(separator="--"),
    "fnm exec": Launcher("--using"),
    "corepack": Launcher(),
    "rtk": Launcher(),
    "rtk proxy": Launcher(),
    "rtk test": Launcher(),
    "rtk err": Launcher(),
    "bundle exec": Launcher(),
    "spring": Launcher(),
    "composer exec": Launcher(),
    "uv run": Launcher(_UV_OPTIONS),
    "uvx": Launcher(_UV_OPTIONS),
    "pipx run": Launcher("--spec --python"),
    "poetry run": Launcher(),
    "pdm run": Launcher(),
    "pipenv run": Launcher(),
    "hatch run": Launcher(),
    "pixi run": Launcher("-e"),
    "conda run": Launcher("-n --name -p --prefix"),
    "mamba run": Launcher("-n --name -p --prefix"),
    "micromamba run": Launcher("-n --name -p --prefix"),
    "coverage run": Launcher("--source --rcfile --omit --include --data-file --concurrency"),
    "npx": Launcher("-p --package"),
    "bunx": Launcher(),
    "bun x": Launcher(),
    "bun run": Launcher("--cwd --filter -F"),
    "npm exec": Launcher("-w --workspace"),
    "npm x": Launcher("-w --workspace"),
    "pnpm exec": Launcher(),
    "pnpm dlx": Launcher(),
    "pnpm": Launcher("-C --dir --filter -F"),
    "yarn run": Launcher(),
    "yarn dlx": Launcher("-p --package"),
    "yarn exec": Launcher(),
    "yarn workspace": Launcher(operands=1),
    "yarn": Launcher("--cwd"),
    "c8": Launcher("-r --reporter"),
    "nyc": Launcher("-r --reporter"),
    "php": Launcher("-d", final="-r"),
    "python": Launcher("-W -X", final="-c"),
    "node": Launcher(_NODE_OPTIONS, final="-c -e -p --test --run"),
}


def program_name(word: str) -> str:
    """A program's name, without its folder, version or ending."""
    name = os.path.basename(word).removeprefix("-m")  # As in `python -mpytest`.
    if name.removesuffix("t").rstrip("0123456789.") in ("python", "pypy"):
        return "python"
    return name.partition("@")[0].removesuffix(".js").removesuffix(".mjs")


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def unwrapped(words: Sequence[str]) -> Iterator[int]:
    """Each place at which a program starts, from the first launcher to what is really run."""
    index: int | None = 0
    while index is not None and index < len(words):
        yield index
        index = _next_program(words, index)


def _next_program(words: Sequence[str], start: int) -> int | None:
    """Where the program is that the one at `start` launches, if it is a launcher."""
    name, index = _launcher_at(words, start)
    launcher = LAUNCHERS.get(name)
    if launcher is None:
        return None
    if launcher.separator and launcher.separator in words[index:]:
        return words.index(launcher.separator, index) + 1
    while index < len(words) and (words[index].startswith("-") or is_assignment(words[index])):
        if words[index] in launcher.final.split():
            return None
        if name == "python" and words[index].startswith("-m") and words[index] != "-m":
            return index
        if words[index] in launcher.valued.split():
            index += 1
        index += 1
    if name == "pnpm" and "exec" in words[index : index + 1]:
        index += 1  # As in `pnpm --filter web exec vitest`.
    return index + launcher.operands


def _launcher_at(words: Sequence[str], start: int) -> tuple[str, int]:
    """A program's name, with its subcommand if that makes it a launcher, and where that ends."""
    program = program_name(words[start])
    index = start + 1
    while index < len(words) and words[index].startswith("-"):  # As in `uv --directory api run`.
        if words[index] in _FOLDER_OPTIONS:
            index += 1
        index += 1
    with_subcommand = " ".join([program, *words[index : index + 1]])
    if index < len(words) and with_subcommand in LAUNCHERS:
        return with_subcommand, index + 1
    return program, start + 1
