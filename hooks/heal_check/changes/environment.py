"""The environment as part of a run's state, and who is running."""

import os
import re
from collections.abc import Mapping

from heal_check import text

_AGENTS = {
    "cursor": ("CURSOR_AGENT",),
    "codex": ("CODEX_SANDBOX", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX_NETWORK_DISABLED"),
    "gemini": ("GEMINI_CLI",),
    "copilot": ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
    "claude": ("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDECODE"),
    "agent": ("AI_AGENT",),
}

# What shells, terminals, launchers, CI services and agents change between two otherwise equal runs.
_VOLATILE = frozenset(
    """
    _ PWD OLDPWD SHLVL SHELL RANDOM SECONDS HOSTNAME PS1 PS2 PS4 PROMPT_COMMAND VIRTUAL_ENV_PROMPT
    TERM LINES COLUMNS WINDOWID STY TMUX TMUX_PANE GPG_TTY PAGER LESS EDITOR VISUAL
    COLOR COLORTERM COLORFGBG NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE PY_COLORS LS_COLORS
    MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES INIT_CWD NODE UV PRE_COMMIT
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTEST_ADDOPTS PYTEST_CURRENT_TEST PYTEST_VERSION
    AI_AGENT CLAUDECODE GEMINI_CLI CLOUDSDK_PROXY_PASSWORD TRACEPARENT INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID
    GIT_EXEC_PATH GIT_EDITOR GIT_PAGER GIT_PREFIX GIT_INDEX_FILE GIT_DIR GIT_REFLOG_ACTION
    GITHUB_ACTION GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_JOB GITHUB_TOKEN
    """.split()  # noqa: SIM905 - as a list it would take a line for each
)
_VOLATILE_PREFIXES = (
    *("HEAL_", "CLAUDE_", "CURSOR_", "CODEX_", "COPILOT_", "GEMINI_CLI_", "VSCODE_"),
    *("SSH_", "TERM_", "ITERM_", "KITTY_", "WEZTERM_", "XDG_SESSION", "DBUS_"),
    *(
        "BASH_",
        "HIST",
        "ATUIN_",
        "STARSHIP_",
        "DIRENV_",
        "__",
        "MAKE_TERM",
        "PRE_COMMIT_",
        "PREK_",
        "GIT_AUTHOR_",
    ),
    *("npm_", "PNPM_", "pnpm_", "YARN_", "BERRY_", "COREPACK_", "UV_RUN", "UV_INTERNAL"),
    *(
        "GITHUB_RUN_",
        "RUNNER_",
        "ACTIONS_",
        "CI_JOB_",
        "CI_PIPELINE_",
        "CI_RUNNER_",
        "CI_CONCURRENT_",
        "BUILDKITE_",
    ),
)
# A test that failed in a sandbox may pass outside it.
_SANDBOXES = ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
# Claude Code's sandbox gives each command a new login to its proxy, in a dozen variables.
_PROXY_LOGIN = r"(?:^|://|proxyauth=)srt\.[\w%+/=-]+(?::|$)"
# Codex puts a new folder of its helpers on the PATH each time it starts.
_HELPER_FOLDER = r"[^:]*/codex-arg0\w+(?::|$)"


def is_volatile(name: str, environ: Mapping[str, str]) -> bool:
    if name in _VOLATILE or name.startswith(_VOLATILE_PREFIXES):
        return name not in _SANDBOXES
    return "SANDBOX_RUNTIME" in environ and bool(re.search(_PROXY_LOGIN, environ.get(name, "")))


def digests(environ: Mapping[str, str], root: str, salt: str) -> dict[str, str]:
    """A salted digest of each variable that counts. Probes compute the same inside a runner."""
    counted = {name: value for name, value in environ.items() if not is_volatile(name, environ)}
    if "/codex-arg0" in counted.get("PATH", ""):
        counted["PATH"] = re.sub(_HELPER_FOLDER, "", counted["PATH"])
    return {
        name: text.digest(salt, value.replace(root, ""), size=12) for name, value in counted.items()
    }


def agent(environ: Mapping[str, str]) -> str | None:
    """The coding agent whose shell this is."""
    return next(
        (name for name, variables in _AGENTS.items() if any(map(environ.get, variables))), None
    )


def is_person(environ: Mapping[str, str]) -> bool:
    """A terminal on standard input, with no agent's variable set."""
    return os.isatty(0) and agent(environ) is None
