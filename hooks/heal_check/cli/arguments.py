"""What the commands share: an argument parser that never exits 2, and JSON output."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import NoReturn

from heal_check.cli import COMMANDS
from heal_check.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, *, json: bool = False, usage: str | None = None) -> None:
        def formatter(prog: str) -> argparse.HelpFormatter:
            # Asking the terminal for its width would import shutil on every run.
            return argparse.HelpFormatter(prog, width=100)

        summary = COMMANDS[command.split()[0]]
        super().__init__(
            f"heal {command}",
            usage and f"heal {command} {usage}",
            f"{summary}.",
            formatter_class=formatter,
            allow_abbrev=False,
        )
        if json:
            self.add_argument("--json", action="store_true", help="print JSON")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n  {' '.join(self.format_usage().split())}")

    def with_command(self, argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
        """Our options, and the command that follows them."""
        self.add_argument(
            "command", nargs=argparse.REMAINDER, metavar="-- CMD", help="the command to run"
        )
        args = self.parse_args(argv)
        command = args.command[1:] if args.command[:1] == ["--"] else args.command
        if not command:
            self.error("give the command to run after --")
        return args, command


def between(low: float, high: float, kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(value: str) -> float:
        try:
            if low <= kind(value) <= high:
                return kind(value)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"must be a number from {low:g} to {high:g}, not {value!r}"
        )

    return convert


def words(value: str) -> str:
    if not value.strip():
        raise argparse.ArgumentTypeError("must say something")
    return value


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))
