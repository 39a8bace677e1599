"""`go test`."""

import os
import re
from collections.abc import Sequence

from heal_check.model import ids
from heal_check.model.ids import TestId
from heal_check.runners.protocol import Flags, Found, Injection, Runner


class Go:
    flags = Flags(
        display="-v -json -x -fullpath -count= -coverprofile= -outputdir=",
        selection="-run= -skip= -failfast",
        idle="-h -help --help -c -n -list= -bench= -fuzz=",
        other="""-race -short -cover -tags= -timeout= -parallel= -p= -cpu= -shuffle= -vet= -ldflags=
            -gcflags= -mod= -exec= -C=""",
        detail="-v -x",
        shuffling="-shuffle",
        reports="-json -coverprofile",
    )

    def inject(self, injection: Injection) -> None:
        """A shim touches only `go test`. GOFLAGS=-json would also change `go vet` and `go list`."""
        injection.shim("go", '[ "$1" = test ] || [ "$1 $3" = "-C test" ]', probe="go")

    def select(self, tests: Sequence[TestId], paths: Sequence[str]) -> list[str]:
        packages = [_package(path) for path in dict.fromkeys(paths)]
        if len(tests) > 1 or not ids.has_name(tests[0]):
            return ["-count=1", *packages]
        pattern = "/".join(f"^{ids.literal_pattern(name)}$" for name in ids.parts(tests[0]))
        return ["-count=1", f"-run={pattern}", *packages]

    def in_order(
        self, tests: Sequence[TestId], paths: Sequence[str], options: Sequence[str]
    ) -> list[str]:
        """Go keeps the order of the source, or that of the seed in `options`."""
        names = ["/".join(f"^{ids.literal_pattern(p)}$" for p in ids.parts(test)) for test in tests]
        packages = [_package(path) for path in dict.fromkeys(paths)]
        return ["-count=1", f"-run={'|'.join(names)}", *options, *packages]

    def pinned(self, options: Sequence[str], output: str, place: str) -> list[str]:
        """Each package prints its own seed, and ends with a line that has its import path."""
        seeds = re.findall(r"(?ms)^-test\.shuffle (\d+)$.*?^(?:FAIL|ok) *\t(\S+)", output)
        if "-shuffle=on" not in options or not seeds:
            return list(options)
        own = [seed for seed, package in seeds if package.endswith(f"/{place}")]
        seed = (own or [seeds[0][0]])[0]
        return [f"-shuffle={seed}" if word == "-shuffle=on" else word for word in options]

    def detect(self, root: str, place: str) -> Found | None:
        return Found(["go", "test"], os.path.normpath(f"{root}/{place}"))


def _package(path: str) -> str:
    """Without a leading dot, go takes a folder for an import path."""
    if path in (".", "..") or path.startswith(("./", "../")):
        return path
    return f"./{path}"


RUNNER: Runner = Go()
