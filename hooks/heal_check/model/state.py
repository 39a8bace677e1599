"""The state of a run."""

from typing import NamedTuple, Self

from heal_check.model.entries import DatabaseState, Entry


class State(NamedTuple):
    """Everything that a run's result may depend on. `policy.state.differences` compares two."""

    code_hash: str
    tree: str
    dependencies: str = ""
    installed: str = ""
    """When the dependencies were installed. It only means something within one worktree."""
    environment: str = ""
    folder: str = ""
    interpreter: str = ""
    options: str = ""
    launcher: str = ""
    database: DatabaseState = "none"
    timeout: float = 0
    leftovers: tuple[str, ...] = ()
    """Digests of the names of files that earlier runs left behind."""

    def fields(self) -> Entry:
        """As the log stores it. The keys are a stored format."""
        return {
            "code_hash": self.code_hash,
            "tree": self.tree,
            "database": self.database,
            "state": {
                "dependencies": self.dependencies,
                "installed": self.installed,
                "environment": self.environment,
                "folder": self.folder,
                "interpreter": self.interpreter,
                "options": self.options,
                "launcher": self.launcher,
                "timeout": self.timeout,
                "leftovers": self.leftovers,
            },
        }

    @classmethod
    def of(cls, entry: Entry) -> Self:
        stored = entry.get("state", {})
        return cls(
            code_hash=entry.get("code_hash", ""),
            tree=entry.get("tree", ""),
            database=entry.get("database", "none"),
            dependencies=stored.get("dependencies", ""),
            installed=stored.get("installed", ""),
            environment=stored.get("environment", ""),
            folder=stored.get("folder", ""),
            interpreter=stored.get("interpreter", ""),
            options=stored.get("options", ""),
            launcher=stored.get("launcher", ""),
            timeout=stored.get("timeout", 0),
            leftovers=tuple(stored.get("leftovers", ())),
        )
