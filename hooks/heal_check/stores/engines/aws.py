"""What S3 and SQS share: a named resource at an explicit endpoint, with the marker in its tags."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import markers
from heal_check.stores.engine import Engine
from heal_check.stores.engines import messages
from heal_check.stores.errors import Misconfigured
from heal_check.stores.markers import Marker

Item = TypeVar("Item")

TAG_PREFIX = "heal-check-"
_MARKER_TAGS = [f"{TAG_PREFIX}{part}" for part in range(3)]
_LONGEST_TAG = 256


class AwsEngine(Engine):
    noun = "item"
    errors = (BotoCoreError, ClientError)

    def __init__(self, database: Database, repo: Repo, service: str, name_pattern: str) -> None:
        match = re.fullmatch(rf"{service}://({name_pattern})/?", database.url)
        if not match:
            raise Misconfigured(messages.bad_aws_url(database.name, service))
        if not database.endpoint.startswith(("http://", "https://")):
            raise Misconfigured(messages.no_endpoint(database.name))
        name = match[1]
        super().__init__(database, repo, name, (database.endpoint, name))
        self._service = service
        stem = re.sub("[^a-z0-9]+", "-", name.lower())[:20].strip("-")
        self.prefix = f"{stem}-heal-{self.key}-"
        self.client: Any = boto3.client(
            service,
            endpoint_url=database.endpoint,
            region_name=_region(repo.env),
            config=Config(
                connect_timeout=5, retries={"max_attempts": 1}, s3={"addressing_style": "path"}
            ),
        )

    def shown(self) -> str:
        return f"{self.database.url} on {self.database.endpoint}"

    def url(self, name: str, like: str) -> str:
        head, found, tail = like.rpartition(self.shared)
        if found:
            return head + name + tail
        return f"{self._service}://{name}"

    def locate(self, url: str) -> str | None:
        if url.startswith(f"{self._service}://"):
            return url.partition("://")[2].rstrip("/")
        if url.startswith(self.database.endpoint.rstrip("/") + "/"):
            return url.rstrip("/").rpartition("/")[2]
        return None


def _region(env: Mapping[str, str]) -> str:
    return env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"


def marker_tags(marker: Marker) -> dict[str, str]:
    """A tag holds a short text from a small alphabet, so the marker is spread over three."""
    encoded = base64.b64encode(markers.to_file(marker)).decode()
    return {
        tag: encoded[_LONGEST_TAG * part : _LONGEST_TAG * (part + 1)] or "-"
        for part, tag in enumerate(_MARKER_TAGS)
    }


def marker_in(tags: Mapping[str, str]) -> Marker | None:
    try:
        encoded = "".join(tags[tag] for tag in _MARKER_TAGS).strip("-")
        return markers.from_file(base64.b64decode(encoded)) or None
    except (KeyError, ValueError):
        return None


def users_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Neither heal's nor those that only AWS itself may write."""
    return {key: tags[key] for key in tags if not key.startswith((TAG_PREFIX, "aws:"))}


def reserved_tags(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: tags[key] for key in tags.keys() - users_tags(tags).keys()}


def with_strings(document: object, change: Callable[[str], str]) -> object:
    """A JSON document, with each of its string values changed."""
    if isinstance(document, dict):
        return {key: with_strings(value, change) for key, value in document.items()}
    if isinstance(document, list):
        return [with_strings(value, change) for value in document]
    if isinstance(document, str):
        return change(document)
    return document


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


def entry_error(operation: str, subject: str, failure: Mapping[str, str]) -> Exception:
    """The failure of one entry of a batch, as the driver would report a whole request's."""
    details = {"Code": failure.get("Code"), "Message": f"{subject}: {failure.get('Message')}"}
    error: Exception = ClientError({"Error": details}, operation)
    return error
