"""`heal log`."""

from collections import deque
from collections.abc import Iterable

from heal_check import languages, system, text
from heal_check.attempts import naming
from heal_check.attempts.recovery import recover
from heal_check.cli.arguments import Parser, between, print_json
from heal_check.context import Context
from heal_check.errors import NO, Unreachable
from heal_check.ledger import lines, output
from heal_check.model import ids
from heal_check.model.entries import Entry, is_failure, is_refusal
from heal_check.policy.loops import LoopReport

_SHOWN = 50
_DETAILS = ("error", "hypothesis", "cause", "reason", "to", "ticket", "look", "observed")


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    context = Context()
    recover(context)
    entries = _entries(context, args.test)
    if args.loops:
        return _loops(LoopReport(entries, context.config.limits.streak_hours), args.json)
    if args.output:
        _output(context, entries, args.json)
    elif args.html:
        from heal_check.cli.page import render

        system.write_file(args.html, render(context, entries).encode(errors="replace"))
        print(f"wrote {args.html}")
    elif args.json:
        print_json({"entries": [lines.stored(entry) for entry in deque(entries, args.limit)]})
    else:
        telling = (entry for entry in entries if entry["kind"] not in ("reserve", "run"))
        rows = [_describe(entry) for entry in deque(telling, args.limit or _SHOWN)]
        print("\n".join(rows) or "No test has failed under heal here.")
    return 0


def _parser() -> Parser:
    parser = Parser("log", json=True)
    parser.add_argument(
        "test", nargs="?", metavar="TEST", help="one test's id, or any unambiguous end of it"
    )
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--output", action="store_true", help="print the last failure's saved output")
    view.add_argument(
        "--loops", action="store_true", help="exit 1 if a test failed three times on one state"
    )
    view.add_argument("--html", metavar="FILE", help="write one self-contained page for a person")
    parser.add_argument(
        "--limit",
        metavar="N",
        type=between(1, 1e9, int),
        help=f"only the last N entries (default for text: {_SHOWN})",
    )
    return parser


def _entries(context: Context, name: str | None) -> Iterable[Entry]:
    if name is None:
        return context.ledger.history()
    hint = ids.title(name.partition("[")[0])
    entries = [entry for entry in context.ledger.history(hint) if entry.get("test")]
    tests = [entry["test"] for entry in entries]
    found = naming.matching(context, name, tests)
    functions = [languages.function_of(test) for test in found]
    if not found:
        found = [naming.resolve(context, name)]
    elif len(set(functions)) > 1:  # The cases of one function are shown together.
        found = [naming.only(name, found, tests, "in the log")]
    wanted = set(found)
    return [entry for entry in entries if wanted & {entry["test"], entry.get("to")}]


def _describe(entry: Entry) -> str:
    time = entry["time"][:19].replace("T", " ")
    code_hash = (entry.get("code_hash") or "")[:8]
    subject = entry.get("test") or entry.get("command") or ""
    rows = [text.name(f"{time}  {code_hash:<8}  {_what_happened(entry):<22} {subject}")]
    details = [(key, entry.get(key)) for key in _DETAILS]
    details.append(("why", (entry.get("answer") or {}).get("summary")))
    details += [("would have refused", each.get("message")) for each in entry.get("findings", ())]
    rows += [f"    {key}: {text.line(str(value))}" for key, value in details if value]
    return "\n".join(rows)


def _what_happened(entry: Entry) -> str:
    if is_refusal(entry):
        return f"refused ({entry.get('rule')})"
    kind: str = entry["kind"]
    if entry.get("look") and kind == "attempt":
        kind = "look"
    elif kind == "attempt":
        kind = f"attempt {entry.get('attempt')}"
    return f"{kind} {entry.get('verdict') or entry.get('result') or ''}"


def _output(context: Context, entries: Iterable[Entry], as_json: bool) -> None:
    failures = deque(filter(is_failure, entries), 1)
    if not failures:
        raise Unreachable(
            "no failure is logged, so there is no saved output. "
            f"Run the tests with `{context.heal} run -- ...`."
        )
    last = failures[0]
    path = output.locate(context.home, last.get("log"))
    if path:
        content = text.decode(system.read_file(path) or b"")
    else:
        content = (
            "The output was pruned, lost to a kill, or is on another machine. "
            f"The failure was: {last.get('error')}\n"
        )
    if as_json:
        print_json({"test": last["test"], "log": path, "output": text.plain(content)})
    else:
        print(text.plain(content), end="")


def _loops(report: LoopReport, as_json: bool) -> int:
    if as_json:
        print_json(report.to_json())
    else:
        _print_loops(report)
    return NO if report.loops else 0


def _print_loops(report: LoopReport) -> None:
    for loop in report.loops:
        where = f"on {loop['code_hash'][:8]} since {loop['since']}"
        print(f"loop: {text.name(loop['test'])} failed {loop['failures']} times {where}")
    print(f"{text.count(len(report.loops), 'loop')}." if report.loops else "No loops.")
    for retry in report.stopped:
        print(f"stopped: {text.name(retry['test'])} failed its one retry at {retry['time']}")
    for test, number in sorted(report.refusals.items(), key=lambda item: -item[1]):
        print(f"refused {text.count(number, 'time')}: {text.name(test)}")
    refusals = text.count(sum(report.refusals.values()), "refusal")
    print(f"{refusals} saved {text.duration(report.saved_seconds)} of test time.")
