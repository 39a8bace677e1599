"""`heal init`, the hooks that it installs, and the hooks for pre-commit and prek."""

import json
import shutil

import pytest
import yaml

from support import BIN, ROOT, Repo

SKIP = "sed -i 's/^def test_expired/import pytest\\n@pytest.mark.skip\\n&/' tests/test_login.py"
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


@pytest.fixture(params=["plain", "pre-commit", "prek"])
def hooked(request, repo):
    if request.param != "plain":
        repo.write(".pre-commit-config.yaml", CONFIG)
    if request.param == "prek":
        (repo.path.parent / "bin").mkdir()
        (repo.path.parent / "bin/pre-commit").symlink_to(BIN / "prek")
        repo.env["PATH"] = f"{repo.path.parent}/bin:{repo.env['PATH']}"
    repo.heal("init")
    repo.commit()
    return repo


def unchecked(repo, script):
    repo.sh(
        script,
        env={
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.hooksPath",
            "GIT_CONFIG_VALUE_0": "/dev/null",
        },
    )


def files(repo):
    paths = (path for path in repo.path.rglob("*") if path.is_file())
    kept = (
        path
        for path in paths
        if not {".heal", ".git"} & set(path.parts)
        or "hooks" in path.parts
        or path.name == "baseline"
    )
    return {path: (path.read_bytes(), path.stat().st_mode) for path in kept}


def test_a_typed_skip_is_blocked_however_it_is_committed(hooked):
    hooked.sh(SKIP)
    for args in (["-a"], ["tests"], ["-a", "--no-verify"]):
        assert "heal quarantine" in hooked.git("commit", "-m", "skip", *args, code=1).text
    hooked.git("commit", "-am", "skip", code=1, env={"SKIP": "heal-check", "PATH": "/usr/bin:/bin"})
    hooked.sh("echo 'x = 1' >>app.py; git commit -m unrelated app.py")


def test_hooks_work_in_a_linked_worktree(hooked):
    hooked.git("worktree", "add", "-q", "../second")
    second = hooked.at(hooked.path.parent / "second")
    second.sh(SKIP)
    second.git("commit", "-am", "skip", code=1, env={"PATH": "/usr/bin:/bin"})


def test_history_that_is_already_there_can_be_merged_and_replayed(hooked):
    unchecked(
        hooked,
        f"git checkout -qb side; {SKIP}; git commit -qam skip; git checkout -q main; echo 1 >a; git add a; git "
        "commit -qm a",
    )
    hooked.sh("git merge --no-edit side; git reset -q --hard HEAD^")
    hooked.sh(
        "git cherry-pick side; git revert --no-edit HEAD; git revert --no-edit HEAD; git reset -q --hard HEAD~3"
    )
    hooked.sh("git checkout -q side; git rebase main; git checkout -q main")
    hooked.sh(
        "git merge --no-commit --no-ff side; sed -i 's/^def test_fine/@pytest.mark.skip\\n&/' tests/test_login.py"
    )
    refusal = hooked.git("commit", "-am", "merge", code=1).text
    assert "test_fine" in refusal
    assert "test_expired" not in refusal


def test_every_pushed_branch_is_judged(hooked):
    hooked.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main"
    )
    unchecked(
        hooked,
        f"git checkout -qb worse; {SKIP}; git commit -qam skip; git checkout -qb fine main; git commit -qm x "
        "--allow-empty",
    )
    assert "test_expired" in hooked.git("push", "origin", "fine", "worse", code=1).text
    hooked.git("push", "origin", "worse", code=1)
    hooked.sh("git push origin fine; git push origin :fine")


def test_doctor_fires_each_hook(hooked):
    report = hooked.heal("doctor").stdout
    assert report.count("fires, and can refuse") == 4
    assert "ok    probe pytest" in report
    assert hooked.executions == 0
    hooked.write(".git/hooks/prepare-commit-msg", "#!/bin/sh\n")
    assert "FAIL  git hook prepare-commit-msg" in hooked.heal("doctor", code=1).stdout


def test_init_is_idempotent(hooked):
    before = files(hooked)
    assert "Nothing changed" in hooked.heal("init").stdout
    assert files(hooked) == before


def test_other_hooks_keep_their_stages_and_their_comments(repo):
    repo.write(".pre-commit-config.yaml", CONFIG)
    repo.heal("init")
    repo.commit()
    assert repo.read("../counted") == "x\n"
    assert str(BIN) not in repo.read(".pre-commit-config.yaml")
    repo.heal("uninstall")
    assert repo.read(".pre-commit-config.yaml") == CONFIG


@pytest.mark.parametrize(
    "content",
    [
        "repos: []\n",
        "---\ndefault_install_hook_types:\n- commit-msg\nrepos: []",
        "\ufeffrepos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n",
    ],
)
def test_init_adds_to_any_layout(repo, content):
    repo.write(".pre-commit-config.yaml", content)
    repo.heal("init")
    repo.run("pre-commit", "validate-config", ".pre-commit-config.yaml", code=0)
    assert (
        "prepare-commit-msg"
        in yaml.safe_load(repo.read(".pre-commit-config.yaml"))["default_install_hook_types"]
    )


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
    assert json.loads(repo.read(".claude/settings.json"))["hooks"]["Stop"] == [
        {"hooks": [{"command": "mine"}]}
    ]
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


def test_hooks_go_where_core_hookspath_says(repo):
    repo.git("config", "core.hooksPath", ".githooks")
    repo.heal("init")
    assert str(BIN) not in repo.read(".githooks/pre-commit")
    repo.sh(SKIP)
    repo.git("commit", "-am", "skip", code=1, env={"PATH": "/usr/bin:/bin"})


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
    """The framework builds heal from its repository, and neither heal nor pytest is in the hook's environment."""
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
    repo.sh(
        f"{framework} install -t pre-commit -t prepare-commit-msg; {framework} run heal-check --all-files"
    )
    run = framework, "run", "heal-run", "--all-files", "--hook-stage", "manual"
    assert "1 failed" in repo.run(*run, code=1).text
    assert "nothing changed" in repo.run(*run, code=1).text
    repo.sh(SKIP)
    repo.run(framework, "run", "heal-check", "--all-files", code=1)
    assert "/bin/heal quarantine" in repo.git("commit", "-am", "skip", "--no-verify", code=1).text
    assert (
        "fails-clean"
        in repo.run(
            framework, "run", "heal-recheck", "--all-files", "--hook-stage", "manual", code=0
        ).text
    )
    unchecked(repo, "git commit -qam skip")
    repo.run(framework, "run", "heal-check", "--from-ref", "HEAD^", "--to-ref", "HEAD", code=1)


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
