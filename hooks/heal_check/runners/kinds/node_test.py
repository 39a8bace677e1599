"""Node's own runner, `node --test`."""

from collections.abc import Sequence

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner


class NodeTest:
    flags = Flags(
        display="""--test-reporter= --test-reporter-destination= --no-warnings --trace-warnings
            --trace-uncaught""",
        selection="--test-name-pattern= --test-skip-pattern= --test-only --test-shard=",
        idle="-h --help -v --version --watch",
        other="""-r= --require= --import= --loader= --env-file= --test-concurrency= --test-timeout=
            --test-force-exit --test-update-snapshots --experimental-test-coverage -C=
            --experimental-strip-types --tsconfig= --experimental-test-module-mocks
            --enable-source-maps""",
        detail="--trace-warnings --trace-uncaught",
        reports="--test-reporter-destination --test-reporter=junit",
        options_first=True,
    )

    def inject(self, injection: Injection) -> None:
        """The runner starts each test file as a script, and says so in a variable."""
        node.preload(injection, "", "node-test.cjs", variable="NODE_TEST_CONTEXT")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(paths))

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        names = [f"--test-name-pattern=^{ids.title_pattern(ids.title(test))}$" for test in tests]
        return [*options, *names, *dict.fromkeys(paths)]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        if "node:test" not in node.imported_runners(root, place):
            return None
        return Found(["node", "--test"], node.package_of(root, place))


RUNNER: Runner = NodeTest()
