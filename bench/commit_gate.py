"""The commit gate, and the agent hook that calls it."""

import json

from bench.harness import BARE, Bench, Command, suite


def checking(bench: Bench) -> None:
    folder = bench.repository("check", suite(100))
    payload = json.dumps(
        {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": "git status -s | head"},
        }
    )
    bench.compare(
        "`heal agent-hook`, an unrelated command",
        Command(folder, "heal agent-hook claude", data=payload.encode()),
        BARE,
        bench.python,
        2.5,
        41,
    )
    bench.run(
        Command(
            folder,
            "sh: heal init; git add -A; git commit -qm init; echo 'y = 2' >>app.py; git add -A",
        )
    )
    bench.compare(
        "`heal check --staged`, no test touched",
        Command(folder, "heal check --staged"),
        BARE,
        bench.python,
        5,
        41,
    )
    skip = "sed -i 's/^def test_7/@pytest.mark.skip\\n&/' tests/t0/test_3.py"
    bench.run(
        Command(
            folder,
            f"sh: git commit -qm app; {skip}; git -c core.hooksPath=/dev/null commit -qam skip",
        )
    )
    ours, theirs = (
        Command(folder, f"{tool} --range HEAD~1..HEAD", code)
        for tool, code in (("heal check", 1), ("tamperguard", 2))
    )
    bench.compare(
        "`heal check --range`, one new skip", ours, "`tamperguard --range`", theirs, 1.5, 41
    )
    audits = []
    for size in (5000, 1000):
        folder = bench.repository(f"audit{size}", suite(size, 5) | {".heal/baseline": ""})
        audits.append(
            Command(
                folder,
                "heal check",
                before=lambda folder=folder: bench.run(Command(folder, "rm -rf .heal/cache")),
            )
        )
    bench.compare("The audit of 5,000 test files", audits[0], "1,000 files", audits[1], 5, 2)
    bench.compare(
        "The same, cached", Command(audits[0].folder, "heal check"), "uncached", audits[0], None, 2
    )


GROUPS = {"check": checking}
