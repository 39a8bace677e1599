"""`heal init`, the hooks that it installs, and the hooks for pre-commit and prek."""

import json
import os
import shutil
from unittest import mock

import pytest
import yaml

from heal_check.context import Context
from heal_check.install.doctor import hooks as doctor_hooks
from support import BIN, ROOT, Repo, codes
from support.agents import SKIP, files, with_hook_managers

CONFIG = """\
# Our hooks.
repos:
-   repo: local
    hooks:
    -   id: count
        name: count
        entry: sh -c 'echo x >>../counted'
        language: system
        always_run: true
        pass_filenames: false

ci: {skip: [count]}  # Not on CI.
"""


HUSKY = '{"scripts": {"prepare": "husky"}}'
SIMPLE = '{"simple-git-hooks": {"pre-commit": "echo x >>../counted", "pre-push": "cat >../refs"}}'
LEFTHOOK = "# Ours.\npre-commit:\n  commands:\n    count:\n      run: echo x >>../counted\n"
# Each manager's config, which counts the runs of the project's own hook, and how it is installed.
MANAGERS = {
    "plain": ({}, "true"),
    "pre-commit": ({".pre-commit-config.yaml": CONFIG}, "pre-commit install"),
    "prek": ({".pre-commit-config.yaml": CONFIG}, "prek install"),
    "husky": ({"package.json": HUSKY, ".husky/pre-commit": "echo x >>../counted\n"}, "husky"),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install"),
    "simple-git-hooks": ({"package.json": SIMPLE}, "simple-git-hooks"),
}
OF_NODE = ("husky", "lefthook", "simple-git-hooks")


def configure(repo, manager):
    """Commit a manager's config, and return the command that installs its hooks."""
    config, install = MANAGERS[manager]
    if manager in OF_NODE:
        with_hook_managers(repo)
    for name, content in config.items():
        repo.write(name, content)
    repo.commit()
    return install


def adopt(repo):
    """Run `heal init`, and then the command with which it says to commit."""
    printed = repo.heal("init").stdout
    repo.sh(printed.partition("Next: ")[2].partition("\n")[0])
    assert repo.git("status", "--porcelain").stdout == ""
    return printed


def own_hook_runs(repo):
    """How often the project's own hook runs for one commit."""
    repo.write("../counted", "")
    repo.sh("echo 'x = 1' >>app.py; git commit -qam change")
    return repo.read("../counted").count("x")


def unchecked(repo, script):
    repo.sh(
        script,
        env={
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.hooksPath",
            "GIT_CONFIG_VALUE_0": "/dev/null",
        },
    )


def assert_a_skip_cannot_be_committed(repo):
    repo.sh(SKIP)
    for args in (["-a"], ["tests"], ["-a", "--no-verify"]):
        assert "heal quarantine" in repo.git("commit", "-m", "skip", *args, code=codes.NO).text
    repo.git("commit", "-am", "skip", code=codes.NO, env={"SKIP": "heal-check"})
    repo.sh("echo 'x = 1' >>app.py; git commit -m unrelated app.py; git checkout -q .")


@pytest.mark.parametrize("manager", ["plain", "pre-commit", "prek"])
def test_worktrees_merges_and_replays(repo, manager):
    repo.sh(configure(repo, manager))
    adopt(repo)
    assert_hooks_work_in_a_linked_worktree(repo)
    assert_history_can_be_merged_and_replayed(repo)


def assert_hooks_work_in_a_linked_worktree(hooked):
    hooked.git("worktree", "add", "-q", "../second")
    second = hooked.at(hooked.path.parent / "second")
    second.sh(SKIP)
    second.git("commit", "-am", "skip", code=codes.NO, env={"PATH": "/usr/bin:/bin"})


def assert_history_can_be_merged_and_replayed(hooked):
    unchecked(hooked, f"git checkout -qb side; {SKIP}; git commit -qam skip; git checkout -q main")
    hooked.sh(
        """
        echo 1 >a; git add a; git commit -qm a
        git merge --no-edit side; git reset -q --hard HEAD^
        git cherry-pick side; git revert --no-edit HEAD; git revert --no-edit HEAD
        git reset -q --hard HEAD~3
        git checkout -q side; git rebase main; git checkout -q main
        git merge --no-commit --no-ff side
        sed -i 's/^def test_fine/@pytest.mark.skip\\n&/' tests/test_login.py
        """
    )
    refusal = hooked.git("commit", "-am", "merge", code=codes.NO).text
    assert "test_fine" in refusal
    assert "test_expired" not in refusal


def assert_each_pushed_branch_is_judged(repo):
    repo.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main"
    )
    unchecked(repo, f"git checkout -qb worse; {SKIP}; git commit -qam skip")
    repo.sh("git checkout -qb fine main; echo 'x = 1' >>app.py; git commit -qam fine")
    assert "test_expired" in repo.git("push", "origin", "fine", "worse", code=codes.NO).text
    repo.git("push", "origin", "worse", code=codes.NO)
    repo.sh("git push origin fine; git push origin :fine")


def assert_nothing_is_left_to_mend(repo):
    repo.write("../counted", "")
    with mock.patch.dict(os.environ, repo.env, clear=True):
        fired = list(doctor_hooks.diagnose(Context(str(repo.path))))
    assert [diagnosis.detail for diagnosis in fired].count("fires, and can refuse") == 4
    assert repo.read("../counted") == ""
    before = files(repo)
    assert "Nothing changed" in repo.heal("init").stdout
    assert files(repo) == before
    assert "hooks are gone" not in repo.heal("status").text


def test_doctor_fails_a_hook_that_does_not_reach_heal(empty):
    empty.heal("init")
    empty.write(".git/hooks/prepare-commit-msg", "#!/bin/sh\n")
    assert "FAIL  git hook prepare-commit-msg" in empty.heal("doctor", code=codes.NO).stdout


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_project_from_adoption_to_an_exact_uninstall(repo, manager):
    install = configure(repo, manager)
    repo.sh(install)
    before = files(repo)
    adopt(repo)
    assert str(BIN) not in repo.git("show", "HEAD").stdout
    repo.sh(install)  # As each `npm install` would.
    assert own_hook_runs(repo) == (0 if manager == "plain" else 1)
    assert_nothing_is_left_to_mend(repo)
    assert_a_skip_cannot_be_committed(repo)
    assert_each_pushed_branch_is_judged(repo)
    repo.git("remote", "remove", "origin")
    repo.sh(repo.heal("uninstall").stdout.partition("Next: ")[2].partition("\n")[0])
    assert repo.git("status", "--porcelain").stdout == ""
    after = files(repo)
    assert after.pop("app.py") != before.pop("app.py")
    assert after == before


@pytest.mark.parametrize("manager", OF_NODE)
def test_a_manager_may_be_installed_after_heal(repo, manager):
    install = configure(repo, manager)
    adopt(repo)
    for step in ("true", install):
        repo.sh(f"{step}; git checkout -q .; {SKIP}")
        assert "heal quarantine" in repo.git("commit", "-am", "skip", code=codes.NO).text
    repo.sh("git checkout -q .")
    assert own_hook_runs(repo) == 1
    repo.heal("uninstall")
    assert [name for name, (data, _) in files(repo).items() if b"heal-check" in data] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lefthook.toml", '[pre-commit.commands.count]\nrun = "echo x >>../counted"'),
        ("lefthook.json", '{"pre-commit": {"jobs": [{"run": "echo x >>../counted"}]}}'),
        (".lefthook.yaml", "pre-commit:\n    jobs:\n    - run: echo x >>../counted\n"),
        (".simple-git-hooks.json", '{"pre-commit": "echo x >>../counted"}'),
        (".simple-git-hooks.cjs", 'module.exports = { "pre-commit": "echo x >>../counted" }'),
        ("simple-git-hooks.mjs", 'export default { "pre-commit": "echo x >>../counted" };\n'),
    ],
)
def test_each_format_of_a_managers_config(repo, name, content):
    with_hook_managers(repo)
    repo.write("package.json", "{}")
    repo.write(name, content)
    repo.commit()
    adopt(repo)
    repo.sh("lefthook install" if "lefthook" in name else "simple-git-hooks")
    assert own_hook_runs(repo) == 1
    repo.sh(SKIP)
    assert "heal quarantine" in repo.git("commit", "-nam", "skip", code=codes.NO).text
    repo.sh("rm .heal/installed")  # As in a teammate's clone, where the earlier text is unknown.
    repo.heal("uninstall")
    assert "".join(repo.read(name).split()) == "".join(content.split())


def test_husky_may_be_set_up_by_a_package_in_a_sub_folder(repo):
    with_hook_managers(repo)
    repo.write("web/package.json", '{"scripts": {"prepare": "cd .. && husky web/.husky"}}')
    repo.commit()
    adopt(repo)
    repo.sh(f"husky web/.husky; {SKIP}")
    assert "heal quarantine" in repo.git("commit", "-am", "skip", code=codes.NO).text


def test_missing_hooks_are_reported_and_the_printed_command_mends_them(repo):
    repo.sh(configure(repo, "husky"))
    adopt(repo)
    repo.git("worktree", "add", "-q", "../second")
    second = repo.at(repo.path.parent / "second")
    assert "hooks are gone" in second.heal("run", "--", "true").stderr
    second.sh(second.heal("status").text.partition("To mend: ")[2].partition("\n")[0])
    assert "hooks are gone" not in second.heal("status").text
    assert second.git("status", "--porcelain").stdout == ""
    second.sh(SKIP)
    assert "heal quarantine" in second.git("commit", "-am", "skip", code=codes.NO).text


def test_a_folder_of_hooks_for_the_whole_account_is_left_alone(repo):
    shared = repo.write("../home/hooks/pre-commit", "#!/bin/sh\necho x >>../counted\n")
    shared.chmod(0o755)
    repo.git("config", "--global", "core.hooksPath", "~/hooks")
    before = files(repo)
    adopt(repo)
    assert list(shared.parent.iterdir()) == [shared]
    assert "heal" not in shared.read_text()
    assert own_hook_runs(repo) == 1
    repo.sh(SKIP)
    assert "heal quarantine" in repo.git("commit", "-am", "skip", code=codes.NO).text
    repo.heal("uninstall")
    assert files(repo).keys() == before.keys()
    assert files(repo)[".git/config"] == before[".git/config"]


def test_with_pre_commit_a_branch_without_its_config_takes_commits(repo):
    repo.git("branch", "release")
    configure(repo, "pre-commit")
    adopt(repo)
    repo.sh("echo fix >fix; git add fix; git commit -qm fix; git checkout -q release")
    repo.sh("git cherry-pick main; git commit -qm more --allow-empty")
    repo.sh("git checkout -q main")
    repo.heal("uninstall")
    assert not (repo.path / ".git/hooks/pre-commit").exists()


def test_uninstall_removes_the_stages_that_an_earlier_heal_had_pre_commit_install(repo):
    stages = "[pre-commit, pre-merge-commit, prepare-commit-msg, pre-push]"
    settings = f"default_install_hook_types: {stages}\ndefault_stages: [pre-commit, manual]\n"
    repo.write(".pre-commit-config.yaml", f"# >>> heal-check\n{settings}# <<< heal-check\n{CONFIG}")
    repo.sh("pre-commit install")
    repo.heal("uninstall")
    repo.commit()
    assert own_hook_runs(repo) == 1


@pytest.mark.parametrize(
    "hook",
    [
        "#!/bin/sh\ncat >>../ran\n",
        "#!/usr/bin/env python\nimport sys\nopen('../ran', 'a').write(sys.stdin.read())\n",
    ],
)
def test_an_existing_hook_keeps_running_and_uninstall_restores_everything(repo, hook):
    repo.write(".git/hooks/pre-push", hook).chmod(0o755)
    repo.write(
        ".claude/settings.json",
        '{"model":"x",\n\t"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}',
    )
    repo.write("AGENTS.md", "# Ours")
    before = files(repo)
    assert "would write" in repo.heal("init", "--dry-run").stdout
    assert files(repo) == before
    assert not (repo.path / ".heal").exists()
    repo.heal("init", "--agent", "claude", "--agent", "copilot")
    stop = json.loads(repo.read(".claude/settings.json"))["hooks"]["Stop"]
    assert stop[0] == {"hooks": [{"command": "mine"}]}
    repo.sh("git init -q --bare ../remote; git push -q ../remote main")
    assert "refs/heads/main" in repo.read("../ran")
    repo.heal("uninstall")
    assert files(repo) == before


def test_uninstall_keeps_what_was_added_since(repo):
    repo.heal("init", "--agent", "cursor")
    settings = json.loads(repo.read(".cursor/hooks.json"))
    settings["hooks"]["preToolUse"].append({"command": "mine"})
    repo.write(".cursor/hooks.json", json.dumps(settings))
    repo.write("AGENTS.md", repo.read("AGENTS.md") + "Ours\n")
    repo.heal("uninstall")
    assert json.loads(repo.read(".cursor/hooks.json")) == {
        "version": 1,
        "hooks": {"preToolUse": [{"command": "mine"}]},
    }
    assert repo.read("AGENTS.md") == "Ours\n"


def test_uninstall_keeps_a_line_that_was_added_beside_a_kept_hook(repo):
    repo.write(".git/hooks/pre-commit", "#!/usr/bin/env python\nprint('first')\n").chmod(0o755)
    repo.heal("init")
    repo.edit(".git/hooks/pre-commit", "# <<< heal-check\n", "# <<< heal-check\necho added\n")
    repo.heal("uninstall")
    assert repo.commit().text.split() == ["added", "first"]


def test_hooks_go_where_core_hookspath_says(repo):
    repo.git("config", "core.hooksPath", ".githooks")
    repo.heal("init")
    assert str(BIN) not in repo.read(".githooks/pre-commit")
    repo.sh(SKIP)
    repo.git("commit", "-am", "skip", code=codes.NO, env={"PATH": "/usr/bin:/bin"})


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """This project as a repository that a framework can clone."""
    source = Repo.create(tmp_path_factory.mktemp("published") / "heal-check")
    shutil.copytree(
        ROOT / "hooks", source.path / "hooks", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, source.path)
    source.commit()
    return source


@pytest.mark.parametrize("framework", ["pre-commit", "prek"])
def test_the_entry_alone_is_enough(repo, published, framework):
    """The framework builds heal from its repository. The hook's environment has no pytest."""
    tools = repo.path.parent / "tools"
    tools.mkdir()
    for name in ("pytest", "uv", framework):
        (tools / name).symlink_to(BIN / name)
    (tools / "python").write_text(f'#!/bin/sh\nexec {BIN}/python "$@"\n')
    (tools / "python").chmod(0o755)
    repo.env["PATH"] = repo.env["PATH"].replace(str(BIN), str(tools))
    hooks = [{"id": "heal-check"}, {"id": "heal-no-bypass"}, {"id": "heal-recheck"}]
    hooks.append({"id": "heal-run", "args": ["python", "-m", "pytest"], "stages": ["manual"]})
    entry = {
        "repo": str(published.path),
        "rev": published.git("rev-parse", "HEAD").stdout.strip(),
        "hooks": hooks,
    }
    repo.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [entry]}))
    repo.commit()
    repo.sh(f"{framework} install -t pre-commit -t prepare-commit-msg")
    repo.sh(f"{framework} run heal-check --all-files")
    run = framework, "run", "heal-run", "--all-files", "--hook-stage", "manual"
    assert "1 failed" in repo.run(*run, code=codes.NO).text
    assert "nothing changed" in repo.run(*run, code=codes.NO).text
    repo.sh(SKIP)
    repo.run(framework, "run", "heal-check", "--all-files", code=codes.NO)
    assert (
        "/bin/heal quarantine"
        in repo.git("commit", "-am", "skip", "--no-verify", code=codes.NO).text
    )
    assert (
        "fails-clean"
        in repo.run(
            framework, "run", "heal-recheck", "--all-files", "--hook-stage", "manual", code=codes.OK
        ).text
    )
    unchecked(repo, "git commit -qam skip")
    repo.run(
        framework, "run", "heal-check", "--from-ref", "HEAD^", "--to-ref", "HEAD", code=codes.NO
    )


def test_a_linked_hook_stays_a_link_and_a_kept_hook_is_never_overwritten(repo):
    repo.write("../tools/hook", '#!/bin/sh\n. "$(dirname "$(readlink -f "$0")")/library"\n').chmod(
        0o755
    )
    repo.write("../tools/library", "echo ran\n")
    (repo.path / ".git/hooks/pre-commit").symlink_to(repo.path.parent / "tools/hook")
    repo.heal("init")
    assert "ran" in repo.commit().text
    repo.write(".git/hooks/pre-commit", "#!/usr/bin/env python\n").chmod(0o755)
    repo.heal("init")
    repo.heal("uninstall")
    assert (repo.path / ".git/hooks/pre-commit.before-heal").is_symlink()
    assert repo.read(".git/hooks/pre-commit") == "#!/usr/bin/env python\n"
