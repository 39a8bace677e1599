"""`bun test`."""

import os
import re
from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner


class Bun:
    flags = Flags(
        display="""--reporter= --reporter-outfile= --dots --only-failures --coverage-reporter=
            --coverage-dir=""",
        selection="-t= --test-name-pattern= --bail --only --todo --pass-with-no-tests",
        idle="-h --help --watch --hot",
        other="""-u --update-snapshots --timeout= --coverage --rerun-each= --retry= -r= --preload=
            --concurrent --randomize --seed= --max-concurrency= --env-file= --cwd= --smol""",
        reports="--reporter-outfile",
    )

    def inject(self, injection: Injection) -> None:
        """Bun does not read NODE_OPTIONS."""
        injection.shim("bun", '[ "$1" = test ]', probe="bun")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        # Without a leading dot, a path is only a filter for names of files.
        files = [os.path.join(".", path) for path in dict.fromkeys(paths)]
        return [*files, *node.name_option("--test-name-pattern", tests, "^ ?")]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        return [*self.select(tests, paths), *options]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        seed = re.search(r"--seed=\d+", output)
        if seed is None or "--randomize" not in options or seed[0] in options:
            return list(options)
        return [*options, seed[0]]

    def detect(self, root: str, place: str) -> Found | None:
        if "bun:test" not in node.imported_runners(root, place):
            return None
        return Found(["bun", "test"], node.package_of(root, place))


RUNNER: Runner = Bun()
