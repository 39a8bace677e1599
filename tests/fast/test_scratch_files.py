"""How ignored files are put into a scratch folder."""

import os
from pathlib import Path

import pytest

from heal_check import languages
from heal_check.execution.scratch import copying
from heal_check.languages.toolchain import Folders


@pytest.fixture
def folders(tmp_path):
    made = Folders(f"{tmp_path}/home/shop", f"{tmp_path}/temporary/trees/shop", "")
    os.makedirs(made.working)
    os.makedirs(made.scratch)
    return made


def write(root, path, content=""):
    file = Path(root, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)


@pytest.mark.parametrize(
    ("top", "links"), [("data", {"b", "many"}), ("dist", set())], ids=["data", "build"]
)
def test_past_its_limits_all_but_a_build_or_a_database_is_linked(folders, monkeypatch, top, links):
    monkeypatch.setattr(copying, "MAX_COPIED_FILES", 1)
    monkeypatch.setattr(copying, "MAX_LINKED_FILES", 5)
    names = ["a", "b", "c.db", "many/1", "many/2"]
    for name in names:
        write(folders.working, f"{top}/{name}", name)
    copy = Path(folders.scratch, top)
    copying.copy(f"{folders.working}/{top}", str(copy), folders)
    assert [(copy / name).read_text() for name in names] == names
    assert {path.name for path in copy.iterdir() if path.is_symlink()} == links


def test_a_file_that_the_last_run_wrote_is_copied_past_the_limits(folders, monkeypatch):
    monkeypatch.setattr(copying, "MAX_COPIED_FILES", 0)
    for name, changed in (("only_read", 100), ("written", 300)):
        write(folders.working, f"data/{name}", "kept")
        os.utime(f"{folders.working}/data/{name}", (changed, changed))
    copying.copy(f"{folders.working}/data", f"{folders.scratch}/data", folders, written_since=200)
    write(folders.scratch, "data/written", "by a program with no witness")
    assert Path(folders.working, "data/written").read_text() == "kept"
    assert os.path.islink(f"{folders.scratch}/data/only_read")


def test_packages_that_are_installed_inside_an_ignored_folder_are_not_copied(folders):
    write(folders.working, "tools/node_modules/left-pad/index.js")
    copying.copy(f"{folders.working}/tools", f"{folders.scratch}/tools", folders)
    assert os.path.islink(f"{folders.scratch}/tools/node_modules/left-pad")


def test_a_link_into_the_working_tree_leads_into_the_copy(folders):
    write(folders.working, "data/notes")
    os.symlink(f"{folders.working}/src", f"{folders.working}/data/link")
    copying.copy(f"{folders.working}/data", f"{folders.scratch}/data", folders)
    assert os.readlink(f"{folders.scratch}/data/link") == f"{folders.scratch}/src"


@pytest.mark.parametrize(
    ("location", "moved"),
    [
        ("./packages/lib/", "./packages/lib/"),
        ("../.yarn/a.zip/a/", "../../../home/.yarn/a.zip/a/"),
        ("./.yarn/__virtual__/b-1/0/cache/b.zip/", "./.yarn/__virtual__/b-1/0/cache/b.zip/"),
        ("./.yarn/__virtual__/b-1/1/packages/b/", "./.yarn/__virtual__/b-1/1/packages/b/"),
        ("./.yarn/__virtual__/b-1/2/.yarn/b.zip/", "./.yarn/__virtual__/b-1/4/home/.yarn/b.zip/"),
    ],
)
def test_plug_n_play_still_finds_yarns_global_cache(folders, location, moved):
    write(folders.working, ".pnp.cjs", f'"packageLocation": "{location}",')
    content = languages.named("javascript").toolchain().relocated(".pnp.cjs", folders)
    assert content.decode() == f'"packageLocation": "{moved}",'


def test_installing_under_plug_n_play_leaves_a_stamp(folders):
    write(folders.working, ".pnp.cjs")
    packages = languages.named("javascript").packages()
    _, stamps = packages.installed(folders.working, f"{folders.working}/packages/app", [])
    assert stamps == [f"{folders.working}/.pnp.cjs"]
