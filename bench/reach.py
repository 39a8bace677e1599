"""What the pytest probe's reach costs."""

from itertools import count

from bench.harness import Bench, Command, suite

FAILING = "import app\n" + "".join(
    f"\n\ndef test_{number}():\n    assert app.status() == 401\n" for number in range(20)
)
# The probe as it would be with no reach: it watches nothing, and describes nothing.
WITHOUT_REACH = """
import heal_check_recorder as recorder

recorder.Watcher.start = lambda self: None
recorder.Recorder.reach = lambda self, *args, **options: ""
begin = recorder.Recorder.begin
recorder.Recorder.begin = lambda self, traced: begin(self, False)
"""


def command(bench: Bench, name: str, files: dict[str, str], options: str, code: int) -> Command:
    """Each run has a new edit. Attempts are plenty, so that none is refused."""
    settings = {"heal.toml": "max_attempts = 100\n", "without_reach.py": WITHOUT_REACH}
    folder = bench.repository(name, files | settings)
    edits = count(1000)

    def edit() -> None:
        (folder / "app.py").write_text(f"def status():\n    return {next(edits)}\n")

    return Command(folder, f"heal run -- python -m pytest -q {options}", code, before=edit)


def reach(bench: Bench) -> None:
    rows = [
        ("Reach on 2,000 passing tests", suite(100), 0, 1.03),
        ("Reach when 20 of them fail", suite(99) | {"tests/test_red.py": FAILING}, 1, 1.15),
    ]
    for what, files, code, goal in rows:
        ours = command(bench, f"reach{code}", files, "", code)
        theirs = command(bench, f"no-reach{code}", files, "-p without_reach", code)
        bench.compare(what, ours, "the probe without it", theirs, goal, 31)


GROUPS = {"reach": reach}
