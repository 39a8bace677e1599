"""`heal env`."""

import sys

from heal_check import text
from heal_check.cli.arguments import Parser
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install.typed import stubs


def main(argv: list[str]) -> int:
    Parser("env").parse_args(argv)
    try:
        repo = Repo()
    except UsageError:  # The exports serve every repository, so a shell's profile may ask for them.
        repo = None
    sys.stdout.buffer.write(text.raw(stubs.install(repo)))
    return 0
