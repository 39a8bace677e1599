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
from support.tools import TOOLS, require

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# The system picks the port, so no other process can take it first.
_MOTO = """import logging, threading
from moto.server import ThreadedMotoServer
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
threading.Event().wait()
"""


def _listens(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def postgres_programs(version=None):
    """The folder with the programs of that major version, or of the one that the system has."""
    if version:
        folder = TOOLS / f"servers/postgres{version}/bin"
        require(str(folder / "initdb"))
        return folder.resolve()
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return Path(require("initdb", *installed)).parent


def _as_postgres(programs):
    """The server refuses to run as root."""
    if os.geteuid() != 0:
        return []
    command = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
    if subprocess.run([*command, "test", "-x", programs / "initdb"], **_QUIET).returncode:
        # The checkout is in a folder that only root may enter.
        command += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        command += ["--securebits=+no_setuid_fixup"]
    return command


class Postgres:
    def __init__(self, folder, version=None):
        self.folder = folder
        self.bin = postgres_programs(version)
        self._as_owner = _as_postgres(self.bin)
        if self._as_owner:
            shutil.chown(folder, "postgres")
        self._run(
            "initdb", "--auth=trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"
        )
        self.start()

    def _run(self, program, *args, check=True):
        command = [*self._as_owner, self.bin / program, "-D", f"{self.folder}/data", *args]
        subprocess.run(command, cwd=self.folder, check=check, **_QUIET)

    def start(self):
        options = f"-c listen_addresses='' -k {self.folder} -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "-l", f"{self.folder}/log", "-w", "-t", "300", "-o", options, "start")

    def stop(self):
        """With no shutdown: to its clients this is a crash."""
        self._run("pg_ctl", "-m", "immediate", "-w", "stop", check=False)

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


class Servers(ExitStack):
    def __init__(self):
        super().__init__()
        self._postgres = {}

    def folder(self):
        """A short path, as a socket needs, and not in pytest's folders, which are private."""
        folder = tempfile.mkdtemp(prefix="heal-")
        self.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _start(self, command, **options):
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **_QUIET | options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def launch(self, command, path):
        """Start a server, and wait for its socket."""
        assert self.try_to_launch(command, path), f"{command[0]} did not start"

    def try_to_launch(self, command, path):
        process = self._start(command)
        wait_for(lambda: process.poll() is not None or _listens(path), seconds=300)
        return process.poll() is None

    def new_postgres(self, version=None):
        server = Postgres(self.folder(), version)
        self.callback(server.stop)
        return server

    def postgres_of(self, version):
        if version not in self._postgres:
            self._postgres[version] = self.new_postgres(version)
        return self._postgres[version]

    @property
    def postgres(self):
        return self.postgres_of(None)

    @property
    def mariadb(self):
        from support.stores import mysql_servers

        return mysql_servers.mariadb(self)

    def new_redis(self):
        """The path of its socket."""
        folder = self.folder()
        path = f"{folder}/s.sock"
        options = ["--port", "0", "--unixsocket", path, "--dir", folder, "--save", ""]
        self.launch([require("redis-server"), *options], path)
        return path

    @cached_property
    def moto(self):
        """The endpoint of a stand-in for S3 and SQS, on loopback."""
        process = self._start([sys.executable, "-c", _MOTO], stdout=subprocess.PIPE)
        self.callback(process.stdout.close)
        return f"http://127.0.0.1:{int(process.stdout.readline())}"

    def aws(self, service):
        import boto3

        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(service, endpoint_url=self.moto, region_name="us-east-1", **keys)
