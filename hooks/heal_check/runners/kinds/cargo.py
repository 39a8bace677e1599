"""`cargo test`."""

import os
from collections.abc import Sequence

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.protocol import Flags, Found, Injection, Runner

_RUNS_TESTS = (
    'case "$1 $2 $3 " in "test "*|"t "*|"nextest r"*|+*" test "*|+*" nextest r"*) ;; '
    "*) false;; esac"
)


class Cargo:
    flags = Flags(
        display="""-q --quiet -v --verbose --color= --message-format= --nocapture --no-capture
            --show-output --format= --status-level= --final-status-level= --failure-output=
            --success-output=""",
        selection="""--exact --skip= --lib --bins --bin= --tests --test= --doc --examples --example=
            --all-targets --no-fail-fast --fail-fast -E= --filterset= --partition=""",
        idle="-h --help --no-run --list",
        other="""-p= --package= --workspace --all --exclude= -F= --features= --all-features
            --no-default-features -r --release --profile= -P= --target= --target-dir= --config=
            --manifest-path= --locked --offline --frozen -j= --jobs= --test-threads= --retries=
            --ignored --include-ignored --run-ignored=""",
        detail="--nocapture --show-output -v",
        aliases={"--no-capture": "--nocapture", "--verbose": "-v"},
        passed_on="--test-threads --ignored --include-ignored",
    )

    def inject(self, injection: Injection) -> None:
        injection.shim("cargo", _RUNS_TESTS, probe="cargo")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        """cargo takes one filter, for a part of the name. A file does not tell the whole name."""
        if len(tests) == 1 and ids.has_name(tests[0]):
            return [ids.title(tests[0])]
        return []

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        """On one thread, tests run in the order of their names."""
        kept = [word for word in options if not word.startswith("--test-threads")]
        if "--" not in kept:
            kept.append("--")
        return [*kept, "--test-threads=1", *map(ids.name, tests)]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        folder = os.path.dirname(f"{root}/{place}")
        while folder.startswith(root):
            if os.path.exists(f"{folder}/Cargo.toml"):
                return Found(["cargo", "test"], folder)
            folder = os.path.dirname(folder)
        return None


RUNNER: Runner = Cargo()
