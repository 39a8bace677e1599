// Loaded through NODE_OPTIONS into every Node process of a run. It starts a probe in a runner and leaves the rest alone.
"use strict";

function probe() {
  const program = process.argv[1] && require("node:fs").realpathSync(process.argv[1]);
  const rows = require("node:fs").readFileSync(`${process.env.HEAL_PROBE}/node-probes`, "utf8").trim().split("\n");
  const found = rows.map((row) => row.split("\t")).find(([, pattern]) => new RegExp(pattern).test(program));
  return found && `./${found[0]}`;
}

let start;
try {
  if (process.env.HEAL_PROBE_JEST && /\/jest-worker\//.test(process.argv[1] ?? "")) {
    start = require("./jest.cjs").startWorker;
  } else if (process.env.HEAL_PROBE && require("node:worker_threads").isMainThread && probe()) {
    const { Channel } = require("./channel.cjs");
    require(probe()).start(new Channel(process.env.HEAL_PROBE), require("node:fs").realpathSync(process.argv[1]));
  }
} catch {
  // A probe that cannot load must not break the command. heal notices the silence, and says so.
}
start?.(); // Not guarded: a worker that cannot have its own database must not run.
