"""`heal hash`."""

from heal_check import hashing
from heal_check.git.repo import Repo


def main(argv: list[str]) -> int:
    if not argv:  # Importing argparse would take as long as the hash.
        print(hashing.take(Repo()).tree)
        return 0
    from heal_check.cli.arguments import Parser, print_json

    Parser("hash", json=True).parse_args(argv)
    snapshot = hashing.take(Repo())
    print_json({"tree": snapshot.tree, "head": snapshot.head})
    return 0
