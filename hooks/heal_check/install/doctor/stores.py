"""Whether heal can keep its own files, reach a team's ledger, and copy each store."""

from __future__ import annotations

import os
from collections.abc import Iterator

from heal_check import hashing
from heal_check.config.schema import expand
from heal_check.context import Context
from heal_check.errors import HealError
from heal_check.execution.command import new_run_id, run_folder
from heal_check.install.doctor.diagnosis import Diagnosis
from heal_check.stores.errors import CannotCompare
from heal_check.stores.store import Store

_LOG = ".heal/attempts.jsonl"


def snapshots(context: Context) -> Diagnosis:
    subject = "snapshots and log"
    try:
        tree = hashing.take(context.repo).tree
        with context.ledger.transaction():
            pass
    except (OSError, HealError) as error:
        return Diagnosis(
            subject, False, str(error), "make .heal writable, and free some disk space"
        )
    if context.repo.ask("ls-files", "--", _LOG):
        detail = "the log is tracked, so hooks cannot see it whole"
        return Diagnosis(subject, False, detail, f"git rm --cached {_LOG}")
    return Diagnosis(subject, True, f"the working tree is {tree[:12]}")


def ledger(context: Context) -> Iterator[Diagnosis]:
    if not context.config.ledger:
        return
    problem = context.ledger.problem()
    if not problem:
        yield Diagnosis("ledger", True, "its streaks can be read")
        return
    url, unset = expand(context.config.ledger.get("url", ""), os.environ)
    is_in_use = bool(url) and not unset
    mend = "check ledger.url, and that the server is up"
    yield Diagnosis("ledger", False if is_in_use else None, problem, mend)


def databases(context: Context) -> Iterator[Diagnosis]:
    try:
        stores = context.stores
    except HealError as error:
        yield Diagnosis("databases", False, str(error), "correct the config")
        return
    for store in stores:
        yield _database(context, store)


def make_a_copy(context: Context, store: Store) -> bool:
    """Copy a store as a run would, and drop the copy. False if the store cannot have copies."""
    run = new_run_id()
    with run_folder(context, run):
        copies = store.copies(run)
        if copies is None:
            return False
        try:
            copies.variables()
        finally:
            copies.release()
    return True


def _database(context: Context, store: Store) -> Diagnosis:
    subject = f"database {store.name}"
    try:
        is_copied = make_a_copy(context, store)
        report = store.status(detail=False)
    except CannotCompare as error:  # It has no seed yet, and only a run or a reset may build one.
        return Diagnosis(subject, None, str(error), f"{context.heal} db reset")
    except HealError as error:
        return Diagnosis(subject, False, str(error), f"then: {context.heal} db status")
    if store.clones and not is_copied:
        mend = 'grant that, or set mode = "shared"'
        return Diagnosis(subject, False, "its user cannot create databases", mend)
    if not store.clones and not report.owned:
        mend = f"a person runs: {context.heal} db adopt"
        return Diagnosis(subject, False, "heal did not create it, so it cannot reset it", mend)
    detail = f"the shared one is {report.state}"
    if is_copied:
        detail += ", and a copy was made and dropped"
    return Diagnosis(subject, True, detail)
