"""Hashing, and memory."""

from itertools import count
from pathlib import Path

from bench.harness import Bench, Command

GIT = "sh: cp -p .git/index ../index; export GIT_INDEX_FILE=../index; git add -A; git write-tree"
AGAINST = "`git add -A; git write-tree` on a copied index"


def tree(bench: Bench, size: int) -> Path:
    files = (f"pkg{number // 1000}/sub{number // 50}/m{number}.py" for number in range(size))
    return bench.repository(
        f"tree{size}",
        {path: f"x = {path!r}\n" for path in files}
        | {"test_a.py": "def test_a():\n    assert 0\n"},
    )


def hashing(bench: Bench) -> None:
    edits = count()
    for size, after_edit, unchanged in ((10_000, 1.5, 1.4), (100_000, 0.8, 0.9)):
        folder = tree(bench, size)

        def edit(folder: Path = folder) -> None:
            (folder / "pkg0/sub0/m0.py").write_text(f"x = {next(edits)}\n")

        heal = Command(folder, "heal hash")
        git = Command(folder, GIT)
        bench.compare(
            f"`heal hash` after an edit, {size:,} files",
            heal._replace(before=edit),
            AGAINST,
            git._replace(before=edit),
            after_edit,
        )
        bench.compare(
            f"`heal hash` with nothing changed, {size:,} files", heal, "the same", git, unchanged
        )
        if size == 10_000:
            bench.run(Command(folder, "heal run -- pytest test_a.py", 1))
            bench.compare(
                "Refusing a repeated run, 10,000 files",
                Command(folder, "heal run -- pytest test_a.py", 10),
                "`heal hash`",
                heal,
                1.3,
            )
    bench.run(Command(folder, "rm -r .heal"))
    bench.peak("the first `heal hash` of 100,000 files", heal)


def memory(bench: Bench) -> None:
    folder = bench.repository(
        "large",
        {"noisy.sh": "yes 'a line of test output, much like any other' | head -c 1G; exit 1\n"},
    )
    bench.peak("`heal run` with 1 GB of output", Command(folder, "heal run -- sh noisy.sh", 1))
    bench.run(Command(folder, "truncate -s 1G dump.bin"))
    bench.peak("`heal hash` with a 1 GB untracked file", Command(folder, "heal hash"))


GROUPS = {"hash": hashing, "memory": memory}
