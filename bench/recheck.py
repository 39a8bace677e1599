"""`heal recheck` of many disabled tests that pass."""

from bench.harness import Bench, Command, suite

FILES = 20
TESTS_IN_A_FILE = 10


def recheck(bench: Bench) -> None:
    tests = "".join(
        f"\n\n@pytest.mark.skip\ndef test_{number}():\n    assert {number} >= 0\n"
        for number in range(TESTS_IN_A_FILE)
    )
    disabled = {f"old/test_old_{file}.py": f"import pytest\n{tests}" for file in range(FILES)}
    enabled = {
        f"new/test_new_{file}.py": tests.replace("@pytest.mark.skip\n", "") for file in range(FILES)
    }
    folder = bench.repository("recheck", suite(2000 - 2 * FILES, tests=1) | disabled | enabled)
    one_run_each = (
        f"sh: for file in new/*.py; do for number in $(seq 0 {TESTS_IN_A_FILE - 1}); "
        "do pytest -q $file::test_$number; done; done"
    )
    bench.compare(
        f"`heal recheck` of {FILES * TESTS_IN_A_FILE} disabled tests that pass",
        Command(folder, "heal recheck"),
        "one bare pytest run for each",
        Command(folder, one_run_each),
        0.1,
        rounds=1,
    )


GROUPS = {"recheck": recheck}
