"""`heal doctor`."""

from collections.abc import Iterator

from heal_check import errors
from heal_check.agents.setup import doctor as agents
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.install.doctor import hooks, runners, stores
from heal_check.install.doctor.diagnosis import Diagnosis


def main(argv: list[str]) -> int:
    args = Parser("doctor", json=True).parse_args(argv)
    found = []
    for diagnosis in _diagnose(Context()):
        found.append(diagnosis)
        if not args.json:
            print(diagnosis.to_text(), flush=True)
    if args.json:
        print_json({"checks": [diagnosis.to_json() for diagnosis in found]})
    return errors.NO if any(diagnosis.ok is False for diagnosis in found) else 0


def _diagnose(context: Context) -> Iterator[Diagnosis]:
    yield stores.snapshots(context)
    yield from hooks.diagnose(context)
    yield from runners.diagnose(context)
    yield from stores.databases(context)
    yield from stores.ledger(context)
    yield from agents.diagnose(context)
