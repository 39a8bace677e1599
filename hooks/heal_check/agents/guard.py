"""What the hook says to a command or a file edit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from heal_check import text
from heal_check.agents import messages, observing
from heal_check.agents.commands import committing, shell, testing, writing
from heal_check.agents.commands.shell import Simple
from heal_check.agents.protocol import Answer
from heal_check.agents.sessions import Session
from heal_check.context import Context
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.install import locating
from heal_check.install.typed import exports

if TYPE_CHECKING:
    from heal_check.agents.protocol import Agent, AnswerKind, Event

_MAX_REASON = 4000


class Guard:
    """Outside a repository, or with a broken config, it raises, which is to have no opinion."""

    def __init__(self, name: str, agent: Agent, event: Event) -> None:
        self._name = name
        self._agent = agent
        self._event = event
        self._simples = shell.commands(event.command, event.cwd)
        self._contexts: dict[str, Context] = {}

    def answer(self) -> Answer | None:
        if self._event.kind == "edit":
            path = writing.protected(self._event.paths, self._event.cwd)
            return self._no_writing(path) if path else None
        if self._event.kind == "ran":
            self._notice_dropped_rewrite()
            return None
        for simple in self._simples:
            if refusal := self._forbidden(simple):
                return refusal
        wrapping = self._bare_tests()
        if wrapping and wrapping.kind != "rewrite":
            return wrapping
        other = self._commit() or self._question()
        if wrapping and other and other.kind == "ask":
            # One reply cannot both ask and rewrite, and the tests must not run bare.
            return self._refuse("deny", wrapping.text, self._event.cwd)
        return other or wrapping

    def _context(self, folder: str) -> Context:
        if not os.path.isdir(folder):  # The command is yet to make it.
            folder = self._event.cwd
        if folder not in self._contexts:
            self._contexts[folder] = Context(folder)
        return self._contexts[folder]

    @cached_property
    def _session(self) -> Session:
        return Session(self._context(self._event.cwd).home, self._event.session)

    def _refuse(self, kind: AnswerKind, reason: str, folder: str) -> Answer:
        subject = self._event.command or " ".join(self._event.paths)
        refusal = Answer(kind, reason)
        return observing.unless_observing(self._context(folder), refusal, subject, self._name)

    def _forbidden(self, simple: Simple) -> Answer | None:
        git = committing.parse(simple)
        how = committing.bypass(simple, git) if git else None
        if git and how and self._is_guarded(git.cwd):
            return self._refuse("deny", messages.bypass(how, self._context(git.cwd).heal), git.cwd)
        if path := writing.written(simple, git):
            return self._no_writing(path)
        if _is_for_a_person(simple) and self._is_guarded(simple.cwd):
            return self._refuse("deny", messages.for_a_person(" ".join(simple.words)), simple.cwd)
        return None

    def _no_writing(self, path: str) -> Answer:
        folder = self._event.cwd
        return self._refuse("deny", messages.no_writing(path, self._context(folder).heal), folder)

    def _is_guarded(self, folder: str) -> bool:
        """The agent's own project is, and any other repository that has adopted heal."""
        try:
            repo = self._context(folder).repo
            if locating.is_adopted(repo):
                return True
            project = Repo(os.environ.get(self._agent.PROJECT_FOLDER) or self._event.cwd)
        except UsageError:
            return False
        return project.common_dir == repo.common_dir

    def _bare(self) -> list[Simple]:
        """The commands that would run tests outside the gate."""
        return [
            simple
            for simple in self._simples
            if testing.gate_offset(simple) != shell.NOWHERE and self._runs_bare(simple)
        ]

    def _runs_bare(self, simple: Simple) -> bool:
        configured = self._context(self._event.cwd).config.runs_tests
        runs = list(testing.test_runs(simple, configured))
        if not runs or not self._is_guarded(simple.cwd):
            return False
        has_exports = self._session.has_exports or os.environ.get(exports.SWITCH)
        if not has_exports or not locating.has_launcher(self._context(simple.cwd).repo):
            return True
        return not all(run.hands_over for run in runs)

    def _bare_tests(self) -> Answer | None:
        bare = self._bare()
        if not bare:
            return None
        heal = self._context(bare[0].cwd).heal
        if any(simple.sets_own_path for simple in bare):
            heal = text.shell(locating.this_heal())
        wrapped = _wrap(self._event.command, bare, heal)
        reason = messages.run_wrapped(wrapped)
        if self._agent.REWRITES and self._session.takes_rewrites:
            return Answer("rewrite", reason, self._event.arguments | {"command": wrapped})
        return self._refuse("deny", reason, bare[0].cwd)

    def _notice_dropped_rewrite(self) -> None:
        """If tests ran bare after all, this session is denied them from now on."""
        if self._session.takes_rewrites and self._bare():
            self._session.takes_rewrites = False
            self._session.save()

    def _commit(self) -> Answer | None:
        for commit in committing.commits(self._simples):
            folder = commit.git.cwd
            if not os.path.isdir(folder) or not self._is_guarded(folder):
                return None
            if not commit.is_foreseeable:
                # The git hook will decide. Where none runs, the commit has to come on its own.
                if self._agent.RUNS_GIT_HOOKS:
                    return None
                return self._refuse("deny", messages.COMMIT_APART, folder)
            refusal = self._commit_gate(commit)
            if refusal or self._agent.RUNS_GIT_HOOKS:
                return refusal
        return None

    def _commit_gate(self, commit: committing.Commit) -> Answer | None:
        from heal_check.commit import check
        from heal_check.commit.messages import describe_findings

        context = self._context(commit.git.cwd)
        findings = check.pending(context, committing.pending_tree(context, commit))
        errors = [finding for finding in findings if finding.level == "error"]
        if errors:
            return Answer("deny", describe_findings(errors)[:_MAX_REASON])
        if findings and not context.config.enforce and not self._agent.RUNS_GIT_HOOKS:
            # The gate has logged what it would have refused, and no git hook will say it.
            return Answer("note", describe_findings(findings)[:_MAX_REASON])
        return None

    def _question(self) -> Answer | None:
        for simple in self._simples:
            if question := _question_about(simple):
                return self._refuse("ask", question, simple.cwd)
        return None


def _question_about(simple: Simple) -> str | None:
    action = testing.heal_action(simple)
    if {"-h", "--help"} & set(simple.arguments):
        return None
    if action == "release":
        return messages.RELEASE_QUESTION
    if action == "accept":
        return messages.ACCEPT_QUESTION
    if action == "db" and simple.arguments[1:2] == ["drop"] and "--all" in simple.arguments:
        return messages.DROP_QUESTION
    return None


def _is_for_a_person(simple: Simple) -> bool:
    action = testing.heal_action(simple)
    if action == "quarantine":
        return "--approve" in simple.arguments
    if action == "db":
        own = simple.arguments[1:]
        return own[:1] == ["adopt"] or (own[:1] == ["reset"] and "--accept-loss" in own)
    is_hook_manager = simple.program in ("pre-commit", "prek", "lefthook")
    return action == "uninstall" or (is_hook_manager and simple.arguments[:1] == ["uninstall"])


def _wrap(line: str, bare: Sequence[Simple], heal: str) -> str:
    """The line with `heal run --` before each of these commands."""
    wrapped = line.encode(errors="replace")
    for offset in sorted({testing.gate_offset(simple) for simple in bare}, reverse=True):
        wrapped = wrapped[:offset] + text.raw(f"{heal} run -- ") + wrapped[offset:]
    return wrapped.decode(errors="replace")
