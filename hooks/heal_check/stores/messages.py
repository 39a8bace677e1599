"""What heal says about stores."""

from collections.abc import Sequence

from heal_check import text
from heal_check.config.schema import Database

RESET_WAS_INTERRUPTED = "A reset was interrupted. The next `heal db reset` finishes it."
ROLES_OUTLAST_DATABASES = (
    "A user or role belongs to the whole server, so it may be there already, and heal sets aside "
    "only those that its own run of setup made. If that is the cause, have the migration create "
    "it only where it is missing."
)


def cannot_use(store: str, where: str, cause: str) -> str:
    return (
        f"cannot use database {store} at {where}: {cause}. "
        "Check that it is running and that nothing holds it, then try again."
    )


def not_ours(store: str, name: str) -> str:
    return (
        f"heal did not create {name} (database {store}), so it will not overwrite it. "
        "If it holds nothing of value, a person can run `heal db adopt` at a terminal. "
        "Otherwise stop and report this."
    )


def no_seed(store: str, *, in_place: bool) -> str:
    way_on = 'use reset = "..." instead'
    if in_place:
        way_on = "a person can run `heal db adopt`, so that heal may build it in place"
    return (
        f"the user of database {store} cannot create databases, so there is no seed to compare "
        f'with. Grant that, or with mode = "shared" {way_on}.'
    )


def seed_not_built(store: str) -> str:
    return (
        f"{store} has no seed for the present inputs. Its user cannot create databases, so a seed "
        "is built inside it, which a command that only reports never does. `heal db reset` or the "
        "next `heal run` builds it."
    )


def seed_is_only_a_dump(store: str) -> str:
    return (
        f"{store} has its seed's rows, but some definitions are worded otherwise. To tell whether "
        "that matters, heal must load the seed, which a command that only reports never does. "
        "`heal db reset` or the next `heal run` does."
    )


def no_way_back(store: str, losses: Sequence[str]) -> str:
    return (
        f"{store} was left as it is, since heal could not save this for an undo: "
        f"{text.some(losses, 5)}. Remove that or save it yourself, stop whatever writes to it, "
        "and try again. If it may be lost, a person at a terminal can add --accept-loss to "
        "`heal db reset`. Otherwise stop and report this."
    )


def written_meanwhile(store: str) -> str:
    return (
        f"{store} was left as it is, since something keeps writing to it, and an undo would lack "
        "those writes. Stop that program, and try again."
    )


def restored(*, whole_undo: bool) -> str:
    if whole_undo:
        return "restored to the seed; `heal db reset --undo` brings the last contents back"
    return "restored to the seed; `heal db reset --undo` brings back as much as could be saved"


def reset_stopped(store: str, cause: str, undo: str) -> str:
    return (
        f"the reset of {store} stopped half way: {text.line(cause).rstrip('.')}. What it held "
        f"before is safe in {undo}. Mend the cause, and `heal db reset` finishes it."
    )


def reset_incomplete(store: str, wrong: Sequence[str], source: str, undo: str) -> str:
    return (
        f"{store} was overwritten from {source}, but differs from it in {text.some(wrong, 5)}. "
        f"What it held before is safe in {undo}. Stop whatever else writes to it, and try again."
    )


def half_reset(store: str) -> str:
    return f"{store} was emptied for that. `heal db reset --undo` brings its contents back."


def finishing_reset(store: str, rescued: str) -> str:
    return (
        f"finishing an interrupted reset of {store}. "
        f"What it held just now is in {rescued}, for you to drop."
    )


def nothing_to_undo(store: str) -> str:
    return (
        f"no reset of {store} was made from this checkout, or its undo was dropped, "
        "so there is nothing to bring back."
    )


def setup_not_run(store: str, hazard: str) -> str:
    return f"heal did not run the setup of {store}, which could damage another database: {hazard}."


def setup_went_elsewhere(database: Database) -> str:
    return (
        f"the setup of {database.name} left its scratch database empty, so it went elsewhere. "
        f"{_list_every_way(database)}"
    )


def changed_during_setup(database: Database, which: str, saved: str | None) -> str:
    kept = "heal has no copy of what it held before."
    if saved:
        kept = f"What it held before is in {saved}."
    return (
        f"the {which} changed while setup ran on a scratch one. {kept} If another program wrote "
        f"to it, stop that and try again. {_list_every_way(database)}"
    )


def _list_every_way(database: Database) -> str:
    return (
        f"Make setup use {' and '.join(dict(database.env))}, "
        f"and list every other way to it in databases.{database.name}.env."
    )


def file_not_saved(path: str, cause: str) -> str:
    return f"warning: no copy of {text.name(path)} could be saved before the command: {cause}."


def file_changed(path: str, saved: str, store: str) -> str:
    return (
        f"warning: {text.name(path)} changed while a command ran that was meant for another "
        f"database. What it held before is in {text.name(saved)}. {_whoever_wrote(store)}"
    )


def neighbour_changed(name: str, saved: str | None, store: str) -> str:
    kept = "heal could make no copy of it beforehand."
    if saved:
        kept = f"What it held before is in {saved}."
    return (
        f"warning: the database {name}, which .env names, changed while a command ran that was "
        f"meant for another. {kept} {_whoever_wrote(store)}"
    )


def changed_since_a_kill(name: str, saved: str, store: str) -> str:
    return (
        f"warning: {text.name(name)} has changed since the start of an earlier command, whose end "
        f"heal did not see. What it held before is in {text.name(saved)}. {_whoever_wrote(store)}"
    )


def _whoever_wrote(store: str) -> str:
    return (
        "If a development server or another program wrote to it, nothing is wrong. If the command "
        f"did, make it find its database through the variables in databases.{store}.env."
    )


def cannot_tell_if_changed(cause: str) -> str:
    return f"heal cannot tell whether the run changed another database: {cause}"


def too_large_to_save(name: str, store: str) -> str:
    return (
        f"warning: the database {name}, which .env names, is too large to save first. A command "
        f"that reads .env for itself can still reach it. If that is meant, add its variable to "
        f"databases.{store}.allow."
    )


def parses_dotenv(file: str, variable: str, store: str) -> str:
    return (
        f"nothing ran, since {text.name(file)} takes {variable} straight from a .env file, and "
        "heal cannot save that database, which is on another server. Read the variable from the "
        f"environment. If that database may be used, add {variable} to databases.{store}.allow."
    )


def stand_in_used(variables: Sequence[str], store: str) -> str:
    return (
        f".env names another database in {text.some(variables)}, so the command got a stand-in "
        f"for it. If that is a way to the test database, add it to databases.{store}.env. To let "
        f"the command use the real one, add it to databases.{store}.allow."
    )


def workers_start_from_seed(store: str) -> str:
    return (
        f"workers do not get what was written to {store} before they started, since something is "
        f"still connected to it. Close that connection, or write it in databases.{store}.setup."
    )


def variable_replaced(variable: str) -> str:
    return (
        f"something replaced heal's {variable} before the tests ran: "
        "a .env override, a Makefile or a conftest"
    )


def pointed_back(variable: str, at: str) -> str:
    return (
        f"{variable_replaced(variable)}. It now points at {at}. "
        "Let the value from the environment win."
    )


def stand_in_replaced(variable: str, store: str) -> str:
    return (
        f"{pointed_back(variable, 'the database in .env')} "
        f"If the tests may use that database, add {variable} to databases.{store}.allow."
    )


def opened_by_path(database: Database, path: str) -> str:
    return (
        f"a test was stopped, since it may have read the shared database {database.name} or "
        f"written to it: it opened {text.name(path)} by its path. Make it use "
        f'{" or ".join(dict(database.env))}, or set mode = "shared".'
    )


def no_sign_of_use(database: Database) -> str:
    return (
        f"nothing shows that the clean copy of {database.name} reached the test. "
        f"Check that no container or script drops {' or '.join(dict(database.env))}."
    )


def shared_changed(store: str) -> str:
    return (
        f"the shared database {store} changed during the run, "
        "so the test did not use its clean copy"
    )


def may_have_read_dirt(store: str) -> str:
    return f"the test may have read the shared database {store}, which is dirty"


DJANGO_REPLACED_THE_COPY = (
    "heal cannot tell what was left behind, since Django replaced the copy with its own. "
    "Run it again with --reuse-db and no --create-db, or with --keepdb for manage.py test."
)


def no_clone(store: str) -> str:
    return (
        f"no clone of database {store} can be made, so nothing ran. Let its user create "
        f'databases, or set mode = "shared" in databases.{store}.'
    )
