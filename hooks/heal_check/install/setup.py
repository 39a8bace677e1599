"""The git side of `heal init` and `heal uninstall`: config, baseline and hooks."""

from __future__ import annotations

from collections.abc import Sequence

from heal_check import system, text
from heal_check.context import Context
from heal_check.home import BASELINE
from heal_check.install import (
    Edit,
    apply,
    effective,
    git_hooks,
    locating,
    pre_commit_config,
    restored,
    starter,
)


def init(context: Context, more: Sequence[Edit], *, dry_run: bool) -> list[str]:
    """`more` are the agents' edits. Returns what was done, or would be."""
    uses_framework = context.repo.read(pre_commit_config.FILE) is not None
    # pre-commit refuses to install while core.hooksPath is set.
    program = (
        pre_commit_config.program()
        if uses_framework and git_hooks.folder(context) == f"{context.repo.common_dir}/hooks"
        else None
    )
    edits = [
        *starter.plan_config(context),
        *starter.plan_baseline(context),
        *locating.plan(context),
        *more,
    ]
    edits = effective(edits + (pre_commit_config.plan(context) if uses_framework else []))
    installed = all(
        git_hooks.is_framework_hook(system.read_file(f"{git_hooks.folder(context)}/{stage}"))
        for stage in git_hooks.STAGES
    )
    report = describe(context, edits, dry_run)
    if not dry_run:
        apply(context, edits, remember=True)
    if program and not installed:
        code, _, errors = (0, b"", b"") if dry_run else _install(context, program)
        report.append(
            f"{program} install failed, so plain hooks are used: {text.line(text.decode(errors))}"
            if code
            else f"{'would run' if dry_run else 'ran'} {program.rpartition('/')[2]} install"
        )
        installed = not code
    # The framework shows a hook only the first ref of a push, so a plain hook judges them all.
    hooks = effective(
        list(
            git_hooks.plan(
                context, ["pre-push"] if uses_framework and installed else git_hooks.STAGES
            )
        )
    )
    if not dry_run:
        apply(context, hooks, remember=False)
    report += describe(context, hooks, dry_run)
    if not report:
        return ["Already set up. Nothing changed."]
    if not context.written.databases and (found := starter.proposal(context)):
        report.append(
            f"This looks like a {found[0]} project. A store is proposed in heal.toml, with setup = "
            f'"{found[1]["setup"]}".'
        )
    shared = [context.shown(edit.path) for edit in edits if not edit.path.endswith("/.heal/heal")]
    if shared and not dry_run:
        report.append(f"Next: git add {text.shell(shared)} && git commit -m 'Add heal-check'")
    return report


def uninstall(context: Context, more: Sequence[Edit], *, dry_run: bool) -> list[str]:
    """The log and the records stay, and so does a config or baseline that has been edited."""
    ours = [
        restored(context, path, system.read_file(path), "was heal's")
        for path in (f"{context.root}/heal.toml", f"{context.root}/{BASELINE}")
    ]
    edits = [
        *more,
        *pre_commit_config.plan_removal(context),
        *git_hooks.plan_removal(context),
        *ours,
    ]
    edits = effective([*edits, Edit(f"{context.home.shared}/heal", None, "was heal's")])
    report = describe(context, edits, dry_run)
    if any(edit.path.endswith(pre_commit_config.FILE) for edit in edits):
        report.append(
            "pre-commit's own hook scripts stay. `pre-commit uninstall -t STAGE` removes one."
        )
    if not dry_run:
        apply(context, edits, remember=False)
    return (
        [*report, "The log and any quarantine records stay in .heal."]
        if report
        else ["heal is not set up here. Nothing changed."]
    )


def describe(context: Context, edits: Sequence[Edit], dry_run: bool) -> list[str]:
    verbs = ("would write", "would remove") if dry_run else ("wrote", "removed")
    return [
        f"{verbs[edit.content is None]} {context.shown(edit.path)}: {edit.why}" for edit in edits
    ]


def _install(context: Context, program: str) -> tuple[int, bytes, bytes]:
    env = {
        name: value
        for name, value in context.repo.env.items()
        if not name.startswith("GIT_CONFIG_COUNT")
    }
    code, output, errors = system.capture(
        ["/bin/sh", "-c", 'cd "$1" && exec "$2" install', "sh", context.root, program], env
    )
    return code, output, errors or output
