"""`heal db`."""

from heal_check import system, text
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.diagnosis import leaks
from heal_check.errors import NO, UNREACHABLE, Refused, Unreachable, UsageError
from heal_check.stores import Report, Store

_ACTIONS = "status | reset [--undo] | adopt | exec -- CMD | leaks -- CMD"


def main(argv: list[str]) -> int:
    action = argv[0] if argv else ""
    if action in ("exec", "leaks"):
        args, command = Parser(f"db {action}", json=action == "leaks").with_command(argv[1:])
        context = Context()
        _chosen(context, None)
        return (
            leaks.execute(context, command)
            if action == "exec"
            else _leaks(context, command, args.json)
        )
    parser = Parser("db", json=True, usage=_ACTIONS)
    parser.add_argument("action", choices=("status", "reset", "adopt", "exec", "leaks"))
    parser.add_argument("name", nargs="?", help="one database from the config (default: all)")
    parser.add_argument(
        "--undo", action="store_true", help="with reset: bring back what the last reset replaced"
    )
    args = parser.parse_intermixed_args(argv)
    if args.undo and args.action != "reset":
        parser.error("--undo goes with reset")
    context = Context()
    stores = _chosen(context, args.name)
    if args.action == "status":
        return _status(context, stores, args.json)
    if args.action == "adopt" and not context.person:
        raise Refused(
            "refused: only a person at a terminal can adopt a database, since heal may then overwrite it. "
            "Stop, and ask one."
        )
    done = {}
    for store in stores:
        done[store.name] = store.adopt() if args.action == "adopt" else store.reset(undo=args.undo)
        print(end="" if args.json else f"{store.name}: {done[store.name]}\n")
    if args.json:
        print_json(
            {"databases": [{"name": name, "result": result} for name, result in done.items()]}
        )
    return 0


def _chosen(context: Context, name: str | None) -> list[Store]:
    if not context.stores:
        raise UsageError(
            "no database is configured. Add a [databases.main] table with url, env and setup to heal.toml."
        )
    if stores := [store for store in context.stores if name in (None, store.name)]:
        return stores
    raise UsageError(
        f"no database is named {name}. The config has {text.some(store.name for store in context.stores)}."
    )


def _status(context: Context, stores: list[Store], as_json: bool) -> int:
    reports = []
    for store in stores:
        try:
            reports.append(store.status())
        except Unreachable as error:
            reports.append(Report(store.name, "unknown", problem=str(error)))
    if as_json:
        print_json(
            {
                "databases": [
                    r._asdict() | {"differences": [d._asdict() for d in r.differences]}
                    for r in reports
                ]
            }
        )
    for report in reports if not as_json else ():
        remarks = {
            "drifted": " (only sequences have moved)",
            "missing": f" (`{context.heal} db reset` creates it)",
        }
        print(
            "\n  ".join(
                [
                    f"{report.name}: {report.state}{remarks.get(report.state, '')}",
                    *report.lines(),
                    *filter(None, [report.problem]),
                ]
            )
        )
        if report.state in ("dirty", "drifted"):
            first = (
                ""
                if report.owned
                else f"heal did not create it, so a person must first run `{context.heal} db adopt`. "
            )
            print(f"  {first}To restore the seed: {context.heal} db reset")
    states = {report.state for report in reports}
    return UNREACHABLE if "unknown" in states else NO if "dirty" in states else 0


def _leaks(context: Context, command: list[str], as_json: bool) -> int:
    found = leaks.leaks(context, command, (2, 2) if as_json else (1, 2))
    leaking = any(d.kind != "sequence" for differences in found.left.values() for d in differences)
    if as_json:
        left = [
            {"name": name, "differences": [d._asdict() for d in differences]}
            for name, differences in found.left.items()
        ]
        tests = [{"test": test, "tables": tables} for test, tables in found.tests.items()]
        print_json({"exit_code": found.code, "databases": left, "tests": tests})
    else:
        for name, differences in found.left.items():
            print(
                "\n  ".join(
                    [
                        f"{name}: {'left behind' if differences else 'nothing left behind'}",
                        *Report(name, "", tuple(differences)).lines(),
                    ]
                )
            )
        for test, tables in found.tests.items():
            print(f"{text.name(test)} left changes in {text.some(tables, 10)}")
        if leaking:
            print(
                "Fix: run each test in a transaction that is rolled back, or remove what it made in a "
                "fixture's teardown."
            )
    if found.code:
        system.say(f"the command exited {found.code}, so some tests may not have run.")
    return NO if leaking else found.code
