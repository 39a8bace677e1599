"""What judging how a test went green adds to the commit gate."""

from bench.harness import Bench, Command, suite

_FILE = "tests/t0/test_3.py"


def edited(bench: Bench, name: str, edit: str) -> Command:
    folder = bench.repository(name, suite(100))
    bench.run(Command(folder, f"sh: sed -i '{edit}' {_FILE}; git add -A"))
    return Command(folder, "heal check --staged")


def checking(bench: Bench) -> None:
    harmless = edited(bench, "green-harmless", "s/^def test_7/# A remark.\\n&/")
    weakened = edited(bench, "green-weakened", "s/assert value + 7 >= 0/assert True/")
    bench.compare(
        "`heal check --staged`, one test weakened", weakened, "a comment added", harmless, None, 21
    )


GROUPS = {"green": checking}
