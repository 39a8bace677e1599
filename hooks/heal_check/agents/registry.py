"""One row for each coding agent: what can be known of it without loading its module.

Snapshots and run states read this too, so it imports nothing of heal's. `heal hash` and the agent
hook are timed, so it does without `typing`, and loads `re` only inside a sandbox.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Row:
    def __init__(
        self,
        *,
        folder: str = "",
        markers: tuple[str, ...],
        session: str = "",
        volatile: tuple[str, ...],
        sandbox_login: tuple[str, str] | None = None,
        helper_folder: str = "",
    ) -> None:
        self.folder = folder
        """Where it keeps files of its own in a project. Those are no config of the tests."""
        self.markers = markers
        """The variables that show a shell to be this agent's."""
        self.session = session
        """The variable that holds the session's id, as its hooks are told it."""
        self.volatile = volatile
        """The variables that it sets or changes between two runs that are otherwise equal."""
        self.sandbox_login = sandbox_login
        """The variable that shows its sandbox, and a pattern for a login that lasts one command."""
        self.helper_folder = helper_folder
        """How the name starts of a folder that it adds to PATH, and makes anew at each start."""


# Claude Code comes last, since editors set CLAUDECODE in the shells of other agents too.
AGENTS = {
    "cursor": Row(
        folder=".cursor/",
        markers=("CURSOR_AGENT",),
        session="CURSOR_CONVERSATION_ID",
        volatile=(
            "CURSOR_AGENT",
            "CURSOR_CONVERSATION_ID",
            "CURSOR_INVOKED_AS",
            "CURSOR_PROJECT_DIR",
            "CURSOR_TRACE_ID",
            "CURSOR_VERSION",
        ),
    ),
    "codex": Row(
        folder=".codex/",
        markers=("CODEX_SANDBOX", "CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX_NETWORK_DISABLED"),
        session="CODEX_THREAD_ID",
        # Its sandbox's variables count, since a test that failed in there may pass outside.
        volatile=(
            "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS",
            "CODEX_CI",
            "CODEX_MANAGED_BY_NPM",
            "CODEX_MANAGED_PACKAGE_ROOT",
            "CODEX_SESSION_ID",
            "CODEX_THREAD_ID",
            "CODEX_TOOL_CALL_ID",
            "CODEX_VERSION",
        ),
        helper_folder="codex-arg0",
    ),
    "gemini": Row(
        folder=".gemini/",
        markers=("GEMINI_CLI",),
        volatile=(
            "GEMINI_CLI",
            "GEMINI_CLI_IDE_AUTH_TOKEN",
            "GEMINI_CLI_IDE_SERVER_PORT",
            "GEMINI_CLI_IDE_WORKSPACE_PATH",
            "GEMINI_CLI_IN_SHELL",
            "GEMINI_CLI_NO_RELAUNCH",
        ),
    ),
    "copilot": Row(
        markers=("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
        session="COPILOT_AGENT_SESSION_ID",
        volatile=(
            "COPILOT_AGENT_SESSION_ID",
            "COPILOT_CLI",
            "COPILOT_CLI_BINARY_VERSION",
            "COPILOT_CLI_RESOLVED_DIST_DIR",
            "COPILOT_LOADER_PID",
        ),
    ),
    "claude": Row(
        folder=".claude/",
        markers=("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDECODE"),
        session="CLAUDE_CODE_SESSION_ID",
        volatile=(
            "CLAUDECODE",
            "CLAUDE_CODE_CHILD_NOTES_DIR",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_HOST_HTTP_PROXY_PORT",
            "CLAUDE_CODE_HOST_SOCKS_PROXY_PORT",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
            "CLAUDE_CODE_SESSION_ATTENDED",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SSE_PORT",
            "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
            "CLAUDE_CODE_TMPDIR",
            "CLAUDE_EFFORT",
            "CLAUDE_ENV_FILE",
            "CLAUDE_PID",
            "CLAUDE_PROJECT_DIR",
            "CLOUDSDK_PROXY_PASSWORD",
        ),
        # The login to the sandbox's proxy turns up in a dozen variables.
        sandbox_login=("SANDBOX_RUNTIME", r"(?:^|://|proxyauth=)srt\.[\w%+/=-]+(?::|$)"),
    ),
}

FOLDERS = tuple(row.folder for row in AGENTS.values() if row.folder)

_ANY_AGENT = "AI_AGENT"
"""A marker that agents have in common, also some that heal has no row for."""
_VOLATILE = {_ANY_AGENT}.union(*(row.volatile for row in AGENTS.values()))


def running(environ: Mapping[str, str]) -> str | None:
    """The name of the agent whose shell has this environment, if it is an agent's."""
    for name, row in AGENTS.items():
        if any(environ.get(marker) for marker in row.markers):
            return name
    return "agent" if environ.get(_ANY_AGENT) else None


def session(environ: Mapping[str, str]) -> str | None:
    """The id of the agent's session, where its shell is told."""
    row = AGENTS.get(running(environ) or "")
    return environ.get(row.session) if row else None


def is_volatile(variable: str, environ: Mapping[str, str]) -> bool:
    """Whether an agent changes this variable of its own accord."""
    if variable in _VOLATILE:
        return True
    for row in AGENTS.values():
        if row.sandbox_login and row.sandbox_login[0] in environ:
            import re

            if re.search(row.sandbox_login[1], environ.get(variable, "")):
                return True
    return False


def without_helpers(path: str) -> str:
    """A value of PATH, less the folders that an agent makes anew each time that it starts."""
    helpers = tuple(row.helper_folder for row in AGENTS.values() if row.helper_folder)
    folders = path.split(":")
    return ":".join(each for each in folders if not each.rpartition("/")[2].startswith(helpers))
