"""`heal log`."""

from collections import deque
from collections.abc import Iterable

from heal_check import system, text
from heal_check.cli.arguments import Parser, between, print_json
from heal_check.context import Context
from heal_check.errors import Unreachable
from heal_check.ledger import lines, output
from heal_check.model.entries import Entry, is_failure
from heal_check.policy import loops
from heal_check.streaks import naming
from heal_check.streaks.recovery import recover


def main(argv: list[str]) -> int:
    parser = Parser("log", json=True)
    parser.add_argument(
        "test", nargs="?", metavar="TEST", help="one test's id, or any unambiguous end of it"
    )
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--output", action="store_true", help="print the last failure's saved output")
    view.add_argument(
        "--loops",
        action="store_true",
        help="audit the log; exit 1 if a test failed three times on one state",
    )
    view.add_argument("--html", metavar="FILE", help="write one self-contained page for a person")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=between(1, 1e9, int),
        help="only the last N entries (default for text: 50)",
    )
    args = parser.parse_args(argv)
    context = Context()
    recover(context)
    entries = _entries(context, args.test)
    if args.loops:
        return _loops(loops.audit(entries, context.config.limits.streak_hours), args.json)
    if args.output:
        return _output(context, entries, args.json)
    if args.html:
        from heal_check.cli.page import render

        system.write_file(args.html, render(context, entries).encode(errors="replace"))
        print(f"wrote {args.html}")
    elif args.json:
        print_json({"entries": [lines.stored(entry) for entry in deque(entries, args.limit)]})
    else:
        shown = deque(
            (entry for entry in entries if entry["kind"] not in ("reserve", "run")),
            args.limit or 50,
        )
        print("\n".join(map(_line, shown)) or "No test has failed under heal here.")
    return 0


def _entries(context: Context, name: str | None) -> Iterable[Entry]:
    if name is None:
        return context.ledger.history()
    hint = name.partition("[")[0].rpartition("::")[2]
    entries = [entry for entry in context.ledger.history(hint) if entry.get("test")]
    tests = [entry["test"] for entry in entries]
    if found := naming.matching(context, name, tests):
        test = naming.only(name, found, tests, "in the log")
    else:
        test = naming.resolve(context, name)
    return [entry for entry in entries if test in (entry["test"], entry.get("to"))]


def _line(entry: Entry) -> str:
    number = (
        f" {entry['attempt']}"
        if entry["kind"] == "attempt" and entry.get("result") != "refused"
        else ""
    )
    what = f"{entry['kind']}{number} {entry.get('verdict') or entry.get('result') or ''}"
    if entry.get("result") == "refused":
        what = f"refused ({entry.get('rule')})"
    notes = {
        key: entry.get(key) for key in ("error", "hypothesis", "cause", "reason", "to", "ticket")
    }
    details = "".join(
        f"\n    {key}: {text.line(str(value))}" for key, value in notes.items() if value
    )
    heading = (
        f"{entry['time'][:19].replace('T', ' ')}  {(entry.get('code_hash') or '')[:8]:<8}  {what:<22} "
        f"{entry.get('test') or ''}"
    )
    return text.name(heading) + details


def _output(context: Context, entries: Iterable[Entry], as_json: bool) -> int:
    failures = deque(filter(is_failure, entries), 1)
    if not failures:
        raise Unreachable(
            f"no failure is logged, so there is no saved output. Run the tests with `{context.heal} run -- ...`."
        )
    last = failures[0]
    path = output.locate(context.home, last.get("log"))
    gone = f"The output was pruned, lost to a kill, or is on another machine. The failure was: {last.get('error')}\n"
    content = text.plain(text.decode(system.read_file(path) or b"") if path else gone)
    print_json({"test": last["test"], "log": path, "output": content}) if as_json else print(
        content, end=""
    )
    return 0


def _loops(audit: loops.Audit, as_json: bool) -> int:
    if as_json:
        print_json(audit._asdict())
        return int(bool(audit.loops))
    for loop in audit.loops:
        print(
            f"loop: {text.name(loop['test'])} failed {loop['failures']} times on {loop['code_hash'][:8]} since "
            f"{loop['since']}"
        )
    print("No loops." if not audit.loops else f"{text.count(len(audit.loops), 'loop')}.")
    for retry in audit.stopped:
        print(f"stopped: {text.name(retry['test'])} failed its one retry at {retry['time']}")
    for test, number in sorted(audit.refusals.items(), key=lambda item: -item[1]):
        print(f"refused {text.count(number, 'time')}: {text.name(test)}")
    print(
        f"{text.count(sum(audit.refusals.values()), 'refusal')} saved {text.duration(audit.saved_seconds)} of "
        "test time."
    )
    return int(bool(audit.loops))
