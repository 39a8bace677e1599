"""What S3 and SQS share: a named resource at an explicit endpoint, with the marker in its tags."""

from __future__ import annotations

import base64
import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from heal_check.config.schema import Database
from heal_check.errors import UsageError
from heal_check.git.repo import Repo
from heal_check.stores.engine import Engine, Marker

_TAG, _PARTS = "heal-check-", 3


class AwsEngine(Engine):
    errors = (BotoCoreError, ClientError)

    def __init__(self, database: Database, repo: Repo, service: str, pattern: str) -> None:
        match = re.fullmatch(rf"{service}://({pattern})/?", database.url)
        if not match:
            raise UsageError(
                f"databases.{database.name}.url must be {service}://NAME, with a name that {service.upper()} accepts."
            )
        if not database.endpoint.startswith(("http://", "https://")):
            raise UsageError(
                f'databases.{database.name}.endpoint is needed, as in "http://localhost:9000". '
                "heal never falls back to an account's own."
            )
        super().__init__(database, repo, match[1], (database.endpoint, match[1]))
        self._service = service
        stem = re.sub("[^a-z0-9]+", "-", match[1].lower())[:20].strip("-")
        self.prefix = f"{stem}-heal-{self.key}-"
        settings = Config(
            connect_timeout=5, retries={"max_attempts": 1}, s3={"addressing_style": "path"}
        )
        region = repo.env.get("AWS_REGION") or repo.env.get("AWS_DEFAULT_REGION") or "us-east-1"
        self.client: Any = boto3.client(
            service, endpoint_url=database.endpoint, region_name=region, config=settings
        )

    @abstractmethod
    def tags(self, name: str) -> dict[str, str]: ...

    @abstractmethod
    def set_tags(self, name: str, tags: Mapping[str, str]) -> None: ...

    def shown(self) -> str:
        return f"{self.database.url} on {self.database.endpoint}"

    def url(self, name: str, like: str) -> str:
        head, found, tail = like.rpartition(self.shared)
        return head + name + tail if found else f"{self._service}://{name}"

    def locate(self, url: str) -> str | None:
        if url.startswith(f"{self._service}://"):
            return url.partition("://")[2].rstrip("/")
        by_address = url.startswith(self.database.endpoint.rstrip("/") + "/")
        return url.rstrip("/").rpartition("/")[2] if by_address else None

    def marker(self, name: str) -> Marker | None:
        tags = self.tags(name)
        try:
            found: Marker = json.loads(
                base64.b64decode("".join(tags[f"{_TAG}{n}"] for n in range(_PARTS)).strip("-"))
            )
        except (KeyError, ValueError):
            return None
        return found

    def marker_tags(self, marker: Marker) -> dict[str, str]:
        """A tag holds 256 characters from a small alphabet."""
        encoded = base64.b64encode(json.dumps(marker).encode()).decode()
        return {f"{_TAG}{part}": encoded[256 * part :][:256] or "-" for part in range(_PARTS)}

    def mark(self, name: str, marker: Marker) -> None:
        self.set_tags(name, self.tags(name) | self.marker_tags(marker))


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
