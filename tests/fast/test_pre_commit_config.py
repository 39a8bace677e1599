"""heal's entry in a config for pre-commit."""

import pytest
from pre_commit.clientlib import load_config

from heal_check.git.repo import Repo
from heal_check.install.managers import pre_commit


@pytest.mark.parametrize(
    "content",
    [
        "repos: []\n",
        "---\ndefault_install_hook_types:\n- commit-msg\nrepos: []",
        "\ufeffrepos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n",
    ],
)
def test_it_is_added_to_any_layout_and_the_framework_accepts_it(empty, content):
    file = empty.write(pre_commit.FILE, content)
    (edit,) = pre_commit.plan(Repo(str(empty.path)))
    file.write_bytes(edit.content)
    entry = load_config(str(file))["repos"][-1]
    assert [hook["id"] for hook in entry["hooks"]] == ["heal-check", "heal-no-bypass"]
