from_npm tests/fixtures/agents # Claude Code, husky, lefthook and simple-git-hooks.
from_conda task-runners mise mise just
