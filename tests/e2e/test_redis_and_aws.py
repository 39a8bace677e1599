"""Redis on a real server, and S3 and SQS on moto."""

import os

import pytest
import redis

from support.killing import at_each_step
from support.servers import AWS_KEYS
from support.shop import status

SEED = """import os, redis
db = redis.Redis.from_url(os.environ['REDIS_URL'])
db.set('session', 1, ex=1000)
db.hset('user', mapping={'a': 1, 'b': 2})
db.sadd('many', *map(str, range(1000)), 'x')
db.xadd('jobs', {'a': 1}, '1-1'); db.xgroup_create('jobs', 'g', '0'); db.xreadgroup('g', 'c', {'jobs': '>'})
"""


@pytest.fixture
def cache(empty, servers):
    socket = servers.new_redis()
    empty.write("seed.py", SEED)
    empty.configure(
        f'[databases.cache]\nurl = "unix://{socket}?db=1"\nenv = ["REDIS_URL"]\nsetup = "python seed.py"\n'
        "indexes = [8, 9, 10, 11, 12, 13, 14]\n"
    )
    return lambda index=1: redis.Redis(unix_socket_path=socket, db=index)


def test_redis_is_compared_by_meaning_and_restored_with_lives(empty, cache):
    cache(0).set("someone else's", 1)
    empty.heal("db", "reset")
    cache().delete("user")
    cache().hset("user", mapping={"b": 2, "a": 1})
    assert status(empty, 0)[0] == "clean"
    cache().flushdb()
    cache().set("left", 1, ex=500)
    assert "key='left'" in empty.heal("db", "status", code=1).stdout
    empty.heal("db", "reset")
    assert status(empty, 0)[0] == "clean"
    assert 0 < cache().ttl("session") <= 1000
    assert cache().xpending("jobs", "g")["pending"] == 1
    empty.heal("db", "reset", "--undo")
    assert (cache().keys(), 0 < cache().ttl("left") <= 500) == ([b"left"], True)
    assert cache(0).dbsize() == 1


def test_redis_clones_use_only_free_indexes_that_are_set_aside(empty, cache):
    cache().set("precious", 1)
    cache(9).set("precious", 1)
    empty.write(
        "test_a.py",
        "import os, redis\ndef test_a():\n    db = redis.Redis.from_url(os.environ['REDIS_URL'])\n"
        "    assert db.incr('session') == 2 and db.ttl('session') > 0\n",
    )
    assert "2 passed" in empty.pytest("-n", "2", "--dist", "each", code=0).stdout
    assert "Add more" in empty.pytest("-n", "5", "--dist", "each", code=69).stderr
    empty.heal("db", "reset", code=1)
    assert [index for index in range(16) if cache(index).dbsize()] == [1, 8, 9, 10]
    assert cache().keys() == cache(9).keys() == [b"precious"]


def test_a_kill_at_each_step_of_a_redis_reset_leaves_old_or_new(empty, cache):
    empty.heal("db", "reset")
    steps = [
        f"heal_check.stores.engines.redis.Redis.{name}"
        for name in ("mark", "overwrite", "seal", "drop")
    ]
    for _ in at_each_step(
        empty, steps, "db", "reset", prepare=lambda: (cache().flushdb(), cache().set("old", 1))
    ):
        assert cache().keys() == [b"old"] or cache().dbsize() == 4
        empty.heal("db", "reset")
        empty.heal("db", "reset", "--undo")
        assert cache().keys() == [b"old"]


def aws(repo, servers, service, setup):
    name = f"shop-{os.urandom(3).hex()}"
    repo.env |= AWS_KEYS
    repo.write(
        "seed.py",
        f"import os, boto3\nclient = boto3.client('{service}', endpoint_url='{servers.moto}')\n"
        f"name = os.environ['TARGET']\n{setup}\n",
    )
    form = "{name}" if service == "s3" else "{url}"
    repo.configure(
        f'[databases.main]\nurl = "{service}://{name}"\nendpoint = "{servers.moto}"\n'
        f'env = {{ TARGET = "{form}" }}\nsetup = "python seed.py"\n'
    )
    return name, servers.aws(service)


def test_s3_sees_versions_and_uploads_and_resets_them(empty, servers):
    name, s3 = aws(empty, servers, "s3", "client.put_object(Bucket=name, Key='logo', Body=b'x')")
    empty.heal("db", "reset")
    upload = s3.create_multipart_upload(Bucket=name, Key="logo")["UploadId"]
    tag = s3.upload_part(Bucket=name, Key="logo", UploadId=upload, PartNumber=1, Body=b"x")["ETag"]
    assert status(empty, 1)[1] == {("leftover", "unfinished uploads")}
    s3.complete_multipart_upload(
        Bucket=name,
        Key="logo",
        UploadId=upload,
        MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": tag}]},
    )
    assert status(empty, 0)[0] == "clean"
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(Bucket=name, Key="left", Body=b"y")
    s3.put_object(Bucket=name, Key="gone", Body=b"y")
    s3.delete_object(Bucket=name, Key="gone")
    assert status(empty, 1)[1] == {("leftover", "objects"), ("leftover", "old versions")}
    empty.heal("db", "reset")
    assert status(empty, 0)[0] == "clean"
    empty.heal("db", "reset", "--undo")
    assert [item["Key"] for item in s3.list_objects_v2(Bucket=name)["Contents"]] == ["left", "logo"]


def test_s3_gives_each_run_a_bucket_and_spares_a_foreign_one(empty, servers):
    name, s3 = aws(empty, servers, "s3", "pass")
    s3.create_bucket(Bucket=name)
    for number in range(1001):
        s3.put_object(Bucket=name, Key=str(number))
    assert "1001 leftover items" in empty.heal("db", "status", code=1).stdout
    empty.heal("db", "reset", code=1)
    bucket = empty.heal("db", "exec", "--", "printenv", "TARGET").stdout.strip()
    assert bucket.startswith(f"{name}-heal-")
    assert bucket not in {other["Name"] for other in s3.list_buckets()["Buckets"]}


def test_a_killed_s3_reset_is_finished_by_the_next_command(empty, servers):
    name, s3 = aws(empty, servers, "s3", "client.put_object(Bucket=name, Key='logo')")
    empty.heal("db", "reset")
    steps = ["heal_check.stores.engines.s3.S3.mark", "heal_check.stores.engines.s3.S3._versions"]
    for _ in at_each_step(
        empty, steps, "db", "reset", prepare=lambda: s3.put_object(Bucket=name, Key="old")
    ):
        empty.heal("db", "reset")
        empty.heal("db", "reset", "--undo")
        assert [item["Key"] for item in s3.list_objects_v2(Bucket=name)["Contents"]] == [
            "logo",
            "old",
        ]


def test_sqs_sees_delayed_and_in_flight_messages(empty, servers):
    name, sqs = aws(empty, servers, "sqs", "client.send_message(QueueUrl=name, MessageBody='seed')")
    empty.heal("db", "reset")
    url = sqs.get_queue_url(QueueName=name)["QueueUrl"]
    assert status(empty, 0)[0] == "clean"
    sqs.receive_message(QueueUrl=url, VisibilityTimeout=600)
    sqs.send_message(QueueUrl=url, MessageBody="later", DelaySeconds=600)
    sqs.send_message(QueueUrl=url, MessageBody="left")
    assert status(empty, 1)[1] == {
        ("leftover", "delayed messages"),
        ("leftover", "in-flight messages"),
    }
    empty.heal("db", "reset")
    assert status(empty, 0)[0] == "clean"
    assert f"{name}-heal-" in empty.heal("db", "exec", "--", "printenv", "TARGET").stdout
    empty.heal("db", "reset", "--undo")
    assert [
        message["Body"]
        for message in sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]
    ] == ["left"]


def test_aws_needs_an_explicit_endpoint(empty):
    empty.configure('[databases.main]\nurl = "s3://uploads"\nenv = ["BUCKET"]\n')
    assert "endpoint is needed" in empty.heal("db", "status", env=AWS_KEYS, code=64).stderr
