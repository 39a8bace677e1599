"""One contract for the local and the team ledger, and what the team's adds."""

import os
import socket
import time
from collections import Counter
from contextlib import contextmanager

import psycopg
import pytest

from support import codes, wait_for
from support.quarantining import TEST, fail_with

WAITS = """\
import os, time
def status():
    while not os.path.exists("../go"):
        time.sleep(0.05)
    return 201
"""


def logged(repo, result):
    """How many entries with that result the whole team has."""
    entries = repo.heal("log", "--json").json()["entries"]
    return sum(1 for entry in entries if entry.get("result") == result)


def run_with(repo, value, code):
    repo.edit_app(returns=value)
    return repo.pytest(code=code)


def exit_codes(processes):
    for process in processes:
        _, errors = process.communicate()
        assert b"cannot be used" not in errors, errors
    return Counter(process.returncode for process in processes)


def share(repo, server, settings="", ledger="", patience=30):
    """The server runs on the same cores as the tests, and so is as slow as they make it."""
    ledger += f"\npatience_seconds = {patience}\n"
    database = f"ledger{os.urandom(3).hex()}"
    server.sql("postgres", f"CREATE DATABASE {database}")
    repo.env["HEAL_LEDGER_URL"] = server.url(database)
    repo.configure(
        f'{settings}\n[ledger]\nurl = "${{HEAL_LEDGER_URL}}"\nproject = "shop"\n{ledger}'.lstrip()
    )
    return database


def clone(repo, name):
    repo.git("clone", "-q", ".", f"../{name}")
    return repo.at(repo.path.parent / name)


@pytest.fixture(params=["local", "team"])
def team(request, repo, servers):
    """Makes a second place to work that shares the ledger: a worktree, or a clone."""

    def setup(settings=""):
        if request.param == "local":
            repo.configure(settings)
        else:
            share(repo, servers.postgres, settings)
        return peer

    def peer(name):
        if request.param == "team":
            return clone(repo, name)
        repo.git("worktree", "add", "-q", "--detach", f"../{name}")
        return repo.at(repo.path.parent / name)

    return setup


def test_a_peer_is_refused_the_unchanged_rerun_and_shown_the_failure(repo, team):
    other = team()("other")
    repo.pytest(code=codes.FAILED)
    assert "assert 200 == 401" in other.pytest(code=codes.UNCHANGED).stderr
    assert "assert 200 == 401" in other.heal("log", "test_expired", "--output").stdout
    other.pytest(flags=["--cause", "outage"], code=codes.FAILED)
    repo.pytest(flags=["--cause", "outage"], code=codes.ESCALATE)
    assert repo.executions == 2


def test_the_cap_status_log_and_release_cover_everyone(repo, team):
    other = team("max_attempts = 2")("other")
    fail_with(repo, 200)
    fail_with(other, 201)
    fail_with(repo, 202)
    run_with(other, 203, codes.ESCALATE)
    assert other.streaks()[TEST]["charged"] == 2
    assert logged(other, "failed") == 3
    repo.heal("release", "test_expired", "--reason", "go on")
    run_with(other, 401, codes.OK)
    assert repo.streaks()[TEST]["failing_here"]
    run_with(repo, 401, codes.OK)
    assert other.streaks() == {}


def test_of_32_racers_for_the_last_attempt_exactly_one_runs(repo, team):
    peer = team("max_attempts = 1")
    repo.pytest(TEST, code=codes.FAILED)
    racers = [peer(f"racer{number}") for number in range(32)]
    for number, racer in enumerate(racers):
        racer.pytest(TEST, code=codes.UNCHANGED)
        racer.write("app.py", f"def status():\n    return {500 + number}\n")
    processes = [racer.start("heal", "run", "--", "pytest", "-q", TEST) for racer in racers]
    assert exit_codes(processes) == {codes.FAILED: 1, codes.ESCALATE: 31}
    assert repo.executions == 2
    assert len(repo.log()) >= 2  # Every line is whole.


def test_32_identical_runs_execute_a_failing_test_once(repo):
    processes = [repo.start("heal", "run", "--", "pytest") for _ in range(32)]
    assert exit_codes(processes) == {codes.FAILED: 1, codes.UNCHANGED: 31}
    assert (repo.executions, len(repo.log(result="refused"))) == (1, 31)


def test_a_fresh_clone_gets_no_budget_of_its_own_but_a_new_commit_runs(repo, servers):
    share(repo, servers.postgres, "max_attempts = 1")
    repo.pytest(code=codes.FAILED)
    fail_with(clone(repo, "first"), 201)
    run_with(clone(repo, "second"), 202, codes.ESCALATE)
    fixed = clone(repo, "fixed")
    fixed.write("app.py", "def status():\n    return 401\n")
    fixed.commit()
    fixed.pytest(code=codes.OK)


def test_what_cannot_be_compared_is_a_change_and_no_source_leaves(repo, servers):
    database = share(repo, servers.postgres)
    repo.write("app.py", "def status():\n    return 201  # private\n")
    repo.pytest(code=codes.FAILED, env={"API_KEY": "top-secret-1"})
    other = clone(repo, "other")
    other.edit_app(returns=201)
    other.pytest(code=codes.FAILED, env={"API_KEY": "top-secret-1"})
    everything = (
        "SELECT entry FROM heal_check.entries UNION ALL SELECT streaks FROM heal_check.projects"
    )
    stored = str(servers.postgres.sql(database, everything))
    assert "assert 201 == 401" in stored
    for private in ("private", "top-secret-1", "app.status()", "1 failed"):
        assert private not in stored
    assert len(other.log(result="failed")) == 1


def test_projects_are_apart_and_an_empty_url_is_local(repo, servers):
    share(repo, servers.postgres)
    repo.pytest(code=codes.FAILED)
    other = clone(repo, "other")
    assert other.heal("status", env={"HEAL_LEDGER_URL": ""}).text.startswith("No open streaks")
    other.configure(other.read("heal.toml").replace("shop", "blog"))
    assert other.streaks() == {}


def test_a_newer_schema_is_refused_clearly(repo, servers):
    database = share(repo, servers.postgres)
    repo.heal("status")
    servers.postgres.sql(database, "UPDATE heal_check.version SET version = 99")
    assert "Upgrade heal-check" in repo.pytest(code=codes.FAILED).stderr
    assert servers.postgres.sql(database, "TABLE heal_check.entries") == []


def test_a_server_that_never_answers_is_given_up_on(repo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/.s.PGSQL.5432")
        silent.listen(50)
        repo.configure(
            f'[ledger]\nurl = "postgresql://u:s3cret-word@/db?host={folder}"\nproject = "shop"\n'
        )
        warned = repo.pytest(code=codes.FAILED).stderr
        repo.pytest(code=codes.UNCHANGED)
    assert warned.count("cannot be used") == 1
    assert "s3cret-word" not in warned


@contextmanager
def waiting_for_the_lock(repo, server, database):
    """A repeated run, whose statement waits for as long as the block lasts."""
    with psycopg.connect(server.url(database)) as holder:
        holder.execute("SELECT FROM heal_check.projects FOR UPDATE")
        running = repo.start("heal", "run", "--", "pytest", "-q")
        wait_for(
            lambda: server.sql(
                database, "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            )
        )
        yield running


def test_a_server_that_freezes_in_a_statement_is_given_up_on_and_a_busy_one_is_not(repo, servers):
    server = servers.new_postgres()
    database = share(repo, server, patience=5)
    repo.pytest(code=codes.FAILED)
    with waiting_for_the_lock(repo, server, database) as running:
        time.sleep(6)  # Longer than the patience.
    assert b"cannot be used" not in running.communicate()[1]
    assert running.returncode == codes.UNCHANGED
    with waiting_for_the_lock(repo, server, database) as running, server.frozen():
        assert b"it stopped answering" in running.communicate()[1]
    assert running.returncode == codes.UNCHANGED
    assert logged(repo, "refused") == 2


def test_a_server_killed_in_mid_run_loses_nothing_and_counts_nothing_twice(repo, servers):
    server = servers.new_postgres()
    share(repo, server)
    fail_with(repo, 200)
    repo.write("app.py", WAITS)
    running = repo.start("heal", "run", "--", "pytest", "-q")
    wait_for(lambda: repo.executions == 2)
    server.stop()
    repo.write("../go", "")
    assert b"cannot be used" in running.communicate()[1]
    repo.pytest(code=codes.UNCHANGED)
    fail_with(repo, 202)
    server.start()
    repo.heal("status")
    repo.sh("rm -r .heal/cache")  # It forgets what it has sent, and sends it all again.
    repo.heal("status")
    streak = clone(repo, "other").streaks()[TEST]
    assert (streak["failures"], streak["charged"]) == (3, 2)


def test_a_reservation_lasts_while_its_machine_lives_and_then_expires(repo, servers):
    share(repo, servers.postgres, "max_attempts = 1", "lease_seconds = 4")
    repo.pytest(code=codes.FAILED)
    vanishing = clone(repo, "vanishing")
    vanishing.write("app.py", WAITS)
    running = vanishing.start("heal", "run", "--", "pytest", "-q")
    wait_for(lambda: repo.executions == 2)
    time.sleep(5)
    assert "another run is using the last attempt" in run_with(repo, 202, codes.ESCALATE).stderr
    running.kill()
    running.communicate()
    wait_for(lambda: repo.run_test().code == codes.FAILED)
