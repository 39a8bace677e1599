"""What each language must say of its tools. A new row is picked up by itself."""

import os
import re

import pytest

from heal_check import languages, runners
from heal_check.changes import environment
from heal_check.languages.toolchain import Folders, Loaded


@pytest.fixture(params=languages.LANGUAGES, ids=lambda language: language.name)
def language(request):
    return request.param


@pytest.fixture
def folders(tmp_path):
    made = Folders(f"{tmp_path}/working", f"{tmp_path}/scratch", f"{tmp_path}/witnesses")
    for folder in made:
        os.mkdir(folder)
    return made


def test_a_runner_serves_its_files(language):
    for suffix in language.suffixes:
        assert runners.serving(f"a/b{suffix}")


def test_its_variables_are_no_change(language):
    names = [*language.volatile, *(f"{prefix}X" for prefix in language.volatile_prefixes)]
    assert environment.digests(dict.fromkeys(names, "1"), "/project", "salt") == {}
    assert environment.digests({"SHOP_URL": "1"}, "/project", "salt") != {}


def test_each_pattern_for_an_error_captures_one_name(language):
    for pattern in (*language.absent_files, *language.absent_modules):
        assert re.compile(pattern).groups == 1


def test_an_empty_project_has_nothing_installed(language, folders):
    packages = language.packages()
    if packages is not None:
        assert packages.installed(folders.working, folders.working, []) == ([], [])
    toolchain = language.toolchain()
    assert not toolchain.is_installation(folders.working)
    assert not toolchain.is_build_cache(folders.working)
    assert toolchain.active_installation({}, [f"{folders.working}/a/b/c"]) is None
    assert toolchain.build(".", folders) is None


def test_its_variables_keep_the_users_lists_and_lead_nowhere_near_the_working_tree(
    language, folders
):
    toolchain = language.toolchain()
    toolchain.install_witness(folders)
    added = toolchain.variables({}, folders)
    assert folders.working not in " ".join(added.values())
    with_own = toolchain.variables(dict.fromkeys(added, "own"), folders)
    for name, value in added.items():
        if folders.witnesses in value:
            assert "own" in re.split("[ :]", with_own[name])
            assert os.listdir(folders.witnesses)
    assert os.listdir(folders.working) == []


def test_code_from_the_scratch_folder_is_not_foreign(language, folders):
    toolchain = language.toolchain()
    path = f"src/shop/cart{language.suffixes[0]}"
    loaded = Loaded({f"{folders.scratch}/{path}"}, [path], "src/shop")
    assert toolchain.foreign_code(loaded, folders) is None
    assert toolchain.source_of(path) == path
    assert not toolchain.is_read_for_settings(path)
