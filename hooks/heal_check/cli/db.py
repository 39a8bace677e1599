"""`heal db`."""

from collections.abc import Callable, Iterable

from heal_check import system, text
from heal_check.cli.arguments import Parser, print_json
from heal_check.context import Context
from heal_check.diagnosis import leaks
from heal_check.errors import NO, UNREACHABLE, Refused, Unreachable, UsageError
from heal_check.stores.reports import Difference, Report, lines_of
from heal_check.stores.store import Store

_USAGE = "status | reset [--undo] | adopt | drop [--all] | exec -- CMD | leaks -- CMD"
_ACTIONS = ("status", "reset", "adopt", "drop", "exec", "leaks")
_FLAGS = (
    ("undo", "reset", "bring back what the last reset replaced"),
    ("accept-loss", "reset", "for a person: go ahead though the undo cannot be made whole"),
    ("all", "drop", "also drop undos and other saved data"),
)


def main(argv: list[str]) -> int:
    if argv[:1] == ["exec"]:
        _, command = Parser("db exec").with_command(argv[1:])
        return leaks.execute(_context(), command)
    if argv[:1] == ["leaks"]:
        args, command = Parser("db leaks", json=True).with_command(argv[1:])
        return _leaks(_context(), command, as_json=args.json)

    parser = Parser("db", json=True, usage=_USAGE)
    parser.add_argument("action", choices=_ACTIONS)
    parser.add_argument("name", nargs="?", help="one database from the config (default: all)")
    for flag, action, meaning in _FLAGS:
        parser.add_argument(f"--{flag}", action="store_true", help=f"with {action}: {meaning}")
    args = parser.parse_intermixed_args(argv)
    if args.action in ("exec", "leaks"):
        parser.error(f"{args.action} comes first, as in: heal db {args.action} -- CMD")
    for flag, action, _meaning in _FLAGS:
        if getattr(args, flag.replace("-", "_")) and args.action != action:
            parser.error(f"--{flag} goes with {action}")

    context = _context()
    stores = _chosen(context, args.name)
    if args.action == "status":
        return _status(context, stores, as_json=args.json)
    if args.action == "adopt":
        _require_person(context, "adopt a database, since heal may then overwrite it")
    if args.accept_loss:
        _require_person(context, "accept that a reset loses data")
    actions: dict[str, Callable[[Store], str]] = {
        "adopt": lambda store: store.adopt(),
        "reset": lambda store: store.reset(undo=args.undo, accept_loss=args.accept_loss),
        "drop": lambda store: _drop(store, saved_data_too=args.all),
    }
    _do_to_each(stores, actions[args.action], as_json=args.json)
    return 0


def _context() -> Context:
    context = Context()
    if not context.stores:
        raise UsageError(
            "no database is configured. "
            "Add a [databases.main] table with url, env and setup to heal.toml."
        )
    return context


def _chosen(context: Context, name: str | None) -> list[Store]:
    stores = [store for store in context.stores if name in (None, store.name)]
    if not stores:
        known = text.some(store.name for store in context.stores)
        raise UsageError(f"no database is named {name}. The config has {known}.")
    return stores


def _require_person(context: Context, deed: str) -> None:
    if not context.person:
        raise Refused(f"refused: only a person at a terminal can {deed}. Stop, and ask one.")


def _do_to_each(stores: list[Store], action: Callable[[Store], str], *, as_json: bool) -> None:
    done = []
    for store in stores:
        result = action(store)
        done.append({"name": store.name, "result": result})
        if not as_json:
            print(f"{store.name}: {result}")
    if as_json:
        print_json({"databases": done})


def _drop(store: Store, *, saved_data_too: bool) -> str:
    dropped = store.drop_scratch(saved_data_too=saved_data_too)
    result = f"dropped {text.count(len(dropped), 'database')} of heal's own"
    if kept := store.scratch_databases():
        result += ", and kept " + ", ".join(f"{each.name} ({each.role})" for each in kept)
    return result


def _status(context: Context, stores: list[Store], *, as_json: bool) -> int:
    reports = [_report(store) for store in stores]
    if as_json:
        print_json({"databases": [report.to_json() for report in reports]})
    else:
        for report in reports:
            _print_report(report, context.heal)
    states = {report.state for report in reports}
    if "unknown" in states:
        return UNREACHABLE
    if "dirty" in states:
        return NO
    return 0


def _report(store: Store) -> Report:
    try:
        return store.status()
    except Unreachable as error:
        return Report(store.name, "unknown", problem=str(error))


def _print_report(report: Report, heal: str) -> None:
    heading = f"{report.name}: {report.state}"
    if report.state == "drifted":
        heading += " (only sequences have moved)"
    elif report.state == "missing":
        heading += f" (`{heal} db reset` creates it)"
    lines = report.lines()
    if report.problem:
        lines.append(report.problem)
    if report.state in ("dirty", "drifted"):
        advice = f"To restore the seed: {heal} db reset"
        if not report.owned:
            advice = (
                f"heal did not create it, so a person must first run `{heal} db adopt`. {advice}"
            )
        lines.append(advice)
    _print_block(heading, lines)


def _leaks(context: Context, command: list[str], *, as_json: bool) -> int:
    # With --json, the command's own output goes to standard error.
    found = leaks.leaks(context, command, (2, 2) if as_json else (1, 2))
    left = [difference for differences in found.left.values() for difference in differences]
    is_leaking = bool(found.tests) or any(difference.kind != "sequence" for difference in left)
    if as_json:
        print_json(_leaks_json(found))
    else:
        _print_leaks(found)
        if is_leaking:
            print(
                "Fix: run each test in a transaction that is rolled back, "
                "or remove what it made in a fixture's teardown."
            )
    if found.code:
        system.say(f"the command exited {found.code}, so some tests may not have run.")
    return NO if is_leaking else found.code


def _leaks_json(found: leaks.Leaks) -> dict[str, object]:
    databases = [
        {"name": name, "differences": [difference.to_json() for difference in differences]}
        for name, differences in found.left.items()
    ]
    tests = [{"test": test, "tables": tables} for test, tables in found.tests.items()]
    return {"exit_code": found.code, "databases": databases, "tests": tests}


def _print_leaks(found: leaks.Leaks) -> None:
    for name, differences in found.left.items():
        _print_block(f"{name}: {_what_was_left(differences, found)}", lines_of(differences))
    for test, tables in found.tests.items():
        heading = f"{text.name(test)} left changes in {text.some(tables, 10)}"
        _print_block(heading, found.rows.get(test, []))


def _what_was_left(differences: list[Difference], found: leaks.Leaks) -> str:
    if differences:
        return "left behind"
    if found.tests:
        return "whatever tests left was swept up by the end of the run"
    return "nothing left behind"


def _print_block(heading: str, lines: Iterable[str]) -> None:
    print("\n  ".join([heading, *lines]))
