"""A reset of MariaDB, which saves and proves an undo of every row."""

from bench.harness import Bench, Command

TABLES = 10
ROWS = 1_000_000
SETUP = f"""import os, urllib.parse, pymysql
url = urllib.parse.urlsplit(os.environ["DATABASE_URL"])
socket = url.query.partition("=")[2]
db = pymysql.connect(unix_socket=socket, user="root", database=url.path[1:], autocommit=True)
for table in range({TABLES}):
    db.cursor().execute(
        f"CREATE TABLE t{{table}} (id int PRIMARY KEY, email varchar(60) UNIQUE, note text) "
        "SELECT seq id, CONCAT('user', seq, '@example.com') email, CONCAT('note ', seq) note "
        "FROM seq_1_to_{ROWS // TABLES}"
    )
"""
CONFIG = '[databases.main]\nurl = "{url}"\nenv = ["DATABASE_URL"]\nsetup = "python setup_db.py"\n'


def mariadb(bench: Bench) -> None:
    from support import Servers
    from support.stores import mysql_servers

    with Servers() as servers:
        server = mysql_servers.mariadb(servers)
        files = {"setup_db.py": SETUP, "heal.toml": CONFIG.format(url=server.url("shop"))}
        folder = bench.repository("mariadb", files)
        bench.run(Command(folder, "heal db reset"))

        def soil() -> None:
            server.sql("shop", "UPDATE t0 SET note = '' WHERE id = 1")

        def empty() -> None:
            server.sql(None, "DROP DATABASE IF EXISTS again", "CREATE DATABASE again")

        reset = Command(folder, "heal db reset", before=soil)
        again = f"env DATABASE_URL={server.url('again')} python setup_db.py"
        what = f"MariaDB reset, {ROWS:,} rows"
        bench.compare(what, reset, "`setup`", Command(folder, again, before=empty), None, rounds=1)
        bench.peak(f"a {what}", reset)


GROUPS = {"mariadb": mariadb}
