"""MariaDB and MySQL on private sockets, each started the first time that a test asks for it."""

import os
import subprocess
from functools import cache

import pymysql

from support.tools import TOOLS, require

_MYSQL_PROGRAMS = TOOLS / "servers/mysql/bin"
_NO_SYNC = "--innodb-flush-method=nosync"


class Server:
    def __init__(self, socket, dump_command):
        self.socket = socket
        self._dump_command = dump_command

    def url(self, database, user="root"):
        return f"mysql+pymysql://{user}@localhost/{database}?unix_socket={self.socket}"

    def connect(self, database, **options):
        return pymysql.connect(
            unix_socket=self.socket, user="root", database=database, ssl_disabled=True, **options
        )

    def sql(self, database, *statements):
        """The rows of the last statement."""
        with self.connect(database, autocommit=True) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def databases(self):
        return {name for (name,) in self.sql(None, "SHOW DATABASES")}

    def dump(self, database):
        """The lines of the server's own dump, less heal's marker and the database's name."""
        command = [
            *self._dump_command,
            f"--socket={self.socket}",
            "--user=root",
            "--skip-comments",
            "--routines",
            "--events",
            "--hex-blob",
            f"--ignore-table={database}._heal_check",
            "--databases",
            database,
        ]
        output = subprocess.run(command, check=True, capture_output=True).stdout
        return output.replace(database.encode(), b"DATABASE").splitlines()


def _options(folder):
    options = ["--no-defaults", f"--datadir={folder}/data"]
    if os.geteuid() == 0:
        options.append("--user=root")
    return options


def _launch(servers, program, folder, *more):
    socket = f"{folder}/s.sock"
    command = [
        program,
        *_options(folder),
        f"--socket={socket}",
        f"--pid-file={folder}/pid",
        "--skip-networking",
        "--character-set-server=utf8mb4",
        "--innodb-flush-log-at-trx-commit=0",
        "--skip-innodb-doublewrite",
        "--event-scheduler=ON",
        *more,
    ]
    servers.launch(command, socket)
    return socket


@cache
def mariadb(servers):
    folder = servers.folder()
    install = [require("mariadb-install-db"), *_options(folder), "--skip-test-db"]
    install.append("--auth-root-authentication-method=normal")
    subprocess.run(install, check=True, capture_output=True)
    socket = _launch(servers, require("mariadbd"), folder, "--debug-no-sync")
    return Server(socket, [require("mariadb-dump"), "--no-defaults", "--dump-history"])


@cache
def mysql(servers):
    # By its whole path, since MariaDB also installs a program named mysqld.
    program = require(str(_MYSQL_PROGRAMS / "mysqld"))
    folder = servers.folder()
    install = [program, *_options(folder), "--initialize-insecure", _NO_SYNC]
    subprocess.run(install, check=True, capture_output=True)
    lean = ["--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF", _NO_SYNC]
    socket = _launch(servers, program, folder, *lean)
    return Server(socket, [_MYSQL_PROGRAMS / "mysqldump", "--no-defaults"])
