// A Node probe's end of the conversation with heal. runners/channel.py describes it.
// Probes run in the project's Node (18 or later), so they use only its standard library.
"use strict";
const { createHash, randomBytes } = require("node:crypto");
const path = require("node:path");
// Taken now, since tests replace them.
const {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} = require("node:fs");

const PATIENCE_MS = 900000;
const POLL_MS = 2;
const UNREACHABLE = 69;

function digest(text, size = 12) {
  return createHash("sha256").update(text).digest("hex").slice(0, size);
}

class Channel {
  /** `address` is what `share` returned in the runner's main process, or else the run's folder. */
  constructor(address) {
    const [folder, session, lane] = address.split("\n");
    this.folder = folder;
    this.session = session ?? randomBytes(4).toString("hex");
    this.lane = lane ?? "";
    this.worker = "";
    this.plan = JSON.parse(readFileSync(`${folder}/plan.json`, "utf8"));
    this.watch = new Set(this.plan.watch);
    this.environment = { ...process.env };
  }

  share() {
    return [this.folder, this.session, this.lane].join("\n");
  }

  send(kind, fields) {
    const line = JSON.stringify({ ...fields, e: kind, s: this.session });
    try {
      appendFileSync(`${this.folder}/events`, `${line}\n`);
      return true;
    } catch {
      return false; // A full disk must not fail the tests.
    }
  }

  /** Send an event and wait for the reply. If heal has gone, the tests go on without it. */
  ask(kind, fields) {
    const ask = randomBytes(6).toString("hex");
    const reply = `${this.folder}/reply-${ask}`;
    const sleeper = new Int32Array(new SharedArrayBuffer(4));
    if (!this.send(kind, { ...fields, ask })) return {};
    for (let waited = 0; waited < PATIENCE_MS; waited += POLL_MS) {
      if (existsSync(reply)) return JSON.parse(readFileSync(reply, "utf8"));
      if (!existsSync(`${this.folder}/events`)) break;
      Atomics.wait(sleeper, 0, 0, POLL_MS);
    }
    return {};
  }

  /** Say that a runner has started. What its tests start in turn is not part of this run. */
  hello(runner, args, fields) {
    const { root, salt } = this.plan;
    const env = {};
    for (const [name, value] of Object.entries(this.environment)) {
      env[name] = digest(`${salt}\0${value.replaceAll(root, "")}`);
    }
    const interpreter = ["node", process.version, ...process.execArgv].join(" ");
    this.send("hello", { runner, interpreter, args, cwd: process.cwd(), env, ...fields });
    delete process.env.HEAL_PROBE;
    // Tests that were kept from the wrong database are skipped. No cache may take that for a pass.
    process.on("exit", () => {
      if (this.recall("stopped")) process.exitCode ||= UNREACHABLE;
    });
  }

  /** Leave a value for the other processes of this runner. */
  keep(name, value) {
    try {
      writeFileSync(`${this.folder}/${name}-${this.session}`, JSON.stringify(value));
    } catch {
      // They do without it.
    }
  }

  recall(name) {
    try {
      return JSON.parse(readFileSync(`${this.folder}/${name}-${this.session}`, "utf8"));
    } catch {
      return undefined;
    }
  }

  id(file, names = []) {
    if (file !== this.lastFile) {
      this.lastFile = file;
      this.lastPlace = path.relative(this.plan.root, existsSync(file) ? realpathSync(file) : file);
    }
    return [this.lastPlace, ...names].join("::");
  }

  start(test) {
    // Whatever has changed since the last test is the doing of shared set-up.
    if (this.plan.after_each) this.after("");
    this.send("start", { test, w: this.worker });
  }

  end(test) {
    this.send("end", { test });
    if (this.plan.after_each) this.after(test);
  }

  after(test) {
    this.ask("after", { test, worker: this.workerName() });
  }

  /**
   * Runners that overlap, as under `pnpm -r`, number their workers alike, so each takes a lane
   * with databases of its own. The first lane has the command's database. A lane is free again
   * when its runner exits.
   */
  takeLane() {
    if (!this.plan.variables.length) return;
    for (let number = 0; ; number++) {
      const claim = `${this.folder}/lane${number}`;
      try {
        mkdirSync(claim);
      } catch (error) {
        if (error.code === "EEXIST") continue;
        return;
      }
      process.on("exit", () => rmSync(claim, { recursive: true, force: true }));
      if (number > 0) {
        this.lane = `lane${number}`;
        this.takeDatabase();
      }
      return;
    }
  }

  /** heal's name for this process among the command's. */
  workerName() {
    return [this.lane, this.worker].filter(Boolean).join("|");
  }

  /** Point this worker at a database of its own. Throws if the tests must not run. */
  takeDatabase(env = process.env) {
    if (!this.plan.variables.length) return;
    const reply = this.ask("worker", { worker: this.workerName() });
    if (reply.stop) throw new Error(`heal: ${reply.stop}`);
    Object.assign(env, reply.env);
  }

  /** Show heal where the tests will connect. Returns whether they may run. */
  confirmDatabase(env = process.env) {
    if (!this.plan.variables.length) return true;
    const values = Object.fromEntries(this.plan.variables.map((name) => [name, env[name] ?? null]));
    const { stop } = this.ask("sees", { values, worker: this.workerName() });
    if (stop) this.keep("stopped", true);
    return !stop;
  }
}

module.exports = { Channel, digest };
