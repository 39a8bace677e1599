// Preloaded into `bun test`, to tell heal of each SQLite file and to keep tests off the shared one.
"use strict";
const sqlite = require("bun:sqlite");
const { mock } = require("bun:test");
const { Channel } = require("./channel.cjs");
const watcher = require("./watcher.cjs");

watcher.state.channel = new Channel(process.env.HEAL_PROBE_BUN_SQLITE);
delete process.env.HEAL_PROBE_BUN_SQLITE;

const Database = new Proxy(sqlite.Database, {
  construct(target, args, newTarget) {
    watcher.noteDatabase(args[0]);
    return Reflect.construct(target, args, newTarget);
  },
  get(target, key) {
    if (key === "open") return (...args) => new Database(...args);
    return target[key];
  },
});
mock.module("bun:sqlite", () => ({ ...sqlite, Database, default: Database }));
