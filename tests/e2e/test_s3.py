"""What is particular to S3, on moto. The stores' contract suite has the rest."""

import pytest
from botocore.exceptions import ClientError

from heal_check.stores.engines.s3 import overwriting, reader
from heal_check.stores.engines.s3.bucket import Bucket
from support.codes import NO, USAGE
from support.killing import at_each_step
from support.servers import AWS_KEYS
from support.stores.in_process import reset, status
from support.stores.s3 import S3

KILL_STEPS = ("_start_afresh", "_create_bucket", "seal")


@pytest.fixture
def sample(empty, servers):
    return S3(empty, servers)


def configure(repo, sample, setup="true"):
    repo.configure(
        f'[databases.main]\nurl = "{sample.url}"\nenv = ["STORE_URL"]\n'
        f'setup = "{setup}"\n{sample.settings}'
    )
    return Bucket(sample.client, sample.name)


@pytest.fixture
def pair(sample):
    """Two empty buckets."""
    buckets = [Bucket(sample.client, f"{sample.name}-{end}") for end in ("a", "b")]
    for bucket in buckets:
        bucket.call("create_bucket")
    return buckets


def test_each_run_gets_a_bucket_that_goes_away_even_if_its_tags_are_replaced(empty, sample):
    configure(empty, sample)
    empty.write(
        "tag.py",
        f"""
        import os, boto3
        name = os.environ["STORE_URL"].removeprefix("s3://")
        s3 = boto3.client("s3", endpoint_url="{sample.client.meta.endpoint_url}")
        s3.put_bucket_tagging(Bucket=name, Tagging={{"TagSet": [{{"Key": "a", "Value": "b"}}]}})
        print(name)
        """,
    )
    name = empty.heal("db", "exec", "--", "python", "tag.py").stdout.strip()
    assert name.startswith(f"{sample.name}-heal-")
    assert name not in {other["Name"] for other in sample.client.list_buckets()["Buckets"]}


def test_the_lifecycle_of_a_seed_is_paused(empty, sample):
    configure(empty, sample, sample.setup)
    reset(empty)
    names = [bucket["Name"] for bucket in sample.client.list_buckets()["Buckets"]]
    statuses = [
        sample.client.get_bucket_lifecycle_configuration(Bucket=name)["Rules"][0]["Status"]
        for name in sorted(names)
        if name.startswith(sample.name)
    ]
    assert statuses == ["Enabled", "Disabled"]


def test_a_reset_takes_versioning_away_again_even_if_it_is_killed(empty, sample):
    bucket = configure(empty, sample)
    reset(empty)
    clean = sample.judge(sample.url)
    bucket.call("put_object", Key="a", Body=b"1")
    bucket.set_versioning("Enabled")
    bucket.call("put_object", Key="a", Body=b"2")
    dirty = sample.judge(sample.url)

    steps = [f"heal_check.stores.engines.s3.engine.S3.{name}" for name in KILL_STEPS]
    for _ in at_each_step(empty, steps, "db", "reset"):
        reset(empty)
        assert sample.judge(sample.url) == clean
        reset(empty, undo=True)
        assert sample.judge(sample.url) == dirty


def test_a_foreign_bucket_is_compared_and_spared(empty, sample):
    bucket = configure(empty, sample)
    sample.create_empty()
    assert status(empty) == ("clean", set())
    bucket.call("put_object", Key="precious")
    assert status(empty) == ("dirty", {("leftover", "objects")})
    empty.heal("db", "reset", code=NO)
    assert bucket.call("list_objects_v2")["KeyCount"] == 1


def test_an_endpoint_is_required(empty):
    empty.configure('[databases.main]\nurl = "s3://uploads"\nenv = ["BUCKET"]\n')
    assert "endpoint is needed" in empty.heal("db", "status", env=AWS_KEYS, code=USAGE).stderr


def fingerprint(bucket):
    with reader.read(bucket, "shared") as listing:
        return [listing.digest(name, table.columns) for name, table in listing.tables().items()]


def test_a_history_that_spans_pages_is_copied_in_order(sample, pair):
    source, target = pair
    source.set_versioning("Enabled")
    for key in ("a", "ab", "b"):
        for body in (b"1", b"2"):
            source.call("put_object", Key=key, Body=body)
            source.call("delete_object", Key=key)
    sample.client.meta.events.register(
        "provide-client-params.s3.ListObjectVersions",
        lambda params, **_: {"MaxKeys": 3} | params,
    )
    overwriting.Overwrite(source, target).run()
    assert sample.judge(target.name) == sample.judge(source.name)
    assert [count for count, _ in fingerprint(target)] == [0, 12, 0]
    overwriting.empty(target)
    assert sample.judge(target.name)["versions"] == []


def test_a_large_object_is_copied_in_parts_with_its_details(pair, monkeypatch):
    source, target = pair
    monkeypatch.setattr(overwriting, "LARGEST_SINGLE_COPY", 10)
    details = {"Metadata": {"a": "b"}, "Tagging": "c=d", "StorageClass": "STANDARD_IA"}
    source.call("put_object", Key="film", Body=b"x" * 11, ContentType="video/mp4", **details)
    overwriting.Overwrite(source, target).run()
    assert target.call("head_object", Key="film")["ETag"].endswith('-1"')
    assert fingerprint(target) == fingerprint(source)


def test_a_key_that_could_not_be_deleted_is_an_error(sample, pair):
    source, target = pair
    target.call("put_object", Key="stuck")
    failure = {"Key": "stuck", "Code": "AccessDenied", "Message": "Access Denied"}
    sample.client.meta.events.register(
        "after-call.s3.DeleteObjects", lambda parsed, **_: parsed.update(Errors=[failure])
    )
    with pytest.raises(ClientError, match="stuck: Access Denied"):
        overwriting.Overwrite(source, target).run()
