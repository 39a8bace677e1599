"""Mocha."""

from collections.abc import Sequence

from heal_check.model.ids import TestId
from heal_check.runners import RUNNERS
from heal_check.runners.hosts import node
from heal_check.runners.protocol import Flags, Found, Injection, Runner, without


class Mocha:
    flags = Flags(
        display="""-R= --reporter= -O= --reporter-option= -c --color --no-color --full-trace
            --inline-diffs -s= --slow=""",
        selection="""-g= --grep= -f= --fgrep= -i --invert -b --bail --recursive --ignore= --exclude=
            --spec=""",
        idle="-h --help -V --version --list-reporters --list-interfaces --dry-run -w --watch init",
        other="""-r= --require= -t= --timeout= --retries= --config= --exit -p --parallel --file=
            --import= --loader= --package= -n= --node-option= -u= --ui= -j= --jobs=""",
        detail="--full-trace --inline-diffs",
        reports="-O --reporter-option --reporter=xunit --reporter=json -R=xunit -R=json",
    )

    def inject(self, injection: Injection) -> None:
        node.preload(injection, RUNNERS["mocha"].script, "mocha.cjs")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        return [*dict.fromkeys(paths), *node.name_option("--grep", tests, "^")]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        return [*self.select(tests, paths), *without(self.flags, options, "-p --parallel")]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        return list(options)

    def detect(self, root: str, place: str) -> Found | None:
        return node.locate(root, place, "mocha")


RUNNER: Runner = Mocha()
