"""`go test`."""

import os

from heal_check.model.ids import TestId, literal_pattern
from heal_check.runners import Flags

PROGRAMS = (("go", "test"),)
SUFFIXES = (".go",)
FLAGS = Flags(
    display="-v -json -x -fullpath -count= -coverprofile= -outputdir=",
    selection="-run= -skip= -failfast",
    idle="-h -help -c -n -list= -bench= -fuzz=",
    other=(
        "-race -short -cover -tags= -timeout= -parallel= -p= -cpu= -shuffle= -vet= -ldflags= -gcflags= -mod= -exec= -C="
    ),
)


def single(test: TestId, path: str) -> list[str]:
    pattern = "/".join(f"^{literal_pattern(name)}$" for name in test.split("::")[1:])
    return ["-count=1", f"-run={pattern}", path if path.startswith(".") else f"./{path}"]


def detect(root: str, place: str) -> tuple[list[str], str] | None:
    return ["go", "test"], os.path.normpath(f"{root}/{place}")
