"""Other trees run in a scratch folder, on their own code, and leave the working tree alone."""

import json
import subprocess
import sys
import sysconfig

import pytest

from heal_check.execution.results import NoResult
from heal_check.execution.scratch import copying
from support import require
from support.executing import executor_in, head, lean
from support.tools import NODE_MODULES

TEST = "tests/test_login.py::test_expired"
PACKAGE_TEST = "tests/test_shop.py::test_price"
NODE_TEST = "packages/app/price.test.js::price"


@pytest.fixture(autouse=True)
def without_plugins(empty):
    lean(empty)


def result_on(repo, test, tree, overrides=None, like=None):
    with executor_in(repo, like) as executor:
        return executor.run([test], tree, overrides).outcome(test).result


def logged(repo, *command):
    repo.heal("run", "--", *command, code=None)
    return repo.log(result="failed")[-1]


def test_a_commit_and_overrides_run_without_touching_the_working_tree(repo):
    repo.edit_app(returns=401)
    repo.commit()
    good = head(repo)
    repo.edit_app(returns=500)
    repo.write("notes.txt", "untracked")
    look = "stat -c %n%y%i app.py tests/*.py .git/index; git --no-optional-locks status -s"
    before = repo.sh(look).stdout
    mended = {"app.py": b"def status():\n    return 401\n"}
    with executor_in(repo) as executor:
        assert executor.run([TEST], good).outcome(TEST).result == "passed"
        assert executor.run([TEST], None, mended).outcome(TEST).result == "passed"
        assert "500" in executor.run([TEST], None, {"x": b""}).outcome(TEST).message
        with pytest.raises(NoResult) as raised:
            executor.run([TEST], good, {"app.py": None}).outcome(TEST)
        assert raised.value.reason == "broken"
        [scratch] = [link.resolve() for link in repo.path.glob(".heal/runs/*/scratch")]
    assert repo.sh(look).stdout == before
    assert not scratch.exists()


@pytest.fixture
def package(empty):
    """A `src` layout whose test passes on HEAD and fails in the working tree, with a .venv."""
    empty.write(".gitignore", ".venv\n.env\n")
    empty.write("pyproject.toml", '[project]\nname = "shop"\nversion = "1"\n')
    empty.write("src/shop/__init__.py", "PRICE = 1\n")
    empty.write(
        "tests/test_shop.py", "import shop\n\ndef test_price():\n    assert shop.PRICE == 1\n"
    )
    empty.commit()
    empty.write("src/shop/__init__.py", "PRICE = 2\n")
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", empty.path / ".venv"], check=True
    )
    [empty.site] = empty.path.glob(".venv/lib/*/site-packages")
    (empty.site / "tools.pth").write_text(sysconfig.get_path("purelib"))
    return empty


FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return spec_from_file_location(name, {path!r})

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("style", ["path file", "finder", "link"])
def test_an_editable_install_is_turned_to_the_scratch_folder(package, style):
    source = package.path / "src"
    if style == "path file":
        (package.site / "shop.pth").write_text(str(source))
    elif style == "finder":
        finder = FINDER.format(path=str(source / "shop/__init__.py"))
        (package.site / "shop_finder.py").write_text(finder)
        (package.site / "shop.pth").write_text("import shop_finder")
    else:
        (package.site / "shop").symlink_to(source / "shop")
    like = logged(package, ".venv/bin/python", "-m", "pytest")
    assert result_on(package, PACKAGE_TEST, head(package), like=like) == "passed"


def test_uv_runs_the_other_tree_and_leaves_its_environment_alone(package):
    (package.site / "shop.pth").write_text(str(package.path / "src"))
    like = logged(package, "uv", "run", "--no-sync", "python", "-m", "pytest")
    like["argv"].remove("--no-sync")
    like["launcher"] -= 1
    before = sorted(package.site.iterdir())
    assert result_on(package, PACKAGE_TEST, head(package), like=like) == "passed"
    assert sorted(package.site.iterdir()) == before


def test_what_a_makefile_installs_stays_out_of_the_real_environment(package):
    del package.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]  # Behind make, that is how the probe loads.
    install = "import sysconfig; open(sysconfig.get_path('purelib') + '/shop.pth', 'w')"
    install += ".write('$(CURDIR)/src')"
    package.write(
        "Makefile", f'test:\n\t.venv/bin/python -c "{install}"\n\t.venv/bin/python -m pytest\n'
    )
    like = logged(package, "make", "test")
    mended = {"src/shop/__init__.py": b"PRICE = 1\n"}
    assert result_on(package, PACKAGE_TEST, None, mended, like) == "passed"
    assert (package.site / "shop.pth").read_text() == str(package.path / "src")


def test_an_installed_copy_is_no_evidence_about_another_tree(package):
    (package.site / "shop").mkdir()
    (package.site / "shop/__init__.py").write_text("PRICE = 2\n")
    like = logged(package, ".venv/bin/python", "-m", "pytest")
    with pytest.raises(NoResult, match="loaded from an installed copy") as raised:
        result_on(package, PACKAGE_TEST, head(package), like=like)
    assert raised.value.reason == "foreign"


def test_code_that_is_read_by_an_absolute_path_is_no_evidence(repo):
    repo.write("rate.txt", "1")
    repo.write("app.py", f"def status():\n    return int(open('{repo.path}/rate.txt').read())\n")
    repo.commit()
    repo.write("rate.txt", "2")
    with pytest.raises(NoResult, match=r"rate\.txt was read from the working tree"):
        result_on(repo, TEST, head(repo))


def test_ignored_files_large_files_submodules_and_git_are_there(repo, tmp_path):
    inner = type(repo).create(tmp_path / "inner")
    inner.write("rates.txt", "7")
    inner.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, "vendor")
    repo.write(".gitignore", ".env\ndata/\n")
    repo.write(".env", f"HOME_OF={repo.path}/data\n")
    repo.write("data/kept.txt", "kept")
    repo.write(
        "app.py",
        """
        import os, subprocess

        def status():
            assert open(".env").read() == f"HOME_OF={os.getcwd()}/data\\n"
            assert open("vendor/rates.txt").read() == "7"
            assert subprocess.check_output(["git", "describe", "--tags"]) == b"v1\\n"
            assert open("data/kept.txt").read() == "kept"
            open("data/kept.txt", "w").write("overwritten")
            assert not os.path.exists("left.txt")
            open("left.txt", "w").close()
            return 401 if os.path.exists("large.bin") else 0
        """,
    )
    repo.commit()
    repo.git("tag", "v1")
    repo.write("large.bin", bytes(5 << 20))
    with executor_in(repo) as executor:
        assert "assert 0 == 401" in executor.run([TEST], head(repo)).outcome(TEST).message
        assert executor.run([TEST], None, {"x": b""}).outcome(TEST).result == "passed"
    assert repo.read("data/kept.txt") == "kept"


def test_what_is_written_to_a_large_ignored_folder_stays_in_the_scratch_folder(repo, monkeypatch):
    require("node")
    monkeypatch.setattr(copying, "MAX_COPIED_FILES", 0)
    names = ["by_node", "by_python", "deleted"]
    for name in names:
        repo.write(f"data/deep/{name}", "kept")
    repo.write(".gitignore", "data/\n")
    repo.write(
        "app.py",
        """
        import os, subprocess

        def status():
            os.chdir("data/deep")
            assert os.path.islink("by_python") and not os.path.exists("added")
            os.remove("deleted")
            open("added", "w").close()
            open("by_python", "a").write("!")
            subprocess.run(["node", "-e", "fs.appendFileSync('by_node', '!')"])
            assert open("by_python").read() == open("by_node").read() == "kept!"
            return 401
        """,
    )
    with executor_in(repo) as executor:
        for _ in range(2):
            assert executor.run([TEST], None, {"x": b""}).outcome(TEST).result == "passed"
    left = {path.name: path.read_text() for path in repo.path.glob("data/deep/*")}
    assert left == dict.fromkeys(names, "kept")


@pytest.fixture
def workspace(empty):
    """Two packages, not yet linked. The test passes on HEAD and fails now."""
    require("pnpm", NODE_MODULES / ".bin")
    empty.env["PATH"] += f":{NODE_MODULES}/.bin"
    empty.env |= {"npm_config_update_notifier": "false", "npm_config_offline": "true"}
    empty.write(".gitignore", "node_modules\ndist\n")
    empty.write("package.json", '{"private": true, "workspaces": ["packages/*"]}')
    empty.write("pnpm-workspace.yaml", "packages: [packages/*]\nlinkWorkspacePackages: true\n")
    write_package(empty, "lib", main="index.js")
    write_package(empty, "app", scripts={"test": "node --test"}, dependencies={"@shop/lib": "*"})
    empty.write("packages/lib/index.js", "exports.price = 1;\n")
    empty.write(
        "packages/app/price.test.js",
        """
        const { test } = require("node:test");
        test("price", () => require("node:assert").equal(require("@shop/lib").price, 1));
        """,
    )
    empty.commit()
    empty.write("packages/lib/index.js", "exports.price = 2;\n")
    return empty


def write_package(repo, name, **fields):
    manifest = {"name": f"@shop/{name}", "version": "1.0.0", **fields}
    repo.write(f"packages/{name}/package.json", json.dumps(manifest))


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_workspace_links_lead_into_the_scratch_folder(workspace, manager):
    workspace.sh(f"{manager} install --offline")
    assert result_on(workspace, NODE_TEST, head(workspace)) == "passed"


@pytest.mark.parametrize("has_script", [True, False])
def test_an_ignored_build_is_made_again_or_is_no_evidence(workspace, has_script):
    workspace.sh("mkdir -p node_modules/@shop; ln -s ../../packages/lib node_modules/@shop")
    scripts = {"build": "mkdir -p dist && cp index.js dist"} if has_script else {}
    write_package(workspace, "lib", main="dist/index.js", scripts=scripts)
    workspace.git("commit", "-qm", "build", "packages/lib/package.json")
    workspace.write("packages/lib/dist/index.js", "exports.price = 2;\n")
    if has_script:
        assert result_on(workspace, NODE_TEST, head(workspace)) == "passed"
    else:
        with pytest.raises(NoResult, match="packages/lib/dist was built from the working tree"):
            result_on(workspace, NODE_TEST, head(workspace))
    assert workspace.read("packages/lib/dist/index.js") == "exports.price = 2;\n"


@pytest.mark.parametrize("follows", [True, False])
def test_a_command_that_no_probe_reaches_must_follow_the_folder(repo, follows):
    """`docker exec` runs what is mounted, wherever it is called from."""
    move = "" if follows else f"cd {repo.path}; "
    repo.write("container.sh", f'{move}env -u PYTHONPATH -u HEAL_PROBE pytest "$1"')
    repo.configure('test_command = "sh container.sh {test}"\n')
    repo.edit_app(returns=500)
    if follows:
        assert result_on(repo, TEST, head(repo)) == "failed"
    else:
        with pytest.raises(NoResult, match="the same result when the code is not there"):
            result_on(repo, TEST, head(repo))
