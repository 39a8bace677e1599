// Loaded into every Node process under `heal env`. It hands a test runner over to heal, and leaves
// any other process alone.
"use strict";

// `heal env` fills in the patterns of the runners' scripts, and the flags that make Node a runner.
const RUNNERS = {};

function isRunner() {
  if (RUNNERS.flags.some((flag) => process.execArgv.includes(flag))) return true;
  if (!process.argv[1]?.includes("node_modules") && !process.argv[1]?.includes("/bin/")) return false;
  const script = require("node:fs").realpathSync(process.argv[1]);
  return RUNNERS.scripts.some((pattern) => new RegExp(pattern).test(script));
}

function handOver() {
  const { spawnSync } = require("node:child_process");
  const program = `${__dirname}/hand-over`;
  if (spawnSync(program, ["--ready"], { stdio: "ignore" }).status !== 0) return;
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  // Node cannot replace its process. It waits instead, and heal ends the run if it goes away.
  const env = { ...process.env, HEAL_WAITING: String(process.pid) };
  process.on("SIGINT", () => {});
  const done = spawnSync(program, command, { stdio: "inherit", env });
  if (done.error) return;
  process.exit(done.status ?? 128 + require("node:os").constants.signals[done.signal]);
}

try {
  // A process with a channel to its parent is somebody's worker, and the channel cannot be passed on.
  if (process.env.HEAL_TYPED && !process.env.HEAL_ACTIVE && !process.send && isRunner()) {
    if (require("node:worker_threads").isMainThread) handOver();
    process.env.HEAL_TYPED = ""; // A runner that one of its tests starts is that test's business.
  }
} catch {
  // The command runs as if heal had never been there.
}
