"""What the samples of S3 and SQS share: a moto server on loopback, with dummy keys."""

import inspect
import os

from support.servers import AWS_KEYS
from support.stores.sample import Sample

_SETUP = """import json, os, boto3
{function}
client = boto3.client("{service}", endpoint_url="{endpoint}")
{name}(client, os.environ["STORE_URL"].rpartition("/")[2])
"""


class AwsSample(Sample):
    """`build` and each piece of dirt are functions of a client and a name."""

    suffix = ""
    rewrites_only_what_differs = True

    def __init__(self, repo, servers):
        self.name = f"shop-{os.urandom(3).hex()}{self.suffix}"
        self.url = f"{self.kind}://{self.name}"
        self.client = servers.aws(self.kind)
        self.setup = "python seed.py"
        self.settings = f'endpoint = "{servers.moto}"\n'
        repo.env |= AWS_KEYS
        script = _SETUP.format(
            function=inspect.getsource(self.build),
            name=self.build.__name__,
            service=self.kind,
            endpoint=servers.moto,
        )
        repo.write("seed.py", script)

    def soil(self, change):
        change(self.client, self.name)


def without_marker(tags):
    return {key: value for key, value in tags.items() if not key.startswith("heal-check-")}
