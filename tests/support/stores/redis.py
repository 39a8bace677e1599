"""Redis and Valkey indexes with a key of every type, judged by plain commands."""

import socket
from typing import ClassVar
from urllib.parse import parse_qs, urlsplit

import redis

from support.stores.sample import Sample
from support.tools import TOOLS, require

SETUP = """import json, os, redis
db = redis.Redis.from_url(os.environ["STORE_URL"].replace("valkey://", "redis://"))
db.set(b"\\xff\\x00", b"\\xfe")
db.sadd("many", *map(str, range(1000)), "x")
for command in {commands!r}:
    db.execute_command(*command.split())
"""
COMMANDS = [
    "SET session 1 EX 9000",
    "SET \\xff\\x00 text",
    "HSET user a 1 b 2",
    "RPUSH list a b a",
    "ZADD scores 0.1 a inf b",
    "SETBIT bits 99 1",
    "PFADD visitors a b",
    "GEOADD places 13.3 38.1 palermo",
    "XADD jobs 1-1 a 1",
    "XADD jobs 2-1 a 2",
    "XGROUP CREATE jobs workers 0",
    "XGROUP CREATECONSUMER jobs workers idle",
    "XREADGROUP GROUP workers busy COUNT 1 STREAMS jobs >",
]
DIRT = {
    "keys": ["DEL list", "SET left 1 EX 9000", "HSET user a 3"],
    "a key that no longer expires": ["PERSIST session"],
    "a key that now expires": ["EXPIRE bits 9000"],
    "a stream's last id": ["XSETID jobs 9-9"],
    "an entry's consumer": ["XCLAIM jobs workers idle 0 1-1"],
}
_INDEXES = "indexes = [8, 9, 10, 11, 12, 13, 14, 15]\n"


class _Sample(Sample):
    kind = "redis"
    kill_steps: ClassVar = [
        "heal_check.stores.engines.redis.engine.Redis.overwrite",
        "heal_check.stores.engines.redis.engine.Redis._stored",
        "heal_check.stores.engines.redis.engine.Redis.drop",
    ]

    last_step_before_overwriting = "heal_check.stores.engines.redis.engine.Redis.copy"
    late_write: ClassVar = ["SET late 1"]

    def __init__(self, repo, servers):
        self.url = self.start(servers)
        self.setup = "python seed.py"
        self.settings = _INDEXES
        repo.write("seed.py", SETUP.format(commands=self.commands))

    def client(self, index=1):
        return redis.Redis(db=index, protocol=2, **self.address)

    def create_empty(self):
        """Every index exists from the start."""

    def soil(self, commands):
        for command in commands:
            self.client().execute_command(*command.split())

    def judge(self, url):
        parts = urlsplit(url)
        (index,) = parse_qs(parts.query).get("db", [parts.path[1:]])
        db = self.client(int(index))
        return {key: (self.value(db, key), db.ttl(key) > 0) for key in db.scan_iter()}

    def value(self, db, key):
        readers = {
            b"string": db.get,
            b"list": lambda key: db.lrange(key, 0, -1),
            b"set": db.smembers,
            b"zset": lambda key: db.zrange(key, 0, -1, withscores=True),
            b"hash": db.hgetall,
            b"stream": lambda key: _stream(db, key),
        }
        return readers[db.type(key)](key)


def _stream(db, key):
    groups = db.xinfo_groups(key)
    pending = [
        (entry["message_id"], entry["consumer"], entry["times_delivered"])
        for group in groups
        for entry in db.xpending_range(key, group["name"], "-", "+", 100)
    ]
    return db.xrange(key), db.xinfo_stream(key)["last-generated-id"], groups, pending


class Redis(_Sample):
    id = "redis"
    commands = COMMANDS
    dirt = DIRT

    def start(self, servers):
        path = servers.new_redis()
        self.address = {"unix_socket_path": path}
        return f"unix://{path}?db=1"


class Valkey(_Sample):
    id = "valkey"
    commands: ClassVar = [*COMMANDS, "HEXPIRE user 9000 FIELDS 1 b"]
    dirt = DIRT | {"a field that no longer expires": ["HPERSIST user FIELDS 1 b"]}

    def start(self, servers):
        program = require("valkey-server", TOOLS / "servers/valkey/bin")
        folder = servers.folder()
        path = f"{folder}/s.sock"
        for _ in range(10):
            with socket.socket() as free:
                free.bind(("127.0.0.1", 0))
                host, port = free.getsockname()
            # It stops before it opens its socket if another process has taken the port meanwhile.
            listening = ["--bind", host, "--port", str(port), "--unixsocket", path]
            if servers.try_to_launch([program, *listening, "--dir", folder, "--save", ""], path):
                self.address = {"host": host, "port": port}
                return f"valkey://{host}:{port}/1"
        raise AssertionError("Valkey did not start")

    def value(self, db, key):
        value = super().value(db, key)
        if db.type(key) != b"hash":
            return value
        fields = sorted(value)
        lives = db.execute_command("HTTL", key, "FIELDS", len(fields), *fields)
        return value, [life > 0 for life in lives]


SAMPLES = [Redis, Valkey]
