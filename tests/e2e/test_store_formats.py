"""What release 0.2.0 keeps for a store still opens. The samples are never written again."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from heal_check.context import Context
from heal_check.stores.engines.s3.memo import Memo
from heal_check.stores.guarding.saved_files import SavedFile
from support import ROOT
from support.servers import AWS_KEYS
from support.stores import in_process

SAMPLES = ROOT / "tests/fixtures/formats/v1/since-0.2.0/stores"


@pytest.fixture
def open_store(empty):
    """Configures a store, and gives it with its shared database clean."""
    empty.env |= AWS_KEYS

    def opened(url, settings=""):
        empty.configure(f'[databases.main]\nurl = "{url}"\nenv = ["TARGET"]\n{settings}\n')
        os.environ.update(empty.env)
        (store,) = Context(str(empty.path)).stores
        store.reset()
        return store

    with mock.patch.dict(os.environ, clear=True):
        os.environ.update(empty.env)
        yield opened


def unique(stem):
    return stem + os.urandom(3).hex()


def load(sample, path):
    """A SQLite file's sample is its dump."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((SAMPLES / sample).read_text())


def undo_from(store, undo):
    store.engine.mark(store.engine.shared, {"role": "shared", "undo": undo})
    store.reset(undo=True)


def test_mysql_accounts_that_a_killed_setup_had_set_aside_come_back(servers, open_store):
    server = servers.mariadb
    store = open_store(server.url(unique("shop")))
    for sample in ("accounts.json", "accounts-set-aside.json"):
        shutil.copy(SAMPLES / sample, store.engine.folder)
    store.status()
    assert store.engine.has_server_objects_from_setup()
    grants = server.sql(None, "SHOW GRANTS FOR reporter@localhost")
    assert ("GRANT `readers` TO `reporter`@`localhost`",) in grants
    server.sql(None, "DROP USER reporter@localhost", "DROP ROLE readers")


def test_a_standby_and_a_rescued_database_are_kept(empty, servers, open_store, capfd):
    server = servers.mariadb
    store = open_store(server.url(unique("shop")))
    saved = {}
    for role, marker in json.loads((SAMPLES / "mysql-markers.json").read_text()).items():
        name = saved[role] = store.engine.new_name("kept")
        server.sql(None, f"CREATE DATABASE {name}")
        server.sql(name, f"CREATE TABLE _heal_check (id int PRIMARY KEY) COMMENT '{marker % name}'")
    store.drop_scratch(saved_data_too=False)
    assert {each.role: each.name for each in store.scratch_databases()} == saved

    # The standby's run was killed, and its database is gone.
    empty.write(".env", "DB_NAME=dev\n")
    with in_process.copies(empty, None):
        assert f"before is in {saved['standby']}" in capfd.readouterr().err


def test_a_mysql_undo_gives_back_its_paused_event_running(servers, open_store):
    server = servers.mariadb
    store = open_store(server.url(unique("shop")))
    undo = store.engine.new_name("undo")
    store.engine.create(undo, {"role": "undo"})
    server.sql(undo, "CREATE EVENT tidy ON SCHEDULE EVERY 1 DAY DISABLE DO DO 1")
    server.sql(undo, *(SAMPLES / "mysql-paused.sql").read_text().splitlines())
    undo_from(store, undo)
    running = server.sql(store.engine.shared, "SHOW EVENTS WHERE status = 'ENABLED'")
    assert [event[1] for event in running] == ["tidy"]


def test_a_postgres_dump_with_its_record_is_an_undo(empty, servers, open_store):
    """A record also describes the built-in objects, so it needs the version that made it."""
    server = servers.postgres_of(13)
    empty.env["PATH"] = f"{server.bin}:{empty.env['PATH']}"
    marker = 'heal-check:{"role": "shared", "name": "kept"}'
    server.sql("postgres", "CREATE ROLE keeper LOGIN")
    server.sql("postgres", "CREATE DATABASE kept OWNER keeper")
    server.sql("postgres", f"COMMENT ON DATABASE kept IS '{marker}'")
    store = open_store(server.url("kept", "keeper"), 'mode = "shared"')
    for sample in SAMPLES.glob("postgres-undo.*"):
        shutil.copy(sample, store.engine.folder)
    undo_from(store, store.engine.scratch("postgres-undo"))
    query = "SELECT word, current_setting('timezone'), nextval('notes_id_seq') FROM notes"
    assert server.sql("kept", query) == [("precious", "Asia/Tokyo", 2)]


def test_an_sqs_journal_is_an_undo_though_its_queue_is_empty(servers, open_store):
    name = unique("jobs") + ".fifo"
    store = open_store(f"sqs://{name}", f'endpoint = "{servers.moto}"')
    undo = store.engine.new_name("undo")
    store.engine.create(undo, {"role": "undo"})
    load("sqs-messages.sql", f"{store.engine.folder}/{undo}.messages")
    undo_from(store, undo)
    client = servers.aws("sqs")
    first, second = client.receive_message(
        QueueUrl=client.get_queue_url(QueueName=name)["QueueUrl"],
        MaxNumberOfMessages=10,
        MessageAttributeNames=["All"],
    )["Messages"]
    assert (first["Body"], second["Body"]) == ("first", "second")
    assert first["MessageAttributes"]["key"]["BinaryValue"] == b"\xff\0"


def test_a_note_marks_a_bucket_that_has_lost_its_tags(servers, open_store):
    store = open_store(f"s3://{unique('files')}", f'endpoint = "{servers.moto}"')
    seed = store.engine.new_name("seed")
    servers.aws("s3").create_bucket(Bucket=seed)
    shutil.copy(SAMPLES / "s3-seed.marker", f"{store.engine.folder}/{seed}.marker")
    assert (seed, "seed") in store.scratch_databases()


def test_the_details_of_an_s3_seed_open(tmp_path):
    load("s3-details.sql", tmp_path / "details")
    with closing(Memo(str(tmp_path / "details"))) as memo:
        assert memo.get("", "")["lifecycle"]["Rules"][0]["Status"] == "Enabled"


def test_the_watch_of_a_killed_run_leads_to_its_saved_file(tmp_path):
    path = str(tmp_path / "dev.db")
    load("s3-details.sql", path)
    saved = SavedFile(path, str(tmp_path))
    (folder,) = tmp_path.glob("saved/*")
    (folder / "watch-161bb51ae2a35b3c-0a1b2c3d").touch()
    load("sqs-messages.sql", folder / "copy-161bb51ae2a35b3c.db")
    earlier = (folder / "copy-161bb51ae2a35b3c.db").read_bytes()
    (rescued,) = saved.rescued_after_kills()
    assert (folder / rescued).read_bytes() == earlier
    assert saved.finish() is None
