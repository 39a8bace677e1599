"""Real servers on private sockets, each started the first time that a test asks for it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from support.repo import wait_for
from support.tools import require

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def _listens(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = Path(require("initdb", *installed)).parent
        self._as_owner = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
        if self._as_owner:
            shutil.chown(folder, "postgres")
        self._run(
            "initdb",
            "-D",
            f"{folder}/data",
            "-A",
            "trust",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        )
        self.start()

    def _run(self, program, *args, check=True):
        subprocess.run(
            [*self._as_owner, self.bin / program, *args], cwd=self.folder, check=check, **_QUIET
        )

    def start(self):
        options = f"-c listen_addresses='' -k {self.folder} -c fsync=off -c max_connections=200"
        self._run(
            "pg_ctl",
            "-D",
            f"{self.folder}/data",
            "-l",
            f"{self.folder}/log",
            "-w",
            "-o",
            options,
            "start",
        )

    def stop(self):
        """With no shutdown: to its clients this is a crash."""
        self._run(
            "pg_ctl", "-D", f"{self.folder}/data", "-m", "immediate", "-w", "stop", check=False
        )

    @contextmanager
    def frozen(self):
        """It takes no new connection, and refuses none."""
        pid = int(Path(f"{self.folder}/data/postmaster.pid").read_text().split()[0])
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def url(self, database, user="postgres"):
        return f"postgresql://{user}@/{database}?host={self.folder}"

    def sql(self, database, statement, user="postgres"):
        import psycopg

        with psycopg.connect(self.url(database, user), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def databases(self):
        return {name for (name,) in self.sql("postgres", "SELECT datname FROM pg_database")}


class MariaDB:
    def __init__(self, folder, launch):
        self.socket = f"{folder}/s.sock"
        common = [
            "--no-defaults",
            f"--datadir={folder}/data",
            *["--user=root"] * (os.geteuid() == 0),
        ]
        install = [
            require("mariadb-install-db"),
            *common,
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        ]
        subprocess.run(install, check=True, **_QUIET)
        options = [
            f"--socket={self.socket}",
            f"--pid-file={folder}/pid",
            "--skip-networking",
            "--character-set-server=utf8mb4",
        ]
        launch(
            [require("mariadbd"), *common, *options, "--innodb-flush-log-at-trx-commit=0"],
            self.socket,
        )

    def url(self, database, user="root"):
        return f"mysql+pymysql://{user}@localhost/{database}?unix_socket={self.socket}"

    def sql(self, database, *statements):
        import pymysql

        with pymysql.connect(
            unix_socket=self.socket, user="root", database=database, autocommit=True
        ) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def databases(self):
        return {name for (name,) in self.sql(None, "SHOW DATABASES")}


class Servers(ExitStack):
    def _folder(self):
        """Short, since a socket's path is limited, and outside pytest's folders, which only their owner may enter."""
        folder = tempfile.mkdtemp(prefix="heal-")
        self.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _launch(self, command, address):
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **_QUIET)
        self.callback(process.wait)
        self.callback(process.kill)
        wait_for(lambda: _listens(address))

    def new_postgres(self):
        server = Postgres(self._folder())
        self.callback(server.stop)
        return server

    @cached_property
    def postgres(self):
        return self.new_postgres()

    @cached_property
    def mariadb(self):
        return MariaDB(self._folder(), self._launch)

    def new_redis(self):
        """The path of its socket."""
        folder = self._folder()
        options = [
            "--port",
            "0",
            "--unixsocket",
            f"{folder}/s.sock",
            "--dir",
            folder,
            "--save",
            "",
            "--appendonly",
            "no",
        ]
        self._launch([require("redis-server"), *options], f"{folder}/s.sock")
        return f"{folder}/s.sock"

    @cached_property
    def moto(self):
        """The endpoint of a stand-in for S3 and SQS, on loopback."""
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self._launch(
            [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)],
            ("127.0.0.1", port),
        )
        return f"http://127.0.0.1:{port}"

    def aws(self, service):
        import boto3

        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(service, endpoint_url=self.moto, region_name="us-east-1", **keys)
