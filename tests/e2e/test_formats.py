"""What an earlier release stored still opens. The samples are never written again."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import redis

from support import ROOT
from support.codes import NO
from support.servers import AWS_KEYS

SAMPLES = ROOT / "tests/fixtures/formats/v1"
MARKERS = json.loads((SAMPLES / "markers.json").read_text())


def test_files_of_format_version_1_open_whole(empty):
    places = {
        "attempts.jsonl": ".heal/",
        "baseline": ".heal/",
        "record.md": ".heal/quarantine/",
        "heal.toml": "",
    }
    for name, folder in places.items():
        empty.write(folder + name, (SAMPLES / name).read_bytes())
    empty.write("heal.toml", "streak_hours = 1e8\n" + empty.read("heal.toml"))
    (empty.path / ".heal/ticket-state").mkdir()
    shutil.copy(SAMPLES / "ticket.json", empty.path / ".heal/ticket-state/test_b-30672a82.json")
    empty.write("tests/test_x.py", (SAMPLES / "test_x.py.txt").read_bytes())
    empty.commit()
    assert empty.heal("log", "--json").json()["entries"] == empty.log()
    status = empty.heal("status", "--json").json()
    (streak,) = status["streaks"]
    (record,) = status["quarantines"]
    assert (streak["test"], streak["failures"], streak["charged"]) == (
        "tests/test_x.py::test_b",
        2,
        0,
    )
    assert streak["ticket"] == ".heal/tickets/test_b-30672a82.md"
    assert (record["test"], record["verdict"]) == ("tests/test_x.py::test_a", "fails-clean")
    assert [finding for finding in empty.findings() if finding[1] != "expired"] == []


def test_what_0_2_0_added_to_format_version_1_opens_whole(empty):
    samples = SAMPLES / "since-0.2.0"
    folders = {
        ".jsonl": ".heal",
        ".json": ".heal/ticket-state",
        ".toml": ".heal/quarantine/accepted",
    }
    empty.configure("streak_hours = 1e8\n")
    for sample in samples.glob("*.*"):
        empty.write(f"{folders[sample.suffix]}/{sample.name}", sample.read_bytes())
    empty.commit()
    assert empty.heal("log", "--json").json()["entries"] == empty.log()
    (streak,) = empty.streaks().values()
    assert (streak["test"], streak["failures"], streak["charged"]) == (
        "test_app.py::test_twin",
        4,
        0,
    )
    assert streak["ticket"] == ".heal/tickets/test_twin-e5305544.md"
    summary = empty.heal("check", "--range", "HEAD~..HEAD", "--format", "markdown").stdout
    assert "any status will do" in summary


def test_a_team_ledger_of_version_1_opens_whole_and_goes_on(repo, servers):
    servers.postgres.sql("postgres", "CREATE DATABASE ledger_v1")
    servers.postgres.sql("ledger_v1", (SAMPLES / "ledger.sql").read_text())
    stored = servers.postgres.sql("ledger_v1", "SELECT id FROM heal_check.entries ORDER BY number")
    url = servers.postgres.url("ledger_v1")
    repo.configure(f'streak_hours = 1e8\n[ledger]\nurl = "{url}"\nproject = "shop"\n')
    assert [(entry["id"],) for entry in repo.heal("log", "--json").json()["entries"]] == stored
    (streak,) = repo.streaks().values()
    assert (streak["failures"], streak["charged"], streak["error"]) == (
        2,
        1,
        "AssertionError: assert 201 == 401",
    )
    repo.attempt(returns=202)
    assert repo.streaks()[streak["test"]]["failures"] == 3


def sqlite(repo, servers, name):
    with closing(sqlite3.connect(repo.path / "test.db")) as connection:
        connection.execute("CREATE TABLE t (a)")
        yield 'url = "sqlite:///test.db"'
        connection.execute(f"PRAGMA application_id = {MARKERS['sqlite']}")


def postgres(repo, servers, name):
    servers.postgres.sql("postgres", f"CREATE DATABASE {name}")
    yield f'url = "{servers.postgres.url(name)}"'
    servers.postgres.sql(
        "postgres", f"COMMENT ON DATABASE {name} IS '{MARKERS['postgres'] % name}'"
    )


def mysql(repo, servers, name):
    servers.mariadb.sql(None, f"CREATE DATABASE {name}")
    yield f'url = "{servers.mariadb.url(name)}"'
    servers.mariadb.sql(name, MARKERS["mysql"] % name)


def cache(repo, servers, name):
    socket = servers.new_redis()
    redis.Redis(unix_socket_path=socket, db=1).set("key", 1)
    yield f'url = "unix://{socket}?db=1"\nindexes = [8, 9, 10, 11, 12]'
    redis.Redis(unix_socket_path=socket, db=8).hset(*MARKERS["redis"])


def s3(repo, servers, name):
    client = servers.aws("s3")
    client.create_bucket(Bucket=name)
    yield f'url = "s3://{name}"\nendpoint = "{servers.moto}"'
    client.put_bucket_tagging(
        Bucket=name, Tagging={"TagSet": [{"Key": k, "Value": v} for k, v in MARKERS["aws"].items()]}
    )


def sqs(repo, servers, name):
    client = servers.aws("sqs")
    queue = client.create_queue(QueueName=name)["QueueUrl"]
    yield f'url = "sqs://{name}"\nendpoint = "{servers.moto}"'
    client.tag_queue(QueueUrl=queue, Tags=MARKERS["aws"])


@pytest.mark.parametrize("store", [sqlite, postgres, mysql, cache, s3, sqs])
def test_a_store_with_a_marker_of_version_1_is_heals_to_reset(empty, servers, store):
    empty.env |= AWS_KEYS
    for settings in store(
        empty, servers, f"shop{os.urandom(3).hex()}"
    ):  # The marker is written after this turn.
        empty.configure(f'[databases.main]\nenv = ["TARGET"]\n{settings}\n')
        assert "heal db adopt" in empty.heal("db", "reset", code=NO).stderr
    empty.heal("db", "reset")
