"""A bucket with versions, delete markers and settings, judged by the service's own listings."""

import json
from typing import ClassVar

from botocore.exceptions import ClientError

from support.stores.aws import AwsSample, without_marker

_SETTINGS = (
    "get_bucket_acl",
    "get_bucket_cors",
    "get_bucket_encryption",
    "get_bucket_lifecycle_configuration",
    "get_bucket_notification_configuration",
    "get_bucket_ownership_controls",
    "get_bucket_policy",
    "get_bucket_versioning",
    "get_bucket_website",
    "get_public_access_block",
    "list_bucket_inventory_configurations",
)
_OBJECT_FACTS = ("ContentType", "CacheControl", "Metadata", "StorageClass", "ServerSideEncryption")


def build(s3, name):
    s3.put_object(Bucket=name, Key="logo", Body=b"\xff\x00", ContentType="image/png")
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(Bucket=name, Key="é +?/x", Body=b"1", ACL="public-read", Tagging="a=b")
    s3.delete_object(Bucket=name, Key="é +?/x")
    s3.put_object(
        Bucket=name,
        Key="é +?/x",
        Body=b"2",
        StorageClass="STANDARD_IA",
        CacheControl="no-store",
        Metadata={"by": "setup"},
    )
    s3.put_bucket_tagging(Bucket=name, Tagging={"TagSet": [{"Key": "team", "Value": "shop"}]})
    cors = {"AllowedMethods": ["GET"], "AllowedOrigins": ["*"]}
    s3.put_bucket_cors(Bucket=name, CORSConfiguration={"CORSRules": [cors]})
    rule = {"ID": "old", "Status": "Enabled", "Filter": {"Prefix": "t"}, "Expiration": {"Days": 1}}
    s3.put_bucket_lifecycle_configuration(Bucket=name, LifecycleConfiguration={"Rules": [rule]})
    s3.put_bucket_website(Bucket=name, WebsiteConfiguration={"IndexDocument": {"Suffix": "i.html"}})
    cipher = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}
    s3.put_bucket_encryption(Bucket=name, ServerSideEncryptionConfiguration={"Rules": [cipher]})
    grant = {"Effect": "Allow", "Principal": "*", "Action": "s3:*"}
    grant["Resource"] = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]
    s3.put_bucket_policy(Bucket=name, Policy=json.dumps({"Statement": [grant]}))


def _add_versions(s3, name):
    s3.put_object(Bucket=name, Key="logo", Body=b"new", ACL="public-read")
    s3.delete_object(Bucket=name, Key="é +?/x")
    s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Suspended"})
    s3.put_object(Bucket=name, Key="left", Body=b"y")


def _tag_an_object(s3, name):
    s3.put_object_tagging(Bucket=name, Key="logo", Tagging={"TagSet": [{"Key": "a", "Value": "b"}]})


def _change_settings(s3, name):
    s3.delete_bucket_cors(Bucket=name)
    s3.put_bucket_acl(Bucket=name, ACL="public-read")
    s3.put_public_access_block(
        Bucket=name, PublicAccessBlockConfiguration={"IgnorePublicAcls": True}
    )


def _begin_an_upload(s3, name):
    upload = s3.create_multipart_upload(Bucket=name, Key="film")["UploadId"]
    s3.upload_part(Bucket=name, Key="film", UploadId=upload, PartNumber=1, Body=b"x")


class S3(AwsSample):
    id = "s3"
    kind = "s3"
    build = staticmethod(build)
    dirt: ClassVar = {
        "versions": _add_versions,
        "an object's tags": _tag_an_object,
        "an object's ACL": lambda s3, name: s3.put_object_acl(
            Bucket=name, Key="logo", ACL="public-read"
        ),
        "settings": _change_settings,
    }
    unsavable: ClassVar = {
        "an unfinished upload": _begin_an_upload,
        "an archived object": lambda s3, name: s3.put_object(
            Bucket=name, Key="cold", StorageClass="GLACIER"
        ),
    }
    kill_steps: ClassVar = [
        "heal_check.stores.engines.s3.engine.S3.mark",
        "heal_check.stores.engines.s3.overwriting.delete",
    ]

    @staticmethod
    def late_write(s3, name):
        s3.put_object(Bucket=name, Key="left", Body=b"late")

    def create_empty(self):
        self.client.create_bucket(Bucket=self.name)

    def judge(self, url):
        name = url.rpartition("/")[2]
        found = {request: self._setting(request, name) for request in _SETTINGS}
        tags = self._setting("get_bucket_tagging", name).get("TagSet", ())
        found["tags"] = without_marker({tag["Key"]: tag["Value"] for tag in tags})
        uploads = self.client.list_multipart_uploads(Bucket=name).get("Uploads", ())
        found["uploads"] = [upload["Key"] for upload in uploads]
        # Pages of one entry give versions and delete markers in their true order.
        pages = self.client.get_paginator("list_object_versions").paginate(Bucket=name, MaxKeys=1)
        found["versions"] = [
            self._version(name, entry)
            for page in pages
            for entry in (*page.get("Versions", ()), *page.get("DeleteMarkers", ()))
        ]
        return json.loads(json.dumps(found).replace(name, "BUCKET"))

    def _setting(self, request, name):
        try:
            answer = getattr(self.client, request)(Bucket=name)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != 404:
                raise
            return {}
        del answer["ResponseMetadata"]
        return answer

    def _version(self, name, entry):
        facts = [entry["Key"], entry["VersionId"] == "null", entry.get("ETag", "deleted")]
        if "ETag" in entry and entry["StorageClass"] != "GLACIER":
            address = {"Bucket": name, "Key": entry["Key"], "VersionId": entry["VersionId"]}
            head = self.client.get_object(**address)
            facts += [head.get(fact) for fact in _OBJECT_FACTS]
            facts.append(self.client.get_object_tagging(**address)["TagSet"])
            facts.append(self.client.get_object_acl(**address)["Grants"])
        return facts


SAMPLES = [S3]
