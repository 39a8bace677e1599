"""Which variables are part of a run's state."""

import pytest

from heal_check.changes import environment

MAC_TEMPORARY = "/var/folders/zz/abc123/T"


def state(**variables):
    return environment.digests({"PATH": "/usr/bin", **variables}, "/project", "salt")


@pytest.mark.parametrize(
    "name",
    [
        "HISTORY_DAYS",
        "SSH_HOST",
        "CLAUDE_API_KEY",
        "CURSOR_PAGE_SIZE",
        "TERM_LIMIT",
        "RUNNER_COUNT",
        "ACTIONS_ENABLED",
        "GITHUB_TOKEN",
        "HEALTH_URL",
        "__DEV__",
        "TMPDIR",
        "CODEX_SANDBOX",
    ],
)
def test_setting_it_may_be_the_fix(name):
    assert state(**{name: "1"}) != state()


@pytest.mark.parametrize(
    "variables",
    [
        {"HISTFILE": "x", "SSH_AUTH_SOCK": "x", "TERM_SESSION_ID": "x", "SHLVL": "3"},
        {"CLAUDE_CODE_SESSION_ID": "x", "CODEX_THREAD_ID": "x"},
        {"TMPDIR": f"{MAC_TEMPORARY}/", "XPC_SERVICE_NAME": "x", "__CFBundleIdentifier": "x"},
        {"DISPLAY": "/private/tmp/com.apple.launchd.AbC/org.xquartz:0"},
        {"PATH": f"/private{MAC_TEMPORARY}/shims-1:/usr/bin"},
        {"PATH": "/tmp/yarn--1700000000000-0.123:/tmp/xfs-0a1b2c3d:/usr/bin"},
        {"PATH": "/project/node_modules/.bin:/node_modules/.bin:/npm/node-gyp-bin:/usr/bin"},
        {"MISE_TASK_NAME": "test", "NX_TASK_HASH": "1", "POE_ACTIVE": "1", "npm_command": "test"},
        {"PATH": "/home/me/.codex/tmp/codex-arg0AbC:/usr/bin"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_it_changes_of_its_own_accord(variables):
    assert state(**variables) == state()


def test_a_new_folder_on_the_path_is_a_change():
    assert state(PATH="/tmp/tools:/usr/bin") != state()


def test_a_jobs_own_variables_are_no_change_on_github_actions():
    first = state(GITHUB_ACTIONS="true", GITHUB_TOKEN="1", ACTIONS_RUNTIME_TOKEN="1")
    assert state(GITHUB_ACTIONS="true", GITHUB_TOKEN="2", ACTIONS_RUNTIME_TOKEN="2") == first


def test_under_fnm_the_version_of_node_counts_and_the_shell_does_not(tmp_path):
    def shell(name, version):
        (tmp_path / version / "bin").mkdir(parents=True, exist_ok=True)
        link = tmp_path / "fnm_multishells" / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(tmp_path / version)
        return state(PATH=f"{link}/bin:/usr/bin", FNM_MULTISHELL_PATH=str(link))

    first = shell("100_1", "v20")
    assert shell("200_2", "v20") == first
    assert shell("300_3", "v22") != first
