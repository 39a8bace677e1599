"""`heal hash` in every kind of repository."""

import os
import subprocess

import pytest

from support import codes, require

COMMIT = "git add -A; git commit -qm next; "
FILES = f"mkdir src lib; echo 1 >src/a.py; echo 2 >lib/b.py; echo 3 >top.py; {COMMIT}"
PLAIN = f"git init -q; {FILES}"
OTHER = f"git init -q ../other; (cd ../other; echo 1 >m.py; {COMMIT}); "
ADD_SUBMODULE = "git -c protocol.file.allow=always submodule add -q ../other sub; "
SUBMODULE = f"{PLAIN}{OTHER}{ADD_SUBMODULE}{COMMIT}"
ORIGIN = f"{PLAIN}git config uploadpack.allowFilter true; echo 4 >lib/b.py; {COMMIT}"
LFS = f"{PLAIN}git lfs install --local; git lfs track '*.bin'; seq 500 >data.bin; {COMMIT}"
EDIT = "echo 9 >>src/a.py"

STATES = {
    "plain": (PLAIN, EDIT),
    "rename": (PLAIN, "git mv top.py moved.py"),
    "deleted folder": (PLAIN, "rm -r lib"),
    "mode": (PLAIN, "chmod +x top.py"),
    "file becomes folder": (PLAIN, "rm top.py; mkdir top.py; echo 1 >top.py/x"),
    "folder becomes file": (PLAIN, "rm -r lib; echo 1 >lib"),
    "staged": (PLAIN, f"{EDIT}; git add -A"),
    "untracked": (PLAIN, "mkdir -p n/e; echo 1 >n/e/w"),
    "odd names": (PLAIN, "echo 1 >$'caf\\xe9 \\n\"x.py'"),
    "ignored ci.env": (f"{PLAIN}echo ci.env >.gitignore; echo A=1 >ci.env", "echo A=2 >ci.env"),
    "ignored .env": (f"{PLAIN}echo .env >.gitignore; echo A=1 >.env", "echo A=2 >.env"),
    "ignored local config": (
        f"{PLAIN}echo '*.local.*' >.gitignore; echo 1 >src/s.local.py",
        "echo 2 >src/s.local.py",
    ),
    "watched": (
        f"{PLAIN}echo gen/ >.gitignore; echo 'watch=[\"gen/**\"]' >heal.toml; "
        "mkdir gen; echo 1 >gen/x",
        "echo 2 >gen/x",
    ),
    "worktree": (f"{PLAIN}git worktree add -q ../second", EDIT),
    "submodule, outside": (SUBMODULE, EDIT),
    "submodule, second edit": (f"{SUBMODULE}echo 2 >>sub/m.py", "echo 3 >>sub/m.py"),
    "nested repository": (f"{PLAIN}{OTHER}mv ../other nested", "echo 2 >>nested/m.py"),
    "sparse checkout": (f"{PLAIN}git sparse-checkout set --cone --no-sparse-index src", EDIT),
    "sparse index": (f"{PLAIN}git sparse-checkout set --cone --sparse-index src", EDIT),
    "split index": (
        f"{PLAIN}git config core.splitIndex true; git update-index --split-index",
        EDIT,
    ),
    "index v4": (f"{PLAIN}git update-index --index-version 4", EDIT),
    "sha256": (f"git init -q --object-format=sha256; {FILES}", EDIT),
    "partial clone": (f"{ORIGIN}git clone -q --filter=blob:none file://$PWD ../second", EDIT),
    "shallow clone": (f"{ORIGIN}git clone -q --depth 1 file://$PWD ../second", EDIT),
    "lfs": (LFS, "echo 1 >>data.bin"),
    "lfs touched": (f"{LFS}touch data.bin", EDIT),
    "clean filter": (
        f"{PLAIN}git config filter.up.clean 'tr a-z A-Z'; echo '*.py filter=up' >.gitattributes",
        "echo x >>top.py",
    ),
    "autocrlf": (f"{PLAIN}git config core.autocrlf true", r"printf '1\r\n2\r\n' >top.py"),
    "CRLF committed": (
        rf"{PLAIN}printf '1\r\n' >top.py; git commit -qam c; git config core.autocrlf true",
        r"printf '1\r\n2\r\n' >top.py",
    ),
    "no file modes": (
        f"{PLAIN}git config core.fileMode false; chmod +x src/a.py",
        f"{EDIT}; echo 1 >n; chmod +x n",
    ),
    "assume unchanged": (f"{PLAIN}git update-index --assume-unchanged src/a.py", EDIT),
    "skip worktree": (f"{PLAIN}git update-index --skip-worktree src/a.py", EDIT),
    "unborn": ("git init -q; mkdir src; echo 1 >src/a.py", EDIT),
    "detached": (f"{PLAIN}git checkout -q --detach", EDIT),
    "links": (f"{PLAIN}ln -s top.py link; git add -A; git commit -qm l", "ln -sfn nowhere link"),
    "link that leaves": (
        f"{PLAIN}mkdir ../out; echo 1 >../out/x.py; ln -s ../out out; {COMMIT}",
        "echo 22 >../out/x.py",
    ),
    "nested negation": (
        f"{PLAIN}echo v/ >.gitignore; echo '!v' >src/.gitignore; mkdir src/v; echo 1 >src/v/f",
        "echo 2 >src/v/f",
    ),
    "new git: reftable": (f"git init -q --ref-format=reftable; {FILES}", EDIT),
    "new git: relative worktree": (f"{PLAIN}git worktree add -q --relative-paths ../second", EDIT),
    "new git: many files": (
        f"{PLAIN}git config feature.manyFiles true; rm .git/index; git reset -q",
        EDIT,
    ),
}


def git_files(repo):
    paths = (path for path in (repo.path / ".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths}


def use_new_git(repo):
    git = require("git")
    version = subprocess.run([git, "--version"], capture_output=True, text=True).stdout.split()[2]
    if tuple(map(int, version.split(".")[:2])) < (2, 48):
        require("git-2.48-or-later")
    repo.env["PATH"] = f"{os.path.dirname(git)}:{repo.env['PATH']}"


@pytest.mark.parametrize("name", STATES)
def test_hash_follows_the_working_tree_alone(empty, name):
    setup, edit = STATES[name]
    if "lfs" in name:
        require("git-lfs")
    if name.startswith("new git"):
        use_new_git(empty)
    empty.sh(f"rm -rf .git; {setup}")
    second = empty.path.parent / "second"
    repo = empty.at(second) if second.exists() else empty
    before = repo.heal("hash").stdout
    assert repo.heal("hash").stdout == before
    repo.sh(edit)
    untouched = git_files(repo)
    after = repo.heal("hash").stdout
    assert after != before
    assert git_files(repo) == untouched
    for step in ("git add -A", "git commit -qm next --allow-empty"):
        repo.sh(step)
        assert repo.heal("hash").stdout == after, step


def test_hash_is_the_tree_that_git_would_write(repo):
    repo.sh("echo 1 >>app.py; mkdir -p a/b a.b; echo 1 >a/b/c; echo 1 >a.b/c; rm pytest.ini")
    assert repo.heal("hash").stdout == repo.sh("git add -A; git write-tree").stdout


def test_an_edit_that_keeps_size_and_time_is_seen(repo):
    repo.sh("echo 1 >new; sleep 0.1")
    before = repo.heal("hash").stdout
    repo.sh("touch -r new ../stamp; echo 2 >new; touch -r ../stamp new")
    assert repo.heal("hash").stdout != before


def test_ignored_config_is_never_stored(repo):
    repo.write(".env", "TOKEN=very-secret-value\n")
    repo.heal("hash")
    stored = repo.git(
        "cat-file", "--batch-all-objects", "--batch", env={"GIT_OBJECT_DIRECTORY": ".heal/objects"}
    )
    assert ".env" in stored.stdout
    assert "very-secret-value" not in stored.stdout
    assert repo.heal("diff").stdout == "no changes\n"


def test_ignored_output_is_no_change(repo):
    repo.write(".gitignore", "build/\n*.log\n")
    before = repo.heal("hash").stdout
    repo.sh("mkdir build; echo 1 >build/settings.json; echo 1 >debug.log")
    assert repo.heal("hash").stdout == before


def test_a_sqlite_store_that_only_an_env_file_names_is_no_change(repo):
    repo.configure('[databases.main]\nurl = "${SHOP_URL}"\nenv = ["SHOP_URL"]\nsetup = "true"\n')
    for name in ("first.db", "second.db"):
        repo.write(".env", f"SHOP_URL=sqlite:///{name}\n")
        before = repo.heal("hash").stdout
        repo.write(name, "rows")
        assert repo.heal("hash").stdout == before


def test_caches_are_safe_to_delete_or_damage(repo):
    repo.sh("echo 1 >>app.py")
    before = repo.heal("hash").stdout
    repo.sh("for f in $(find .heal/cache -type f); do echo junk >$f; done")
    assert repo.heal("hash").stdout == before
    repo.sh("rm -r .heal/cache .heal/objects")
    assert repo.heal("hash").stdout == before


def test_snapshots_are_written_by_pygit2_and_git_stands_in_without_it(repo, tmp_path):
    repo.sh("echo 1 >>app.py")
    trace = {"GIT_TRACE": str(tmp_path / "trace")}
    with_pygit2 = repo.heal("hash", env=trace).stdout
    assert "hash-object -w" not in (tmp_path / "trace").read_text()
    assert "cat-file" not in (tmp_path / "trace").read_text()
    repo.sh("rm -r .heal")
    repo.write("../broken/pygit2/__init__.py", "raise RuntimeError\n")
    without = repo.heal("hash", env=trace | {"PYTHONPATH": str(tmp_path / "broken")}).stdout
    assert without == with_pygit2
    assert "hash-object -w" in (tmp_path / "trace").read_text()


def test_diff_tells_semantic_from_cosmetic(repo):
    repo.write("app.py", "def status( ):  # why\n    return (200)\n")
    first = repo.heal("hash").stdout.strip()
    assert repo.heal("diff", "--json").json() == {
        "files": [{"path": "app.py", "change": "cosmetic"}]
    }
    repo.write(".env", "A=1\n")
    repo.write("new.txt", "")
    files = repo.heal("diff", first, "--json", code=codes.NO).json()["files"]
    assert files == [
        {"path": ".env", "change": "semantic"},
        {"path": "new.txt", "change": "semantic"},
    ]
    assert repo.heal("diff", "HEAD", first).stdout == "cosmetic  app.py\n"


def test_diff_looks_inside_submodules(empty):
    empty.sh(f"rm -rf .git; {SUBMODULE}")
    assert empty.heal("diff").stdout == "no changes\n"
    empty.sh("echo '1  # why' >sub/m.py")
    assert empty.heal("diff").stdout == "cosmetic  sub/m.py\n"
