"""What the SQL servers share: databases that are names on a server."""

from abc import abstractmethod

from heal_check.config.schema import Database
from heal_check.git.repo import Repo
from heal_check.stores import dsns, urls
from heal_check.stores.engine import Engine
from heal_check.stores.errors import Misconfigured
from heal_check.stores.project import frameworks

_STEM_BYTES = 20
_XDIST_WORKER = "gw"


class ServerEngine(Engine):
    """Under Django, tests use `test_<name>`, and each xdist worker `test_<name>_<worker>`."""

    def __init__(self, database: Database, repo: Repo) -> None:
        self.address = urls.ServerUrl.parse(database.url)
        name = self.address.database
        if not name:
            raise Misconfigured(
                f"databases.{database.name}.url names no database. "
                "Add its name: heal never guesses one."
            )
        if database.framework:
            self._django = database.framework == "django"
        else:
            self._django = frameworks.is_django(repo)
        super().__init__(database, repo, self.for_tests(name, ""), (self.address.server, name))
        # Scratch names are short, since PostgreSQL cuts a name at 63 bytes. They start like the
        # user's own, so that a wildcard grant covers them.
        stem = name.encode()[:_STEM_BYTES].decode(errors="ignore")
        self.prefix = f"{stem}_heal_{self.key}_"

    @abstractmethod
    def listing(self) -> list[str]:
        """Every database on the server that this user can see."""

    def shown(self) -> str:
        return urls.ServerUrl.parse(self.address.at(self.shared)).shown()

    def url(self, name: str, like: str) -> str:
        return dsns.at(like, name)

    def locate(self, url: str) -> str | None:
        url = dsns.as_url(url)
        if urls.kind_of(url) != urls.kind_of(self.database.url) or "://" not in url:
            return None
        other = urls.ServerUrl.parse(url)
        if other.server != self.address.server:
            return None
        return other.database

    def scratch(self, tag: str) -> str:
        return self.prefix + tag

    def names(self) -> list[str]:
        prefixes = (self.prefix, f"test_{self.prefix}")
        return [name for name in self.listing() if name.startswith(prefixes)]

    def exists(self, name: str) -> bool:
        return name in self.listing()

    def for_tests(self, name: str, worker: str) -> str:
        if not self._django:
            return name
        if worker.startswith(_XDIST_WORKER):
            return f"test_{name}_{worker}"
        return f"test_{name}"

    def given(self, name: str) -> str:
        return name.removeprefix("test_") if self._django else name

    def worker_databases(self) -> list[str]:
        if not self._django:
            return []
        prefix = f"{self.shared}_{_XDIST_WORKER}"
        return [
            name
            for name in self.listing()
            if name.startswith(prefix) and name.removeprefix(prefix).isdigit()
        ]

    def is_dropped_by_tests(self) -> bool:
        return self._django

    def drop_clone(self, name: str) -> None:
        # Django makes its test databases anew, without the marker. The marked one that its URL
        # named vouches for them.
        if self._django and name.startswith(self.prefix):
            test_name = self.for_tests(name, "")
            for other in self.names():
                if other == test_name or other.startswith(f"{test_name}_"):
                    self.drop(other)
        self.drop(name)
