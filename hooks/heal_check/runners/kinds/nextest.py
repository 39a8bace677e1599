"""`cargo nextest run`, which shares cargo's probe."""

from collections.abc import Sequence

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.kinds.cargo import Cargo
from heal_check.runners.protocol import Flags, Found, Runner, without


class Nextest(Cargo):
    flags = Flags(
        display="""-v --verbose --color= --message-format= --no-capture --nocapture --status-level=
            --final-status-level= --failure-output= --success-output= --cargo-quiet
            --hide-progress-bar""",
        selection="""--exact --skip= --lib --bins --bin= --tests --test= --examples --all-targets
            --no-fail-fast --fail-fast --max-fail= -E= --filterset= --partition= --no-tests=""",
        idle="-h --help --no-run",
        other="""-p= --package= --workspace --all --exclude= -F= --features= --all-features
            --no-default-features -r --release --cargo-profile= -P= --profile= --target=
            --manifest-path= --locked --offline --frozen -j= --test-threads= --retries=
            --run-ignored=""",
        detail="--no-capture --success-output -v",
        aliases={"--nocapture": "--no-capture", "--verbose": "-v"},
    )

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        kept = without(self.flags, options, "-j --test-threads")
        return [*kept, "--test-threads=1", *map(ids.name, tests)]

    def detect(self, root: str, place: str) -> Found | None:
        """It is used only as it was logged."""
        return None


RUNNER: Runner = Nextest()
