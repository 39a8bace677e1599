"""heal's entry in the configs of hook managers and agents, however they are laid out."""

import json

import pytest
from pre_commit.clientlib import load_config

from heal_check.agents.commands import packages
from heal_check.agents.setup import settings
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install.managers import lefthook, pre_commit, simple_git_hooks


@pytest.mark.parametrize(
    "content",
    [
        "repos: []\n",
        "---\ndefault_install_hook_types:\n- commit-msg\nrepos: []",
        "\ufeffrepos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n",
        "files: &f a\nrepos:\n- repo: meta\n  hooks:\n  - id: identity\n    files: *f\n#\nci: {}",
        "repos:\n- repo: meta\n  hooks:\n  - id: identity\n    files: |\n      a\n\nci: {}\n",
    ],
)
def test_it_is_added_to_any_layout_and_the_framework_accepts_it(empty, content):
    file = empty.write(pre_commit.FILE, content)
    (edit,) = pre_commit.plan(Repo(str(empty.path)))
    file.write_bytes(edit.content)
    entry = load_config(str(file))["repos"][-1]
    assert [hook["id"] for hook in entry["hooks"]] == ["heal-check", "heal-no-bypass"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("pre-commit: {commands: {a: {run: x}}}\n", "pre-commit hook as a block"),
        ("pre-push:\n  commands: {}\n", "pre-push hook as a block"),
        ("pre-commit: []\n", "pre-commit hook as a block"),
        ("pre-commit:\n\tjobs: []\n", "at line 2"),
    ],
)
def test_a_layout_that_cannot_be_added_to_is_explained(empty, content, reason):
    empty.write("lefthook.yml", content)
    with pytest.raises(UsageError, match=reason):
        lefthook.plan(Repo(str(empty.path)))


def test_a_package_that_only_mentions_a_manager_is_left_alone(empty):
    empty.write("package.json", '{"dependenciesMeta": {"simple-git-hooks": {"built": true}}}')
    assert simple_git_hooks.plan(Repo(str(empty.path))) == []


def test_a_comment_is_not_taken_for_the_export(empty):
    empty.write(".simple-git-hooks.mjs", "// Keep export default.\nexport default {}\n")
    (edit,) = simple_git_hooks.plan(Repo(str(empty.path)))
    assert edit.content.startswith(b"// Keep export default.\nconst ownHooks = {}\n")


def test_a_package_with_comments_has_its_scripts_read(empty):
    empty.write("package.json", '{\n// For Bun.\n"scripts": {"unit": "jest",},}')
    (task,) = packages.manager("bun", ["run", "unit"], str(empty.path))
    assert task.body == "jest"


def test_a_switch_and_the_projects_own_hook_stay_among_an_agents_hooks(empty):
    own = {"hooks": [{"command": "bin/health agent-hook x"}]}
    before = {"hooks": {"enabled": True, "AfterAgent": [own]}}
    file = empty.write(".gemini/settings.json", json.dumps(before))
    repo = Repo(str(empty.path))
    file.write_bytes(settings.plan(repo, "gemini")[0].content)
    assert settings.is_current(repo, "gemini")
    assert json.loads(settings.plan_removal(repo, "gemini")[0].content) == before
