"""Which ignored files heal watches where a test's reach is unknown."""

from heal_check.changes import unversioned
from heal_check.git.repo import Repo

WATCHED = {
    "dist/": "dist/index.html",
    "dev.db": "dev.db",
    "src/generated/": "src/generated/v1/client.ts",
    "src/api.pb.go": "src/api.pb.go",
}
OTHERS = (
    "server.log",
    "uploads/photo.png",
    "coverage/sorter.js",
    ".cache/chunk.js",
    "node_modules/left-pad/index.js",
    "venv/pyvenv.cfg",
    "venv/bin/activate_this.py",
)


def test_builds_generated_code_and_databases_are_watched_and_other_output_is_not(empty):
    files = [*WATCHED.values(), *OTHERS]
    for path in (*files, "src/main.go"):
        empty.write(path, "")
    ignored = [*WATCHED, *(path.partition("/")[0] for path in OTHERS)]
    empty.write(".gitignore", "\n".join(ignored))
    empty.commit()
    assert set(unversioned.likely_inputs(Repo(str(empty.path)))) == set(WATCHED)
