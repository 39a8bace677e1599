"""Hook managers. Each rewrites git's hooks from its config, so heal has to be in that config."""

from heal_check.install.managers import husky, lefthook, pre_commit, simple_git_hooks
from heal_check.install.managers.protocol import Manager

MANAGERS: tuple[Manager, ...] = (pre_commit, husky, lefthook, simple_git_hooks)
