"""`heal init` and `heal uninstall`. A file that cannot be edited is reported, and stops nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from heal_check import errors, system
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.home import BASELINE
from heal_check.install import edits, git_hooks, locating, messages, shared_hooks, starter
from heal_check.install.edits import Edit
from heal_check.install.managers import MANAGERS, pre_commit

Plan = Callable[[], Iterable[Edit]]
"""Works out some edits. It raises UsageError for a file that it cannot edit."""


class Changes:
    """Makes edits one plan at a time, so that each plan sees the result of those before it."""

    def __init__(self, context: Context, *, dry_run: bool) -> None:
        self.context = context
        self.dry_run = dry_run
        self.lines: list[str] = []
        """What was done, or would be."""
        self.problems: list[str] = []
        self.paths: list[str] = []

    def finish(self, lines: Sequence[str]) -> int:
        """Print these lines and the problems, and return the exit code."""
        print("\n".join(lines), flush=True)
        for problem in self.problems:
            system.say(problem)
        return errors.USAGE if self.problems else 0

    def make(self, plan: Plan, *, remember: bool = False) -> bool:
        """False if the plan could not be carried out. `remember` keeps what the files were."""
        repo = self.context.repo
        try:
            planned = edits.effective(list(plan()))
            if not self.dry_run:
                edits.apply(repo, planned, undoable=remember)
        except (UsageError, PermissionError) as error:
            self.problems.append(str(error))
            return False
        for edit in planned:
            if edit.path not in self.paths:
                self.paths.append(edit.path)
                self.lines.append(
                    messages.edited(edit, self.context.shown(edit.path), self.dry_run)
                )
        return True

    def to_commit(self) -> list[str]:
        """Those of the edited files that git sees as changed."""
        repo = self.context.repo
        paths = [os.path.realpath(path) for path in self.paths]
        inside = [
            f":(literal){path}"
            for path in paths
            if path.startswith(f"{repo.root}/") and not path.startswith(f"{repo.common_dir}/")
        ]
        if self.dry_run or not inside:
            return []
        listed = repo.ask("ls-files", "-zmo", "--exclude-standard", "--", *inside) or ""
        return [self.context.shown(f"{repo.root}/{path}") for path in listed.split("\0") if path]


def init(changes: Changes, agent_plans: Sequence[Plan]) -> str:
    """Returns what there is to say about the project's database."""
    context = changes.context
    repo = context.repo
    config = starter.plan_config(context, dry_run=changes.dry_run)
    launcher = Edit(
        locating.launcher_path(repo), locating.launcher(), "lets hooks find heal", 0o755
    )
    baseline = partial(starter.plan_baseline, context, dry_run=changes.dry_run)
    plans: list[Plan] = [lambda: config.edits, baseline, lambda: [launcher], *agent_plans]
    for plan in plans:
        changes.make(plan, remember=True)
    configured = []
    for manager in MANAGERS:
        if changes.make(partial(manager.plan, repo), remember=True):
            configured.append(manager)
    if pre_commit in configured:
        _install_framework(changes)
    hooks = _own_hooks_folder(changes)
    for stage in git_hooks.STAGES:
        changes.make(partial(_plan_live_hook, changes, f"{hooks}/{stage}"))
    return config.remark


def ignored_files(context: Context) -> list[str]:
    """Those that have to be committed, and that a rule of the project's would keep out."""
    listed = context.repo.ask("-C", context.root, "check-ignore", "heal.toml", BASELINE) or ""
    return listed.split()


def uninstall(changes: Changes, agent_plans: Sequence[Plan], *, keep_config: bool) -> None:
    """The log and the records stay, and so does a config or baseline that has been edited."""
    repo = changes.context.repo
    framework_hooks = pre_commit.hooks_of_heals_making(repo)
    for plan in agent_plans:
        changes.make(plan)
    for manager in MANAGERS:
        changes.make(partial(manager.plan_removal, repo))
    folders = (
        git_hooks.folder(repo),
        git_hooks.default_folder(repo),
        shared_hooks.own_folder(repo),
    )
    for hooks in dict.fromkeys(folders):
        changes.make(partial(git_hooks.plan_removal, hooks))
    changes.make(lambda: map(pre_commit.plan_uninstall, framework_hooks))
    if shared_hooks.is_on(repo):
        changes.lines.append(messages.hooks_path(is_set=False, dry_run=changes.dry_run))
        if not changes.dry_run:
            shared_hooks.switch_off(repo)
    changes.make(partial(shared_hooks.plan_removal, repo))
    written = [f"{repo.root}/{BASELINE}"]
    if not keep_config:
        written.append(f"{repo.root}/heal.toml")
    ours = [path for path in written if edits.is_as_written(repo, path)]
    ours.append(locating.launcher_path(repo))
    changes.make(lambda: [Edit(path, None, "was heal's") for path in ours])
    if not changes.dry_run and not changes.problems:
        edits.forget(repo)


def _install_framework(changes: Changes) -> None:
    program = pre_commit.program_to_install(changes.context.repo)
    if program is None:
        return
    complaint = None if changes.dry_run else pre_commit.install(changes.context.repo, program)
    changes.lines.append(messages.framework_installed(program, complaint, changes.dry_run))


def _own_hooks_folder(changes: Changes) -> str:
    """Where git looks for hooks, after it has been led away from a folder that is shared."""
    repo = changes.context.repo
    hooks = git_hooks.folder(repo)
    if not shared_hooks.is_outside(repo, hooks):
        return hooks
    changes.lines.append(messages.hooks_path(is_set=True, dry_run=changes.dry_run))
    if not changes.dry_run:
        edits.apply(repo, shared_hooks.plan(repo, hooks))
        shared_hooks.switch_on(repo)
    return shared_hooks.own_folder(repo)


def _plan_live_hook(changes: Changes, path: str) -> Iterable[Edit]:
    """A plain hook serves a stage until a manager takes it over, and calls heal from its config."""
    repo = changes.context.repo
    stage = os.path.basename(path)
    content = system.read_file(path) or b""
    if pre_commit.owns(path):
        # The framework shows a hook only the first ref of a push, so a plain hook judges them all.
        if stage != "pre-push" and pre_commit.reaches_heal(repo, path):
            return []
        return git_hooks.plan(repo, path + pre_commit.LEGACY, stage)
    if any(manager.owns(path) and manager.reaches_heal(repo, path) for manager in MANAGERS):
        return []
    is_portable = git_hooks.calls_heal(content, stage) and locating.FIND.encode() in content
    if is_portable and os.access(path, os.X_OK):
        return []  # It is committed, or a manager has copied the call there from its config.
    return git_hooks.plan(repo, path, stage)
