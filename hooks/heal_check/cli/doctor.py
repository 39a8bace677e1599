"""`heal doctor`."""

from itertools import chain

from heal_check.agents import doctor as agent_doctor
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.install import doctor


def main(argv: list[str]) -> int:
    args = Parser("doctor", json=True).parse_args(argv)
    context, found = Context(), []
    for each in chain(doctor.diagnose(context), agent_doctor.diagnose(context)):
        found.append(each)
        if not args.json:
            label = {True: "ok", False: "FAIL", None: "note"}[each.ok]
            print(
                f"{label:<5} {each.subject}: {each.detail}"
                + f"\n      To mend: {each.mend}" * bool(each.mend),
                flush=True,
            )
    if args.json:
        print_json({"checks": [each._asdict() for each in found]})
    return int(any(each.ok is False for each in found))
