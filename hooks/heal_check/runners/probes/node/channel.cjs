// A Node probe's end of the conversation with heal. runners/channel.py describes it.
// Probes run in the project's Node (18 or later), so they use its standard library and nothing else.
"use strict";
const { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync } = require("node:fs");
const { createHash, randomBytes } = require("node:crypto");
const path = require("node:path");

const PATIENCE_MS = 900000;

class Channel {
  /** `address` is what `share` returned in the runner's main process, or else the run's folder. */
  constructor(address) {
    [this.folder, this.session = randomBytes(4).toString("hex"), this.lane = ""] = address.split("\n");
    this.plan = JSON.parse(readFileSync(`${this.folder}/plan.json`, "utf8"));
    this.plan.only = this.plan.tests[0];
    this.plan.pattern = this.plan.patterns[0];
    this.watch = new Set(this.plan.watch);
    this.environment = { ...process.env };
  }

  share() {
    return `${this.folder}\n${this.session}\n${this.lane}`;
  }

  send(e, fields) {
    try {
      appendFileSync(`${this.folder}/events`, `${JSON.stringify({ ...fields, e, s: this.session })}\n`);
      return true;
    } catch {
      return false; // A full disk must not fail the tests.
    }
  }

  /** Send an event and wait for the reply. If heal has gone, the tests go on without it. */
  ask(e, fields) {
    const ask = randomBytes(6).toString("hex");
    const reply = `${this.folder}/reply-${ask}`;
    const sleeper = new Int32Array(new SharedArrayBuffer(4));
    if (!this.send(e, { ...fields, ask })) return {};
    for (let waited = 0; waited < PATIENCE_MS && existsSync(`${this.folder}/events`); waited += 2) {
      if (existsSync(reply)) return JSON.parse(readFileSync(reply, "utf8"));
      Atomics.wait(sleeper, 0, 0, 2);
    }
    return {};
  }

  hello(runner, args, fields) {
    const { root, salt } = this.plan;
    const digest = (value) => createHash("sha256").update(`${salt}\0${value.replaceAll(root, "")}`).digest("hex");
    const env = Object.fromEntries(Object.entries(this.environment).map(([k, v]) => [k, digest(v).slice(0, 12)]));
    this.send("hello", { runner, interpreter: ["node", process.version, ...process.execArgv].join(" "), args, cwd: process.cwd(), env, ...fields });
  }

  id(file, names = []) {
    const real = existsSync(file) ? realpathSync(file) : file;
    return [path.relative(this.plan.root, real), ...names].join("::");
  }

  /** Which of a file's tests must not run: those that heal refuses, or all but the one that it verifies. */
  dropped(tests, alone) {
    const { only, pattern } = this.plan;
    const picked = (test) => (tests.includes(only) ? test === only : new RegExp(`^${pattern}$`, "s").test(test));
    const dropped = new Set(only ? tests.filter((test) => !picked(test)) : []);
    const wanted = tests.filter((test) => this.watch.has(test) && !dropped.has(test));
    if (wanted.length) for (const test of this.ask("select", { tests: wanted, alone, before: {} }).hold ?? []) dropped.add(test);
    return dropped;
  }

  /**
   * Runners that overlap, as under `pnpm -r`, number their workers alike, so each takes a lane with databases of its own.
   * The first lane has the command's database. A lane is free again when its runner exits.
   */
  takeLane() {
    for (let number = 0; this.plan.variables.length; number++) {
      const claim = `${this.folder}/lane${number}`;
      try {
        mkdirSync(claim);
      } catch (error) {
        if (error.code === "EEXIST") continue;
        return;
      }
      process.on("exit", () => rmSync(claim, { recursive: true, force: true }));
      this.lane = number ? `lane${number}` : "";
      if (this.lane) this.takeDatabase("");
      return;
    }
  }

  /** heal's name for one of this runner's workers, or with "" for its main process. */
  workerName(worker) {
    return [this.lane, worker].filter(Boolean).join("|");
  }

  /** Point this worker at a database of its own. Throws if the tests must not run. */
  takeDatabase(worker, env = process.env) {
    const reply = this.plan.variables.length ? this.ask("worker", { worker: this.workerName(worker) }) : {};
    if (reply.stop) throw new Error(`heal: ${reply.stop}`);
    Object.assign(env, reply.env);
  }

  /** Show heal where the tests will connect. Returns why they must not run, if they must not. */
  confirmDatabase(worker, env) {
    const values = Object.fromEntries(this.plan.variables.map((name) => [name, env[name] ?? null]));
    return this.plan.variables.length ? this.ask("sees", { values, worker: this.workerName(worker) }).stop : undefined;
  }

  /** The fields that describe an error, given as an object or as the text of its stack. */
  failure(error) {
    const plain = (text) => String(text).replace(/\x1b\[[\d;]*m/g, "");
    const stack = plain(error?.stack || error?.message || error);
    const text = stack.split(/\n\s+at /)[0].replace(/^\s*● .*\n/, "").replace(/\n\s*\n/g, "\n").trim();
    const frames = [...stack.matchAll(/^\s+at (?:.*\()?(?:file:\/\/)?(\/[^\n]*?):(\d+):\d+\)?$/gm)];
    const frame = frames.find(([, file]) => file.startsWith(this.plan.root) && !file.includes("/node_modules/"));
    return {
      error: error?.name || /^\w*(?:Error|Exception)\b/.exec(text)?.[0] || "Error",
      message: text.slice(0, 1000),
      where: frame && [frame[1], Number(frame[2])],
    };
  }
}

module.exports = { Channel };
