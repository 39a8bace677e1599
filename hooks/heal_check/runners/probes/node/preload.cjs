// Loaded through NODE_OPTIONS into every Node process of a run.
// It starts a probe in a runner, and leaves the rest alone.
"use strict";
const fs = require("node:fs");

/** Turborepo starts a task with only the variables that it knows. Put heal's back. */
function restoreVariables() {
  const { env } = process;
  if (!env.TURBO_HASH || env.HEAL_CARRIED === env.TURBO_HASH) return;
  const files = (env.PATH ?? "").split(":").map((entry) => entry.replace(/bin$/, "carried.json"));
  const file = files.find((path) => path.endsWith("/carried.json") && fs.existsSync(path));
  if (!file) return;
  const carried = JSON.parse(fs.readFileSync(file, "utf8"));
  for (const [name, value] of Object.entries(carried)) env[name] ??= value;
  // Only once for a task, since a probe takes its variable away from what the tests start.
  env.HEAL_CARRIED = env.TURBO_HASH;
}

/** Each runner has left a line that names its probe, and a pattern for its script. */
function startProbe() {
  const folder = process.env.HEAL_PROBE;
  const script = fs.realpathSync(process.argv[1]);
  for (const line of fs.readFileSync(`${folder}/node-probes`, "utf8").trimEnd().split("\n")) {
    const [probe, pattern, variable] = line.split("\t");
    if (new RegExp(pattern).test(script) && (!variable || process.env[variable])) {
      const { Channel } = require("./channel.cjs");
      require(`./${probe}`).start(new Channel(folder), script);
      return;
    }
  }
}

const workerProbe = process.env.HEAL_PROBE_WORKERS;
try {
  if (require("node:worker_threads").isMainThread) {
    restoreVariables();
    if (process.env.HEAL_PROBE && process.argv[1]) startProbe();
  }
} catch {
  // A probe that cannot load must not break the command. heal notices the silence, and says so.
}
// Not guarded: a worker that cannot have its own database must not run.
if (workerProbe) require(`./${workerProbe}`).startWorker();
