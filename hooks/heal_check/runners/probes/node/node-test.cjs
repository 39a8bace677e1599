// The probe for `node --test`, which runs each file in a process of its own. This runs in those.
// node:test has no hooks for it, but its tests are async resources, which leads to their class.
"use strict";
const { createHook } = require("node:async_hooks");
const { execFileSync } = require("node:child_process");
const { realpathSync } = require("node:fs");
const failure = require("./failure.cjs");
const reach = require("./reach.cjs");
const selection = require("./selection.cjs");
const watcher = require("./watcher.cjs");

const titles = (test) => (test.parent ? [...titles(test.parent), test.name] : []);
const isSuite = (test) => test.reportedType === "suite" || test.constructor.name === "Suite";
const isHook = (test) => test.constructor.name === "TestHook";
const isLeftOut = (test) =>
  test.filtered || /^test name does not match|^'only' option/.test(test.message ?? "");
const testsIn = (test) =>
  test.subtests.flatMap((child) => (isSuite(child) ? testsIn(child) : [child]));

class FileRun {
  constructor(channel, file) {
    this.channel = channel;
    this.file = file;
    this.started = [];
    this.failures = [];
    this.ended = new WeakSet();
    this.unplanned = new WeakSet();
  }

  id(test) {
    return this.channel.id(this.file, titles(test));
  }

  patch(prototype) {
    const self = this;
    const { run, postRun } = prototype;
    prototype.run = function (...args) {
      if (this.parent && !isHook(this) && !this.skipped) self.begin(this);
      return run.apply(this, args);
    };
    prototype.postRun = function (...args) {
      const result = postRun.apply(this, args);
      if (this.parent && !isHook(this) && !self.ended.has(this)) self.end(this);
      return result;
    };
  }

  /** A test's subtests are only declared as it runs, so it runs if one of them is asked for. */
  isPlanned(test) {
    const id = this.id(test);
    const { tests } = this.channel.plan;
    return (
      selection.ranks(this.channel, [id]).has(id) ||
      tests.some((wanted) => wanted.startsWith(`${id}::`))
    );
  }

  begin(test) {
    const id = this.id(test);
    this.mayRun ??= this.channel.confirmDatabase();
    if (!this.mayRun || !this.isPlanned(test)) {
      this.unplanned.add(test);
      test.fn = () => {};
      test.skip();
      return;
    }
    const error = selection
      .held(this.channel, this.knownTests(test), () => this.elsewhere(), [id])
      .get(id);
    if (error) {
      test.fn = () => {
        throw selection.savedError(error);
      };
    } else {
      this.started.push(id);
      this.channel.start(id);
    }
  }

  /** The tests that have run, this one, and those that are known to follow. */
  knownTests(test) {
    const id = this.id(test);
    if (!this.channel.watch.has(id)) return [];
    let root = test;
    while (root.parent) root = root.parent;
    const declared = testsIn(root).filter((each) => !each.skipped && !isLeftOut(each));
    const all = new Set([...this.started, id, ...declared.map((each) => this.id(each))]);
    return [...all].filter((other) => !id.startsWith(`${other}::`));
  }

  /** Only the parent's command line tells whether other files run. */
  elsewhere() {
    const { spawned } = watcher.state.touched;
    try {
      const line = execFileSync("ps", ["-o", "args=", "-p", String(process.ppid)], {
        encoding: "utf8",
      });
      const files = line
        .split(/\s+/)
        .filter((word) => /^[^-]/.test(word) && reach.SOURCE.test(word));
      return files.length === 1 && realpathSync(files[0]) === this.file ? [] : ["unknown"];
    } catch {
      return ["unknown"];
    } finally {
      watcher.state.touched.spawned = spawned;
    }
  }

  end(test) {
    this.ended.add(test);
    if (isLeftOut(test) || this.unplanned.has(test)) return;
    const id = this.id(test);
    const kind = test.error?.failureType;
    if (this.started.includes(id)) this.channel.end(id);
    if (isSuite(test) && (test.passed || kind === "subtestsFailed")) {
      if (this.channel.watch.has(id)) this.channel.send("loaded", { test: id });
    } else if (test.skipped || test.isTodo) {
      this.channel.send("result", { test: id, result: "skipped" });
    } else if (test.passed) {
      this.channel.send("result", { test: id, result: "passed" });
    } else if (kind !== "subtestsFailed" && kind !== "cancelledByParent") {
      const result = kind === "testTimeoutFailure" ? "timeout" : "failed";
      const fields = isSuite(test) ? { result: "error", broken: true } : { result };
      this.fail(id, test.error?.cause ?? test.error, fields);
    }
  }

  fail(test, error, fields) {
    const { channel, file } = this;
    const described = failure.describe(channel, error, file);
    this.failures.push(described.message);
    const { touched } = watcher.state;
    const modules = new Set([file, ...Object.keys(require.cache)]);
    const complete = reach.followImports(modules, channel.plan.root) && !fields.broken;
    const reachId = reach.send(channel, file, touched, {
      modules,
      messages: this.failures,
      complete,
    });
    channel.send("result", { test, reach: reachId, ...fields, ...described });
  }

  finish() {
    const { channel } = this;
    const place = channel.id(this.file);
    reach.reportWritten(channel, watcher.state.touched);
    if (this.uncaught && !this.failures.length) {
      this.fail(place, this.uncaught, { result: "error", broken: true });
    } else if (channel.watch.has(place)) {
      channel.send("loaded", { test: place });
    }
  }
}

function start(channel, file) {
  const planned = selection.plannedFiles(channel);
  const options = process.execArgv.filter((word) => !word.startsWith("--test-"));
  channel.hello("node", options, { interpreter: `node ${process.version}` });
  if (planned.length && !planned.includes(file)) process.exit(0);
  channel.takeLane();
  watcher.watch(channel);
  const run = new FileRun(channel, file);
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      run.patch(Object.getPrototypeOf(resource)); // The first is the root, which is a plain test.
    },
  }).enable();
  process.on("uncaughtExceptionMonitor", (error) => {
    run.uncaught ??= error;
  });
  process.on("exit", () => run.finish());
}

module.exports = { start };
