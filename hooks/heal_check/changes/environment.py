"""The environment as part of a run's state, and who is running.

A variable counts unless a shell, terminal, launcher, CI service or agent is known to change it
between two runs that are otherwise equal. A prefix is used only where a tool owns every name under
it, since `HISTORY_DAYS` or `SSH_HOST` may well be the project's own, and setting it the fix.
"""

import os
import re
from collections.abc import Mapping

from heal_check import runners, text
from heal_check.agents import registry as agents
from heal_check.languages import LANGUAGES

_SHELLS = """
    _ PWD OLDPWD SHLVL SHELL RANDOM SECONDS HOSTNAME PS1 PS2 PS4 PROMPT_COMMAND
    HISTCMD HISTCONTROL HISTFILE HISTFILESIZE HISTIGNORE HISTSIZE HISTTIMEFORMAT
    BASH_ENV BASH_EXECUTION_STRING BASH_SILENCE_DEPRECATION_WARNING
    STARSHIP_SESSION_KEY STARSHIP_SHELL
"""
_TERMINALS = """
    TERM TERM_PROGRAM TERM_PROGRAM_VERSION TERM_SESSION_ID TERM_FEATURES LINES COLUMNS WINDOWID
    STY TMUX TMUX_PANE GPG_TTY PAGER LESS EDITOR VISUAL
    COLOR COLORTERM COLORFGBG NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE LS_COLORS
    KITTY_INSTALLATION_DIR KITTY_LISTEN_ON KITTY_PID KITTY_PUBLIC_KEY KITTY_WINDOW_ID
"""
_LOGINS = """
    SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY DBUS_SESSION_BUS_ADDRESS
    INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID
    LaunchInstanceID SECURITYSESSIONID XPC_FLAGS XPC_SERVICE_NAME
"""
_LAUNCHERS = """
    MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES MAKE_TERMERR MAKE_TERMOUT PRE_COMMIT
    GIT_EXEC_PATH GIT_EDITOR GIT_PAGER GIT_PREFIX GIT_INDEX_FILE GIT_DIR GIT_REFLOG_ACTION
    MISE_CONFIG_ROOT MISE_ORIGINAL_CWD MISE_PID MISE_PROJECT_ROOT
"""
_CI_JOBS = """
    GITHUB_ACTION GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_JOB
    RUNNER_NAME RUNNER_TEMP RUNNER_TRACKING_ID TRACEPARENT
"""
_VOLATILE = {
    *f"{_SHELLS}{_TERMINALS}{_LOGINS}{_LAUNCHERS}{_CI_JOBS}".split(),
    *runners.VOLATILE,
    *(name for language in LANGUAGES for name in language.volatile),
}
_OWNED_PREFIXES = """
    HEAL_ VSCODE_ ITERM_ WEZTERM_ XDG_SESSION_ BASH_FUNC_ ATUIN_ DIRENV_ __CF __MISE_ __fish_
    PRE_COMMIT_ PREK_ GIT_AUTHOR_ MISE_TASK_
    GITHUB_RUN_ CI_JOB_ CI_PIPELINE_ CI_RUNNER_ CI_CONCURRENT_ BUILDKITE_
"""
_VOLATILE_PREFIXES = (
    *_OWNED_PREFIXES.split(),
    *(prefix for language in LANGUAGES for prefix in language.volatile_prefixes),
)
_ON_GITHUB_ACTIONS = ("ACTIONS_", "RUNNER_", "GITHUB_TOKEN")
"""Names that are new in each job there, and anywhere else are the user's own."""

_TEMPORARY_VARIABLES = ("TMPDIR", "TMP", "TEMP")
_MACOS_TEMPORARY = ("/var/folders/", "/private/var/folders/")
_MACOS_SESSION = ("/private/tmp/com.apple.launchd.", "/tmp/com.apple.launchd.")
_SCRIPT_FOLDERS = "|".join(pattern for language in LANGUAGES for pattern in language.script_folders)
_SHELL_LINKS = [link for language in LANGUAGES for link in language.shell_links]


def is_volatile(name: str, environ: Mapping[str, str]) -> bool:
    """Whether a change to this variable says nothing about the tests."""
    if name in _VOLATILE or name.startswith(_VOLATILE_PREFIXES):
        return True
    if "GITHUB_ACTIONS" in environ and name.startswith(_ON_GITHUB_ACTIONS):
        return True
    value = environ.get(name, "")
    if name in _TEMPORARY_VARIABLES and value.startswith(_MACOS_TEMPORARY):
        return True
    return value.startswith(_MACOS_SESSION) or agents.is_volatile(name, environ)


def digests(environ: Mapping[str, str], root: str, salt: str) -> dict[str, str]:
    """A salted digest of each variable that counts. Probes compute the same inside a runner."""
    counted = {name: value for name, value in environ.items() if not is_volatile(name, environ)}
    if "PATH" in counted:
        counted["PATH"] = _lasting_path(counted["PATH"])
    return {
        name: text.digest(salt, value.replace(root, ""), size=12) for name, value in counted.items()
    }


def _lasting_path(path: str) -> str:
    """PATH without the folders that last for one shell or one command."""
    folders = []
    for folder in agents.without_helpers(path).split(":"):
        if any(link in folder for link in _SHELL_LINKS):
            # Each shell has its own link to a version. It is the version that counts.
            if os.path.exists(folder):
                folders.append(os.path.realpath(folder))
        elif not folder.startswith(_MACOS_TEMPORARY) and not re.search(_SCRIPT_FOLDERS, folder):
            folders.append(folder)
    return ":".join(folders)


def agent(environ: Mapping[str, str]) -> str | None:
    """The coding agent whose shell this is."""
    return agents.running(environ)


def is_person(environ: Mapping[str, str]) -> bool:
    """A terminal on standard input, with no agent's variable set."""
    return os.isatty(0) and agent(environ) is None
