"""MySQL and MariaDB databases with one of everything, judged by the server's own dump."""

import json
import os
from typing import ClassVar
from urllib.parse import urlsplit

from support.stores import mysql_servers
from support.stores.sample import Sample

# In these statements, {db} stands for the name of the database that they run in.
SETUP = """import json, os, urllib.parse, pymysql
url = urllib.parse.urlsplit(os.environ["STORE_URL"])
name = url.path[1:]
db = pymysql.connect(
    unix_socket=url.query.partition("=")[2], user=url.username, database=name, autocommit=True,
    ssl_disabled=True,
)
for statement in json.load(open("schema.json")):
    db.cursor().execute(statement.replace("{db}", name))
"""
SCHEMA = [
    "ALTER DATABASE COLLATE latin1_german2_ci",
    "CREATE PROCEDURE early() BEGIN DECLARE word char(3) DEFAULT 'a'; SELECT word; END",
    "ALTER DATABASE COLLATE utf8mb4_unicode_ci",
    "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'",
    """CREATE TABLE users (
        id int AUTO_INCREMENT PRIMARY KEY, token binary(16) UNIQUE, a text, b text,
        old varchar(9) CHARACTER SET latin1, ratio float, amount decimal(9, 3), flags bit(9),
        born date, seen timestamp(6) NULL, doc json, place point, picture longblob,
        twice int AS (id2 * 2), id2 int CHECK (id2 > 0), secret int INVISIBLE,
        kind enum('DEFINER=`a`@`b` ', 'x AUTO_INCREMENT=5') COMMENT 'Why?', FULLTEXT (a)
    ) AUTO_INCREMENT = 40 COMMENT 'CHARACTER SET x COLLATE y'""",
    """INSERT INTO users
        (id, token, a, old, ratio, amount, flags, born, seen, doc, place, picture, id2,
        secret, kind)
        VALUES (0, x'fffe80c328000102030405060708090a', 'x', 'é', 1234567, 1.5, 257, '2001-02-31',
        '2020-01-01 01:02:03.5', '{"a": [1]}', POINT(1, 2), REPEAT(x'ff', 999), 4, 7, 1)""",
    """CREATE TABLE orders (
        user int, mood enum('😀', '😡') DEFAULT '😡', KEY by_mood (mood),
        FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE,
        CONSTRAINT known CHECK (user >= 0))""",
    "INSERT INTO orders VALUES (0, '😀')",
    "CREATE TABLE `odd``name%` (`a``b` int) ENGINE = MyISAM",
    "CREATE TABLE merged (`a``b` int) ENGINE = MERGE UNION = (`odd``name%`) INSERT_METHOD = LAST",
    "INSERT INTO `odd``name%` VALUES (5)",
    "CREATE TABLE parts (n int PRIMARY KEY) PARTITION BY HASH (n) PARTITIONS 2",
    "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'",
    "CREATE FUNCTION joined() RETURNS text DETERMINISTIC RETURN 'a\\' || 'b😀'",
    'CREATE PROCEDURE counted() SELECT count(*) FROM "{db}"."users"',
    "SET sql_mode = DEFAULT",
    """CREATE TRIGGER {db}.audit AFTER INSERT ON {db}.orders FOR EACH ROW
        INSERT INTO {db}.`odd``name%` VALUES (1)""",
    "CREATE TRIGGER zero AFTER INSERT ON orders FOR EACH ROW PRECEDES audit SET @first = 1",
    "CREATE VIEW z_users AS SELECT id, {db}.joined() AS word FROM users",
    "CREATE SQL SECURITY INVOKER VIEW a_count AS SELECT count(*) n FROM z_users",
    """CREATE VIEW mixed AS WITH few AS (SELECT id, a FROM users WHERE a LIKE 'x%')
        SELECT id, CAST(a AS char), rank() OVER (ORDER BY id) FROM few
        UNION SELECT user, CAST(GROUP_CONCAT(mood) AS char), 1 FROM orders GROUP BY user""",
    "SET time_zone = '+02:00'",
    "CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM {db}.parts",
    "CREATE EVENT idle ON SCHEDULE AT '2037-01-01' DISABLE DO SET @a = 'ENABLE'",
    "SET NAMES latin1",
    "CREATE PROCEDURE western() SELECT 'é'",
    "SET NAMES utf8mb4",
]
MARIADB_SCHEMA = [
    "ALTER DATABASE COMMENT 'the shop'",
    "CREATE SEQUENCE numbers START WITH 1 INCREMENT BY 50",
    "CREATE TABLE invoices (id bigint DEFAULT nextval(numbers), address inet6, code uuid)",
    "INSERT INTO invoices (address) VALUES ('::1')",
    "CREATE TABLE prices (id int PRIMARY KEY, price int) WITH SYSTEM VERSIONING",
    "SET timestamp = 1000000000",
    "INSERT INTO prices VALUES (1, 10)",
    "SET timestamp = 1100000000",
    "UPDATE prices SET price = 20",
    "SET sql_mode = ORACLE",
    "CREATE PACKAGE tools AS PROCEDURE noop; END",
    "CREATE PACKAGE BODY tools AS PROCEDURE noop AS BEGIN NULL; END; END",
]
DIRT = {
    "rows": [
        "INSERT INTO orders VALUES (0, '😡')",
        "UPDATE users SET token = x'80', b = a, a = NULL",
    ],
    "the end of a long value": ["UPDATE users SET picture = CONCAT(REPEAT(x'ff', 998), x'fe')"],
    "the database's name in strings and as a table's": [
        "CREATE TABLE {db} (kind enum('{db}.made', '{db}.gone'), mail char(60) DEFAULT '{db}.com')",
        "INSERT INTO {db} (kind) VALUES ('{db}.gone')",
        "CREATE VIEW kinds AS SELECT {db}.kind, '`{db}`.x' AS word FROM {db}",
        "CREATE PROCEDURE mails() SELECT {db}.mail /* {db}.x */ FROM {db}.{db}",
    ],
    "a routine's mode": [
        "DROP PROCEDURE counted",
        "SET sql_mode = 'ANSI_QUOTES'",
        'CREATE PROCEDURE counted() SELECT count(*) FROM "{db}"."users"',
    ],
    "the order of triggers": [
        "DROP TRIGGER zero",
        "SET sql_mode = DEFAULT",
        "CREATE TRIGGER zero AFTER INSERT ON orders FOR EACH ROW SET @first = 1",
    ],
    "an event": ["ALTER EVENT sweep DISABLE"],
    "the collation": ["ALTER DATABASE COLLATE utf8mb4_bin"],
}


class _Sample(Sample):
    kind = "mysql"
    rewrites_only_what_differs = True
    late_write: ClassVar = ["INSERT INTO users (id, a) VALUES (7, 'late')"]
    kill_steps: ClassVar = [
        "heal_check.stores.engines.mysql.engine.MySQL.mark",
        "heal_check.stores.engines.mysql.overwriting.Overwrite._make",
        "heal_check.stores.engines.mysql.overwriting.Overwrite._copy_rows",
    ]

    def __init__(self, repo, servers):
        self.server = self.start(servers)
        self.name = f"shop{os.urandom(3).hex()}"
        self.url = self.server.url(self.name)
        self.setup = "python seed.py"
        self.settings = ""
        repo.write("seed.py", SETUP)
        repo.write("schema.json", json.dumps(self.schema))

    def create_empty(self):
        self.server.sql(None, f"CREATE DATABASE {self.name}")

    def soil(self, statements):
        self.server.sql(self.name, *(each.replace("{db}", self.name) for each in statements))

    def judge(self, url):
        name = urlsplit(url).path[1:]
        # A dump shows every emoji of an enum as a question mark.
        moods = []
        if self.server.sql(name, "SHOW TABLES LIKE 'orders'"):
            moods = self.server.sql(name, "SELECT mood, DEFAULT(mood) FROM orders ORDER BY 1")
        return [*self.server.dump(name), *moods]


class MySQL(_Sample):
    id = "mysql"
    start = staticmethod(mysql_servers.mysql)
    schema = SCHEMA
    dirt = DIRT


class MariaDB(_Sample):
    id = "mariadb"
    start = staticmethod(mysql_servers.mariadb)
    schema = SCHEMA + MARIADB_SCHEMA
    dirt = DIRT | {
        "history": ["UPDATE prices SET price = 30", "UPDATE prices SET price = 20"],
        "a sequence": ["ALTER SEQUENCE numbers INCREMENT BY 2", "SELECT nextval(numbers)"],
    }


SAMPLES = [MariaDB, MySQL]
